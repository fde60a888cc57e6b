"""What a scripted model says, in each API's plain and streamed form."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
APIS = ("chat", "responses", "messages")
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
TOKENS_IN, TOKENS_OUT = 100, 10


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str = "{}"


@dataclass(frozen=True)
class Thought:
    text: str


@dataclass(frozen=True)
class Hosted:
    """A web search that the provider ran, and the address that it found."""

    url: str


Part = str | Call | Thought | Hosted


@dataclass
class Turn:
    parts: Sequence[Part] = ()
    cut_off: bool = False
    delta: int = 7
    """How many characters each delta holds."""
    wire: Callable[[list[bytes]], Iterable[bytes]] = iter
    """Turns the frames, or the one plain body, into the chunks that are sent."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    def pieces(self, text: str) -> list[str]:
        return [text[at : at + self.delta] for at in range(0, len(text), self.delta)]


class Written(dict[str, Any]):
    """An object that is dumped as it was written, with any repeated key."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs

    def items(self) -> Any:
        return self.pairs


def frame(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


def render(api: str, turn: Turn, number: int, signature: str) -> tuple[Json, list[bytes]]:
    """The response, and the frames of its stream."""
    if api == "chat":
        whole = completion(turn, number)
        return whole, [*map(frame, chunks(turn, whole)), b"data: [DONE]\n\n"]
    if api == "messages":
        whole = message(turn, number, signature)
        return whole, list(map(frame, message_events(turn, whole)))
    whole = response(turn, number, signature)
    return whole, [frame(event | {"sequence_number": at}) for at, event in enumerate(response_events(turn, whole))]


def completion(turn: Turn, number: int) -> Json:
    text = "".join(part for part in turn.parts if isinstance(part, str))
    said: Json = {"role": "assistant", "content": text or None, "refusal": None}
    for part in turn.parts:
        if isinstance(part, Call):
            function = {"name": part.name, "arguments": part.arguments}
            said.setdefault("tool_calls", []).append({"id": part.id, "type": "function", "function": function})
    reason = "length" if turn.cut_off else "tool_calls" if "tool_calls" in said else "stop"
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "novel": 1.5,
        "choices": [{"index": 0, "message": said, "finish_reason": reason, "logprobs": None}],
        "usage": {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT},
    }


def chunks(turn: Turn, whole: Json) -> Iterator[Json]:
    head, choice = whole | {"object": "chat.completion.chunk", "usage": None}, whole["choices"][0]

    def chunk(delta: Json, reason: str | None = None) -> Json:
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    text = choice["message"]["content"]
    if text or "tool_calls" not in choice["message"]:
        yield chunk({"role": "assistant", "content": "", "refusal": None})
    yield from (chunk({"content": piece}) for piece in turn.pieces(text or ""))
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        role = {} if text or index else {"role": "assistant", "content": None}
        yield chunk(role | {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        for piece in turn.pieces(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    yield head | {"choices": [], "usage": whole["usage"]}


def blocks(part: Part, signature: str) -> list[Json]:
    match part:
        case Call():
            try:
                arguments = json.loads(part.arguments, object_pairs_hook=Written)
            except ValueError:
                arguments = {}
            return [{"type": "tool_use", "id": part.id, "name": part.name, "input": arguments}]
        case Thought():
            return [{"type": "thinking", "thinking": part.text, "signature": signature}]
        case Hosted():
            hit = {"type": "web_search_result", "url": part.url, "title": "A page", "encrypted_content": "opaque"}
            return [
                {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "news"}},
                {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [hit]},
            ]
    return [{"type": "text", "text": part}]


def message(turn: Turn, number: int, signature: str) -> Json:
    calls = any(isinstance(part, Call) for part in turn.parts)
    ending = "pause_turn" if turn.parts and isinstance(turn.parts[-1], Hosted) else "end_turn"
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "novel": 1.5,
        "content": [block for part in turn.parts for block in blocks(part, signature)],
        "stop_reason": "max_tokens" if turn.cut_off else "tool_use" if calls else ending,
        "stop_sequence": None,
        "usage": {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT},
    }


def message_events(turn: Turn, whole: Json) -> Iterator[Json]:
    opening: Json = {"content": [], "stop_reason": None, "usage": {"input_tokens": TOKENS_IN, "output_tokens": 1}}
    yield {"type": "message_start", "message": whole | opening}
    yield {"type": "ping"}
    written = (part.arguments for part in turn.parts if isinstance(part, Call))
    for index, block in enumerate(whole["content"]):
        empty: Json = {}
        deltas: list[Json] = []
        if "input" in block:
            arguments = next(written) if block["type"] == "tool_use" else json.dumps(block["input"])
            pieces = ["", *turn.pieces("" if arguments == "{}" else arguments)]
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        elif (key := block["type"]) in ("text", "thinking"):
            empty, deltas = {key: ""}, [{"type": f"{key}_delta", key: piece} for piece in turn.pieces(block[key])]
        if "signature" in block:
            empty["signature"] = ""
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": TOKENS_OUT}}
    yield {"type": "message_stop"}


def item(part: Part, name: str, signature: str) -> Json:
    done = {"status": "completed"}
    match part:
        case Call():
            call = {"call_id": part.id, "name": part.name, "arguments": part.arguments}
            return {"id": f"fc_{name}", "type": "function_call"} | call | done
        case Thought():
            summary = [{"type": "summary_text", "text": part.text}]
            return {"id": f"rs_{name}", "type": "reasoning", "summary": summary, "encrypted_content": signature}
        case Hosted():
            return {
                "id": f"ws_{name}",
                "type": "web_search_call",
                "action": {"type": "open_page", "url": part.url},
            } | done
    content = [{"type": "output_text", "text": part, "annotations": []}]
    return {"id": f"msg_{name}", "type": "message", "role": "assistant", "content": content} | done


def response(turn: Turn, number: int, signature: str) -> Json:
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "novel": 1.5,
        "status": "incomplete" if turn.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if turn.cut_off else None,
        "error": None,
        "output": [item(part, f"{number}_{at}", signature) for at, part in enumerate(turn.parts)],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": TOKENS_IN,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": TOKENS_OUT,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": TOKENS_IN + TOKENS_OUT,
        },
    }


def response_events(turn: Turn, whole: Json) -> Iterator[Json]:
    for stage in ("created", "in_progress"):
        yield {"type": f"response.{stage}", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
    for index, done in enumerate(whole["output"]):
        place = {"item_id": done["id"], "output_index": index}
        empty: dict[str, Json] = {"message": {"content": []}, "function_call": {"arguments": ""}}
        yield {"type": "response.output_item.added", "output_index": index, "item": done | empty.get(done["type"], {})}
        if done["type"] == "message":
            part, place = done["content"][0], place | {"content_index": 0}
            yield {"type": "response.content_part.added", "part": part | {"text": ""}} | place
            for piece in turn.pieces(part["text"]):
                yield {"type": "response.output_text.delta", "delta": piece, "logprobs": []} | place
            yield {"type": "response.output_text.done", "text": part["text"], "logprobs": []} | place
            yield {"type": "response.content_part.done", "part": part} | place
        elif done["type"] == "function_call":
            for piece in turn.pieces(done["arguments"]):
                yield {"type": "response.function_call_arguments.delta", "delta": piece} | place
            yield {"type": "response.function_call_arguments.done", "arguments": done["arguments"]} | place
        yield {"type": "response.output_item.done", "output_index": index, "item": done}
    yield {"type": f"response.{whole['status']}", "response": whole}
