"""The measurements. Things that are compared take turns, so that noise falls on all alike."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import (
    Connection,
    Conversations,
    processor_seconds,
    stopwatch,
    worker_megabytes,
    workers,
)
from benchmarks.speed import floor, load
from benchmarks.speed.peers import AgentsSDK, LangChain
from benchmarks.speed.workload import (
    AGENT_HISTORY,
    BUDGET,
    LARGE_BUDGET,
    MEDIUM,
    SHORT,
    STRATEGIES,
    Workload,
)
from tests.support.postgres import sql
from tests.support.server import Server
from transom.messages import FORMATS
from transom.tokens import vocabulary
from transom.tokens.tokenizer import from_vocabulary


class Bench(Workload):
    """Adds the peers' and the floor's `timings` to Transom's, and fills `figures`."""

    def __init__(
        self, url: str, server: Server, floor_port: int, conversations: Conversations, rounds: int
    ) -> None:
        super().__init__(url, server, conversations)
        self.figures: dict[str, float] = {}
        self._floor_port, self._rounds = floor_port, rounds
        self._done = {port: [0] * load.AGENTS for port in (server.port, floor_port)}
        data = vocabulary.find(vocabulary.O200K, None, offline=True)
        self._tiktoken = from_vocabulary(vocabulary.O200K, data).encode

    def against_peers(self, length: int) -> None:
        """Each window is timed right after an append. Every history is then cut back."""
        history, name = list(self._conversations.history(length)), f"peers{length}"
        http, bare = self._fill(name, history)
        with closing(AgentsSDK(self.url, history)) as agents:
            self.settle()
            for _ in self._take(self._rounds):
                for budget in (BUDGET, LARGE_BUDGET):
                    rows = self.append_then_window(http, name, length, budget)
                    self._floor_turn(bare, name, length, budget, rows)
                    self._agents_turn(agents, length, budget, rows)
                self.turn(http, name, length)
        with closing(LangChain(self.url, history, self._tiktoken)) as chain:
            for _ in self._take(20, warm_up=1):
                for who, approximate in (("LangChain", True), ("LangChain, tiktoken", False)):
                    append = partial(chain.append, json.loads(self._question()))
                    self._record(("append", "LangChain", length), stopwatch(append))
                    window = partial(chain.window, BUDGET, approximate=approximate)
                    self._record((BUDGET, who, length), stopwatch(window))

    def flatness(self, long: int) -> None:
        before = self._stored_bytes()
        for length in (SHORT, long):
            self.fill(f"flat{length}", length)
        self.settle()
        self.figures["bytes stored"] = (self._stored_bytes() - before) / (SHORT + long)
        self.figures["bytes sent"] = statistics.mean(map(len, self._messages))
        with self.connect() as http:
            for _ in self._take(self._rounds):
                for strategy in STRATEGIES:
                    for length in (SHORT, long):
                        self.strategy_window(http, f"flat{length}", length, strategy)

    def edits(self, long: int) -> None:
        """Follows `flatness`, whose long session it edits."""
        name = f"flat{long}"
        with self.connect() as http:
            ids = self.middle_ids(http, name, long)
            for _, message_id in zip(self._take(self._rounds), ids, strict=False):
                self.edit(http, name, long, message_id)

    def bulk(self) -> None:
        messages = list(self._conversations.history(MEDIUM))
        read = [FORMATS["openai_chat"].read(message) for message in messages]
        texts = [part.text for message in read for part in message.texts]
        texts += [call.arguments for message in read for call in message.calls]
        body = json.dumps(messages).encode()
        for _ in self._take(7, warm_up=1):
            self._record(("bulk", "tiktoken"), stopwatch(lambda: sum(map(self._tiktoken, texts))))
            self.bulk_append(body)

    def many_agents(self, seconds: float) -> None:
        history = list(self._conversations.history(AGENT_HISTORY))
        for agent in range(load.AGENTS):
            http, _ = self._fill(f"agent{agent}", history)
        self.settle()
        window = http.request("GET", f"/v1/sessions/agent0/window?max_tokens={BUDGET}")
        rows = len(json.loads(window)["messages"])
        turns = {
            "Transom": (self.server.port, self.two_requests),
            "Transom, one request": (self.server.port, self.one_request),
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
                self.server.port, self.one_request, seconds / 10, self._done[self.server.port]
            )
            sizes.append(worker_megabytes(self.server.pid))
        self.figures |= {"memory early": sizes[0], "memory late": sizes[-1]}
        used = {name: total - before[name] for name, total in self._used().items()}
        self.figures |= {f"{name} a turn": total / used["turns"] for name, total in used.items()}

    def _used(self) -> dict[str, float]:
        """Running totals. Postgres's time is that of its parent process and all of its children."""
        [(writer,)] = sql(
            self.url, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
        )
        parent = int(Path(f"/proc/{writer}/status").read_text().split("PPid:")[1].split()[0])
        return {
            "turns": sum(self._done[self.server.port]),
            "server seconds": processor_seconds(workers(self.server.pid)),
            "Postgres seconds": processor_seconds([parent, *workers(parent)]),
            "bytes stored": self._stored_bytes(),
            "bytes logged": float(sql(self.url, "SELECT pg_current_wal_lsn() - '0/0'")[0][0]),
        }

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

    def _floor_requests(self, rows: int, agent: int, turn: int) -> list[load.Request]:
        return [
            ("POST", f"/agent{agent}", self._message(turn)),
            ("GET", f"/agent{agent}/{rows}", None),
        ]

    def _take(self, rounds: int, warm_up: int = 10) -> Iterator[None]:
        for number in range(-warm_up, rounds):
            self.round = number
            yield

    def _fill(self, name: str, history: list[dict[str, Any]]) -> tuple[Connection, Connection]:
        http = Connection(self.server.port)
        http.fill(name, iter(history))
        floor.fill(self.url, name, [json.dumps(message).encode() for message in history])
        return http, Connection(self._floor_port)

    def _stored_bytes(self) -> int:
        return sql(self.url, "SELECT pg_database_size(current_database())")[0][0]
