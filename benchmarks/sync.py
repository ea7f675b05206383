"""What does a sync cost, beside a plain append? `python -m benchmarks.sync airline.jsonl`"""

import json
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.harness import Connection, Conversations, Timing, database, machine, stopwatch
from tests.support.api import named
from tests.support.server import Server

TAIL_ROUNDS, ALL_ROUNDS = 300, 15
KNOWN = 2
"""How many of a tail's messages the session already has."""


class Caller:
    """Keeps its own copy of a session, and adds one question in each request."""

    def __init__(self, http: Connection, conversations: Conversations, length: int) -> None:
        self.http, self._questions, self._numbers = http, conversations.questions, count()
        self.id = f"sync-{id(self)}"
        self.history = [self._named(message) for message in conversations.history(length)]
        http.fill(self.id, iter(self.history))

    def time(self, route: str, body: Callable[[list[Any]], dict[str, Any]]) -> float:
        """The body is encoded before the clock starts."""
        self.history.append(self._named(self._questions[len(self.history) % len(self._questions)]))
        encoded = json.dumps(body(self.history)).encode()
        path = f"/v1/sessions/{self.id}/{route}"
        return stopwatch(partial(self.http.request, "POST", path, encoded))

    def _named(self, message: dict[str, Any]) -> dict[str, Any]:
        return named(next(self._numbers), message)


def tail(caller: Caller, route: str, field: str, **policy: int) -> tuple[float, float]:
    plain, synced = [], []
    for _ in range(TAIL_ROUNDS):
        plain.append(caller.time(route, lambda own: {field: own[-1:], **policy}))
        synced.append(
            caller.time(route, lambda own: {field: own[-1 - KNOWN :], "sync": "tail", **policy})
        )
    return Timing(plain).median, Timing(synced).median


def whole(caller: Caller, spell: Callable[[Any], Any]) -> float:
    def body(own: list[Any]) -> dict[str, Any]:
        return {"messages": [spell(envelope) for envelope in own], "sync": "all"}

    return Timing([caller.time("messages", body) for _ in range(ALL_ROUNDS)]).median


def reordered(envelope: dict[str, Any]) -> dict[str, Any]:
    return envelope | {"message": dict(reversed(envelope["message"].items()))}


def main(path: Path) -> None:
    conversations = Conversations(path)
    print(machine())
    with database() as url, Server(url) as server, closing(Connection(server.port)) as http:
        for length in (100, 100_000):
            caller = Caller(http, conversations, length)
            rows = {
                "append": tail(caller, "messages", "messages"),
                "append and window": tail(caller, "window", "append", max_tokens=8000),
            }
            for name, (plain, synced) in rows.items():
                print(
                    f"{name}, {length:,} messages: {plain:.2f} ms, as a tail {synced:.2f} ms, "
                    f"ratio {synced / plain:.2f}"
                )
        for length in (1000, 10_000):
            caller = Caller(http, conversations, length - 2 * ALL_ROUNDS)
            same, other = whole(caller, lambda envelope: envelope), whole(caller, reordered)
            print(f"all of {length:,} messages: {same:.1f} ms, in another key order {other:.1f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
