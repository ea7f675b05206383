"""Two servers on a Postgres of their own, and a run of the workload while they are killed."""

import asyncio
import itertools
import random
import signal
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.faults.checker import anomalies
from tests.faults.proxy import lossy_proxy
from tests.faults.workload import Workload, Writer
from tests.support.api import ok
from tests.support.postgres import signal_cluster, sql
from tests.support.server import Server, wait_until
from transom.store.cluster import private_cluster

_WRITERS = 16
_LOST_ANSWERS = 0.03


@contextmanager
def running_rig():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="transom-faults-")))
        url = stack.enter_context(private_cluster(folder))
        servers = started(stack, Server(url), Server(url))
        first, second = (Fault("server kills", partial(_kill_server, each)) for each in servers)
        postgres = Fault("Postgres kills", partial(_kill_postgres, folder, url))
        yield Rig(servers, [first, postgres, second])


def started(stack, *servers):
    with ThreadPoolExecutor() as starter:
        return list(starter.map(stack.enter_context, servers))


class Fault(NamedTuple):
    name: str
    inflict: Callable[[], None]
    """Returns once the damage has been repaired."""


class Rig:
    def __init__(self, servers, faults):
        self._servers, self._faults = servers, faults
        self._names = (f"run{n}" for n in itertools.count())

    async def run(self, *, appends, kills, keys=True):
        """What happened, and the anomalies in it, as two counters."""
        workload = Workload(next(self._names), keys=keys)
        loses = partial(_loses, random.Random(0), workload.tally)
        async with AsyncExitStack() as stack:
            proxies = [lossy_proxy(server.port, loses) for server in self._servers]
            ports = [await stack.enter_async_context(proxy) for proxy in proxies]
            async with asyncio.TaskGroup() as tasks:
                for number in range(_WRITERS):
                    tasks.create_task(Writer(number, workload, ports).run())
                await self._disrupt(workload, appends, kills)
        return workload.tally, self._judge(workload)

    async def _disrupt(self, workload, appends, kills):
        """Each kill waits for a share of the appends, so that it lands on writes in flight."""
        faults = itertools.islice(itertools.cycle(self._faults), kills)
        for done, fault in enumerate(faults, 1):
            await _progress(workload, workload.tally["appends"] + appends // (4 * kills))
            await asyncio.to_thread(fault.inflict)
            workload.tally[fault.name] += 1
            await _progress(workload, appends * done // (kills + 1))
        await _progress(workload, max(appends, workload.tally["appends"] + 50))
        workload.running = False

    def _judge(self, workload):
        found = Counter()
        with self._servers[0].client() as http:
            for session, observed in workload.sessions.items():
                found += anomalies(observed, _final_history(http, session))
                workload.tally["reads"] += len(observed.reads)
        return found


def _kill_postgres(folder, url):
    """The cluster's keeper starts it again, and it recovers from its log."""
    signal_cluster(folder, signal.SIGKILL)
    wait_until(partial(_answers, url))


def _answers(url):
    with suppress(Exception):
        return sql(url, "SELECT 1")


def _kill_server(server):
    server.kill()
    server.start(seconds=600)  # A long run must outlast a spell of load on the machine.


async def _progress(workload, appends):
    while workload.tally["appends"] < appends:  # noqa: ASYNC110
        await asyncio.sleep(0.01)


def _loses(rng, tally):
    lost = rng.random() < _LOST_ANSWERS
    tally["lost answers"] += lost
    return lost


def _final_history(http, session):
    answer = http.get(f"/v1/sessions/{session}/messages?limit=1000")
    if answer.status_code == 404:
        return []
    page = ok(answer)
    assert not page["has_more"]
    return [(record["id"], record["message"]["content"]) for record in page["data"]]
