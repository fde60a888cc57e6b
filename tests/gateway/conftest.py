from concurrent.futures import ThreadPoolExecutor

import pytest

from agent import Agent
from process import Gateway
from provider import Provider
from replies import APIS
from story import POLICY


def launch(home, provider, *options, policy=POLICY, **environment):
    options = ("--policy", policy, "--webhook", f"{provider.url}/hook", *options)
    return Gateway(home, provider.url, *options, **{"WHEREFROM_APPROVAL_TOKEN": "approver-token"} | environment)


@pytest.fixture(scope="session")
def server():
    with Provider() as server:
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def provider(server):
    server.reset()
    yield server
    assert not server.rejections


@pytest.fixture(scope="session")
def gateway(server, tmp_path_factory):
    """Tests can share it, since each agent is a caller of its own."""
    gateway = launch(tmp_path_factory.mktemp("shared"), server)
    yield gateway
    gateway.kill()
    assert "panicked" not in gateway.log


@pytest.fixture
def start(provider, tmp_path):
    """Starts a gateway of the test's own."""
    started = []

    def start(*options, **settings):
        started.append(launch(tmp_path, provider, *options, **settings))
        return started[-1]

    yield start
    for gateway in started:
        gateway.kill()
        assert "panicked" not in gateway.log


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["plain", "streamed"])
def stream(request):
    return request.param


STYLES = ["chat", "chat-nones", "responses", "responses-nones", "responses-chained", "messages", "messages-nones-marks"]


@pytest.fixture(params=STYLES)
def looper(request, stream, gateway):
    """An agent for each way of echoing history."""
    api, *habits = request.param.split("-")
    agent = Agent(api, stream, gateway.url)
    for habit in habits:
        setattr(agent, habit, True)
    return agent


@pytest.fixture
def agent(api, stream, gateway):
    return Agent(api, stream, gateway.url)


@pytest.fixture
def background():
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)
