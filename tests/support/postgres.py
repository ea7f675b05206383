"""A real Postgres for the tests, and throw-away databases in it."""

import asyncio
import fcntl
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

import pytest
from sqlalchemy import text

from transom.store import driver
from transom.store.cluster import private_cluster
from transom.store.database import Database
from transom.store.url import DatabaseURL


@contextmanager
def running_postgres(given_url):
    """Yield the URL of a server on which the tests may create databases."""
    if given_url:
        yield given_url
    elif _docker_answers():
        from testcontainers.community.postgres import PostgresContainer

        with PostgresContainer("postgres:15-alpine", driver=None) as container:
            yield container.get_connection_url()
    else:
        with (
            tempfile.TemporaryDirectory(prefix="transom-tests-") as folder,
            private_cluster(Path(folder)) as url,
        ):
            yield url


@contextmanager
def scratch_database(server_url, options=""):
    """On Citus, a database on every node, joined into a cluster like that of `server_url`."""
    name = f"transom_test_{uuid.uuid4().hex}"
    with ExitStack() as others, database_named(server_url, name, options) as url:
        if nodes := citus_nodes(server_url):
            sql(url, "CREATE EXTENSION citus")
            sql(url, "SELECT citus_set_coordinator_host($1, $2)", *nodes[0])
        for node in nodes[1:]:
            others.enter_context(citus_worker(server_url, url, node, options))
        yield url


@contextmanager
def database_named(server_url, name, options=""):
    sql(server_url, f"CREATE DATABASE {name} {options}")
    try:
        yield re.sub(r"(://[^/?]*)[^?]*", rf"\1/{name}", server_url, count=1)
    finally:
        sql(server_url, f"DROP DATABASE {name} WITH (FORCE)")


def citus_nodes(url):
    """The host and port of the coordinator and then of each worker; none on plain Postgres."""
    if not sql(url, "SELECT FROM pg_extension WHERE extname = 'citus'"):
        return []
    return sql(url, "SELECT nodename, nodeport FROM pg_dist_node ORDER BY groupid")


def lock_waits(url):
    """How many statements are waiting for a lock. On Citus they wait on the workers."""
    view = "citus_stat_activity" if citus_nodes(url) else "pg_stat_activity"
    waiting = "datname = current_database() AND wait_event_type = 'Lock'"
    return len(sql(url, f"SELECT FROM {view} WHERE {waiting}"))


@contextmanager
def citus_worker(server_url, url, node, options=""):
    """Make the database of `url` on another node, and add that to its cluster."""
    elsewhere = re.sub(r"(://(?:[^/]*@)?)[^/?]*", r"\g<1>{}:{}".format(*node), server_url, count=1)
    name = sql(url, "SELECT current_database()")[0][0]
    with database_named(elsewhere, name, options) as worker_url:
        sql(worker_url, "CREATE EXTENSION citus")
        # Adding a node rewrites its roles, which two test processes cannot do at once.
        with Path(tempfile.gettempdir(), f"transom-citus-{os.getuid()}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            sql(url, "SELECT citus_add_node($1, $2)", *node)
        yield


def sql(url, statement, *arguments):
    """Run one statement on a connection of its own, and return its rows as tuples."""

    async def fetch():
        connection = await driver.connect(DatabaseURL.parse(url))
        try:
            return [tuple(row) for row in await connection.fetch(statement, *arguments)]
        finally:
            await connection.close()

    return run(fetch())


@asynccontextmanager
async def opened(url, **options):
    database = Database(url, **options)
    try:
        yield database
    finally:
        await database.close()


async def scalar(block, statement, **values):
    """Run one statement in a block of a `Database`."""
    async with block as connection:
        return await connection.scalar(text(statement), values)


def signal_cluster(data_dir, number):
    """Signal every process of the private cluster in `data_dir`. Each leads a group of its own."""
    parent = int(Path(data_dir, "postgres", "postmaster.pid").read_text().split()[0])
    os.kill(parent, signal.SIGSTOP)  # So that it starts no more meanwhile.
    listing = Path(f"/proc/{parent}/task/{parent}/children")
    children = (
        listing.read_bytes()
        if listing.exists()
        else subprocess.check_output(["pgrep", "-P", str(parent)])
    )
    for pid in (*map(int, children.split()), parent):
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def run_tool(url, name, *arguments):
    """The one beside the running server if that can be found, as their versions must match."""
    [(folder,)] = sql(url, "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
    program = shutil.which(name, path=os.pathsep.join([folder, os.environ["PATH"]]))
    if program is None:
        pytest.skip(f"{name} is not installed")
    subprocess.run([program, *arguments], check=True)


def run(coroutine):
    """`asyncio.run` on another thread, which leaves the test's own event loop alone."""
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(asyncio.run, coroutine).result()


def _docker_answers():
    # In a process of its own, because the client leaks its socket when nothing answers.
    ping = "import docker; docker.from_env(timeout=5).ping()"
    return subprocess.run([sys.executable, "-c", ping], capture_output=True).returncode == 0


_COLUMNS = """
    SELECT attrelid::regclass::text, quote_ident(attname)
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
    WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'm')
        AND attnum > 0 AND NOT attisdropped
"""


def tables_holding(url, *texts):
    """Bytes show as hex when a column is cast to text, in an array or a composite too."""
    tests = {}
    for table, column in sql(url, _COLUMNS):
        tests.setdefault(table, []).append(f"{column}::text ~* $1")
    query = " UNION ".join(
        f"SELECT '{table}' FROM {table} WHERE {' OR '.join(any_of)}"
        for table, any_of in tests.items()
    )
    pattern = "|".join(f"{text}|{text.encode().hex()}" for text in texts)
    return {table for (table,) in sql(url, query, pattern)}
