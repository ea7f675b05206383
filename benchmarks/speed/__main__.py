"""Times Transom beside its peers and a bare route, on one Postgres and the same messages.

    python -m benchmarks.speed airline.jsonl --write

Each line of the file has `messages` in the OpenAI chat format. It needs the `bench` extra.
"""

import argparse
from pathlib import Path

from benchmarks.harness import Conversations, database, machine
from benchmarks.speed import floor, report
from benchmarks.speed.measures import Bench
from benchmarks.speed.workload import MEDIUM, SHORT
from tests.support.data import REPOSITORY
from tests.support.postgres import sql
from tests.support.server import Server


def main() -> None:
    options = _options()
    with database() as url, Server(url) as server, floor.serving(url) as floor_port:
        postgres, fsync = (sql(url, f"SHOW {name}")[0][0] for name in ("server_version", "fsync"))
        bench = Bench(url, server, floor_port, Conversations(options.file), options.rounds)
        for length in (SHORT, MEDIUM):
            bench.against_peers(length)
        bench.many_agents(options.rounds / 20)
        bench.soak(options.soak)
        bench.bulk()
        bench.flatness(options.long)
        bench.edits(options.long)
    setting = f"{machine()}, PostgreSQL {postgres.split()[0]} with `fsync` {fsync}"
    ratios = report.comparisons(bench, options.long, options.soak)
    text = "\n\n".join([f"On {setting}.", report.side_by_side(bench), ratios, report.costs(bench)])
    print(text)
    if options.write:
        report.write_into(REPOSITORY / "docs" / "performance.md", text)
        (REPOSITORY / "docs" / "performance.svg").write_text(report.chart(bench))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--long", type=int, default=1_000_000, help="messages in the long history")
    parser.add_argument("--soak", type=float, default=600, help="seconds of load")
    return parser.parse_args()


if __name__ == "__main__":
    main()
