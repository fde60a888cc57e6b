"""The rules by which real providers reject a history."""

import hashlib
import json
from typing import Any

from replies import Json


class Rejected(Exception):
    pass


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Rejected(fault)


def meaning(value: Any) -> Any:
    """A value without the spellings that a provider ignores."""
    if isinstance(value, list):
        return [meaning(element) for element in value]
    if not isinstance(value, dict):
        return value
    if "role" in value and isinstance(value.get("content"), str):
        value = value | {"content": [{"type": "text", "text": value["content"]}]}
    return {key: meaning(inner) for key, inner in value.items() if inner is not None and key != "cache_control"}


def sign(history: list[Json]) -> str:
    return hashlib.sha256(json.dumps(meaning(history), sort_keys=True).encode()).hexdigest()


def check_chat(history: list[Json]) -> None:
    waiting: list[str] = []
    for message in history:
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "a result lacks its call")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, f"calls lack their results: {waiting}")
        require(message.get("tool_calls") != [], "tool_calls is an empty list")
        waiting = [call["id"] for call in message.get("tool_calls") or []]
        require(waiting or message.get("content") is not None, "a message has no content")
    require(not waiting, f"calls lack their results: {waiting}")


def check_messages(history: list[Json]) -> None:
    waiting: list[str] = []
    for index, message in enumerate(meaning(history)):
        blocks = message["content"]
        require(blocks, "a message is empty")
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(sorted(results) == sorted(waiting), f"the calls {waiting} are followed by the results {results}")
        require(all(block["type"] == "tool_result" for block in blocks[: len(results)]), "results must come first")
        for block in blocks:
            require(block["type"] != "text" or block["text"].strip(), "a text block is empty")
            require(block["type"] != "tool_use" or isinstance(block["input"], dict), "an input is no object")
            if block["type"] == "thinking":
                require(block["signature"] == sign(history[:index]), "the messages before a thinking block changed")
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
    require(not waiting, f"calls lack their results: {waiting}")
    paused = history[-1]["role"] == "assistant" and blocks[-1]["type"].endswith("_tool_result")
    require(history[-1]["role"] == "user" or paused, "the last message is neither the user's nor a paused turn")


def check_responses(history: list[Json], issued: dict[str, str | None]) -> None:
    """`issued` has the id of each item that the provider wrote, with that of the reasoning just before it."""
    waiting: list[str] = []
    ids = [item["id"] for item in history if item.get("id")]
    require(len(ids) == len(set(ids)), "an item is there twice")
    for before, item in zip([{}, *history], history):
        if item.get("id"):
            require(item["id"] in issued, f"the item {item['id']} is unknown")
            require(issued[item["id"]] in (None, before.get("id")), "an item lacks its reasoning")
        if before.get("type") == "reasoning":
            require(issued.get(item.get("id", "")) == before["id"], "reasoning lacks the item that followed it")
        if item.get("type") == "function_call":
            waiting.append(item["call_id"])
        elif item.get("type") == "function_call_output":
            require(item["call_id"] in waiting, "an output lacks its call")
            waiting.remove(item["call_id"])
    require(not waiting, f"calls lack their outputs: {waiting}")
