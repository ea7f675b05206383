import asyncio
import re
import traceback
from uuid import uuid4

import pytest
from sqlalchemy import exc, text

from tests.support.postgres import citus_nodes, opened, scalar, scratch_database, sql
from tests.support.server import free_port
from transom.errors import UnavailableError
from transom.store.migrate import migrate
from transom.store.tables import metadata


@pytest.fixture(scope="module")
def url(postgres_url):
    with scratch_database(postgres_url) as url:
        [(name,)] = sql(url, "SELECT current_database()")
        sql(url, f"ALTER DATABASE {name} SET default_transaction_isolation = serializable")
        sql(url, "CREATE TABLE numbers (n int PRIMARY KEY)")
        yield url


@pytest.fixture
async def database(url):
    sql(url, "DELETE FROM numbers")
    async with opened(url, pool_size=1, timeout=5) as database:
        yield database


async def test_each_kind_of_block_has_its_isolation_whatever_came_before(database):
    mode = """
        SELECT ARRAY[
            current_setting('transaction_isolation'), current_setting('transaction_read_only')
        ]
    """
    for _ in range(2):
        assert await scalar(database.snapshot(), mode) == ["repeatable read", "on"]
        assert await scalar(database.transaction(), mode) == ["read committed", "off"]
        assert await scalar(database.connect(), mode) == ["read committed", "off"]


async def test_connect_commits_each_statement_even_after_a_transaction(database, url):
    await scalar(database.transaction(), "INSERT INTO numbers VALUES (1) RETURNING n")
    async with database.connect() as connection:
        await connection.execute(text("INSERT INTO numbers VALUES (2)"))
        assert sql(url, "SELECT n FROM numbers ORDER BY n") == [(1,), (2,)]


async def test_a_failed_transaction_stores_nothing_and_keeps_its_own_error(database, url):
    async def insert_twice():
        async with database.transaction() as connection:
            for _ in range(2):
                await connection.execute(text("INSERT INTO numbers VALUES (1)"))

    with pytest.raises(exc.IntegrityError):
        await insert_twice()
    assert sql(url, "SELECT n FROM numbers") == []
    await database.ping()


async def test_a_statement_is_planned_once(database, url):
    if citus_nodes(url):
        pytest.skip("Citus needs the parameters to find a shard")
    for number in range(10):
        await scalar(database.connect(), "SELECT n FROM numbers WHERE n = :n", n=number)
    plans = "SELECT ARRAY[generic_plans, custom_plans] FROM pg_prepared_statements"
    assert await scalar(database.connect(), f"{plans} WHERE statement LIKE 'SELECT n %'") == [10, 0]


@pytest.mark.parametrize("kind", ["connect", "transaction"])
async def test_a_cancelled_request_gives_its_connection_back(database, kind):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(scalar(getattr(database, kind)(), "SELECT pg_sleep(30)"), 0.3)
    await database.ping()


async def test_a_connection_that_died_while_idle_costs_no_request(database, url):
    backend = await scalar(database.connect(), "SELECT pg_backend_pid()")
    await asyncio.to_thread(sql, url, "SELECT pg_terminate_backend($1::int4, 5000)", backend)
    assert await scalar(database.connect(), "SELECT pg_backend_pid()") != backend


@pytest.mark.parametrize("kind", ["connect", "transaction", "snapshot"])
async def test_a_connection_lost_in_use_is_unavailable_and_quotes_nothing(database, kind):
    statement = "SELECT pg_terminate_backend(pg_backend_pid()), CAST(:text AS text)"
    private = "words of a user"
    with pytest.raises(UnavailableError) as outage:
        await scalar(getattr(database, kind)(), statement, text=private)
    assert private not in "".join(traceback.format_exception(outage.value))
    await database.ping()


@pytest.mark.parametrize(
    ("message", "raised"),
    [
        ("canceling statement due to lock timeout", UnavailableError),
        ("connection to the remote node worker:5432 failed", UnavailableError),
        ("variable not found in subplan target list", exc.DBAPIError),
    ],
)
async def test_an_error_without_its_code_as_from_citus_is_judged_by_its_text(
    database, message, raised
):
    statement = f"DO $$ BEGIN RAISE '{message}' USING ERRCODE = 'XX000'; END $$"
    with pytest.raises(raised):
        await scalar(database.connect(), statement)


async def test_an_unused_pool_closes_its_connections_and_opens_new_ones(database, monkeypatch):
    await database.ping()
    await database.close_if_unused()
    assert database.connections() == (0, 1)
    monkeypatch.setattr("transom.store.database._UNUSED_SECONDS", 0)
    async with database.connect():
        await database.close_if_unused()
        assert database.connections() == (1, 0)
    await database.close_if_unused()
    assert database.connections() == (0, 0)
    assert await scalar(database.snapshot(), "SHOW transaction_read_only") == "on"
    assert database.connections() == (0, 1)


async def test_a_full_pool_is_unavailable_until_there_is_room(url):
    async with opened(url, pool_size=1, timeout=1) as database:
        async with database.connect():
            with pytest.raises(UnavailableError):
                await database.ping()
        await database.ping()


async def test_a_statement_may_outlast_the_timeout(url):
    async with opened(url, timeout=1.5) as database:
        assert await scalar(database.connect(), "SELECT 1 FROM pg_sleep(1.8)") == 1


async def test_a_closed_port_is_unavailable():
    async with opened(f"postgres://u@127.0.0.1:{free_port()}/app") as database:
        with pytest.raises(UnavailableError):
            await database.ping()


async def test_a_plan_made_while_a_table_is_tiny_looks_up_by_its_key(empty_database_url):
    await migrate(empty_database_url)
    sql(empty_database_url, "ANALYZE")
    async with opened(empty_database_url) as database, database.connect() as connection:
        for table in metadata.sorted_tables:
            key = table.primary_key.columns[0].name
            lookup = f"EXPLAIN SELECT * FROM {table.name} WHERE {key} = '{uuid4()}'"
            plan = "\n".join(await connection.scalars(text(lookup)))
            index = re.search(r"(?:using|Index Scan on) (\w+)", plan)[1]
            definition = f"SELECT pg_get_indexdef('{index}'::regclass, 1, false)"
            assert await connection.scalar(text(definition)) == key, index
