"""How many turns a second does one database serve? `python -m benchmarks.throughput airline.jsonl`

Point TRANSOM_TEST_DATABASE_URL at a Citus coordinator to measure that. Postgres's processor time is
that of all its processes on this machine, so run every node here and no other Postgres.
"""

import sys
from contextlib import suppress
from pathlib import Path

from benchmarks.harness import Conversations, database, machine, processor_seconds, workers
from benchmarks.speed import load
from benchmarks.speed.workload import Workload
from tests.support.postgres import citus_nodes
from tests.support.server import Server

WARM_UP_SECONDS, SECONDS = 5, 30


def postgres_processes() -> list[int]:
    found = []
    for name in Path("/proc").glob("[0-9]*/comm"):
        with suppress(FileNotFoundError, ProcessLookupError):
            found += [int(name.parent.name)] if name.read_text() == "postgres\n" else []
    return found


def main(path: Path) -> None:
    with database() as url:
        nodes = len(citus_nodes(url))
        with Server(url, env={"TRANSOM_CITUS": str(int(nodes > 0))}) as server:
            workload, done = Workload(url, server, Conversations(path)), [0] * load.AGENTS
            workload.fill_agents()

            def used() -> tuple[float, float, int]:
                own = processor_seconds(workers(server.pid))
                return own, processor_seconds(postgres_processes()), sum(done)

            load.turns_per_second(server.port, workload.one_request, WARM_UP_SECONDS, done)
            before = used()
            rate = load.turns_per_second(server.port, workload.one_request, SECONDS, done)
            own, postgres, turns = (now - then for now, then in zip(used(), before, strict=True))
    print(f"On {machine()}, with {f'{nodes} Citus nodes' if nodes else 'plain Postgres'}:")
    print(f"| {rate:,.0f} | {own / turns * 1000:.2f} ms | {postgres / turns * 1000:.2f} ms |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
