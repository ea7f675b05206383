"""How long a new session waits for its summary, alone and beside sessions that keep the model busy.

    python -m benchmarks.summaries

The model is a stand-in that takes a second for each summary, and fails at once.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

from benchmarks.harness import database, machine
from tests.support.api import Session
from tests.support.server import Server, wait_until
from tests.support.summarising import Model, summarising_endpoint

ROUNDS = 3
POLICY = {"auto_summary": True, "max_messages": 2}


def slowly(_: Any) -> None:
    time.sleep(1)


def failing(status: int) -> Callable[[Any], Any]:
    return lambda _: (status, {}, {})


# The number of sessions, their messages of 1,000 tokens each, and how the model answers them.
CROWDS = {
    "Alone": (0, 0, slowly),
    "Four backlogs of 600,000 tokens": (4, 600, slowly),
    "60 sessions whose calls get 400": (60, 3, failing(400)),
    "60 sessions whose calls get 500": (60, 3, failing(500)),
}


def measure(sessions: int, messages: int, answer: Callable[[Any], Any]) -> tuple[float, float]:
    """A new session's median wait in seconds, and the crowd's calls a second meanwhile."""
    with database() as url, summarising_endpoint() as endpoint:
        settings = {"URL": endpoint.url, "MODEL": "gpt-4o-mini", "API_KEY": "key"}
        env = {f"TRANSOM_SUMMARY_{name}": value for name, value in settings.items()}
        with Server(url, env=env | {"NO_PROXY": "*"}) as server, server.client() as http:

            def start(count: int, step: Callable[[Any], Any], **fields: Any) -> Session:
                endpoint.models.append(model := Model(*[step] * 1000))
                return Session(http, messages=model.said(range(count), " pad" * 1000), **fields)

            for session in [start(messages, answer) for _ in range(sessions)]:
                session.request("PATCH", "", {"policy": POLICY})
            crowd, began = list(endpoint.models), time.monotonic()
            waits = [wait_for_summary(start(6, slowly, policy=POLICY)) for _ in range(ROUNDS)]
            calls = sum(at >= began for model in crowd for at in model.times)
            return statistics.median(waits), calls / (time.monotonic() - began)


def wait_for_summary(session: Session) -> float:
    began = time.monotonic()
    wait_until(lambda: session.request("GET", "/summary").is_success, seconds=300)
    return time.monotonic() - began


def main() -> None:
    print(machine())
    for name, crowd in CROWDS.items():
        wait, rate = measure(*crowd)
        print(f"{name}: {wait:.1f} s, while the others made {rate:.1f} calls a second")


if __name__ == "__main__":
    main()
