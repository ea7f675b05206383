"""The requests that are timed on one Transom server, a round at a time."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from benchmarks.harness import Connection, Conversations, Timing
from benchmarks.speed import load
from tests.support.postgres import sql
from tests.support.server import Server

BUDGET, LARGE_BUDGET = 8_000, 128_000
SHORT, MEDIUM = 100, 10_000
AGENT_HISTORY = 200
STRATEGIES = ("sliding_window", "middle_out")


class Workload:
    """Fills `timings`, keyed by (what, who, history length).

    A window is timed right after an append, and the history is then cut back to its length.
    """

    def __init__(self, url: str, server: Server, conversations: Conversations) -> None:
        self.timings: dict[tuple[Any, ...], Timing] = defaultdict(lambda: Timing([]))
        self.round = 0
        """Rounds below zero warm the server up, and are not recorded."""
        self.url, self.server = url, server
        self._conversations = conversations
        self._messages = [json.dumps(message).encode() for message in conversations.messages]

    def connect(self) -> closing[Connection]:
        return closing(Connection(self.server.port))

    def fill(self, name: str, length: int) -> None:
        with self.connect() as http:
            http.fill(name, self._conversations.history(length))

    def fill_agents(self) -> None:
        """Make the sessions that `one_request` and `two_requests` go on with."""
        for agent in range(load.AGENTS):
            self.fill(f"agent{agent}", AGENT_HISTORY)
        self.settle()

    def settle(self) -> None:
        sql(self.url, "VACUUM ANALYZE")
        sql(self.url, "CHECKPOINT")

    def append_then_window(self, http: Connection, name: str, length: int, budget: int) -> int:
        """Returns how many messages the window has."""
        self._time(("append", "Transom", length), http, "POST", name, "messages", self._question())
        window = self._time(
            (budget, "Transom", length), http, "GET", name, f"window?max_tokens={budget}"
        )
        http.request("DELETE", f"/v1/sessions/{name}/messages/-1")
        return len(json.loads(window)["messages"])

    def turn(self, http: Connection, name: str, length: int) -> None:
        body = b'{"max_tokens": %d, "append": %s}' % (BUDGET, self._question())
        self._time(("turn", "Transom", length), http, "POST", name, "window", body)
        http.request("DELETE", f"/v1/sessions/{name}/messages/-1")

    def strategy_window(self, http: Connection, name: str, length: int, strategy: str) -> None:
        path = f"window?max_tokens={BUDGET}&strategy={strategy}"
        http.request("POST", f"/v1/sessions/{name}/messages", self._question())
        self._time((strategy, "Transom", length), http, "GET", name, path)
        http.request("DELETE", f"/v1/sessions/{name}/messages/-1")

    def middle_ids(self, http: Connection, name: str, length: int) -> Iterator[str]:
        """The ids of a history's second half, for `edit`."""
        path = f"/v1/sessions/{name}/messages"
        after = json.loads(http.request("GET", f"{path}/{length // 2}"))["id"]
        while after:
            page = json.loads(http.request("GET", f"{path}?after={after}&limit=1000"))
            yield from (record["id"] for record in page["data"])
            after = page["next"]

    def edit(self, http: Connection, name: str, length: int, message_id: str) -> None:
        one, body = f"messages/{message_id}", self._question()
        self._time(("append", "Transom", length), http, "POST", name, "messages", body)
        self._time(("replace", "Transom", length), http, "PUT", name, one, body)
        self._time(("remove", "Transom", length), http, "DELETE", name, one)

    def bulk_append(self, body: bytes) -> None:
        with self.connect() as http:
            name = f"bulk{self.round}"
            http.request("POST", "/v1/sessions", {"id": name})
            self._time(("bulk", "Transom"), http, "POST", name, "messages", body)

    def two_requests(self, agent: int, turn: int) -> list[load.Request]:
        session = f"/v1/sessions/agent{agent}"
        return [
            ("POST", f"{session}/messages", self._message(turn)),
            ("GET", f"{session}/window?max_tokens={BUDGET}", None),
        ]

    def one_request(self, agent: int, turn: int) -> list[load.Request]:
        body = b'{"max_tokens": %d, "append": %s}' % (BUDGET, self._message(turn))
        return [("POST", f"/v1/sessions/agent{agent}/window", body)]

    def _question(self) -> bytes:
        questions = self._conversations.questions
        return json.dumps(questions[self.round % len(questions)]).encode()

    def _message(self, turn: int) -> bytes:
        """The conversations' next message: a question, a reply, a call or a result."""
        return self._messages[turn % len(self._messages)]

    def _time(
        self,
        key: tuple[Any, ...],
        http: Connection,
        method: str,
        name: str,
        path: str,
        body: Any = None,
    ) -> bytes:
        start = time.perf_counter()
        answer = http.request(method, f"/v1/sessions/{name}/{path}", body)
        self._record(key, (time.perf_counter() - start) * 1000)
        return answer

    def _record(self, key: tuple[Any, ...], milliseconds: float) -> None:
        if self.round >= 0:
            self.timings[key].samples.append(milliseconds)
