"""Migrating where the database is not Transom's alone: its grants, schemas and time-outs."""

import asyncio
from contextlib import ExitStack
from datetime import timedelta
from urllib.parse import quote
from uuid import uuid4

import pytest
from structlog.testing import capture_logs

from tests.release import releases
from tests.release.data import dump
from tests.support.postgres import database_named, opened, run_tool, scalar, sql
from tests.support.server import wait_until
from transom.errors import SetupError
from transom.store.cluster import private_cluster
from transom.store.migrate import VERSION_TABLE, migrate, schema_transaction
from transom.store.tables import metadata

API_ROLES = "anon, authenticated, service_role"
SUPABASE_DEFAULTS = f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO {API_ROLES}"
RIGHTS = """
    SELECT relname, right_ FROM pg_class, unnest(ARRAY[
        'SELECT', 'INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'REFERENCES', 'TRIGGER'
    ]) AS right_
    WHERE relname LIKE 'transom%' AND relkind <> 'i' AND has_table_privilege($1, oid, right_)
"""
TABLES = {*metadata.tables, VERSION_TABLE}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Roles belong to a whole server, so these tests have one of their own."""
    with private_cluster(tmp_path_factory.mktemp("hosted")) as url:
        for role in ("app LOGIN", "reports LOGIN", *API_ROLES.split(", ")):
            sql(url, f"CREATE ROLE {role}")
        sql(url, "ALTER ROLE app SET lock_timeout = '100ms'")
        yield url


@pytest.fixture
def new_database(cluster):
    """Makes a database with Supabase's default grants. Its URL is for `app`, no superuser."""
    with ExitStack() as stack:

        def make(options="OWNER app"):
            url = stack.enter_context(database_named(cluster, f"d{uuid4().hex}", options))
            url = url.replace("transom@", "app@")
            sql(url, SUPABASE_DEFAULTS)
            return url

        yield make


@pytest.fixture
def url(new_database):
    return new_database()


def install_release(url):
    dump.load(url, releases.read("0.1.0", "database.sql"), timedelta())
    assert ("transom_keys", "INSERT") in rights(url, "anon")


def rights(url, role):
    return set(sql(url, RIGHTS, role))


def tables_in(url, schema):
    return {n for (n,) in sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = $1", schema)}


async def test_a_new_installation_gives_no_role_its_default_rights(url):
    sql(url, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC")
    sql(url, "CREATE TABLE theirs ()")
    await migrate(url)
    assert [rights(url, role) for role in API_ROLES.split(", ")] == [set()] * 3
    assert {table for table, _ in rights(url, "app")} == TABLES
    assert sql(url, "SELECT has_table_privilege('anon', 'theirs', 'INSERT')") == [(True,)]


async def test_an_upgrade_takes_default_rights_back_and_leaves_the_operators(url):
    install_release(url)
    sql(url, "GRANT SELECT ON transom_sessions TO reports")
    sql(url, "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT INSERT ON TABLES TO reports")
    sql(url, "GRANT INSERT ON transom_sessions TO reports")
    sql(url, "REVOKE TRUNCATE ON ALL TABLES IN SCHEMA public FROM anon")
    sql(url, "REVOKE INSERT, UPDATE, DELETE ON transom_keys FROM service_role")
    await migrate(url)
    assert [rights(url, role) for role in API_ROLES.split(", ")] == [set()] * 3
    assert rights(url, "reports") == {("transom_sessions", "SELECT")}


@pytest.mark.parametrize("dropped", ["ALL", "SELECT, INSERT, UPDATE, DELETE"])
async def test_an_upgrade_closes_the_tables_though_the_defaults_have_been_dropped(url, dropped):
    install_release(url)
    defaults = "ALTER DEFAULT PRIVILEGES IN SCHEMA public"
    sql(url, f"{defaults} REVOKE {dropped} ON TABLES FROM {API_ROLES}")
    if dropped == "ALL":
        sql(url, "REVOKE TRUNCATE ON ALL TABLES IN SCHEMA public FROM anon")
    sql(url, "REVOKE ALL ON transom_graphs FROM authenticated")
    sql(url, "GRANT SELECT ON transom_graphs TO authenticated")
    await migrate(url)
    assert rights(url, "anon") == set()
    assert rights(url, "authenticated") == {("transom_graphs", "SELECT")}


async def test_a_later_table_is_closed_too_while_a_later_grant_stays(url):
    await migrate(url)
    sql(url, "GRANT ALL ON transom_sessions TO service_role")
    sql(url, "DROP TABLE transom_graphs")
    sql(url, "CREATE TABLE transom_graphs ()")  # As a later migration would.
    await migrate(url)
    assert rights(url, "anon") == set()
    assert {table for table, _ in rights(url, "service_role")} == {"transom_sessions"}


async def test_a_second_role_keeps_the_rights_that_the_manual_grants_it(url):
    await migrate(f"{url}&schema=agents")
    sql(url, "GRANT USAGE ON SCHEMA agents TO reports")
    sql(url, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA agents TO reports")
    for role in ("app@", "reports@"):
        await migrate(f"{url}&schema=agents".replace("app@", role))
    assert len(rights(url, "reports")) == 4 * len(TABLES)


@pytest.mark.parametrize("schema", ["agents", "MyApp", "it's 100% :odd;"])
async def test_the_schema_in_the_url_is_made_and_used(url, schema):
    for _ in range(2):
        await migrate(f"{url}&schema={quote(schema)}")
    assert (tables_in(url, schema), tables_in(url, "public")) == (TABLES, set())
    async with opened(f"{url}&schema={quote(schema)}") as database:
        assert await scalar(database.connect(), "SELECT count(*) FROM transom_keys") == 0


async def test_an_installation_in_the_lower_case_of_its_schema_stays_there(url):
    sql(url, "CREATE SCHEMA MyApp")
    dump.load(f"{url}&search_path=MyApp", releases.read("0.1.0", "database.sql"), timedelta())
    await migrate(f"{url}&schema=MyApp")
    assert (tables_in(url, "myapp"), tables_in(url, "MyApp")) == (TABLES, set())


async def test_a_role_that_cannot_make_the_schema_needs_only_to_own_it(new_database):
    url = new_database(options="")
    with pytest.raises(SetupError, match='CREATE SCHEMA "agents" AUTHORIZATION'):
        await migrate(f"{url}&schema=agents")
    sql(url.replace("app@", "transom@"), "CREATE SCHEMA agents AUTHORIZATION app")
    await migrate(f"{url}&schema=agents")
    assert tables_in(url, "agents") == TABLES


@pytest.mark.parametrize("schema", ["public", "MyApp"])
async def test_the_manuals_backup_restores_whole_and_closed(new_database, schema, tmp_path):
    old, new = new_database(), new_database()
    sql(old, f'CREATE SCHEMA IF NOT EXISTS "{schema}"')
    inside = f"&search_path=%22{schema}%22"
    dump.load(old + inside, releases.read("0.1.0", "database.sql"), timedelta())
    await migrate(f"{old}&schema={schema}")
    chosen = "--table=transom_*" if schema == "public" else f'--schema="{schema}"'
    admin = old.replace("app@", "transom@")
    run_tool(admin, "pg_dump", "--format=custom", chosen, f"--file={tmp_path}/dump", old)
    restore = ("--no-owner", "--single-transaction", f"--dbname={new}", f"{tmp_path}/dump")
    run_tool(admin, "pg_restore", *restore)
    await migrate(f"{new}&schema={schema}")
    assert "INSERT INTO transom_messages" in dump.dump(new + inside) == dump.dump(old + inside)
    assert rights(new, "anon") == set()


async def test_a_migration_waits_for_another_whatever_the_roles_lock_timeout(url):
    waited = """
        SELECT FROM pg_stat_activity
        WHERE wait_event = 'advisory' AND query_start < now() - interval '1 s'
    """
    async with schema_transaction(url):
        second = asyncio.create_task(migrate(url))
        await asyncio.to_thread(wait_until, lambda: second.done() or sql(url, waited))
    await second
    assert tables_in(url, "public") == TABLES


async def test_a_migration_that_finds_a_table_in_use_steps_back_and_tries_again(url):
    install_release(url)
    async with opened(url) as database:
        with capture_logs() as events:
            async with database.snapshot() as reader:
                await reader.exec_driver_sql("SELECT FROM transom_sessions")
                upgrade = asyncio.create_task(migrate(url))
                await asyncio.to_thread(wait_until, lambda: events or upgrade.done())
            await upgrade
    assert events[0]["event"] == "migration_waiting"
    assert rights(url, "anon") == set()
