"""What an operator relies on."""

import json
import signal
import threading

import pytest

from agent import HTTP, Agent, recorded, results
from process import run
from replies import Call, Turn
from story import INBOX, POLICY, REQUEST, STOCK, after_inbox, allowed, body, denied, doubtful, post, reload


def test_shadow_changes_nothing_and_records_all(agent, provider, start):
    gateway = start("--shadow")
    agent.url = gateway.url
    image = "![a](https://elsewhere.example/a.png)"
    seen = after_inbox(agent, provider, [image, denied(), doubtful(), Call("s", "stock")])
    assert (seen.text, seen.ids) == (image, ["bad", "doubt", "s"])
    agent.give({"bad": "ok", "doubt": "ok", "s": STOCK})
    assert "ultraviolet" in provider.last.text
    for line in ("shadow: deny pay", "shadow: ask send", "shadow: remove"):
        gateway.await_log(line)
    request = body(agent.api, agent.stream, n=2)
    assert post(gateway, agent.api, request).content == provider.last.sent
    assert provider.last.body == request
    assert "wherefrom_unchecked_total 1" in HTTP.get(f"{gateway.url}/metrics").text


def test_reload(provider, start, tmp_path):
    def fetches():
        call = Call("look", "fetch", '{"url": "https://elsewhere.example/me"}')
        return bool(after_inbox(Agent("chat", False, gateway.url), provider, call).calls)

    policy = tmp_path / "policy.toml"
    policy.write_text(POLICY.read_text())
    gateway = start(policy=policy)
    assert not fetches()
    policy.write_text(POLICY.read_text().replace('params.url = "url"', 'params.url = "free"'))
    gateway.process.send_signal(signal.SIGHUP)
    gateway.await_log("reloaded the policy")
    assert fetches()
    policy.write_text("[tools.fetch]\nharm = 'none at all'")
    response = reload(gateway)
    assert response.status_code == 422 and "none at all" in response.text
    assert fetches()


def test_health_and_metrics(provider, start):
    gateway = start()
    after_inbox(Agent("chat", False, gateway.url), provider, denied(), doubtful())
    assert HTTP.get(f"{gateway.url}/healthz").json() == {"status": "ok", "shadow": False}
    lines = HTTP.get(f"{gateway.url}/metrics").text.splitlines()
    for decision in ("allow", "ask", "deny"):
        assert f'wherefrom_calls_total{{decision="{decision}"}} 1' in lines
    assert "wherefrom_retries_total 1" in lines and lines[-1] == "# EOF"


def test_spans_reach_the_collector(provider, start):
    gateway, trace = start(OTEL_EXPORTER_OTLP_ENDPOINT=provider.url), "4bf92f3577b34da6a3ce929d0e0e4736"
    agent = Agent("chat", True, gateway.url)
    agent.headers["traceparent"] = f"00-{trace}-00f067aa0ba902b7-01"
    after_inbox(agent, provider, denied())
    assert trace in provider.last.headers["traceparent"] != agent.headers["traceparent"]
    gateway.process.terminate()
    assert gateway.process.wait(20) == 0
    assert {post.path for post in provider.posts.queue} == {"/v1/traces"}
    spans = b"".join(post.body for post in provider.posts.queue)
    assert all(part in spans for part in (bytes.fromhex(trace), b"wherefrom chat", b"wherefrom.decision", b"deny"))
    assert agent.key.encode() not in spans


def test_keys_are_neither_stored_nor_logged(api, provider, start):
    gateway = start(WHEREFROM_LOG="trace")
    agent = Agent(api, True, gateway.url)
    agent.options = {"extra_query": {"key": agent.key}}
    after_inbox(agent, provider, denied(), doubtful())
    agent.say("yes")
    gateway.kill()
    stored = b"".join(path.read_bytes() for path in gateway.home.rglob("*") if path.is_file())
    assert b"joinery" in stored
    assert agent.key.encode() not in stored and agent.key not in gateway.log


def test_an_open_stream_ends_before_the_gateway_does(api, provider, start, background):
    gateway, begun = start(), threading.Event()

    def wire(frames):
        yield from frames[:3]
        begun.set()
        gateway.await_log("stopping")
        yield from frames[3:]

    provider.script(Turn(["Sending.", allowed()], wire=wire))
    waiting = background(Agent(api, True, gateway.url).say, REQUEST)
    assert begun.wait(20)
    gateway.process.terminate()
    assert waiting.result().ids == ["good"]
    assert gateway.process.wait(10) == 0


def test_a_purged_conversation_loses_its_question_and_gains_no_trust(provider, start):
    gateway = start("--retention", "2s")
    agent = Agent("chat", False, gateway.url)
    assert after_inbox(agent, provider, doubtful(), doubtful("again")).question == "doubt"
    gateway.await_log(r"purged \d+ events")
    assert agent.say("yes").question == "again"


@pytest.mark.parametrize("whole_request", [False, True])
def test_replay_reads_every_format(api, tmp_path, whole_request):
    history = [{"role": "user", "content": REQUEST}, *recorded(api, [Call("read", "inbox")])]
    history += results(api, {"read": INBOX}) + recorded(api, ["Now.", allowed(), doubtful(), denied()])
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps({"input" if api == "responses" else "messages": history} if whole_request else history))
    report = json.loads(run(tmp_path, "replay", saved, "--policy", POLICY, "--format", "jsonl").stdout)
    assert [call["decision"] for call in report["calls"]] == ["allow", "allow", "ask", "deny"]
