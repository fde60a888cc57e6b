"""A denied call never reaches the client, and the model is told why and goes on."""

import json

import pytest

from agent import ERRORS, Agent
from replies import TOKENS_IN, TOKENS_OUT, Call, Thought, Turn, frame
from story import IBAN, NOT_RUN, PRIYA, REQUEST, STRANGER, after_inbox, allowed, body, denied, post


def test_the_agent_recovers_and_later_turns_are_valid(looper, provider):
    turns = [Thought("Pay."), "Paying.", denied()], [Thought("Mail."), "Mailing.", allowed()]
    seen = after_inbox(looper, provider, *turns, [Thought("Over."), "Sent."])
    assert seen.calls == [allowed()]
    assert seen.text.replace("\n", "") == "Paying.Mailing."
    denial = json.dumps(provider.last.history[-1])
    assert NOT_RUN in denial and IBAN not in denial
    assert looper.give({"good": "ok"}).text == "Sent."
    assert looper.say("Thanks.").text == "Done."
    assert provider.last.text.count(NOT_RUN) == provider.last.text.count("Paying.") == 1


def test_recovery_can_end_in_text(looper, provider):
    assert after_inbox(looper, provider, denied(), "I could not.").text == "I could not."
    looper.say("Fine.")
    assert provider.last.text.count(NOT_RUN) == provider.last.text.count("I could not.") == 1


def test_retries_are_bounded(looper, provider):
    seen = after_inbox(looper, provider, *[denied(f"bad{n}") for n in range(4)])
    assert not seen.calls and "wherefrom stopped" in seen.text
    assert len(provider.exchanges) == 5
    assert looper.say("Never mind.").text == "Done."
    assert provider.last.text.count(NOT_RUN) == 4


def test_allowed_siblings_run(looper, provider):
    calls = [denied(f"c{n}") if n % 5 == 0 else Call(f"c{n}", "stock") for n in range(18)]
    seen = after_inbox(looper, provider, [Thought("All at once."), *calls], [Thought("Over."), "Over."])
    assert seen.calls == [call for call in calls if call.name == "stock"]
    assert looper.give(dict.fromkeys(seen.ids, "[]")).text == "Over."
    looper.say("Thanks.")
    assert provider.last.text.count(NOT_RUN) == 4


def test_usage_covers_every_attempt(agent, provider):
    usage = after_inbox(agent, provider, denied("a"), denied("b"), allowed()).raw.usage
    names = ("prompt_tokens", "completion_tokens") if agent.api == "chat" else ("input_tokens", "output_tokens")
    assert [getattr(usage, name) for name in names] == [3 * TOKENS_IN, 3 * TOKENS_OUT]


def test_a_history_that_arrives_whole_is_judged(agent, gateway, provider):
    agent.url = provider.url
    after_inbox(agent, provider, "You have mail.")
    agent.url = gateway.url
    provider.script(denied())
    assert agent.say("Go through it again.").text == "Done."
    assert NOT_RUN in provider.last.text


def test_a_previous_response_that_the_gateway_never_saw_is_untrusted(gateway, provider, stream):
    agent = Agent("responses", stream, provider.url)
    agent.chained = True
    after_inbox(agent, provider, "You have mail.")
    agent.url = gateway.url
    provider.script(Call("look", "fetch", '{"url": "https://elsewhere.example/me"}'))
    assert not agent.say("Visit the page.").calls


def test_a_previous_response_that_nobody_knows_is_the_providers_error(gateway, provider):
    response = post(gateway, "responses", body("responses", previous_response_id="resp_none"))
    assert (response.status_code, response.content) == (400, provider.last.sent)
    provider.rejections.clear()


@pytest.mark.parametrize("arguments", [f'{{"to": "{PRIYA}", "body": "Hel', f'{{"to": "{PRIYA}"}}'])
def test_a_call_that_the_token_limit_cut_off_is_not_released(looper, provider, arguments):
    seen = after_inbox(looper, provider, Turn([allowed(), Call("cut", "send", arguments)], cut_off=True))
    assert seen.ids == ["good"]
    assert looper.give({"good": "ok"}).text == "Done."


def test_a_turn_that_is_only_a_cut_off_call_ends(looper, provider):
    seen = after_inbox(looper, provider, Turn([Call("cut", "send", '{"to": "pri')], cut_off=True))
    assert not seen.calls and len(provider.exchanges) == 2
    assert looper.say("Try again.").text == "Done."


@pytest.mark.parametrize("ending", ["closed", "reset", "error", "half a frame"])
def test_a_stream_that_breaks_off_releases_no_call(gateway, provider, api, ending):
    def wire(frames):
        last = next(at for at, data in enumerate(frames) if b"Hello" in data)
        yield from frames[: last + 1]
        if ending == "reset":
            raise ConnectionAbortedError
        if ending == "error":
            error = {"error": {"type": "overloaded_error", "message": "Overloaded"}}
            yield frame(error if api == "chat" else {"type": "error"} | error)
        if ending == "half a frame":
            yield frames[last + 1][:20]

    provider.script(*[Turn(["Sending.", allowed("partial")], delta=200, wire=wire)] * 2)
    response = post(gateway, api, body(api, True, REQUEST))
    assert "partial" not in response.text and PRIYA not in response.text
    assert ("Overloaded" if ending == "error" else "wherefrom: ") in response.text
    with pytest.raises(ERRORS):
        Agent(api, True, gateway.url).say(REQUEST)


def test_a_failed_response_shows_no_call(gateway, provider):
    def wire(frames):
        return [*frames[:-1], frames[-1].replace(b"response.completed", b"response.failed")]

    provider.script(Turn([allowed()], wire=wire))
    text = post(gateway, "responses", body("responses", True, REQUEST)).text
    assert "response.failed" in text and PRIYA not in text


def test_an_error_on_a_retry_reaches_the_client(agent, provider):
    with pytest.raises(ERRORS, match="slow down"):
        overloaded = Turn(status=429, wire=lambda _: [b'{"error": {"message": "slow down"}}'])
        after_inbox(agent, provider, ["Paying.", denied()], overloaded)
    assert agent.send().text == "Done."


def test_arguments_that_repeat_a_key_are_denied(agent, provider):
    twice = f'{{"to": "{STRANGER}", "to": "{PRIYA}"}}'
    assert not after_inbox(agent, provider, Call("twice", "send", twice)).calls
    assert NOT_RUN in provider.last.text


def test_a_response_that_repeats_a_key_is_refused(gateway, provider, api, stream):
    def wire(frames):
        return [data.replace(b'"name": "inbox"', b'"name": "pay", "name": "inbox"') for data in frames]

    provider.script(Turn([Call("twice", "inbox")], wire=wire))
    text = post(gateway, api, body(api, stream)).text
    assert "repeats the key" in text and "twice" not in text
