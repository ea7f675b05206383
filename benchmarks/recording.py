"""What does a recording cost? `python -m benchmarks.recording airline.jsonl`"""

import json
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.harness import Connection, Conversations, Timing, database, machine, stopwatch
from tests.support.postgres import sql
from tests.support.server import Server

HISTORY, TURNS = 3000, 600
POLICIES: dict[str, dict[str, Any]] = {
    "8,000 tokens": {"max_tokens": 8000},
    "128,000 tokens": {"max_tokens": 128_000},
    "128,000 tokens, `preset: agent`": {"max_tokens": 128_000, "preset": "agent"},
}
_SIZE = """
    SELECT pg_total_relation_size('transom_recordings')
        + pg_total_relation_size('transom_recording_parts')
"""


def turns(messages: Iterator[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """What an agent appends before each call of the model: a reply, and what followed it."""
    turn: list[dict[str, Any]] = []
    for message in messages:
        if message["role"] == "assistant" and turn:
            yield turn
            turn = []
        turn.append(message)


def measure(url: str, http: Connection, conversations: Conversations, name: str) -> None:
    """Two sessions take the same turns in alternation, and one of them is recorded."""
    history = conversations.history(HISTORY + 4 * TURNS)
    start, ids = list(islice(history, HISTORY)), {}
    for record in (False, True):
        session = {"policy": POLICIES[name] | {"record": record}, "messages": start}
        ids[record] = json.loads(http.request("POST", "/v1/sessions", session))["id"]
    timings, [(before,)] = {record: Timing([]) for record in ids}, sql(url, _SIZE)
    for number, turn in enumerate(islice(turns(history), TURNS)):
        body = json.dumps({"append": turn}).encode()
        for record in sorted(ids, reverse=bool(number % 2)):
            request = partial(http.request, "POST", f"/v1/sessions/{ids[record]}/window", body)
            timings[record].samples.append(stopwatch(request))
    plain, recorded, [(after,)] = timings[False].median, timings[True].median, sql(url, _SIZE)
    print(
        f"| {name} | {plain:.2f} ms | {recorded:.2f} ms | {recorded / plain:.2f} "
        f"| {(after - before) / TURNS:,.0f} bytes |"
    )


def main(path: Path) -> None:
    print(machine())
    with database() as url, Server(url) as server, closing(Connection(server.port)) as http:
        for name in POLICIES:
            measure(url, http, Conversations(path), name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
