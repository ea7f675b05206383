"""Opening asyncpg connections for SQLAlchemy, each set up for whatever is at its far end."""

import asyncio
import itertools
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import asyncpg
from sqlalchemy import TextClause, event
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine
from sqlalchemy.util import await_

from transom.errors import SetupError
from transom.settings import Pooler
from transom.store.url import DatabaseURL, Host

CONNECT_ERRORS = (
    OSError,
    OverflowError,  # A port above 65535.
    ValueError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)

_FAR_END = """
    SELECT pg_backend_pid(), pg_postmaster_start_time(), current_schema(),
        current_setting('transaction_read_only'), current_setting('transaction_isolation')
"""
_ARRAY_TYPES = ("bool", "bytea", "int2", "int4", "int8", "text", "timestamptz", "uuid")


class Setup(NamedTuple):
    """How to set a connection up."""

    pooler: Pooler
    settings: Mapping[str, str]
    """Names and SQL values. Behind a pooler they are set anew in each transaction."""
    session: str = ""
    """More SQL, which is run only where the connection has a server session to itself."""


class Connection(asyncpg.Connection):  # type: ignore[misc]
    """A connection, with what is known of its far end."""

    host: Host
    pid: int
    server_started: datetime
    direct: bool
    """It has a server session to itself, as it does not behind a pooler."""
    preferred: bool
    """Its server is of the kind that the URL asks for, which is usually one that takes writes."""
    needs_transaction = False
    """A lone statement would run with the wrong isolation or schema."""
    retired = False
    """It may finish its work, but is not to be lent again."""
    queued_at: float | None = None
    """Since when it has waited for a statement to start, as it does in a pooler's queue."""
    started_at = 0.0
    """When its latest statement started. This is kept up only behind a pooler."""
    after_begin = ""

    async def prepare(self, query: str, **options: Any) -> Any:
        with self._queued():
            return await super().prepare(query, **options)

    async def execute(self, query: str, *arguments: Any, **options: Any) -> Any:
        """A transaction's settings travel with its BEGIN, so that they cost no round trip."""
        if not query.startswith("BEGIN"):
            return await super().execute(query, *arguments, **options)
        with self._queued():
            return await super().execute(f"{query};{self.after_begin}", **options)

    @contextmanager
    def _queued(self) -> Iterator[None]:
        self.queued_at = monotonic()
        try:
            yield
        finally:
            self.queued_at, self.started_at = None, monotonic()


def create_engine(opener: Callable[[], Awaitable[Connection]], **options: Any) -> AsyncEngine:
    def create() -> Any:
        connection = await_(opener())
        return engine.dialect.loaded_dbapi.connect(
            async_creator_fn=partial(asyncio.sleep, 0, connection),
            prepared_statement_cache_size=256 if connection.direct else 0,
            prepared_statement_name_func=_statement_names() if connection.direct else lambda: "",
        )

    engine = create_async_engine(
        "postgresql+asyncpg://", creator=create, hide_parameters=True, **options
    )

    # After SQLAlchemy's own set-up, which empties asyncpg's cache of types.
    @event.listens_for(engine.sync_engine, "connect")
    def learn_types(adapter: Any, _entry: object) -> None:
        if not adapter.driver_connection.direct:
            await_(_learn_array_types(adapter.driver_connection))

    return engine


def underlying(connection: AsyncConnection) -> Connection:
    assert connection.sync_connection is not None
    raw = connection.sync_connection.connection.driver_connection
    assert isinstance(raw, Connection)
    return raw


async def plain_rows(
    connection: AsyncConnection, statement: TextClause, parameters: Mapping[str, Any]
) -> Sequence[Any]:
    """The driver's own rows, which saves making an object for each."""
    with await connection.execute(statement, parameters) as result:
        return result.cursor.fetchall()


async def connect(url: DatabaseURL, host: Host | None = None, **options: Any) -> asyncpg.Connection:
    """Log in to one of the URL's hosts, by default the first, and do no more."""
    name, port = host or url.hosts[0]
    # SQLAlchemy keeps the prepared statements, so asyncpg's own cache would only trip a pooler.
    options |= {"host": name, "port": port, "ssl": url.tls, "statement_cache_size": 0}
    *likelier, last = url.passwords or (None,)
    for password in likelier:
        with suppress(asyncpg.InvalidPasswordError, asyncpg.ProtocolViolationError):
            return await asyncpg.connect(url.dsn, password=password, **options)
    return await asyncpg.connect(url.dsn, password=last, **options)


async def open_connection(url: DatabaseURL, host: Host, setup: Setup) -> Connection:
    connection: Connection = await connect(url, host, connection_class=Connection)
    connection.host = host
    with _closed_on_failure(connection):
        await _set_up(connection, url, setup)
    return connection


async def _set_up(connection: Connection, url: DatabaseURL, setup: Setup) -> None:
    pid, started, schema, read_only, isolation = await connection.fetchrow(_FAR_END)
    connection.pid, connection.server_started = pid, started
    connection.preferred = (read_only == "on") == url.prefers_standby
    # A pooler has to make up the process id in its greeting, as it has no one backend to name.
    looks_direct = pid == connection.get_server_pid()
    connection.direct = looks_direct if setup.pooler == "auto" else setup.pooler == "no"
    settings = {**setup.settings, **({"search_path": url.search_path} if url.schema else {})}
    scope = "SESSION" if connection.direct else "LOCAL"
    statements = "".join(f"SET {scope} {name} = {value};" for name, value in settings.items())
    if connection.direct:
        await connection.execute(statements + setup.session)
    else:
        connection.after_begin = statements
        wrong_schema = url.schema not in (None, schema)
        connection.needs_transaction = wrong_schema or isolation != "read committed"


async def _learn_array_types(connection: Connection) -> None:
    """Have asyncpg look the types up now, in a transaction, which keeps to one server connection.

    It turns JIT off for the look-up. Outside a transaction, a pooler would leave that setting with
    one server connection and run the look-up on another, where compiling it can take seconds.
    """
    arrays = ", ".join(f"NULL::{kind}[]" for kind in _ARRAY_TYPES)
    with _closed_on_failure(connection):
        await connection.execute("BEGIN")
        await connection.fetchrow(f"SELECT {arrays}")
        await connection.execute("ROLLBACK")


@contextmanager
def _closed_on_failure(connection: Connection) -> Iterator[None]:
    try:
        yield
    except BaseException:
        connection.terminate()
        raise


def cannot_connect(url: DatabaseURL, error: BaseException) -> SetupError:
    """Say to the operator, in one line, why a connection could not be opened."""
    reason = describe(error)
    if url.direct_tls:
        reason += ". Note that sslnegotiation=direct needs PostgreSQL 17 or later"
    return SetupError(f"Cannot connect to the database at {url}: {reason}.")


def describe(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, ConnectionError | FileNotFoundError) and error.errno:
        return os.strerror(error.errno)
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__


def _statement_names() -> Callable[[], str]:
    numbers = itertools.count()
    return lambda: f"transom_{next(numbers)}"
