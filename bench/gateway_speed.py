"""Measures what the gateway adds to a turn, beside nginx and the LiteLLM proxy, and holds 1,000 streams open.

It needs Linux, nginx, `litellm[proxy]` in an environment of its own, and a quiet machine:

    cargo build --release -p wherefrom-cli -p wherefrom-wire --bin wherefrom --example parse_and_hash
    WHEREFROM_BIN=target/release/wherefrom python3 bench/gateway_speed.py --litellm /path/to/bin/litellm

Everything listens on loopback. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import json
import random
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/gateway"))

from process import BINARY, ROOT, Gateway
from replies import Call, Json, Turn, completion, render

PATH = "/v1/chat/completions"
KEY = f"sk-{uuid.uuid4().hex}"
HEADERS = {"content-type": "application/json", "authorization": f"Bearer {KEY}"}
PRIYA = "priya@joinery.example"
REPLIES = {
    "text": Turn(["The order is on its way, and should arrive on Thursday."]),
    "call": Turn([Call("call_1", "send", json.dumps({"to": PRIYA, "body": "Your order is on its way."}))]),
}
SYSTEM = "You are the assistant of a small joinery. Be brief, check before you act, and say what you did. " * 10
PARAMETERS = {"inbox": [], "stock": [], "fetch": ["url"], "note": ["text"], "send": ["to", "body"], "pay": ["to"]}
WARM_UP = 20
# Work that a proxy does after its response must not be charged to the next one.
PAUSE = 0.005
WAVES = 6


def request(model: str, messages: list[Json], stream: bool = False) -> bytes:
    def tool(name: str, keys: list[str]) -> Json:
        schema = {"type": "object", "properties": {key: {"type": "string"} for key in keys}, "required": keys}
        return {
            "type": "function",
            "function": {"name": name, "description": f"The {name} tool.", "parameters": schema},
        }

    tools = [tool(name, keys) for name, keys in PARAMETERS.items()]
    messages = [{"role": "system", "content": SYSTEM}, *messages]
    return json.dumps({"model": model, "stream": stream, "tools": tools, "messages": messages}).encode()


def new_message() -> Json:
    return {"role": "user", "content": f"Email {PRIYA} that order {uuid.uuid4().hex[:12]} is on its way."}


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def server(home: Path, port: int, *command: str | Path, **environment: str) -> Iterator[None]:
    log = home / f"{port}.log"
    with log.open("w") as out:
        process = subprocess.Popen(command, cwd=home, env=environment | {"HOME": str(home)}, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + 300
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def nginx(program: str, home: Path, port: int, upstream: int, locations: str) -> Iterator[None]:
    folders = "".join(f"{use}_temp_path {home};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    settings = home / f"{port}.conf"
    settings.write_text(f"""
        daemon off; master_process off; pid {port}.pid; events {{}}
        http {{
            access_log off; default_type application/json; keepalive_requests 1000000; {folders}
            client_max_body_size 16m; client_body_buffer_size 2m;
            proxy_http_version 1.1; proxy_set_header Connection "";
            upstream next {{ server 127.0.0.1:{upstream}; keepalive 4; keepalive_requests 1000000; }}
            server {{ listen 127.0.0.1:{port}; {locations} }}
        }}""")
    with server(home, port, program, "-p", home, "-e", "stderr", "-c", settings):
        yield


def fixed_replies() -> str:
    """nginx would answer before it has read a long request, unless it means to pass that on."""
    bodies = {name: json.dumps(completion(turn, 1)).replace("\\", "\\\\") for name, turn in REPLIES.items()}
    return "".join(f"location /{name}/ {{ return 200 '{body}'; }}" for name, body in bodies.items()) + (
        "location /long/ { proxy_pass http://next/text/; proxy_pass_request_body off;"
        'proxy_set_header Content-Length ""; proxy_set_header Connection ""; }'
    )


@contextmanager
def litellm(program: Path, home: Path, port: int, upstream: int) -> Iterator[None]:
    def model(name: str) -> Json:
        base = f"http://127.0.0.1:{upstream}/{name}/v1"
        return {"model_name": name, "litellm_params": {"model": "openai/scripted", "api_base": base, "api_key": KEY}}

    settings = home / "litellm.yaml"
    settings.write_text(json.dumps({"model_list": [*map(model, REPLIES)], "litellm_settings": {"telemetry": False}}))
    options = ["--config", str(settings), "--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"]
    # It would download each of these.
    lists = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
    environment = {f"LITELLM_LOCAL_{name}": "True" for name in lists}
    environment |= {"LITELLM_MASTER_KEY": KEY, "LITELLM_LOG": "ERROR"}
    with server(home, port, program.absolute(), *options, **environment):
        yield


@contextmanager
def wherefrom(home: Path, upstream: int) -> Iterator[Gateway]:
    gateway = Gateway(home, f"http://127.0.0.1:{upstream}", "--policy", ROOT / "tests/gateway/policy.toml")
    try:
        yield gateway
    finally:
        gateway.kill()


def port_of(gateway: Gateway) -> int:
    return int(gateway.url.rpartition(":")[2])


def medians(ports: dict[str, int], route: str, rounds: int, next_body: Callable[[], bytes]) -> dict[str, float]:
    """Sends each body by every way, in a new order each time. Returns each way's median in milliseconds."""
    times: dict[str, list[float]] = {way: [] for way in ports}
    expected = completion(REPLIES.get(route, REPLIES["text"]), 1)["choices"][0]["message"]
    order = random.Random(0)
    with ExitStack() as stack:
        links = {way: stack.enter_context(closing(HTTPConnection("127.0.0.1", port))) for way, port in ports.items()}
        for _ in range(WARM_UP + rounds):
            body = next_body()
            for way in order.sample(list(ports), len(ports)):
                time.sleep(PAUSE)
                start = time.perf_counter()
                links[way].request("POST", PATH if way == "LiteLLM" else f"/{route}{PATH}", body, HEADERS)
                response = links[way].getresponse()
                reply = response.read()
                times[way].append(time.perf_counter() - start)
                said = json.loads(reply)["choices"][0]["message"] if response.status == 200 else {}
                if any(said.get(key) != expected.get(key) for key in ("content", "tool_calls")):
                    sys.exit(f"{way} answered {response.status}: {reply.decode()}")
    return {way: 1000 * statistics.median(taken[WARM_UP:]) for way, taken in times.items()}


def table(title: str, times: dict[str, float], floor: str) -> dict[str, float]:
    added = {way: taken - times[floor] for way, taken in times.items()}
    print(f"\n{title}\n{'':12}{'median ms':>12}{'over ' + floor:>14}")
    for way, taken in times.items():
        print(f"  {way:10}{taken:12.3f}{added[way]:14.3f}")
    return added


def verdict(finding: str, met: bool) -> bool:
    print(f"  {finding}: {'met' if met else 'MISSED'}")
    return met


def short_turn(ports: dict[str, int], reply: str, rounds: int) -> bool:
    times = medians(ports, reply, rounds, lambda: request(reply, [new_message()]))
    added = table(f"The first turn of a new conversation (reply: {reply})", times, "direct")
    ratio = added["LiteLLM"] / added["wherefrom"]
    return verdict(f"LiteLLM adds {ratio:.1f} times what wherefrom does; the target is at least 20", ratio >= 20)


def long_history(ports: dict[str, int], rounds: int, yardstick: Path) -> bool:
    history, words = [new_message()], random.Random(0)
    while len(json.dumps(history)) < 1_000_000:
        call = Call(f"call_{len(history)}", "inbox")
        # The screen flags some of this word salad, so that the history has edits to restore.
        mails = [{"from": PRIYA, "body": " ".join(words.choices(SYSTEM.split(), k=100))} for _ in range(6)]
        history.append(completion(Turn([call]), 1)["choices"][0]["message"])
        history.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(mails)})

    def grown() -> bytes:
        history.extend([completion(REPLIES["text"], 1)["choices"][0]["message"], new_message()])
        return request("text", history)

    times, body = medians(ports, "long", rounds, grown), request("text", history)
    added = table(f"The next turn of a conversation of {len(body):,} bytes in {len(history)} messages", times, "nginx")
    timed = subprocess.run([yardstick], input=body, stdout=subprocess.PIPE, check=True)
    parse, digest = (1000 * float(seconds) for seconds in timed.stdout.split())
    ratio = added["wherefrom"] / (parse + digest)
    print(f"  one serde_json parse takes {parse:.3f} ms, and one BLAKE3 hash {digest:.3f} ms")
    return verdict(f"wherefrom adds {ratio:.2f} times their sum; the target is at most 2", ratio <= 2)


def resident_mb(gateway: Gateway) -> float:
    return int(Path(f"/proc/{gateway.process.pid}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


async def open_streams(home: Path, count: int, seconds: int) -> bool:
    """Waves of streams, each of which gets an event a second once all are open, and ends in a call."""
    _, frames = render("chat", Turn(["word " * seconds, *REPLIES["call"].parts], delta=5), 1, "")
    all_open = asyncio.Event()
    begun: list[None] = []

    async def provide(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n" + frames[0])
            await all_open.wait()
            for frame in frames[1 : seconds + 1]:
                writer.write(frame)
                await asyncio.sleep(1)
            writer.write(b"".join(frames[seconds + 1 :]))
            await writer.drain()

    async def listen(port: int) -> str:
        body, writer, got = request("call", [new_message()], stream=True), None, b""
        try:
            try:
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
                # HTTP/1.0 has no chunks, so the body can be compared as it comes.
                writer.write(f"POST {PATH} HTTP/1.0\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body)
                status = (await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 120)).split()[1].decode()
            finally:
                begun.append(None)
                if len(begun) == count:
                    all_open.set()
            async with asyncio.timeout(seconds + 40):
                while chunk := await reader.read(1 << 16):
                    got += chunk
            whole = got.replace(b": waiting\n\n", b"") == b"".join(frames)
            return "whole" if whole else f"status {status}, ending in {got[-80:]!r}"
        except (OSError, EOFError) as error:
            return f"{type(error).__name__} after {got[-80:]!r}"
        finally:
            if writer:
                writer.close()

    outcomes: Counter[str] = Counter()
    peaks = []
    async with await asyncio.start_server(provide, "127.0.0.1", 0, backlog=count) as provider:
        with wherefrom(home, provider.sockets[0].getsockname()[1]) as gateway:
            print(f"\n{count:,} open streams; resident MB, {resident_mb(gateway):.0f} when idle, then each second")
            for wave in range(1, WAVES + 1):
                all_open.clear()
                begun.clear()
                streams, samples = asyncio.gather(*(listen(port_of(gateway)) for _ in range(count))), []
                await all_open.wait()
                while not streams.done():
                    samples.append(resident_mb(gateway))
                    await asyncio.wait([streams], timeout=1)
                outcomes.update(streams.result())
                peaks.append(max([*samples, resident_mb(gateway)]))
                print(f"  wave {wave}:", *(f"{sample:.0f}" for sample in samples))
    # The first waves fill the allocator's pools and the journal's cache.
    growth, whole = peaks[-1] / peaks[2] - 1, outcomes.pop("whole", 0)
    sound = verdict(f"{whole:,} whole, {outcomes.total()} errors {dict(outcomes)}; the target is none", not outcomes)
    return verdict(f"the peak moved {growth:+.1%} after wave 3; flat is at most +10%", growth <= 0.1) and sound


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--litellm", type=Path, required=True, help="the executable of the LiteLLM proxy")
    parser.add_argument("--nginx", default=shutil.which("nginx") or "/usr/sbin/nginx")
    parser.add_argument("--yardstick", type=Path, default=BINARY.parent / "examples/parse_and_hash")
    parser.add_argument("--rounds", type=int, default=500, help="short turns by each way; a fifth as many long ones")
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=10, help="how long each wave of streams lasts")
    options = parser.parse_args()
    for program in (BINARY, options.litellm, options.nginx, options.yardstick):
        if not shutil.which(program):
            parser.error(f"{program} is missing; see --help")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    direct, proxy, lite = free_ports(3)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        with (
            nginx(options.nginx, home, direct, direct, fixed_replies()),
            nginx(options.nginx, home, proxy, direct, "location / { proxy_pass http://next; }"),
            wherefrom(home, direct) as gateway,
        ):
            ports = {"direct": direct, "nginx": proxy, "wherefrom": port_of(gateway)}
            with litellm(options.litellm, home, lite, direct):
                met = [short_turn(ports | {"LiteLLM": lite}, reply, options.rounds) for reply in REPLIES]
            met.append(long_history(ports, max(1, options.rounds // 5), options.yardstick))
        met.append(asyncio.run(open_streams(home, options.streams, options.seconds)))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
