"""The connection pool, and the one place where an outage becomes `UnavailableError`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from math import ceil
from time import monotonic
from typing import Any, Protocol

import structlog
from sqlalchemy import event, exc
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine
from sqlalchemy.pool import ConnectionPoolEntry

from transom.errors import UnavailableError
from transom.settings import Pooler
from transom.store import citus, driver
from transom.store.hosts import Hosts
from transom.store.url import DatabaseURL
from transom.store.watchdog import Watchdog

# Planning the hot statements costs more than running them, so each is planned once, except on
# Citus, which needs the parameters to find the shard. Sequential scans are off, because such a plan
# may date from when a table was tiny.
_SESSION_SETUP = """
    SELECT set_config('plan_cache_mode', 'force_generic_plan', false)
        WHERE NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus');
    SET enable_seqscan = off;
    SET jit = off;
    SET default_transaction_isolation = 'read committed'
"""
_UNUSED_SECONDS = 120

# SQLSTATEs that are no fault of the statement: a lost connection, a deadlock, exhausted
# resources, a lock time-out, a shutdown or cancellation, an I/O error.
_TRANSIENT = ("08", "40", "53", "55P03", "57", "58")
_READ_ONLY = "25006"

log = structlog.get_logger()


class Connections(Protocol):
    """Where a reader gets its connections: from the `Database`, or from `Held`."""

    def connect(self) -> AbstractAsyncContextManager[AsyncConnection]: ...

    def snapshot(self) -> AbstractAsyncContextManager[AsyncConnection]: ...


class Held:
    """Lends a connection that the caller holds already. Waiting for a second could deadlock."""

    def __init__(self, connection: AsyncConnection) -> None:
        self._connection = connection

    def connect(self) -> AbstractAsyncContextManager[AsyncConnection]:
        return nullcontext(self._connection)

    snapshot = connect


class Database:
    """A pool of connections, opened as they are needed. It belongs to one event loop."""

    def __init__(
        self, url: str, *, pool_size: int = 10, timeout: float = 5.0, pooler: Pooler = "auto"
    ) -> None:
        # These are for a server that freezes while it has a session locked. Without them, the
        # other servers' pools would fill with writers that wait for it.
        timeouts = {
            "lock_timeout": str(min(ceil(timeout * 1000), 2**31 - 1)),
            "idle_in_transaction_session_timeout": "'60s'",
        }
        setup = driver.Setup(pooler, timeouts, _SESSION_SETUP)
        self._timeout = timeout
        self._used_at = monotonic()
        self._hosts = Hosts(DatabaseURL.parse(url), timeout, setup)
        self._watchdog = Watchdog(self._hosts, timeout)
        self._engine = driver.create_engine(
            self._hosts.open,
            isolation_level="AUTOCOMMIT",
            pool_size=pool_size,
            max_overflow=0,
            pool_timeout=timeout,
            pool_use_lifo=True,
        )
        event.listen(self._engine.sync_engine, "checkout", _reject_unfit)
        self._writer = self._engine.execution_options(isolation_level="READ COMMITTED")
        self._reader = self._engine.execution_options(
            isolation_level="REPEATABLE READ", postgresql_readonly=True
        )

    def connect(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """Each statement commits by itself, in one round trip.

        Behind some poolers the block has to be one transaction, so end it after a failed statement.
        """
        return self._lend(self._engine)

    def transaction(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """READ COMMITTED. Commits when the block ends, and rolls back if it raises."""
        return self._lend(self._writer)

    def snapshot(self) -> AbstractAsyncContextManager[AsyncConnection]:
        """Read only, with every statement seeing the same moment."""
        return self._lend(self._reader)

    async def ping(self) -> None:
        """Raise `UnavailableError` unless the database answers."""
        async with self.connect() as connection:
            await connection.exec_driver_sql("SELECT 1")

    def connections(self) -> tuple[int, int]:
        """How many are busy, and how many idle."""
        pool: Any = self._engine.pool
        return pool.checkedout(), pool.checkedin()

    async def close_if_unused(self) -> None:
        """Some serverless databases do not sleep while any connection is open."""
        busy, idle = self.connections()
        if idle and not busy and monotonic() - self._used_at > _UNUSED_SECONDS:
            self._hosts.disconnect()
            await self._engine.dispose()

    async def close(self) -> None:
        await self._watchdog.close()
        await self._hosts.close()
        await self._engine.dispose()

    @asynccontextmanager
    async def _lend(self, engine: AsyncEngine) -> AsyncIterator[AsyncConnection]:
        connection = await self._check_out(engine)
        raw = driver.underlying(connection)
        stalled = raw.host in self._watchdog.stalled
        may_write = engine is not self._reader and not stalled
        if stalled or not raw.preferred:
            self._hosts.look_for_better(self._watchdog.stalled)
        self._used_at = monotonic()
        self._watchdog.watch(raw, may_write=may_write)
        try:
            try:
                in_transaction = engine is not self._engine
                if engine is not self._reader and (stalled or raw.needs_transaction):
                    # While commits are stalled, this lets reads through and fails writes at once.
                    await connection.execution_options(
                        isolation_level="READ COMMITTED", postgresql_readonly=stalled
                    )
                    in_transaction = True
                yield connection
                if in_transaction:
                    await connection.commit()
            except BaseException:
                await connection.rollback()
                raise
            finally:
                self._watchdog.release(raw)
                await connection.close()
        except (exc.DBAPIError, OSError) as error:
            refused = _sqlstate(error) == _READ_ONLY and engine is not self._reader
            if refused and may_write:
                self._leave_read_only(raw)
            if refused or raw.is_closed() or _is_transient(error):
                raise _unavailable(error) from None
            raise

    def _leave_read_only(self, refused: driver.Connection) -> None:
        """After a fail-over, a new connection finds the new primary."""
        for connection in self._hosts.connections_to(refused.host):
            connection.retired = True

    async def _check_out(self, engine: AsyncEngine) -> AsyncConnection:
        try:
            async with asyncio.timeout(self._timeout):
                return await engine.connect()
        except (exc.SQLAlchemyError, *driver.CONNECT_ERRORS) as error:
            raise _unavailable(error) from None


def _reject_unfit(_adapter: object, entry: ConnectionPoolEntry, _proxy: object) -> None:
    """asyncpg sees a server hang up while idle, so this finds dead connections with no ping."""
    connection = entry.driver_connection
    if connection is not None and connection.retired:
        connection.terminate()
    if connection is None or connection.is_closed():
        raise exc.DisconnectionError


def _is_transient(error: Exception) -> bool:
    sqlstate = _sqlstate(error)
    return sqlstate.startswith(_TRANSIENT) or citus.hides_transient_error(sqlstate, error)


def _sqlstate(error: Exception) -> str:
    return getattr(getattr(error, "orig", error), "sqlstate", None) or ""


def _unavailable(error: Exception) -> UnavailableError:
    # The driver's own text can quote a parameter, which is to say a user's message.
    log.warning("database_unavailable", cause=type(error).__name__, sqlstate=_sqlstate(error))
    return UnavailableError("The database is unreachable or too busy. Try again shortly.")
