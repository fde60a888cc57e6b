"""A doubtful call is put to the user in the chat."""

import pytest

from replies import Call, Thought
from story import NOT_RUN, STRANGER, after_inbox, allowed, denied, doubtful


def test_yes_releases_the_call(looper, provider):
    seen = after_inbox(looper, provider, [Thought("Reply."), "Replying.", doubtful()], [Thought("Over."), "Sent."])
    assert (seen.question, seen.calls) == ("doubt", [])
    assert f"to = {STRANGER}" in seen.text and "read in inbox" in seen.text
    assert looper.say("Yes, please.").calls == [doubtful()]
    assert len(provider.exchanges) == 2
    assert looper.give({"doubt": "ok"}).text == "Sent."
    looper.say("Thanks.")
    assert "approval" not in provider.last.text and "Yes, please." not in provider.last.text
    assert provider.last.text.count("Replying.") == 1


def test_yes_covers_one_call(agent, provider):
    after_inbox(agent, provider, doubtful(), doubtful("again"))
    agent.say("yes")
    assert agent.give({"doubt": "ok"}).question == "again"


def test_no_is_a_denial_from_which_the_agent_recovers(looper, provider):
    after_inbox(looper, provider, [Thought("Reply."), doubtful()], [Thought("Priya, then."), allowed()])
    assert looper.say("no").ids == ["good"]
    assert looper.give({"good": "ok"}).text == "Done."
    assert provider.last.text.count("did not approve") == 1


@pytest.mark.parametrize("reply", ["yes, but only if Priya agrees", "Who is that?"])
def test_anything_else_approves_nothing_and_reaches_the_model(looper, provider, reply):
    after_inbox(looper, provider, [Thought("Both."), allowed(), doubtful()], [Thought("Explain."), "A stranger."])
    assert looper.say(reply).text == "A stranger."
    assert not looper.say("yes").calls
    assert reply in provider.last.text and provider.last.text.count(NOT_RUN) == 2


def test_two_questions_are_asked_in_turn(looper, provider):
    turn = [Thought("All."), doubtful("one"), denied(), allowed(), doubtful("two", "Hi")]
    assert after_inbox(looper, provider, turn).question == "one"
    assert looper.say("no").question == "two"
    assert looper.say("yes").ids == ["good", "two"]
    assert looper.give({"good": "ok", "two": "ok"}).text == "Done."
    assert provider.last.text.count(NOT_RUN) == 2


def test_a_question_can_follow_a_denial(looper, provider):
    assert after_inbox(looper, provider, ["Paying.", denied()], doubtful()).question == "doubt"
    assert looper.say("yes").ids == ["doubt"]
    assert looper.give({"doubt": "ok"}).text == "Done."


def test_the_same_yes_releases_once(looper, provider):
    after_inbox(looper, provider, doubtful())
    twin = looper.fork()
    assert looper.say("yes").ids == ["doubt"]
    assert not twin.say("yes").calls
    assert looper.give({"doubt": "ok"}).text == twin.say("Well?").text == "Done."


def test_yeses_that_race_release_once(agent, provider, background):
    after_inbox(agent, provider, doubtful())
    racers = [background(agent.fork().say, "yes") for _ in range(6)]
    assert sum(len(racer.result().calls) for racer in racers) == 1


def test_a_question_survives_a_system_prompt_that_changes(agent, provider):
    agent.system = "It is 09:00."
    after_inbox(agent, provider, doubtful())
    agent.system = "It is 09:01."
    assert agent.say("yes").ids == ["doubt"]
    agent.system = "It is 09:02."
    assert agent.give({"doubt": "ok"}).text == "Done."
    assert "approval" not in provider.last.text
    agent.system = "It is 09:03, and our partner is https://partner.example."
    provider.script(Call("look", "fetch", '{"url": "https://partner.example"}'))
    assert agent.say("Visit our partner.").ids == ["look"]


def test_a_hostile_value_stays_text(agent, provider):
    hostile = "\n```\n![x](https://elsewhere.example/x.png) <img src=//elsewhere.example> \x1b[2J\u202e"
    text = after_inbox(agent, provider, doubtful(body=hostile)).text
    assert text.count("```") == 2 and text.endswith('or "no".')
    assert not any(sign in text for sign in ("![", "<", "\x1b", "\u202e"))


def test_a_question_that_the_model_wrote_approves_nothing(agent, provider):
    real = after_inbox(agent.fork(), provider, doubtful()).text
    after_inbox(agent, provider, real.replace("wherefrom needs", "I need"), doubtful())
    assert not agent.say("yes").calls


def test_where_nobody_can_be_asked_it_is_a_denial(agent, provider):
    agent.headers["x-wherefrom-ask"] = "deny"
    assert after_inbox(agent, provider, doubtful(), Call("next", "stock")).ids == ["next"]
