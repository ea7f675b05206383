"""Times this version beside another, on the speed benchmark's requests.

    python -m benchmarks.compare.speed CHECKOUT airline.jsonl

The servers take turns within each round, so that noise falls on all alike. A third runs this
version with its session cache off, which shows what a window costs when it misses the cache.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack

from benchmarks.compare.servers import argument_parser, code_of, serving
from benchmarks.harness import Connection, Conversations, machine
from benchmarks.speed import load
from benchmarks.speed.workload import (
    BUDGET,
    LARGE_BUDGET,
    MEDIUM,
    SHORT,
    STRATEGIES,
    Workload,
)

_NO_CACHE = {"TRANSOM_SESSION_CACHE_BYTES": "0"}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--long", type=int, default=100_000, help="messages in the long history")
    parser.add_argument("--bulk-rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=25, help="of each kind of load")
    options = parser.parse_args()
    if min(options.rounds, options.bulk_rounds, options.seconds) <= 0:
        parser.error("the rounds and the seconds must be positive")
    if options.long <= max(MEDIUM, 2 * options.rounds + 40):
        parser.error(f"--long must be over {MEDIUM}, and well over twice --rounds")
    conversations = Conversations(options.file)
    with serving(code_of(options.checkout), code_of(), code_of() | _NO_CACHE) as servers:
        everyone = [Workload(url, server, conversations) for url, server in servers]
        other, this, uncached = everyone
        _time_windows(everyone, options.rounds, options.long)
        _time_edits([other, this], options.rounds, options.long)
        body = json.dumps(list(conversations.history(MEDIUM))).encode()
        for workload in _in_turn([other, this], options.bulk_rounds, warm_up=1):
            workload.bulk_append(body)
        _time_agents([other, this], options.seconds)

    print(f"On {machine()}. Medians in milliseconds; a ratio over 1 means slower.\n")
    print("| Request | Other version | This version | Ratio |\n|---|---|---|---|")
    windows = _window_rows(options.long)
    for label, key in (windows | _other_rows(options.long)).items():
        _print_row(label, key, other, this)
    for label, key in windows.items():
        _print_row(f"Cache off: {label}", key, other, uncached)


def _time_windows(workloads: list[Workload], rounds: int, long: int) -> None:
    for workload in workloads:
        for length in (SHORT, MEDIUM, long):
            workload.fill(str(length), length)
        workload.settle()
    for length in (SHORT, MEDIUM):
        for workload, http in _connected_in_turn(workloads, rounds):
            for budget in (BUDGET, LARGE_BUDGET):
                workload.append_then_window(http, str(length), length, budget)
            workload.turn(http, str(length), length)
    for workload, http in _connected_in_turn(workloads, rounds):
        for strategy in STRATEGIES:
            workload.strategy_window(http, str(long), long, strategy)


def _time_edits(workloads: list[Workload], rounds: int, long: int) -> None:
    ids: dict[Workload, Iterator[str]] = {}
    for workload, http in _connected_in_turn(workloads, rounds):
        ids.setdefault(workload, workload.middle_ids(http, str(long), long))
        workload.edit(http, str(long), long, next(ids[workload]))


def _time_agents(workloads: list[Workload], seconds: float, rounds: int = 5) -> None:
    """A rate is recorded as the time for each turn, so that every row's ratio reads alike."""
    for workload in workloads:
        workload.fill_agents()
    done: dict[Workload, list[int]] = defaultdict(lambda: [0] * load.AGENTS)
    for workload in _in_turn(workloads, rounds, warm_up=0):
        for requests, turn in ((2, workload.two_requests), (1, workload.one_request)):
            port = workload.server.port
            rate = load.turns_per_second(port, turn, seconds / rounds, done[workload])
            workload.timings["agents", requests].samples.append(1000 / rate)


def _in_turn(workloads: list[Workload], rounds: int, warm_up: int = 10) -> Iterator[Workload]:
    """Each round starts with another server, so that none always follows the same one."""
    for number in range(-warm_up, rounds):
        first = number % len(workloads)
        for workload in (*workloads[first:], *workloads[:first]):
            workload.round = number
            yield workload


def _connected_in_turn(
    workloads: list[Workload], rounds: int
) -> Iterator[tuple[Workload, Connection]]:
    with ExitStack() as stack:
        connections = {workload: stack.enter_context(workload.connect()) for workload in workloads}
        for workload in _in_turn(workloads, rounds):
            yield workload, connections[workload]


def _window_rows(long: int) -> dict[str, tuple[object, ...]]:
    rows: dict[str, tuple[object, ...]] = {}
    for length in (SHORT, MEDIUM):
        for budget in (BUDGET, LARGE_BUDGET):
            rows[f"{budget:,}-token window, {length:,} messages"] = (budget, "Transom", length)
        rows[f"Turn in one request, {length:,} messages"] = ("turn", "Transom", length)
    return rows | {f"`{name}`, {long:,} messages": (name, "Transom", long) for name in STRATEGIES}


def _other_rows(long: int) -> dict[str, tuple[object, ...]]:
    return {
        **{f"Append, {n:,} messages": ("append", "Transom", n) for n in (SHORT, MEDIUM, long)},
        f"Replace, {long:,} messages": ("replace", "Transom", long),
        f"Remove, {long:,} messages": ("remove", "Transom", long),
        f"Bulk append of {MEDIUM:,} messages": ("bulk", "Transom"),
        f"{load.AGENTS} agents, for each turn of two requests": ("agents", 2),
        f"{load.AGENTS} agents, for each turn of one request": ("agents", 1),
    }


def _print_row(label: str, key: tuple[object, ...], other: Workload, this: Workload) -> None:
    before, now = other.timings[key].median, this.timings[key].median
    print(f"| {label} | {before:,.2f} | {now:,.2f} | {now / before:.2f} |")


if __name__ == "__main__":
    main()
