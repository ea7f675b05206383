"""Is anything lost when servers and Postgres are killed? `python -m benchmarks.faults`"""

import argparse
import asyncio
import statistics
import sys
import time
from collections import Counter

from benchmarks.harness import machine
from tests.faults.failover import replicated_service
from tests.faults.rig import running_rig
from transom.settings import Settings

_LAGGING_ROUNDS = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fail-over", action="store_true", help="promote a standby at each kill")
    parser.add_argument("--appends", type=int, help="100,000, or 20,000 with --fail-over")
    parser.add_argument("--kills", type=int, help="51, or 20 with --fail-over")
    parser.add_argument("--no-keys", dest="keys", action="store_false", help="must find faults")
    options, start = parser.parse_args(), time.monotonic()
    if options.fail_over:
        tally, found = _fail_over(options.appends or 20_000, options.kills or 20, options.keys)
    else:
        kills = 51 if options.kills is None else options.kills
        with running_rig() as rig:
            run = rig.run(appends=options.appends or 100_000, kills=kills, keys=options.keys)
            tally, found = asyncio.run(run)
    print(", ".join(f"{count:,} {name}" for name, count in sorted(tally.items())))
    print(f"anomalies: {dict(found) or 'none'}")
    print(f"{time.monotonic() - start:.0f} s on {machine()}")
    return bool(found)


def _fail_over(appends: int, kills: int, keys: bool) -> tuple[Counter[str], Counter[str]]:
    timeout = Settings().database_timeout
    with replicated_service(timeout) as service:
        tally, found = asyncio.run(service.rig.run(appends=appends, kills=kills, keys=keys))
        for _ in range(_LAGGING_ROUNDS):
            statuses = service.write_with_lost_etags().values()
            tally["stale If-Match writes"] += len(statuses)
            found["stale If-Match not refused"] += sum(status != 412 for status in statuses)
    for name, seconds in service.outages.items():
        middle, longest = statistics.median(seconds), max(seconds)
        print(f"{name}: writes resumed after {middle:.1f} s (median), {longest:.1f} s (longest)")
        found["slow to resume"] += sum(each > 2 * timeout for each in seconds)
    return tally, +found


if __name__ == "__main__":
    sys.exit(main())
