"""Requires this version's windows to be byte for byte those of another.

    python -m benchmarks.compare.windows CHECKOUT airline.jsonl

The conversations are shared out among the policies, and each share is chained into one session for
each stored format. Wherever the model would be called, both servers give a window in each output
format. Only the random half of each message's id is masked. The exit status is 1 if any differ.
"""

import json
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import product, zip_longest
from typing import Any

from benchmarks.compare.servers import argument_parser, code_of, serving
from benchmarks.harness import Connection

Json = dict[str, Any]

_MODELS = {"openai_chat": "gpt-4o", "openai_responses": "gpt-4o", "anthropic": "claude-sonnet-4-5"}
_EPOCH = re.compile(rb"(?<=msg_)[0-9a-f]{12}(?=[0-9a-f]{12})")
_BUDGET = 6000
_SUMMARY_EVERY = 10


@dataclass
class Case:
    policy: Json = field(default_factory=dict)
    request: Json = field(default_factory=dict)
    """What each window request adds."""
    cap: int | None = None
    in_one_request: bool = False
    """Whether messages are stored by the window request's `append`."""
    with_context: bool = False
    """Whether the session has sections and a summary."""


_RECORDS = {"include": "records"}
_CASES = {
    "plain": Case(),
    "stride": Case({"stride": 0.25}),
    "cleared results": Case({"stride": 0.25, "keep_tool_results": 2}, _RECORDS),
    "middle_out": Case({"strategy": "middle_out"}),
    "start_on user": Case({"start_on": "user", "max_messages": 25}),
    "cap": Case({"stride": 0.2}, cap=60),
    "sections and summary": Case({"stride": 0.25}, _RECORDS, with_context=True),
    "append": Case({"stride": 0.25}, in_one_request=True),
    "append with a cap": Case({"pin_first_user": True}, _RECORDS, cap=60, in_one_request=True),
    "until": Case(request={"until": -2}),
    "records": Case({"max_result_tokens": 150}, _RECORDS | {"instructions": "Be brief."}),
}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--conversations", type=int, help="use only the first so many")
    options = parser.parse_args()
    lines = options.file.read_text(encoding="utf-8").splitlines()[: options.conversations]
    conversations = [json.loads(line)["messages"] for line in lines]
    if len(conversations) < len(_CASES):
        parser.error(f"at least {len(_CASES)} conversations are needed, one for each policy")
    print("| Policy | Stored as | Windows | That drop messages | That differ |")
    print("|---|---|---|---|---|")
    total = differing = 0
    with serving(code_of(options.checkout), code_of()) as servers, ThreadPoolExecutor(2) as pool:
        ports = [server.port for _, server in servers]
        for (share, name), stored in product(enumerate(_CASES), _MODELS):
            history = _history(ports[0], conversations[share :: len(_CASES)], stored)
            replay = partial(_replay, f"{share}-{stored}", _CASES[name], stored, history)
            pairs = list(zip(*pool.map(replay, ports), strict=True))
            unequal = [(n, *pair) for n, pair in enumerate(pairs) if pair[0] != pair[1]]
            dropping = sum(json.loads(window)["dropped"]["messages"] > 0 for window, _ in pairs)
            print(f"| {name} | {stored} | {len(pairs)} | {dropping} | {len(unequal)} |", flush=True)
            if unequal:
                _show_difference(*unequal[0])
            total, differing = total + len(pairs), differing + len(unequal)
    print(f"\n{differing:,} of {total:,} windows differ.")
    sys.exit(differing > 0)


def _history(port: int, conversations: list[list[Json]], stored: str) -> list[Json]:
    """The conversations in the stored format, chained after the first one's system prompt."""
    history = conversations[0][:1]
    with closing(Connection(port)) as http:
        for conversation in conversations:
            messages = [message for message in conversation if message["role"] != "system"]
            if stored != "openai_chat":
                whole = {"messages": messages, "max_tokens": 10**9, **_output(stored)}
                messages = json.loads(http.request("POST", "/v1/window", whole))["messages"]
            history = history + messages
    return history


def _replay(session: str, case: Case, stored: str, history: list[Json], port: int) -> list[bytes]:
    """Every window, in order. A refusal raises, so that two refusals never pass for agreement."""
    path, windows = f"/v1/sessions/{session}", []
    settings = {"id": session, "format": stored, "model": _MODELS[stored]}
    limits = {"policy": {"max_tokens": _BUDGET} | case.policy, "max_stored_messages": case.cap}
    with closing(Connection(port)) as http:
        http.request("POST", "/v1/sessions", settings | limits)
        for number, messages in enumerate(_between_model_calls(history)):
            request = dict(case.request)
            if case.in_one_request:
                request["append"] = messages
            else:
                http.request("POST", f"{path}/messages", messages)
            if case.with_context:
                request["context"] = _update_context(http, path, number)
            # The order turns, so that each format in turn is that of the request with `append`.
            for offset in range(len(_MODELS)):
                output = list(_MODELS)[(number + offset) % len(_MODELS)]
                body = request if output == stored else request | _output(output)
                windows.append(_EPOCH.sub(b"", http.request("POST", f"{path}/window", body)))
                request.pop("append", None)
    return windows


def _between_model_calls(history: list[Json]) -> Iterator[list[Json]]:
    """Runs of messages that each end on a user's message or a tool's result."""
    run = []
    for message in history:
        run.append(message)
        if message.get("role") in ("user", "tool") or message.get("type") == "function_call_output":
            yield run
            run = []


def _update_context(http: Connection, path: str, number: int) -> Json:
    """Now and then, change the stored section and the summary. Returns the request's section."""
    if number % _SUMMARY_EVERY == _SUMMARY_EVERY - 1:
        rules = {"content": f"Rule {number}: confirm before booking. " * 40, "max_tokens": 200}
        http.request("PUT", f"{path}/context/rules", rules)
        summary = {"text": f"The customers made {number} requests.", "through": -_SUMMARY_EVERY}
        http.request("PUT", f"{path}/summary", summary)
    return {"clock": {"content": f"This is call {number}."}} if number % 2 else {}


def _output(format: str) -> Json:
    return {"output_format": format, "model": _MODELS[format]}


def _show_difference(number: int, before: bytes, now: bytes) -> None:
    at = next(n for n, (one, other) in enumerate(zip_longest(before, now)) if one != other)
    near = slice(max(0, at - 80), at + 120)
    print(f"Window {number} differs at byte {at}:", file=sys.stderr)
    print(f"  other: {before[near]!r}\n  this:  {now[near]!r}", file=sys.stderr)


if __name__ == "__main__":
    main()
