"""What callers see when the database or the server goes away, and what is there afterwards."""

import asyncio
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.api import Session, call, chat, ok, problem, result, user
from tests.support.postgres import run_tool, scratch_database, signal_cluster, sql
from tests.support.server import Server, wait_until
from tests.support.writes import WRITES, filled
from transom.store import driver
from transom.store.cluster import private_cluster
from transom.store.cluster.locks import locked
from transom.store.url import DatabaseURL

TIMEOUT, POOL = 1.5, 2
PATIENCE = 3 * TIMEOUT + 5
"""The promised time, and some for a busy machine."""
WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"


@pytest.fixture(scope="module")
def data_dir():
    with tempfile.TemporaryDirectory(prefix="transom-outages-") as folder:
        yield Path(folder)


@pytest.fixture(scope="module")
def url(data_dir):
    with private_cluster(data_dir) as url:
        yield url


@pytest.fixture(scope="module")
def server(url):
    settings = {"TRANSOM_DATABASE_TIMEOUT": str(TIMEOUT), "TRANSOM_POOL_SIZE": str(POOL)}
    with Server(url, env=settings) as server:
        yield server


@pytest.fixture
def http(server):
    with server.client(timeout=PATIENCE) as client:
        wait_until(lambda: client.get("/readyz").is_success)
        yield client


def assert_unavailable(session):
    """More requests than the pool has connections, so some also wait for one."""
    requests = [
        lambda: WRITES["append"].send(session, "k"),
        lambda: WRITES["prompt"].send(session),
        lambda: session.request("GET", "/window"),
        lambda: session.request("GET", "/messages"),
    ]
    with ThreadPoolExecutor(len(requests)) as threads:
        for answer in threads.map(lambda request: request(), requests):
            problem(answer, 503, "unavailable")
            assert int(answer.headers["retry-after"]) > 0
    ok(session.http.get("/healthz"))


def assert_recovers(session):
    """The append may have been on its way, so only its key makes it count once."""
    wait_until(lambda: WRITES["append"].send(session, "k").is_success)
    assert session.read()["message_count"] == 2


@asynccontextmanager
async def holding(url, statement):
    connection = await driver.connect(DatabaseURL.parse(url))
    try:
        await connection.execute(f"BEGIN; {statement}")
        yield
    finally:
        await connection.close()


def test_a_database_that_is_down_is_unavailable_until_it_is_back(http, data_dir):
    session = Session(http)
    with locked(data_dir / "control.lock"):  # Keeps it from being started again.
        signal_cluster(data_dir, signal.SIGKILL)
        assert_unavailable(session)
        problem(http.get("/readyz"), 503, "unavailable")
    assert_recovers(session)


def test_a_frozen_database_is_unavailable_until_it_thaws(http, data_dir):
    session = Session(http)
    signal_cluster(data_dir, signal.SIGSTOP)
    try:
        assert_unavailable(session)
    finally:
        signal_cluster(data_dir, signal.SIGCONT)
    assert_recovers(session)


async def test_a_pool_full_of_waiting_statements_is_unavailable_until_they_can_run(http, url):
    session = Session(http)
    async with holding(url, "LOCK TABLE transom_sessions"):
        assert_unavailable(session)
    assert_recovers(session)


def test_connections_to_a_database_that_became_read_only_are_replaced(http, url):
    def set_read_only(value):
        sql(url, f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        sql(url, "SELECT pg_reload_conf()")
        wait_until(lambda: sql(url, "SHOW default_transaction_read_only") == [(value,)])

    session = Session(http)
    set_read_only("on")
    try:
        problem(WRITES["append"].send(session, "k"), 503, "unavailable")
        ok(session.request("GET", "/window"))
    finally:
        set_read_only("off")
    assert_recovers(session)


async def test_sigterm_lets_a_write_that_waits_on_the_database_commit(http, url):
    session = Session(http)
    with Server(url, env={"TRANSOM_DATABASE_TIMEOUT": "30"}) as other, other.client() as client:
        async with holding(url, "SELECT FROM transom_sessions FOR UPDATE"):
            path, loop = f"{session.path}/messages", asyncio.get_running_loop()
            answer = loop.run_in_executor(None, lambda: client.post(path, json=user()))
            wait_until(lambda: sql(url, WAITING) != [(0,)])
            other.process.terminate()
            wait_until(lambda: not other.is_listening())
        ok(await answer, 201)
        assert other.process.wait(60) == 0
    assert session.messages() == [user()]


def test_a_dump_restored_into_a_new_database_gives_the_same_answers(http, url, tmp_path):
    session = filled(http, policy={"max_tokens": 300, "stride": 0.25}, max_stored_messages=90)
    session.append(*chat(100), user("nul \0 é"), call(), result(), *chat(4))
    first = WRITES["append"].send(session, "k")
    with scratch_database(url) as copy:
        run_tool(url, "pg_dump", "--format=custom", f"--file={tmp_path}/dump", url)
        run_tool(url, "pg_restore", "--exit-on-error", f"--dbname={copy}", f"{tmp_path}/dump")
        with Server(copy) as restored, restored.client() as client:
            for path in ("", "/window", "/window?strategy=middle_out&include=records", "/messages"):
                assert ok(client.get(session.path + path)) == ok(http.get(session.path + path))
            session.http = client
            assert ok(WRITES["append"].send(session, "k"), 201) == ok(first, 201)
            ok(WRITES["append"].send(session, etag=first.headers["etag"]), 201)
