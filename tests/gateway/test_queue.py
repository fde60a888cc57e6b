"""An unattended agent's question waits in the queue."""

import pytest

from agent import HTTP
from process import run
from replies import Thought
from story import APPROVER, STRANGER, after_inbox, allowed, answer, doubtful, queued


@pytest.fixture
def unattended(agent):
    agent.headers["x-wherefrom-ask"] = "queue"
    return agent


def test_the_api_approves(unattended, gateway, provider, background):
    waiting = background(after_inbox, unattended, provider, [Thought("Reply."), "Replying.", doubtful()])
    question = queued(provider)
    assert question["decision"]["tool"] == "send" and STRANGER in question["arguments"]
    assert question in HTTP.get(f"{gateway.url}/wherefrom/questions", headers=APPROVER).json()["questions"]
    assert answer(gateway, question["id"], headers={}).status_code == 401
    assert answer(gateway, question["id"], "perhaps").status_code == 400
    assert not waiting.done()
    assert answer(gateway, question["id"]).status_code == 200
    assert waiting.result().calls == [doubtful()]
    assert answer(gateway, question["id"], "refuse").status_code == 409
    assert answer(gateway, "unknown").status_code == 404
    assert unattended.give({"doubt": "ok"}).text == "Done."


def test_the_command_answers_each_question(unattended, gateway, provider, background):
    def approve(*arguments):
        return run(gateway.home, "approve", "--state", gateway.state, *arguments)

    waiting = background(after_inbox, unattended, provider, [doubtful("one"), doubtful("two", "Hi")])
    ids = {question["decision"]["id"]: question["id"] for question in (queued(provider), queued(provider))}
    assert all(id in approve().stdout for id in ids.values())
    assert approve(ids["two"]).returncode == approve(ids["one"], "--refuse").returncode == 0
    assert waiting.result().ids == ["two"]
    assert "answered already" in approve(ids["one"]).stderr
    assert unattended.give({"two": "ok"}).text == "Done."


def test_silence_is_a_refusal(agent, provider, start):
    gateway = start("--ask", "queue", "--ask-timeout", "50ms")
    agent.url = gateway.url
    assert after_inbox(agent, provider, doubtful(), allowed()).ids == ["good"]
    assert answer(gateway, queued(provider)["id"]).status_code == 409


@pytest.mark.parametrize(("reply", "released"), [("once", "doubt"), ("refuse", "good")])
def test_a_request_that_is_sent_again_keeps_its_question(unattended, gateway, provider, background, reply, released):
    after_inbox(unattended, provider, "You have mail.")
    provider.script([Thought("Reply."), "Replying.", doubtful()], *[allowed()] * (reply == "refuse"))
    unattended.history.append({"role": "user", "content": "Email an answer."})
    impatient = unattended.fork()
    impatient.options = {"timeout": 0.5}
    gone = background(impatient.send)
    question = queued(provider)
    assert "Timeout" in type(gone.exception()).__name__
    while "wherefrom_open_requests 0" not in HTTP.get(f"{gateway.url}/metrics").text:
        pass
    assert answer(gateway, question["id"], reply).status_code == 200
    twin = unattended.fork()
    seen = unattended.send()
    assert (seen.text, seen.ids) == ("Replying.", [released])
    assert not twin.send().calls
    assert unattended.give({released: "ok"}).text == "Done."
