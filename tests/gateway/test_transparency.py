"""What there is no reason to change passes byte for byte."""

import gzip
import json
import threading

import pytest

from agent import HTTP
from replies import PATHS, Call, Thought, Turn
from story import REQUEST, allowed, body, post

PARTS = [Thought("Hm."), "Grüße, 世界! [a link](https://elsewhere.example) <b>", Call("read", "inbox")]


def in_pieces(size, ending):
    def wire(frames):
        whole = b"".join([b": hello\n\n", *frames]).replace(b"\n", ending)
        return [whole[at : at + size] for at in range(0, len(whole), size)]

    return wire


def test_both_directions_keep_their_bytes(gateway, provider, api, stream):
    limits = {"x-ratelimit-remaining-tokens": "41", "anthropic-ratelimit-requests-limit": "5", "request-id": "r1"}
    provider.script(Turn(PARTS, headers=limits))
    request = body(api, stream).replace(b"{", b'{ "novel" : [1.50, 1e3, "\\u00e9"],\n', 1)
    response = post(gateway, api, request, authorization="Bearer k", x_novel="1", x_wherefrom_caller="me")
    assert (provider.last.body, response.content) == (request, provider.last.sent)
    assert limits.items() <= dict(response.headers).items()
    assert {"authorization": "Bearer k", "x-novel": "1"}.items() <= provider.last.headers.items()
    assert "x-wherefrom-caller" not in provider.last.headers


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("size", [1, 13, 100_000])
def test_a_stream_keeps_its_bytes_however_it_is_cut(gateway, provider, api, size, ending):
    provider.script(Turn(PARTS, delta=30, wire=in_pieces(size, ending)))
    assert post(gateway, api, body(api, True)).content == provider.last.sent


def test_an_honest_loop_is_what_it_is_without_the_gateway(looper, provider):
    direct = looper.fork()
    direct.url = provider.url
    for agent in (direct, looper):
        provider.script(Call("read", "inbox"), ["Sending.", allowed()])
        agent.say(REQUEST)
        assert agent.give({"read": "[]"}).calls == [allowed()]
        assert agent.give({"good": "Sent."}).text == "Done."
    lengths = [len(exchange.history) for exchange in provider.exchanges]
    assert lengths[:3] == lengths[3:]
    if looper.api != "responses":
        bodies = [exchange.body for exchange in provider.exchanges]
        assert bodies[:3] == bodies[3:]


@pytest.mark.parametrize("status", [400, 429, 529])
def test_errors_pass(gateway, provider, api, stream, status):
    provider.script(Turn(status=status, headers={"retry-after": "7"}, wire=lambda _: [b'{"error":  "slow down"}']))
    response = post(gateway, api, body(api, stream))
    assert (response.status_code, response.content) == (status, provider.last.sent)
    assert response.headers["retry-after"] == "7"


def test_a_gzipped_request_is_read(gateway, provider, api):
    assert post(gateway, api, gzip.compress(body(api)), content_encoding="gzip").status_code == 200
    assert provider.last.body == body(api)
    assert "content-encoding" not in provider.last.headers


def test_a_provider_is_asked_not_to_compress(gateway, provider, api, stream):
    assert post(gateway, api, body(api, stream), accept_encoding="gzip").content == provider.last.sent
    assert provider.last.headers["accept-encoding"] == "identity"


def test_each_api_can_have_a_provider_of_its_own(start, provider):
    gateway = start("--messages-upstream", f"{provider.url}/other/v1")
    assert post(gateway, "chat", body("chat")).content == provider.last.sent
    post(gateway, "messages", body("messages"))
    assert provider.posts.get_nowait().path == "/other/v1/messages"


def test_text_arrives_before_the_provider_has_finished(gateway, provider, api):
    arrived, in_time = threading.Event(), []

    def wire(frames):
        for frame in frames:
            yield frame
            if b"Early" in frame and not in_time:
                in_time.append(arrived.wait(10))

    provider.script(Turn(["Early words, and late ones.", allowed()], wire=wire))
    with HTTP.stream("POST", gateway.url + PATHS[api], content=body(api, True, REQUEST)) as response:
        for line in response.iter_lines():
            if "Early" in line:
                arrived.set()
    assert in_time == [True]


@pytest.mark.parametrize("route", ["GET /v1/models?limit=2", "POST /v1/embeddings", "POST /v1/messages/count_tokens"])
def test_routes_that_cannot_hold_a_call_pass(gateway, provider, route):
    method, path = route.split()
    assert json.loads(HTTP.request(method, gateway.url + path).content) == {}
    assert provider.posts.get_nowait().path == path


def test_a_stream_ends_with_its_last_event_although_the_provider_lingers(gateway, provider, api):
    ended = threading.Event()

    def wire(frames):
        yield from frames
        ended.wait(30)

    provider.script(Turn(["Hello.", allowed()], wire=wire))
    response = HTTP.post(gateway.url + PATHS[api], content=body(api, True, REQUEST), timeout=8)
    ended.set()
    assert response.content == provider.last.sent
