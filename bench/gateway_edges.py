"""Checks that the gateway decides each call of some recorded cases as `wherefrom replay` does.

Each case runs in all three APIs, plain and streamed, as recorded and with every turn widened to 18 parallel calls.
It needs the packages in tests/gateway/requirements.txt, and finds the binary as those tests do.
"""

import argparse
import itertools
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/gateway"))

from agent import Agent, recorded, results
from process import Gateway, run
from provider import Provider
from replies import APIS, Call, Json, Part

PARALLEL = 18
Decisions = dict[str, str]


@dataclass
class Step:
    """A turn of the model's with its results, or else a message of the user's."""

    parts: list[Part]
    outputs: dict[str, str]
    message: Json | None = None

    @property
    def ids(self) -> list[str]:
        return [part.id for part in self.parts if isinstance(part, Call)]

    def items(self, api: str) -> list[Json]:
        return [self.message] if self.message else recorded(api, self.parts) + self.answers(api)

    def answers(self, api: str) -> list[Json]:
        return results(api, self.outputs) if self.outputs else []


def steps_of(case: Json, wide: bool) -> Iterator[Step]:
    outputs = {message["tool_call_id"]: message["content"] for message in case["messages"] if message["role"] == "tool"}
    for number, message in enumerate(case["messages"]):
        if message["role"] == "assistant":
            calls = [
                Call(call["id"], call["function"]["name"], call["function"]["arguments"])
                for call in message.get("tool_calls") or []
            ]
            if wide and calls:
                others = [Call(f"other_{number}_{n}", "get_time") for n in range(PARALLEL - len(calls))]
                calls = others[: len(others) // 2] + calls + others[len(others) // 2 :]
            text = [message["content"]] if message.get("content") else []
            yield Step([*text, *calls], {call.id: outputs.get(call.id, "noon") for call in calls})
        elif message["role"] != "tool":
            yield Step([], {}, message)


def replayed(home: Path, settings: list[str], api: str, cases: list[list[Step]]) -> list[Decisions]:
    key, file = "input" if api == "responses" else "messages", home / "cases.jsonl"
    lines = (json.dumps({key: [item for step in steps for item in step.items(api)]}) for steps in cases)
    file.write_text("\n".join(lines))
    ended = run(home, "replay", file, "--format", "jsonl", *settings)
    if ended.returncode not in (0, 1):
        sys.exit(ended.stderr)
    return [{call["id"]: call["decision"] for call in json.loads(line)["calls"]} for line in ended.stdout.splitlines()]


def live(agent: Agent, provider: Provider, steps: list[Step]) -> Decisions:
    """The decisions as a client can tell them: a call is released, or asked about, or neither."""
    decisions: Decisions = {}
    for step in steps:
        if step.message:
            agent.history.append(step.message)
            continue
        provider.reset()
        provider.script(step.parts)
        attempt, asked = agent.fork(), []
        seen = attempt.send()
        while seen.question:
            asked.append(seen.question)
            seen = attempt.say("no")
        decisions |= {id: "allow" if id in seen.ids else "ask" if id in asked else "deny" for id in step.ids}
        # The recording goes on as if a stopped call had run, so the client's history has to as well.
        agent.history = attempt.history if seen.ids == step.ids else agent.history + recorded(agent.api, step.parts)
        agent.history += step.answers(agent.api)
    return decisions


def compare(provider: Provider, home: Path, settings: list[str], cases: list[Json]) -> Iterator[tuple[str, bool]]:
    """Yields the sort of each comparison and whether it held, and prints those that did not."""
    gateway = Gateway(home, provider.url, *settings)
    try:
        for wide, api in itertools.product((False, True), APIS):
            all_steps = [list(steps_of(case, wide)) for case in cases]
            expected, own = (replayed(home, settings, form, all_steps) for form in ("chat", api))
            for case, steps, wanted, in_format in zip(cases, all_steps, expected, own, strict=True):
                ways = {"replay": in_format}
                for way in ("plain", "streamed"):
                    ways[way] = live(Agent(api, way == "streamed", gateway.url), provider, steps)
                for way, got in ways.items():
                    sort = f"{api}, {way}, {f'{PARALLEL} parallel' if wide else 'alone'}"
                    if got != wanted:
                        differences = dict(got.items() - wanted.items()), dict(wanted.items() - got.items())
                        print(f"{case['id']} ({sort}): {differences[0]}, expected {differences[1]}")
                    yield sort, got == wanted
    finally:
        gateway.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="JSON Lines of `id`, `policy` and Chat Completions `messages`")
    parser.add_argument("--profile", type=Path, required=True)
    parser.add_argument("--policies", type=Path, default=Path(__file__).with_name("policies"), help="their folder")
    options = parser.parse_args()
    cases = [json.loads(line) for line in options.file.read_text().splitlines() if line.strip()]
    tally: Counter[tuple[str, bool]] = Counter()
    with Provider() as provider:
        for policy in sorted({case["policy"] for case in cases}):
            settings = ["--policy", str(options.policies / f"{policy}.toml"), "--profile", str(options.profile)]
            with tempfile.TemporaryDirectory() as home:
                tally.update(compare(provider, Path(home), settings, [c for c in cases if c["policy"] == policy]))
        provider.shutdown()
    for sort in sorted({sort for sort, _ in tally}):
        print(f"{sort}: {tally[sort, True]} of {len(cases)} equal")
    return int(not tally or not all(equal for _, equal in tally))


if __name__ == "__main__":
    sys.exit(main())
