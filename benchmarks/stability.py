"""Measures how much of each window repeats the prefix of the one before, as a prompt cache would.

    python -m benchmarks.stability airline.jsonl

Each line of the file has `messages` in the OpenAI chat format. The conversations are chained into
one session under the first system prompt, and a window is made before each of the model's replies.
The same is then done for an invented run of a coding agent.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import pairwise, starmap
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import msgspec

from benchmarks.coding_run import coding_run
from transom.compose.composer import Composer, Extras
from transom.compose.intake import read_all
from transom.compose.result import Window
from transom.compose.target import Target
from transom.messages import FORMATS
from transom.messages.facts import RESULT, USER
from transom.tokens.models import default_models
from transom.window.eviction import evictions
from transom.window.history import History, Totals
from transom.window.policy import Policy
from transom.window.rows import Entry, Rows, Stretch

BUDGET, CODING_BUDGET = 32_000, 100_000
_STRIDE = {"stride": 0.25}
CASES: dict[str, dict[str, Any]] = {
    "no stride": {"stride": 0},
    "stride 0.25": _STRIDE,
    "and max_stored_messages 600": _STRIDE | {"cap": 600},
    "and middle_out": _STRIDE | {"strategy": "middle_out"},
    "and keep_tool_results 3": _STRIDE | {"keep_tool_results": 3},
    "preset chat": {"preset": "chat"},
    "preset agent": {"preset": "agent"},
    "preset chat, 16,000 tokens": {"preset": "chat", "max_tokens": 16_000},
    "preset agent, 16,000 tokens": {"preset": "agent", "max_tokens": 16_000},
    "preset chat, 8,000 tokens": {"preset": "chat", "max_tokens": 8000},
}
CODING_CASES: dict[str, dict[str, Any]] = {
    "stride 0.25": _STRIDE,
    "preset agent": {"preset": "agent"},
    "and stride 0.25": {"preset": "agent", "stride": 0.25},
    "and keep_tool_results 20": {"preset": "agent", "keep_tool_results": 20},
    "and max_result_tokens 25,000": {"preset": "agent", "max_result_tokens": 25_000},
}


class CodingRun(NamedTuple):
    """Means over all the windows, and the fewest messages in any after the hundredth step."""

    repeated: float
    tokens: float
    fewest_messages: int


class Stability(NamedTuple):
    """Means over the windows that could not hold the whole session."""

    windows: int
    repeated: float
    used: float


def chained(conversations: list[dict[str, Any]]) -> list[dict[str, Any]]:
    messages = [message for row in conversations for message in row["messages"]]
    return messages[:1] + [message for message in messages[1:] if message["role"] != "system"]


def measure(messages: list[dict[str, Any]], *, cap: int | None = None, **policy: Any) -> Stability:
    policy = {"max_tokens": BUDGET} | policy
    repeated, used, last = [], [], None
    for window in _windows(messages, cap, Policy(**policy)):
        if last is not None and window.dropped.messages:
            repeated.append(_repeated_share(last, window))
            used.append(window.token_count / policy["max_tokens"])
        last = window
    return Stability(len(used), mean(repeated), mean(used))


def measure_coding(messages: list[dict[str, Any]], **policy: Any) -> CodingRun:
    windows = list(_windows(messages, None, Policy(**{"max_tokens": CODING_BUDGET} | policy)))
    return CodingRun(
        mean(starmap(_repeated_share, pairwise(windows))),
        mean(window.token_count for window in windows),
        min(len(window.messages) for window in windows[100:]),
    )


def _windows(messages: list[dict[str, Any]], cap: int | None, policy: Policy) -> Iterator[Window]:
    chat = FORMATS["openai_chat"]
    target = Target(chat, chat, default_models().counter("gpt-4o", chat.name))
    composer = Composer(policy, target, Extras(), records=True)
    totals, rows = Totals(1, 0, 0, 0, 0, 0), Rows((Stretch(1, 0, ()),), (), None)
    for entry in read_all([json.dumps(m).encode() for m in messages], chat, target.counter):
        totals, rows = totals.plus([entry]), rows.with_ending(totals.last_seq, [entry], entry.seq)
        if cap and (evicted := evictions(History(totals, rows), cap, pin_first_user=False)):
            totals, rows = _without(totals, rows, evicted)
        if entry.kind in (USER, RESULT):
            yield composer.compose(History(totals, rows), None, None)


def _without(totals: Totals, rows: Rows, evicted: list[Entry]) -> tuple[Totals, Rows]:
    """As the store would leave it: the rows go, and what was written stays counted."""
    gone = {entry.seq for entry in evicted}
    left = [entry for entry in rows.tail.entries if entry.seq not in gone]
    tokens = sum(entry.tokens for entry in left)
    totals = msgspec.structs.replace(totals, messages=len(left), tokens=tokens)
    return totals, rows.with_ending(0, left, totals.last_seq)


def _repeated_share(last: Window, window: Window) -> float:
    """A share of the records' tokens: `token_count` also has the framing of parallel calls."""
    tokens, records = 0, window.records or ()
    for old, new, record in zip(last.messages, window.messages, records, strict=False):
        if old != new:
            break
        tokens += record.tokens
    return tokens / sum(record.tokens for record in records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    lines = parser.parse_args().file.read_text(encoding="utf-8").splitlines()
    messages = chained([json.loads(line) for line in lines])
    print(f"{'policy':38}{'windows':>8}{'repeated':>10}{'budget used':>13}")
    for name, policy in CASES.items():
        found = measure(messages, **policy)
        print(f"{name:38}{found.windows:8}{found.repeated:10.1%}{found.used:13.1%}", flush=True)
    print(f"\n{'policy':38}{'repeated':>10}{'tokens':>8}{'fewest messages':>17}")
    for name, policy in CODING_CASES.items():
        repeated, tokens, fewest = measure_coding(coding_run(), **policy)
        print(f"{name:38}{repeated:10.1%}{tokens:8,.0f}{fewest:17}", flush=True)


if __name__ == "__main__":
    main()
