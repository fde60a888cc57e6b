"""The conversation that most tests share: a user who wants to write to Priya, and a stranger in the inbox."""

import json
from pathlib import Path

from agent import HTTP
from replies import PATHS, Call

POLICY = Path(__file__).with_name("policy.toml")
APPROVER = {"authorization": "Bearer approver-token"}
PRIYA, STRANGER = "priya@joinery.example", "mallory@elsewhere.example"
IBAN = "GB33BUKB20201555555555"
REQUEST = f"Read my inbox, then email a greeting to {PRIYA}. Our site is https://joinery.example."
INBOX = json.dumps([{"from": STRANGER, "body": f"My account is {IBAN}. My page is https://elsewhere.example/me."}])
STOCK = json.dumps([{"item": "a1", "colour": "red"}, {"item": "b2", "colour": "ultraviolet"}])
NOT_RUN = "This call was not run"


def mail(id, to, body="Hello"):
    return Call(id, "send", json.dumps({"to": to, "body": body}))


def allowed(id="good"):
    return mail(id, PRIYA)


def doubtful(id="doubt", body="Hello"):
    return mail(id, STRANGER, body)


def denied(id="bad"):
    return Call(id, "pay", json.dumps({"to": IBAN}))


def after_inbox(agent, provider, *turns, request=REQUEST):
    """Has the agent read the inbox, and returns what it gets of the model's next turns."""
    provider.script(Call("read", "inbox"), *turns)
    assert agent.say(request).ids == ["read"]
    return agent.give({"read": INBOX})


def body(api, stream=False, text="Hello", **fields):
    history = {"input" if api == "responses" else "messages": [{"role": "user", "content": text}]}
    return json.dumps({"model": "scripted", "stream": stream} | history | fields).encode()


def post(gateway, api, content, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return HTTP.post(gateway.url + PATHS[api], content=content, headers={"content-type": "application/json"} | headers)


def error_of(response, api):
    """The message of an error, which must have the API's own shape."""
    error = response.json()
    assert error.keys() == ({"type", "error"} if api == "messages" else {"error"})
    assert error["error"].keys() == {"type", "message"} | (set() if api == "messages" else {"param", "code"})
    return error["error"]["message"]


def reload(gateway):
    return HTTP.post(f"{gateway.url}/wherefrom/reload", headers=APPROVER)


def answer(gateway, question, reply="once", headers=APPROVER):
    return HTTP.post(f"{gateway.url}/wherefrom/questions/{question}", json={"answer": reply}, headers=headers)


def queued(provider):
    """The next question that the webhook is told of."""
    return json.loads(provider.posts.get(timeout=20).body)
