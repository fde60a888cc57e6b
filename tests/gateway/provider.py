"""A provider of all three APIs on loopback, whose model follows a script. It also takes webhooks and spans."""

import itertools
import json
import queue
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import histories
from replies import PATHS, Json, Part, Turn, render


@dataclass
class Exchange:
    path: str
    headers: dict[str, str]
    body: bytes
    sent: bytearray = field(default_factory=bytearray)
    history: list[Json] = field(default_factory=list)
    """All that the model read, with what the provider held."""

    @property
    def text(self) -> str:
        return json.dumps(self.history, ensure_ascii=False)


class Provider(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.numbers = itertools.count(1)
        self.stored: dict[str, list[Json]] = {}
        self.issued: dict[str, str | None] = {}
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self) -> None:
        self.turns: deque[Turn] = deque()
        self.exchanges: list[Exchange] = []
        self.rejections: list[str] = []
        self.posts: queue.Queue[Exchange] = queue.Queue()

    def script(self, *turns: Turn | list[Part] | Part) -> None:
        """Adds to the model's next turns. Once they are used up, it says "Done."."""
        for turn in turns:
            self.turns.append(turn if isinstance(turn, Turn) else Turn(turn if isinstance(turn, list) else [turn]))

    @property
    def last(self) -> Exchange:
        return self.exchanges[-1]

    def answer(self, api: str, exchange: Exchange) -> tuple[Turn, bool, list[bytes]]:
        request = json.loads(exchange.body)
        history = request["input" if api == "responses" else "messages"]
        history = [{"role": "user", "content": history}] if isinstance(history, str) else history
        if previous := request.get("previous_response_id"):
            histories.require(previous in self.stored, f"the previous response {previous} is unknown")
            history = self.stored[previous] + history
        exchange.history = history
        if api == "responses":
            histories.check_responses(history, self.issued)
        else:
            (histories.check_chat if api == "chat" else histories.check_messages)(history)
        turn = self.turns.popleft() if self.turns else Turn(["Done."])
        whole, frames = render(api, turn, next(self.numbers), histories.sign(history))
        if api == "responses":
            self.stored[whole["id"]] = history + whole["output"]
            items: list[Json] = [{}, *whole["output"]]
            for before, item in itertools.pairwise(items):
                self.issued[item["id"]] = before["id"] if before.get("type") == "reasoning" else None
        streams = bool(request.get("stream")) and turn.status == 200
        return turn, streams, frames if streams else [json.dumps(whole, indent=1).encode()]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Tests break connections on purpose."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Provider

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        exchange = Exchange(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        turn, streams, frames = Turn(), False, [b"{}"]
        if api := next((api for api, path in PATHS.items() if path == self.path.split("?")[0]), None):
            self.server.exchanges.append(exchange)
            try:
                turn, streams, frames = self.server.answer(api, exchange)
            except (histories.Rejected, LookupError, TypeError, ValueError) as fault:
                self.server.rejections.append(repr(fault))
                error = {"type": "error", "error": {"type": "invalid_request_error", "message": str(fault)}}
                turn, frames = Turn(status=400), [json.dumps(error).encode()]
        else:
            self.server.posts.put(exchange)
        self.send_response(turn.status)
        self.send_header("content-type", "text/event-stream; charset=utf-8" if streams else "application/json")
        for name, value in (turn.headers | {"transfer-encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, turn.wire(frames)):
            exchange.sent += chunk
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass
