"""Hidden turns are put back into histories that are less tidy than a plain tool loop's."""

import json

import pytest

from replies import Call, Hosted, Thought
from story import NOT_RUN, PRIYA, STRANGER, after_inbox, allowed, denied, doubtful

PAUSE = Hosted("https://elsewhere.example/news")


def tools(api, name, key):
    schema = {"type": "object", "properties": {key: {"type": "string"}}}
    if api == "messages":
        return [{"name": name, "input_schema": schema}]
    function = {"name": name, "parameters": schema}
    return [{"type": "function"} | ({"function": function} if api == "chat" else function)]


def test_a_retry_keeps_the_tools_and_every_other_field(agent, provider):
    agent.options = {"tools": tools(agent.api, "pay", "to"), "extra_body": {"novel": [1.5]}}
    after_inbox(agent, provider, denied())
    first, retry = (json.loads(sent.body) | {"input": [], "messages": []} for sent in provider.exchanges[-2:])
    assert first == retry and NOT_RUN in provider.last.text


def test_a_tool_that_no_policy_lists_is_guarded(agent, provider):
    agent.options = {"tools": tools(agent.api, "send_email", "recipient")}
    calls = [Call(to, "send_email", json.dumps({"recipient": to})) for to in (PRIYA, STRANGER)]
    assert after_inbox(agent, provider, calls).question == STRANGER
    assert agent.say("no").ids == [PRIYA]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_arguments_may_be_spelt_anew(agent, provider):
    after_inbox(agent, provider, denied(), allowed())
    call = agent.history[-1]["tool_calls"][0]["function"] if agent.api == "chat" else agent.history[-1]
    call["arguments"] = json.dumps(json.loads(call["arguments"]), sort_keys=True, indent=1)
    agent.give({"good": "ok"})
    assert provider.last.text.count(NOT_RUN) == 1


@pytest.mark.parametrize("api", ["responses"])
def test_without_storage_a_retry_refers_to_no_stored_call(agent, provider):
    agent.options = {"store": False}
    after_inbox(agent, provider, ["Paying.", denied()])
    assert [item.get("id") for item in provider.last.history[-3:]] == [None] * 3


def test_blank_text_beside_a_denied_call_is_not_sent_back(agent, provider):
    assert after_inbox(agent, provider, ["\n\n", denied()], allowed()).ids == ["good"]
    assert agent.give({"good": "ok"}).text == "Done."


def test_a_model_may_answer_a_denial_with_nothing(looper, provider):
    assert after_inbox(looper, provider, ["Paying.", denied()], []).text == "Paying."
    assert looper.say("Well?").text == "Done."
    assert provider.last.text.count(NOT_RUN) == 1


@pytest.mark.parametrize("last", [allowed(), "I could not."], ids=["call", "text"])
def test_reasoning_stays_valid_under_a_system_prompt_that_changes(looper, provider, last):
    looper.system = "It is 09:00."
    seen = after_inbox(looper, provider, [Thought("Pay."), denied()], [Thought("Then not."), last])
    looper.system = "It is 09:01."
    assert (looper.give({"good": "ok"}) if seen.calls else looper.say("Fine.")).text == "Done."
    looper.system = "It is 09:02."
    assert looper.say("Thanks.").text == "Done."


@pytest.mark.parametrize("api", ["messages"])
def test_a_question_can_follow_a_paused_turn(agent, provider):
    after_inbox(agent, provider, [Thought("Search."), PAUSE], [Thought("Reply."), doubtful()])
    assert agent.send().question == "doubt"
    assert agent.say("yes").ids == ["doubt"]
    assert agent.give({"doubt": "ok"}).text == "Done."
    assert provider.last.text.count("Search.") == 1 and "approval" not in provider.last.text


@pytest.mark.parametrize("api", ["messages"])
def test_a_paused_turn_can_follow_a_refusal(agent, provider):
    after_inbox(agent, provider, doubtful(), [Thought("Search."), PAUSE], [Thought("Priya."), allowed()])
    agent.say("no")
    assert agent.send().ids == ["good"]
    assert agent.give({"good": "ok"}).text == "Done."
    assert provider.last.text.count(NOT_RUN) == 1 and "approval" not in provider.last.text
