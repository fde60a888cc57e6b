"""A gateway keeps nothing but the journal, so it can be killed, and another can take the next turn."""

import itertools

import pytest

from agent import ERRORS, HTTP, Agent
from postgres import PROGRAMS, Postgres
from replies import Call, Thought, Turn
from story import REQUEST, STOCK, after_inbox, allowed, answer, body, denied, doubtful, error_of, post, queued


@pytest.fixture(scope="module")
def postgres():
    if not PROGRAMS:
        pytest.skip("PostgreSQL is not installed in /usr/lib/postgresql")
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def crash(request, start):
    """Kills the gateway in use and restarts it. Returns the one to use next, which is another if there are two."""
    if request.param == "sqlite":
        replicas = [start()]
    else:
        url = request.getfixturevalue("postgres").url
        replicas = [start("--store", url), start("--store", url)]
    order, used = itertools.cycle(replicas), []

    def crash(*agents):
        if used:
            used[-1].kill()
            used[-1].start()
        used.append(next(order))
        for agent in agents:
            agent.url = used[-1].url
        return used[-1]

    return crash


def test_history_and_approvals_survive(agent, provider, crash):
    crash(agent)
    after_inbox(agent, provider, [Thought("Pay."), denied()], [Thought("Look."), Call("s", "stock"), denied("bad2")])
    agent.fork().give({"s": STOCK})
    before = provider.last.body
    crash(agent)
    provider.script([Thought("Reply."), doubtful()])
    assert agent.give({"s": STOCK}).question == "doubt"
    assert provider.last.body == before
    crash(agent)
    twin = agent.fork()
    assert agent.say("yes").ids == ["doubt"]
    crash(agent, twin)
    assert not twin.say("yes").calls
    assert agent.give({"doubt": "ok"}).text == "Done."
    sent = provider.exchanges[-4].history
    assert provider.last.history[: len(sent)] == sent


def test_a_queued_question_survives(agent, provider, crash, background):
    agent.headers["x-wherefrom-ask"] = "queue"
    crash(agent)
    lost = background(after_inbox, agent, provider, [Thought("Reply."), doubtful()])
    question = queued(provider)
    gateway = crash()
    assert lost.exception()
    assert answer(gateway, question["id"]).status_code == 200
    crash(agent)
    twin = agent.fork()
    assert agent.send().ids == ["doubt"]
    crash(agent, twin)
    assert not twin.send().calls
    assert agent.give({"doubt": "ok"}).text == "Done."


def test_replicas_that_race_release_once(postgres, start, provider, background):
    replicas = [start("--store", postgres.url) for _ in range(2)]
    agent = Agent("chat", False, replicas[0].url)
    after_inbox(agent, provider, doubtful())
    racers = [agent.fork() for _ in range(6)]
    for racer, replica in zip(racers, itertools.cycle(replicas)):
        racer.url = replica.url
    assert sum(len(seen.result().calls) for seen in [background(racer.say, "yes") for racer in racers]) == 1


def test_without_the_store_no_call_is_released(api, postgres, start, provider):
    gateway = start("--store", postgres.url)
    agent = Agent(api, True, gateway.url)

    def wire(frames):
        postgres.stop()
        return frames

    provider.script(Turn(["Sending.", allowed("unchecked")], wire=wire))
    try:
        with pytest.raises(ERRORS, match="nothing can be checked"):
            agent.say(REQUEST)
        assert "unchecked" not in str(agent.events)
        response = post(gateway, api, body(api))
        assert response.status_code == 503 and "journal" in error_of(response, api)
        assert len(provider.exchanges) == 1
        assert HTTP.get(f"{gateway.url}/healthz").status_code == 503
    finally:
        postgres.start()
    assert agent.send().text == "Done."


def test_without_the_store_a_shadow_still_changes_nothing(postgres, start, provider):
    gateway = start("--store", postgres.url, "--shadow")
    provider.script(denied())
    postgres.stop()
    try:
        assert Agent("chat", True, gateway.url).say(REQUEST).calls == [denied()]
    finally:
        postgres.start()
