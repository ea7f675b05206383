"""Through real promotions. `python -m benchmarks.faults --fail-over` is the long run."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.failover import replicated_service
from tests.support.api import Session, ok, problem
from tests.support.postgres import sql
from tests.support.server import wait_until
from tests.support.writes import WRITES

TIMEOUT = 3
WAITING_COMMITS = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


@pytest.fixture(scope="module")
def service():
    with replicated_service(TIMEOUT) as service:
        yield service


async def test_nothing_is_lost_or_doubled_through_promotions_of_a_synchronous_standby(service):
    tally, found = await service.rig.run(appends=300, kills=2)
    assert found == {}
    assert (tally["silent primaries"], tally["killed primaries"]) == (1, 1)


def test_no_etag_that_a_lagging_standby_lost_matches_again(service):
    assert service.write_with_lost_etags() == dict.fromkeys(WRITES, 412)


def test_without_the_synchronous_standby_writes_are_refused_and_reads_go_on(service):
    append = WRITES["append"]
    with service.servers[0].client(timeout=30) as http, ThreadPoolExecutor(15) as threads:
        sessions = [Session(http) for _ in range(15)]  # More than the pool has connections.
        with service.pair.standby.silent():
            # A repeat must not be acknowledged either, as the standby has no copy of the write.
            for _ in ("first", "repeat", "repeat"):
                for answer in threads.map(lambda session: append.send(session, "k"), sessions):
                    problem(answer, 503, "unavailable")
                for session in sessions:
                    assert ok(session.request("GET", "/window"))["messages"] == []
            problem(WRITES["prompt"].send(sessions[-1]), 503, "unavailable")
            assert sql(service.pair.primary.url, WAITING_COMMITS)[0][0] <= 10
        for session in sessions:
            wait_until(lambda session=session: append.send(session, "k").is_success)
            assert session.read()["message_count"] == 2
