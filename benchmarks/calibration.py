"""How close do counts come once a provider reports its usage?

    python -m benchmarks.calibration airline.jsonl http://127.0.0.1:8080

The URL is that of llama.cpp's server, whose model Transom is told nothing about. The conversations
are chained into one session, and replayed twice: with the server's `usage`, and without.
"""

import argparse
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx

from benchmarks.harness import Conversations, database
from benchmarks.recording import turns
from tests.support.server import Server
from transom.client import Client

WARM_UP = 5


class Turn(NamedTuple):
    counted: int
    reported: int
    cached: int


def replay(
    transom: Client, model: httpx.Client, script: list[list[Any]], budget: int, *, reports: bool
) -> list[Turn]:
    policy: Any = {"preset": "agent", "max_tokens": budget}
    session = transom.create_session(model="unheard-of", system_prompt="Be brief.", policy=policy)
    played, usage = [], None
    for messages in script:
        window = transom.window(session.id, append=messages, usage=usage if reports else None)
        body = {"messages": window.messages, "max_tokens": 1}
        usage = model.post("/v1/chat/completions", json=body).raise_for_status().json()["usage"]
        cached = usage["prompt_tokens_details"]["cached_tokens"]
        played.append(Turn(window.token_count, usage["prompt_tokens"], cached))
    return played[WARM_UP:]


def report(name: str, played: list[Turn]) -> None:
    excess = [turn.counted / turn.reported - 1 for turn in played]
    sent = sum(turn.reported for turn in played)
    print(
        f"| {name} | {sum(each < 0 for each in excess)} of {len(played)} | {median(excess):.1%} "
        f"| {sent / len(played):,.0f} | {sum(turn.cached for turn in played) / sent:.1%} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare corrected counts with llama.cpp's.")
    parser.add_argument("file", type=Path)
    parser.add_argument("url")
    parser.add_argument("--turns", type=int, default=80)
    parser.add_argument("--text-only", action="store_true", help="for a model that has no tools")
    arguments = parser.parse_args()
    messages = Conversations(arguments.file).messages
    if arguments.text_only:
        messages = [m for m in messages if m["role"] != "tool" and not m.get("tool_calls")]
    script = list(islice(turns(iter(messages)), arguments.turns))
    with (
        httpx.Client(base_url=arguments.url, timeout=600, trust_env=False) as model,
        database() as url,
        Server(url) as server,
        closing(Client(server.url)) as transom,
    ):
        budget = model.get("/props").json()["default_generation_settings"]["n_ctx"] - 1
        print("| Usage | Too low | Median excess | Mean prompt | Read from the cache |")
        report("Not given", replay(transom, model, script, budget, reports=False))
        report("Given", replay(transom, model, script, budget, reports=True))


if __name__ == "__main__":
    main()
