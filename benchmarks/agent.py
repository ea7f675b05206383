"""What does a long agent's turn cost? `python -m benchmarks.agent airline.jsonl`

A turn appends a reply and what followed it, and gets a window of 128,000 tokens under
`preset: agent`, with tools and instructions. Each is timed beside an append of one message.
"""

import argparse
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from benchmarks.harness import (
    Connection,
    Conversations,
    Timing,
    database,
    machine,
    stopwatch,
    worker_megabytes,
)
from benchmarks.recording import turns
from tests.support.postgres import sql
from tests.support.server import Server

HISTORY, UNSEEN_SESSIONS = 5000, 9
POLICY = {"preset": "agent", "max_tokens": 128_000}
CLAUDE = "claude-sonnet-4-5"


class Case(NamedTuple):
    format: str
    model: str
    request: dict[str, str]


CASES = {
    "Chat Completions": Case("openai_chat", "gpt-4o", {}),
    "Anthropic": Case("anthropic", CLAUDE, {}),
    "Chat Completions to Anthropic": Case(
        "openai_chat", "gpt-4o", {"output_format": "anthropic", "model": CLAUDE}
    ),
}


def as_anthropic(message: dict[str, Any]) -> dict[str, Any]:
    if message["role"] == "tool":
        result = {"tool_use_id": message["tool_call_id"], "content": message["content"]}
        return {"role": "user", "content": [{"type": "tool_result", **result}]}
    blocks = [{"type": "text", "text": message["content"]}] if message["content"] else []
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return {"role": message["role"], "content": blocks}


def tools_of(conversations: Conversations, format: str) -> list[dict[str, Any]]:
    """The file has no definitions, so they are made up from the calls."""
    calls = [c["function"] for m in conversations.messages for c in m.get("tool_calls") or ()]
    tools = []
    for name, arguments in {call["name"]: json.loads(call["arguments"]) for call in calls}.items():
        fields = {key: {"type": "string", "description": f"The {key}."} for key in arguments}
        tool = {"name": name, "description": f"Call this to {name.replace('_', ' ')}. " * 4}
        schema = {"type": "object", "properties": fields, "required": [*fields]}
        function = {"type": "function", "function": tool | {"parameters": schema}}
        tools.append(tool | {"input_schema": schema} if format == "anthropic" else function)
    return tools


class Agent:
    """A session with a long history. No two calls have one id, in it or in any other."""

    def __init__(self, http: Connection, conversations: Conversations, case: Case) -> None:
        fields = {"format": case.format, "model": case.model, "policy": POLICY}
        self.id = json.loads(http.request("POST", "/v1/sessions", fields))["id"]
        self._request = case.request | {
            "instructions": "The customer is signed in. Keep your answers short.",
            "tools": tools_of(conversations, case.request.get("output_format", case.format)),
        }
        self._turns = turns(self._messages(conversations, case.format))
        history = [conversations.prompt]
        while len(history) < HISTORY:
            history += next(self._turns)
        http.fill(self.id, iter(history))

    def time_turn(self, http: Connection, session: str | None = None) -> float:
        body = json.dumps(self._request | {"append": next(self._turns)}).encode()
        path = f"/v1/sessions/{session or self.id}/window"
        return stopwatch(partial(http.request, "POST", path, body))

    def _messages(self, conversations: Conversations, format: str) -> Iterator[dict[str, Any]]:
        calls = 0
        for message in cycle(conversations.messages):
            calls += bool(message.get("tool_calls"))
            text = re.sub(r'"call_\w+"', f'"call_{self.id[-16:]}{calls:08}"', json.dumps(message))
            yield as_anthropic(json.loads(text)) if format == "anthropic" else json.loads(text)


def time_append(http: Connection, conversations: Conversations, number: int) -> float:
    body = json.dumps(conversations.questions[number % len(conversations.questions)]).encode()
    return stopwatch(partial(http.request, "POST", "/v1/sessions/plain/messages", body))


def cache_lookups(servers: Sequence[Connection]) -> tuple[float, float]:
    """How many windows have found their rows in the cache, and how many there have been."""
    text = b"".join(http.request("GET", "/metrics") for http in servers).decode()
    found = re.findall(r'session_cache_lookups_total{result="(\w+)"} (\S+)', text)
    return sum(float(n) for kind, n in found if kind == "hit"), sum(float(n) for _, n in found)


def row(name: str, servers: Sequence[Connection], agents: list[Agent], data: Conversations) -> None:
    """Each agent in the list takes one turn. The servers take them in rotation."""
    before, turn, append = cache_lookups(servers), Timing([]), Timing([])
    for number, (agent, http) in enumerate(zip(agents, cycle(servers))):
        append.samples.append(time_append(http, data, number))
        turn.samples.append(agent.time_turn(http))
    hits, lookups = (now - then for now, then in zip(cache_lookups(servers), before, strict=True))
    print(
        f"| {name} | {turn.median:.2f} ms | {turn.median / append.median:.1f} "
        f"| {mean(turn.samples) / append.median:.1f} | {hits / lookups:.1%} |",
        flush=True,
    )


def memory(server: Server, http: Connection, data: Conversations, sessions: int) -> None:
    """Forks of one session take three turns each, over and over."""
    agent = Agent(http, data, CASES["Chat Completions"])
    fork = partial(http.request, "POST", f"/v1/sessions/{agent.id}/fork", {})
    forks, sizes = [json.loads(fork())["id"] for _ in range(sessions)], []
    for number, session in enumerate(islice(cycle(forks), 2 * sessions), 1):
        for _ in range(3):
            agent.time_turn(http, session)
        if number % (sessions // 2) == 0:
            sizes.append(f"{worker_megabytes(server.pid):.0f}")
    print(f"A worker's MB, after each half of a round of {sessions} sessions: {', '.join(sizes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a long agent's turns.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--turns", type=int, default=800)
    parser.add_argument("--sessions", type=int, default=400, help="for the measure of memory")
    options = parser.parse_args()
    data = Conversations(options.file)
    print(machine())
    with database() as url, Server(url) as one, Server(url) as other, ExitStack() as stack:
        both = [stack.enter_context(closing(Connection(each.port))) for each in (one, other)]
        both[0].fill("plain", data.history(100))
        for name, case in CASES.items():
            agents = [Agent(both[1], data, case) for _ in range(2 + UNSEEN_SESSIONS)]
            sql(url, "VACUUM ANALYZE")
            row(name, both[:1], agents[:1] * options.turns, data)
            row("The same, through two servers", both, agents[1:2] * options.turns, data)
            row("The same, on a server that has not seen it", both[:1], agents[2:], data)
        if options.sessions:
            memory(one, both[0], data, options.sessions)


if __name__ == "__main__":
    main()
