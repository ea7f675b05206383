"""The measurements. Things that are compared take turns, so that noise falls on all alike."""

import json
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import (
    Connection,
    Conversations,
    Timing,
    processor_seconds,
    stopwatch,
    worker_megabytes,
    workers,
)
from benchmarks.speed import floor, load
from benchmarks.speed.peers import AgentsSDK, LangChain
from tests.support.postgres import sql
from tests.support.server import Server
from transom.messages import FORMATS
from transom.tokens import vocabulary
from transom.tokens.tokenizer import from_vocabulary

BUDGET, LARGE_BUDGET = 8_000, 128_000
SHORT, MEDIUM = 100, 10_000
STRATEGIES = ("sliding_window", "middle_out")


class Bench:
    """Fills `timings`, keyed by (what, who, history length), and `figures`."""

    def __init__(
        self, url: str, server: Server, floor_port: int, conversations: Conversations, rounds: int
    ) -> None:
        self.timings: dict[tuple[Any, ...], Timing] = defaultdict(lambda: Timing([]))
        self.figures: dict[str, float] = {}
        self._url, self._server, self._floor_port = url, server, floor_port
        self._conversations, self._rounds = conversations, rounds
        self._round = 0
        self._done = {port: [0] * load.AGENTS for port in (server.port, floor_port)}
        self._messages = [json.dumps(message).encode() for message in conversations.messages]
        data = vocabulary.find(vocabulary.O200K, None, offline=True)
        self._tiktoken = from_vocabulary(vocabulary.O200K, data).encode

    def against_peers(self, length: int) -> None:
        """Each window is timed right after an append. Every history is then cut back."""
        history, name = list(self._conversations.history(length)), f"peers{length}"
        http, bare = self._fill(name, history)
        with closing(AgentsSDK(self._url, history)) as agents:
            self._settle()
            for _ in self._take(self._rounds):
                for budget in (BUDGET, LARGE_BUDGET):
                    rows = self._transom_turn(http, name, length, budget)
                    self._floor_turn(bare, name, length, budget, rows)
                    self._agents_turn(agents, length, budget, rows)
                turn = b'{"max_tokens": %d, "append": %s}' % (BUDGET, self._question())
                self._time(("turn", "Transom", length), http, "POST", name, "window", turn)
                http.request("DELETE", f"/v1/sessions/{name}/messages/-1")
        with closing(LangChain(self._url, history, self._tiktoken)) as chain:
            for _ in self._take(20, warm_up=1):
                for who, approximate in (("LangChain", True), ("LangChain, tiktoken", False)):
                    append = partial(chain.append, json.loads(self._question()))
                    self._record(("append", "LangChain", length), stopwatch(append))
                    window = partial(chain.window, BUDGET, approximate=approximate)
                    self._record((BUDGET, who, length), stopwatch(window))

    def flatness(self, long: int) -> None:
        with closing(Connection(self._server.port)) as http:
            before = self._stored_bytes()
            for length in (SHORT, long):
                http.fill(f"flat{length}", self._conversations.history(length))
            self._settle()
            self.figures["bytes stored"] = (self._stored_bytes() - before) / (SHORT + long)
        self.figures["bytes sent"] = statistics.mean(map(len, self._messages))
        with closing(Connection(self._server.port)) as http:
            for _ in self._take(self._rounds):
                for strategy in STRATEGIES:
                    for length in (SHORT, long):
                        name, path = (
                            f"flat{length}",
                            f"window?max_tokens={BUDGET}&strategy={strategy}",
                        )
                        http.request("POST", f"/v1/sessions/{name}/messages", self._question())
                        self._time((strategy, "Transom", length), http, "GET", name, path)
                        http.request("DELETE", f"/v1/sessions/{name}/messages/-1")

    def edits(self, long: int) -> None:
        """Follows `flatness`, whose long session it edits."""
        name = f"flat{long}"
        with closing(Connection(self._server.port)) as http:
            middle = json.loads(http.request("GET", f"/v1/sessions/{name}/messages/{long // 2}"))
            query = f"after={middle['id']}&limit=1000"
            page = json.loads(http.request("GET", f"/v1/sessions/{name}/messages?{query}"))
            for _, record in zip(self._take(self._rounds), page["data"], strict=False):
                one, body = f"messages/{record['id']}", self._question()
                self._time(("append", "Transom", long), http, "POST", name, "messages", body)
                self._time(("replace", "Transom", long), http, "PUT", name, one, body)
                self._time(("remove", "Transom", long), http, "DELETE", name, one)

    def bulk(self) -> None:
        messages = list(self._conversations.history(MEDIUM))
        read = [FORMATS["openai_chat"].read(message) for message in messages]
        texts = [part.text for message in read for part in message.texts]
        texts += [call.arguments for message in read for call in message.calls]
        body = json.dumps(messages).encode()
        for _ in self._take(7, warm_up=1):
            self._record(("bulk", "tiktoken"), stopwatch(lambda: sum(map(self._tiktoken, texts))))
            with closing(Connection(self._server.port)) as http:
                name = f"bulk{self._round}"
                http.request("POST", "/v1/sessions", {"id": name})
                self._time(("bulk", "Transom"), http, "POST", name, "messages", body)

    def many_agents(self, seconds: float) -> None:
        history = list(self._conversations.history(200))
        for agent in range(load.AGENTS):
            http, _ = self._fill(f"agent{agent}", history)
        self._settle()
        window = http.request("GET", f"/v1/sessions/agent0/window?max_tokens={BUDGET}")
        rows = len(json.loads(window)["messages"])
        turns = {
            "Transom": (self._server.port, self._two_requests),
            "Transom, one request": (self._server.port, self._one_request),
            "floor": (self._floor_port, partial(self._floor_requests, rows)),
        }
        rates: dict[str, list[float]] = defaultdict(list)
        for _ in range(3):
            for who, (port, turn) in turns.items():
                rates[who].append(load.turns_per_second(port, turn, seconds / 3, self._done[port]))
        self.figures |= {f"turns, {who}": statistics.median(rate) for who, rate in rates.items()}

    def soak(self, seconds: float) -> None:
        """Follows `many_agents`, whose sessions it goes on with."""
        sizes, before = [], self._used()
        for _ in range(10):
            load.turns_per_second(
                self._server.port, self._one_request, seconds / 10, self._done[self._server.port]
            )
            sizes.append(worker_megabytes(self._server.pid))
        self.figures |= {"memory early": sizes[0], "memory late": sizes[-1]}
        used = {name: total - before[name] for name, total in self._used().items()}
        self.figures |= {f"{name} a turn": total / used["turns"] for name, total in used.items()}

    def _used(self) -> dict[str, float]:
        """Running totals. Postgres's time is that of its parent process and all of its children."""
        [(writer,)] = sql(
            self._url, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
        )
        parent = int(Path(f"/proc/{writer}/status").read_text().split("PPid:")[1].split()[0])
        return {
            "turns": sum(self._done[self._server.port]),
            "server seconds": processor_seconds(workers(self._server.pid)),
            "Postgres seconds": processor_seconds([parent, *workers(parent)]),
            "bytes stored": self._stored_bytes(),
            "bytes logged": float(sql(self._url, "SELECT pg_current_wal_lsn() - '0/0'")[0][0]),
        }

    def _transom_turn(self, http: Connection, name: str, length: int, budget: int) -> int:
        """Returns how many messages the window has, so that the others can give as many."""
        self._time(("append", "Transom", length), http, "POST", name, "messages", self._question())
        window = self._time(
            (budget, "Transom", length), http, "GET", name, f"window?max_tokens={budget}"
        )
        http.request("DELETE", f"/v1/sessions/{name}/messages/-1")
        return len(json.loads(window)["messages"])

    def _floor_turn(self, bare: Connection, name: str, length: int, budget: int, rows: int) -> None:
        append = partial(bare.request, "POST", f"/{name}", self._question())
        self._record(("append", "floor", length), stopwatch(append))
        self._record(
            (budget, "floor", length), stopwatch(partial(bare.request, "GET", f"/{name}/{rows}"))
        )
        bare.request("DELETE", f"/{name}")

    def _agents_turn(self, agents: AgentsSDK, length: int, budget: int, rows: int) -> None:
        append = stopwatch(partial(agents.append, json.loads(self._question())))
        read = stopwatch(partial(agents.newest, rows))
        agents.pop()
        self._record(("append", "Agents SDK", length), append)
        self._record((budget, "Agents SDK", length), read)
        if budget == BUDGET:
            self._record(("turn", "Agents SDK", length), append + read)

    def _two_requests(self, agent: int, turn: int) -> list[load.Request]:
        session = f"/v1/sessions/agent{agent}"
        return [
            ("POST", f"{session}/messages", self._message(turn)),
            ("GET", f"{session}/window?max_tokens={BUDGET}", None),
        ]

    def _one_request(self, agent: int, turn: int) -> list[load.Request]:
        body = b'{"max_tokens": %d, "append": %s}' % (BUDGET, self._message(turn))
        return [("POST", f"/v1/sessions/agent{agent}/window", body)]

    def _floor_requests(self, rows: int, agent: int, turn: int) -> list[load.Request]:
        return [
            ("POST", f"/agent{agent}", self._message(turn)),
            ("GET", f"/agent{agent}/{rows}", None),
        ]

    def _take(self, rounds: int, warm_up: int = 10) -> Iterator[None]:
        """Rounds below zero are not recorded."""
        for number in range(-warm_up, rounds):
            self._round = number
            yield

    def _question(self) -> bytes:
        questions = self._conversations.questions
        return json.dumps(questions[self._round % len(questions)]).encode()

    def _message(self, turn: int) -> bytes:
        """The conversations' next message: a question, a reply, a call or a result."""
        return self._messages[turn % len(self._messages)]

    def _fill(self, name: str, history: list[dict[str, Any]]) -> tuple[Connection, Connection]:
        http = Connection(self._server.port)
        http.fill(name, iter(history))
        floor.fill(self._url, name, [json.dumps(message).encode() for message in history])
        return http, Connection(self._floor_port)

    def _settle(self) -> None:
        sql(self._url, "VACUUM ANALYZE")
        sql(self._url, "CHECKPOINT")

    def _stored_bytes(self) -> int:
        return sql(self._url, "SELECT pg_database_size(current_database())")[0][0]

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
        if self._round >= 0:
            self.timings[key].samples.append(milliseconds)
