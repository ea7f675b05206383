"""Replicas on any Postgres, and shards where TRANSOM_TEST_DATABASE_URL points at Citus."""

import itertools
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
import structlog
from litestar.testing import TestClient
from sqlalchemy import Engine, event

from tests.support.api import Session, call, chat, ok, result, user, without
from tests.support.postgres import citus_nodes, citus_worker, run, sql
from tests.support.server import Server, transom, wait_until
from tests.support.writes import WRITES, filled
from transom.api.app import create_app
from transom.settings import Settings
from transom.store import driver
from transom.store.tables import metadata
from transom.store.url import DatabaseURL


@pytest.fixture
def citus(postgres_url):
    if not citus_nodes(postgres_url):
        pytest.skip("TRANSOM_TEST_DATABASE_URL does not point at Citus")


class RoundRobin(httpx.HTTPTransport):
    """What a proxy does: each request goes to the next replica."""

    def __init__(self, *servers):
        super().__init__()
        self._ports = itertools.cycle(server.port for server in servers)

    def handle_request(self, request):
        request.url = request.url.copy_with(port=next(self._ports))
        return super().handle_request(request)


def test_replicas_give_the_same_windows(server, database_url):
    with Server(database_url) as other, server.client(transport=RoundRobin(server, other)) as http:
        session = Session(http, system_prompt="S", policy={"max_tokens": 200, "stride": 0.25})
        for turn in range(40):
            if turn == 20:
                ok(session.request("PATCH", "", {"model": "gpt-5", "max_stored_messages": 50}))
            window = session.window(append=[user(f"turn {turn}"), call(), result()])
            assert without(window, "window_id") == session.window() == session.window()
        assert window["dropped"]["messages"] > 0


def test_asking_for_citus_where_there_is_none_says_so(postgres_url, empty_database_url):
    if citus_nodes(postgres_url):
        pytest.skip("this server has Citus")
    done = transom("migrate", "--citus", env={"TRANSOM_DATABASE_URL": empty_database_url})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "CREATE EXTENSION citus" in done.stderr


def test_an_existing_database_is_distributed_whole(citus, empty_database_url):
    url = empty_database_url
    with Server(url, env={"TRANSOM_CITUS": "0"}) as server, server.client() as http:
        session = filled(http, metadata={"owner": "a"})
        before = session.window(), session.records()
        assert sql(url, "SELECT FROM pg_dist_partition") == []
        for _ in range(2):
            assert transom("migrate", "--citus", env={"TRANSOM_DATABASE_URL": url}).returncode == 0
        server.restart()
        assert (session.window(), session.records()) == before
    groups = "SELECT count(*) FROM pg_dist_partition GROUP BY colocationid ORDER BY 1"
    assert sql(url, groups) == [(1,), (len(metadata.tables) - 1,)]
    assert sql(url, "SELECT pg_relation_size('transom_messages')") == [(0,)]


@contextmanager
def statements_of_requests():
    seen = []

    def record(connection, cursor, statement, parameters, context, many):
        if (
            structlog.contextvars.get_contextvars().get("request_id")
            and "transom_" in statement
            and "transom_keys" not in statement
        ):
            seen.append((statement, parameters[0] if many else parameters))

    event.listen(Engine, "before_cursor_execute", record)
    try:
        yield seen
    finally:
        event.remove(Engine, "before_cursor_execute", record)


def test_every_append_edit_and_window_goes_to_one_shard(citus, database_url):
    app = create_app(Settings(database_url=database_url, offline=True, no_auth=True))
    with TestClient(app, base_url="http://127.0.0.1") as http, statements_of_requests() as seen:
        for write in WRITES.values():
            assert write.send(filled(http, max_stored_messages=5), key="once").is_success
        far = [user(), {"message": call(), "pinned": True}, result(), *chat(200)]
        session = Session(http, messages=[*far, user("x " * 100_000)])
        session.append(user())
        for options in ({}, {"strategy": "middle_out"}, {"until": 100}):
            session.window(max_messages=4, **options)
    plans = {text: run(explain(database_url, text, values)) for text, values in dict(seen).items()}
    coordinator = citus_nodes(database_url)[0]
    for text, plan in plans.items():
        # An append has several parts, each of which must be one task, and all on one worker.
        assert set(re.findall(r"Task Count: (\d+)", plan)) == {"1"}, (text, plan)
        nodes = {(host, int(port)) for host, port in re.findall(r"host=(\S+) port=(\d+)", plan)}
        assert len(nodes - {coordinator, ("localhost", coordinator[1])}) <= 1, (text, plan)
    assert len(plans) > 20


async def explain(url, statement, parameters):
    """Citus cannot explain every statement that has parameters, so they are written in."""
    connection = await driver.connect(DatabaseURL.parse(url))
    try:
        await connection.execute(f"PREPARE it AS {statement}")
        kinds = "SELECT parameter_types::text[] FROM pg_prepared_statements WHERE name = 'it'"
        literals = [
            await connection.fetchval(f"SELECT quote_nullable($1::{kind}) || '::{kind}'", value)
            for kind, value in zip(await connection.fetchval(kinds), parameters, strict=True)
        ]
        whole = re.sub(r"\$(\d+)", lambda match: literals[int(match[1]) - 1], statement)
        rows = await connection.fetch(f"EXPLAIN {whole}")
        return "\n".join(line for (line,) in rows)
    finally:
        await connection.close()


def test_a_worker_is_added_and_shards_move_under_load(citus, postgres_url, empty_database_url):
    if not (spare := os.environ.get("TRANSOM_TEST_SPARE_WORKER")):
        pytest.skip("TRANSOM_TEST_SPARE_WORKER does not give the host:port of an unused node")
    url, (host, port), stop = empty_database_url, spare.split(":"), threading.Event()
    with Server(url) as server, server.client() as http, ThreadPoolExecutor(8) as pool:
        sessions = [Session(http) for _ in range(8)]
        writers = [pool.submit(count_until, stop, session) for session in sessions]
        with citus_worker(postgres_url, url, (host, int(port))):
            try:
                wait_until(lambda: all(session.read()["message_count"] for session in sessions))
                sql(url, "SELECT rebalance_table_shards(rebalance_strategy => 'by_shard_count')")
                after = sessions[0].read()["message_count"]
                wait_until(lambda: sessions[0].read()["message_count"] > after)
            finally:
                stop.set()
            moved = "SELECT FROM citus_shards WHERE nodeport = $1 AND table_name::text = $2"
            assert sql(url, moved, int(port), "transom_messages")
            for session, writer in zip(sessions, writers, strict=True):
                assert session.messages() == [user(str(n)) for n in range(writer.result())]


def count_until(stop, session):
    """Append 0, 1, 2... and return how many were acknowledged. Only a 503 is retried."""
    count = 0
    while not stop.is_set():
        body, key = {"append": user(str(count)), "max_messages": 1}, {"Idempotency-Key": str(count)}
        while (answer := session.request("POST", "/window", body, headers=key)).status_code == 503:
            pass
        assert ok(answer)["messages"] == [user(str(count))]
        count += 1
    return count
