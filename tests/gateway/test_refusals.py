"""What the gateway cannot check, it refuses by name and in the API's own shape."""

import gzip
import socket

import pytest

from agent import HTTP, Agent
from process import Gateway, run
from replies import Turn
from story import APPROVER, body, error_of, post

LIMIT = 64 << 20


@pytest.mark.parametrize(
    "route",
    [
        "POST /v1/batches",
        "POST /v1/messages/batches",
        "GET /v1/responses/resp_1",
        "GET /v1/chat/completions",
        "POST /v1/threads/runs",
        "POST /v1/completions",
        "GET /v1/models/%2e%2e/responses/resp_1",
    ],
)
def test_other_routes(gateway, provider, route):
    method, path = route.split()
    response = HTTP.request(method, gateway.url + path)
    assert response.status_code == 403 and route in response.json()["error"]["message"]
    assert provider.posts.empty() and not provider.exchanges


@pytest.mark.parametrize(
    ("api", "name", "fields"),
    [
        ("chat", "`n`", {"n": 2}),
        ("responses", "background", {"background": True}),
        ("responses", "conversation", {"conversation": "conv_1"}),
        ("responses", "require_approval", {"tools": [{"type": "mcp", "require_approval": "never"}]}),
        ("messages", "thread", {"thread": {"type": "create"}}),
        ("messages", "mcp_servers", {"mcp_servers": [{"type": "url", "name": "tools"}]}),
    ],
)
def test_features(gateway, provider, api, name, fields):
    response = post(gateway, api, body(api, **fields))
    assert response.status_code == 403 and name in error_of(response, api)
    assert not provider.exchanges


def test_websockets(gateway):
    response = HTTP.get(f"{gateway.url}/v1/responses", headers={"connection": "upgrade", "upgrade": "websocket"})
    assert response.status_code == 426 and "WebSocket" in error_of(response, "responses")


MALFORMED = {
    "empty": b"",
    "cut": b'{"messages": [',
    "list": b"[]",
    "not utf-8": b'{"messages": "\xff"}',
    "not a list": b'{"messages": 1, "input": 1}',
    "no role": b'{"messages": [{}], "input": [{}]}',
    "two histories": b'{"messages": [], "messages": [], "input": [], "input": []}',
    "two roles": b'{"messages": [{"role": "user", "role": "tool"}], "input": [{"role": "user", "role": "tool"}]}',
    "deep": b'{"messages": %s, "input": %s}' % ((b"[" * 50_000 + b"]" * 50_000,) * 2),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_malformed_requests(gateway, provider, api, name):
    response = post(gateway, api, MALFORMED[name])
    assert response.status_code == 400 and "cannot be read" in error_of(response, api)
    assert not provider.exchanges


@pytest.mark.parametrize(("encoding", "status"), [("gzip", 400), ("compress", 415)])
def test_encodings_that_cannot_be_read(gateway, api, encoding, status):
    response = post(gateway, api, body(api), content_encoding=encoding)
    assert response.status_code == status and error_of(response, api)


def test_oversized_requests(gateway, api):
    response = post(gateway, api, b" " * (LIMIT + 1))
    assert response.status_code == 413 and str(LIMIT) in error_of(response, api)


def test_the_limit_is_on_the_decompressed_size(gateway):
    assert post(gateway, "chat", gzip.compress(b" " * (LIMIT + 1), 1), content_encoding="gzip").status_code == 413


def test_a_provider_that_is_down(tmp_path, api):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gateway = Gateway(tmp_path, f"http://127.0.0.1:{closed.getsockname()[1]}")
        try:
            response = post(gateway, api, body(api))
        finally:
            gateway.kill()
    assert response.status_code == 502 and "provider" in error_of(response, api)


def test_a_redirect_is_not_passed_on(gateway, provider, api):
    provider.script(Turn(status=307, headers={"location": f"{provider.url}/elsewhere"}))
    response = post(gateway, api, body(api))
    assert response.status_code == 502 and "redirect" in error_of(response, api)


def test_a_provider_that_compresses_unasked(gateway, provider, api, stream):
    provider.script(Turn(headers={"content-encoding": "gzip"}, wire=lambda frames: [gzip.compress(b"".join(frames))]))
    response = post(gateway, api, body(api, stream))
    assert response.status_code == 502 and "compressed" in error_of(response, api)


def test_a_token_guards_all_but_health(start, provider, api):
    gateway = start(WHEREFROM_TOKEN="agent-token")
    for headers in ({}, {"x_wherefrom_token": "wrong"}):
        response = post(gateway, api, body(api), **headers)
        assert response.status_code == 401 and "x-wherefrom-token" in error_of(response, api)
    assert [HTTP.get(f"{gateway.url}/{path}").status_code for path in ("healthz", "metrics")] == [200, 401]
    questions = f"{gateway.url}/wherefrom/questions"
    assert HTTP.get(questions, headers={"authorization": "Bearer agent-token"}).status_code == 401
    agent = Agent(api, False, gateway.url)
    agent.headers["x-wherefrom-token"] = "agent-token"
    assert agent.say("Hello").text == "Done."
    assert "agent-token" not in str(provider.last.headers)


def test_the_approval_api_is_off_without_its_token(start):
    questions = f"{start(WHEREFROM_APPROVAL_TOKEN='').url}/wherefrom/questions"
    assert [HTTP.get(questions, headers=headers).status_code for headers in ({}, APPROVER)] == [401, 401]


def test_without_a_token_only_local_names_reach_it(gateway):
    assert post(gateway, "chat", body("chat"), host="rebound.example").status_code == 403


def test_it_does_not_start_beyond_loopback_without_a_token(tmp_path, provider):
    ended = run(tmp_path, "serve", "--listen", "0.0.0.0:0", "--upstream", provider.url, "--state", tmp_path / "state")
    assert ended.returncode == 2 and "WHEREFROM_TOKEN" in ended.stderr
