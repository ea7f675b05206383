"""Bringing a database's schema up to this version's, safely from many processes at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from time import monotonic

import structlog
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, NullPool, exc, text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.errors import SetupError
from transom.store import driver
from transom.store.citus import distribute
from transom.store.hosts import Hosts
from transom.store.url import DatabaseURL, quoted
from transom.store.watchdog import Watchdog

_LOCK = int.from_bytes(b"transom")
_CONNECT_SECONDS = 10.0
_SILENT_SECONDS = 30.0
_OLDEST_POSTGRES = 15

# Requests queue behind a migration that waits for a table, so it waits briefly and tries again.
_TABLE_WAIT_SECONDS = 2
_RETRY_SECONDS = 600
_LOCK_FAILURES = ("55P03", "40P01")

# Whatever time-outs the role has, a process waits for as long as another is migrating. One
# transaction gains nothing from prepared statements, so it is always run as if behind a pooler.
_SETUP = driver.Setup(
    "yes",
    {"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "'60s'"},
)

# Not Alembic's default name, which another application in the same database may be using.
VERSION_TABLE = "transom_schema_version"
_NEEDS_SCHEMA = text(f"""
    SELECT to_regclass('{VERSION_TABLE}') IS NULL
        AND NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = :schema)
""")

_log = structlog.get_logger()


async def migrate(url: str, *, citus: bool = False) -> None:
    """Apply the migrations that the database lacks, all or none, and with `citus`, distribute."""
    deadline = monotonic() + _RETRY_SECONDS
    while True:
        async with schema_transaction(url) as connection:
            try:
                await connection.run_sync(_upgrade)
                await distribute(connection, asked=citus)
            except exc.DBAPIError as error:
                blocked = getattr(error.orig, "sqlstate", "") in _LOCK_FAILURES
                if not blocked or monotonic() > deadline:
                    raise
                await connection.rollback()
            else:
                return
        _log.warning("migration_waiting")
        await asyncio.sleep(_TABLE_WAIT_SECONDS)


@asynccontextmanager
async def schema_transaction(url: str) -> AsyncIterator[AsyncConnection]:
    """A transaction that holds the migration lock. Failures come out as `SetupError`."""
    parsed = DatabaseURL.parse(url)
    try:
        async with _watched_connection(parsed) as connection:
            await _check_server(connection)
            await connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK})")
            await connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_TABLE_WAIT_SECONDS}s'")
            if parsed.schema and await connection.scalar(_NEEDS_SCHEMA, {"schema": parsed.schema}):
                await _create_schema(connection, parsed.schema)
            yield connection
            await connection.commit()
    except exc.DBAPIError as error:
        reason = str(error.orig).partition("\n")[0]
        raise SetupError(f"Cannot migrate the database at {parsed}: {reason}.") from None


def alembic_config() -> Config:
    package = Path(__file__).resolve().parents[1]
    in_wheel, in_checkout = package / "migrations", package.parents[1] / "migrations"
    location = in_wheel if in_wheel.is_dir() else in_checkout
    config = Config()
    config.set_main_option("script_location", str(location).replace("%", "%%"))
    return config


@asynccontextmanager
async def _watched_connection(url: DatabaseURL) -> AsyncIterator[AsyncConnection]:
    hosts = Hosts(url, _CONNECT_SECONDS, _SETUP)
    watchdog = Watchdog(hosts, _SILENT_SECONDS)
    async with AsyncExitStack() as cleanup:
        connection = await _connect(hosts)
        cleanup.push_async_callback(connection.close)
        raw = driver.underlying(connection)
        watchdog.watch(raw, may_write=True)
        cleanup.push_async_callback(hosts.close)
        cleanup.push_async_callback(watchdog.close)
        cleanup.callback(watchdog.release, raw)
        cleanup.push_async_callback(connection.rollback)
        yield connection


async def _connect(hosts: Hosts) -> AsyncConnection:
    # READ COMMITTED lets a process that waited for the lock see what the holder did.
    engine = driver.create_engine(hosts.open, poolclass=NullPool, isolation_level="READ COMMITTED")
    try:
        async with asyncio.timeout(_SILENT_SECONDS + (hosts.url.connect_timeout or 0)):
            return await engine.connect()
    except exc.DBAPIError as error:
        raise driver.cannot_connect(hosts.url, error.orig or error) from None
    except driver.CONNECT_ERRORS as error:
        raise driver.cannot_connect(hosts.url, error) from None


async def _check_server(connection: AsyncConnection) -> None:
    major = int((connection.dialect.server_version_info or (0,))[0])
    if major < _OLDEST_POSTGRES:
        raise SetupError(f"Transom needs PostgreSQL {_OLDEST_POSTGRES} or later, not {major}.")
    encoding = (await connection.exec_driver_sql("SHOW server_encoding")).scalar()
    if encoding not in ("UTF8", "SQL_ASCII"):  # SQL_ASCII stores any bytes as they come.
        raise SetupError(f"The database's encoding is {encoding}. Create it with ENCODING 'UTF8'.")


async def _create_schema(connection: AsyncConnection, name: str) -> None:
    try:
        await connection.exec_driver_sql(f"CREATE SCHEMA {quoted(name)}")
    except exc.DBAPIError as error:
        raise SetupError(
            f"The schema {quoted(name)} does not exist, and cannot be made: {error.orig}. Make it "
            f"with CREATE SCHEMA {quoted(name)} AUTHORIZATION and the name of Transom's role."
        ) from None


def _upgrade(connection: Connection) -> None:
    config = alembic_config()
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    if unknown := set(context.get_current_heads()) - known:
        raise SetupError(
            f"The database's schema (revision {min(unknown)}) is newer than this version of "
            "Transom. Upgrade Transom."
        )
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
