"""A tool loop on the official clients, which echoes history as such loops do."""

import copy
import json
import re
import uuid
from dataclasses import dataclass
from typing import Any

import anthropic
import httpx2
import openai

from replies import Call, Json, Part, Turn, blocks, completion, item

# One pool for all clients: making one takes longer than most tests.
HTTP = httpx2.Client(trust_env=False, timeout=30)
ERRORS = (openai.APIError, anthropic.APIError)


@dataclass
class Seen:
    """A response as the client has it."""

    text: str
    calls: list[Call]
    raw: Any

    @property
    def ids(self) -> list[str]:
        return [call.id for call in self.calls]

    @property
    def question(self) -> str | None:
        """The id of the call that the user is asked about."""
        found = re.search(r"needs your approval.*?^ask \S+ \((.*?)\)", self.text, re.DOTALL | re.MULTILINE)
        return found[1] if found else None


def recorded(api: str, parts: list[Part]) -> list[Json]:
    """A turn of the model's as a history holds it."""
    if api == "chat":
        return [completion(Turn(parts), 0)["choices"][0]["message"]]
    if api == "messages":
        return [{"role": "assistant", "content": [block for part in parts for block in blocks(part, "")]}]
    return [{key: value for key, value in item(part, "", "").items() if key != "id"} for part in parts]


def results(api: str, contents: dict[str, str]) -> list[Json]:
    if api == "chat":
        return [{"role": "tool", "tool_call_id": id, "content": text} for id, text in contents.items()]
    if api == "responses":
        return [{"type": "function_call_output", "call_id": id, "output": text} for id, text in contents.items()]
    content = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in contents.items()]
    return [{"role": "user", "content": content}]


class Agent:
    def __init__(self, api: str, stream: bool, url: str) -> None:
        self.api, self.stream, self.url = api, stream, url
        self.key = f"sk-test-{uuid.uuid4().hex}"
        self.history: list[Json] = []
        self.headers: dict[str, str] = {}
        self.options: Json = {}
        self.system: str | None = None
        # How history is echoed: with None fields, with a cache mark that moves, or by previous_response_id.
        self.nones = self.marks = self.chained = False
        self.previous: str | None = None
        self.events: list[Any] = []

    def fork(self) -> "Agent":
        other = copy.copy(self)
        other.history, other.headers = copy.deepcopy(self.history), dict(self.headers)
        return other

    def say(self, text: str) -> Seen:
        self.history.append({"role": "user", "content": text})
        return self.send()

    def give(self, contents: dict[str, str]) -> Seen:
        self.history += results(self.api, contents)
        return self.send()

    def send(self) -> Seen:
        self.events = []
        sdk: Any = anthropic.Anthropic if self.api == "messages" else openai.OpenAI
        base = self.url if self.api == "messages" else f"{self.url}/v1"
        client = sdk(api_key=self.key, base_url=base, max_retries=0, http_client=HTTP, default_headers=self.headers)
        seen: Seen = getattr(self, f"_{self.api}")(client, {"model": "scripted"} | self.options)
        return seen

    def _dump(self, model: Any) -> Json:
        dumped: Json = model.model_dump(exclude_none=not self.nones, warnings=False)
        return dumped

    def _listen(self, stream: Any) -> None:
        for event in stream:
            self.events.append(event)

    def _chat(self, client: Any, request: Json) -> Seen:
        request["messages"] = ([{"role": "system", "content": self.system}] if self.system else []) + self.history
        if self.stream:
            with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
                self._listen(stream)
                try:
                    whole = stream.get_final_completion()
                except openai.LengthFinishReasonError as error:
                    whole = error.completion
        else:
            whole = client.chat.completions.create(**request)
        said, reason = whole.choices[0].message, whole.choices[0].finish_reason
        calls = [Call(call.id, call.function.name, call.function.arguments) for call in said.tool_calls or []]
        assert said.role == "assistant"
        assert reason in ("length", "tool_calls" if calls else "stop")
        self.history.append(self._dump(said))
        return Seen(said.content or "", calls, whole)

    def _responses(self, client: Any, request: Json) -> Seen:
        request["input"] = self.history
        request |= {"instructions": self.system} if self.system else {}
        request |= {"previous_response_id": self.previous} if self.previous else {}
        if self.stream:
            with client.responses.stream(**request) as stream:
                self._listen(stream)
                last = self.events[-1]
                if last.type in ("error", "response.failed"):
                    raise openai.APIError(last.type, httpx2.Request("POST", self.url), body=None)
                whole = last.response if last.type == "response.incomplete" else stream.get_final_response()
            self._check_events(whole)
        else:
            whole = client.responses.create(**request)
        if self.chained:
            self.history, self.previous = [], whole.id
        else:
            self.history += map(self._dump, whole.output)
        calls = [Call(call.call_id, call.name, call.arguments) for call in whole.output if call.type == "function_call"]
        return Seen(whole.output_text, calls, whole)

    def _check_events(self, whole: Any) -> None:
        """Some readers go by deltas, some by finished items, and some by the last event."""

        def of(sort: str) -> list[Any]:
            return [event for event in self.events if event.type == f"response.{sort}"]

        assert [event.sequence_number for event in self.events] == list(range(len(self.events)))
        assert [event.response.id for event in of("created")] == [whole.id]
        assert "".join(event.delta for event in of("output_text.delta")) == whole.output_text
        assert "".join(event.text for event in of("output_text.done")) == whole.output_text
        for stage in ("added", "done"):
            items = [(event.output_index, event.item.id) for event in of(f"output_item.{stage}")]
            assert items == [(index, item.id) for index, item in enumerate(whole.output)]

    def _messages(self, client: Any, request: Json) -> Seen:
        request |= {"messages": copy.deepcopy(self.history), "max_tokens": 1000}
        request |= {"system": self.system} if self.system else {}
        if self.marks:
            last = request["messages"][-1]
            if isinstance(last["content"], str):
                last["content"] = [{"type": "text", "text": last["content"]}]
            last["content"][-1]["cache_control"] = {"type": "ephemeral"}
        if self.stream:
            with client.messages.stream(**request) as stream:
                self._listen(stream)
                whole = stream.get_final_message()
        else:
            whole = client.messages.create(**request)
        calls = [Call(use.id, use.name, json.dumps(use.input)) for use in whole.content if use.type == "tool_use"]
        assert whole.stop_reason in ("max_tokens", "pause_turn", "tool_use" if calls else "end_turn")
        self.history.append({"role": "assistant", "content": list(map(self._dump, whole.content))})
        return Seen("".join(block.text for block in whole.content if block.type == "text"), calls, whole)
