"""What stands between Transom and a hosted database: passwords, TLS, a pooler, a network."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pytest
from sqlalchemy import text

from tests.support.api import Session, call, chat, ok, problem, result, user
from tests.support.postgres import database_named, opened, run, scalar, signal_cluster, sql
from tests.support.server import Server, free_port, wait_until
from tests.support.world import World
from tests.support.writes import WRITES, filled
from transom.api.routes import TABLES
from transom.errors import SetupError, UnavailableError
from transom.store import driver
from transom.store.cluster import private_cluster
from transom.store.cluster.os_user import OSUser
from transom.store.database import Database
from transom.store.migrate import migrate
from transom.store.url import DatabaseURL

PASSWORD = "p%41ss@/#word"


@pytest.fixture(scope="module")
def sockets():
    """The socket directory of a cluster where the role `app` needs a password."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, private_cluster(Path(folder)) as url:
        Path(folder).chmod(0o711)  # PgBouncer runs as the cluster's account.
        sql(url, f"CREATE ROLE app LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
        rules = "local all app scram-sha-256\nlocal all all trust\n"
        Path(folder, "postgres", "pg_hba.conf").write_text(rules)
        sql(url, "SELECT pg_reload_conf()")
        yield Path(folder, "postgres")


@pytest.fixture(scope="module")
def certificate(sockets):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt"
        " -subj /CN=test -addext subjectAltName=IP:127.0.0.1",
        shell=True,
        cwd=sockets.parent,
        check=True,
        capture_output=True,
    )
    account = OSUser.for_cluster(sockets)
    for name in ("tls.key", "tls.crt"):
        os.chown(sockets.parent / name, account.uid, account.gid)
    return sockets.parent / "tls.crt"


@pytest.fixture(scope="module")
def pooler(sockets, certificate):
    """The URL of a PgBouncer in transaction mode that demands TLS."""
    with pgbouncer(sockets, certificate, "postgres") as url:
        yield url


@contextmanager
def pgbouncer(sockets, certificate, database, connections=3):
    program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
    if not program:
        pytest.skip("PgBouncer is not installed")
    port = free_port()
    config = sockets.parent / f"pgbouncer-{port}.ini"
    config.write_text(
        f"[databases]\n{database} = host={sockets} user=transom\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        f"pool_mode = transaction\ndefault_pool_size = {connections}\nserver_round_robin = 1\n"
        "admin_users = transom\n"
        f"client_tls_sslmode = require\nclient_tls_cert_file = {certificate}\n"
        f"client_tls_key_file = {certificate.with_suffix('.key')}\n"
    )
    config.chmod(0o644)
    options = OSUser.for_cluster(sockets).process_options()
    with subprocess.Popen([program, "--quiet", config], **options) as process:
        try:
            wait_until(lambda: is_open(port))
            yield f"postgres://transom@127.0.0.1:{port}/{database}"
        finally:
            process.kill()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def ask(url, statement, **options):
    async with opened(url, **options) as database:
        return await scalar(database.connect(), statement)


@pytest.mark.parametrize("password", [PASSWORD, quote(PASSWORD, safe="")])
async def test_a_password_logs_in_escaped_or_not(sockets, password):
    url = f"postgres://app:{password}@/postgres?host={sockets}"
    assert await ask(url, "SELECT current_user") == "app"


async def test_a_wrong_password_is_named_but_not_shown(sockets):
    with pytest.raises(SetupError, match="password authentication failed") as refusal:
        await migrate(f"postgres://app:hunter2@/postgres?host={sockets}")
    assert "hunter2" not in refusal.value.detail


async def test_options_reach_the_server(sockets):
    url = f"postgres://transom@/postgres?host={sockets}&options=-c%20search_path%3Dmine"
    assert await ask(url, "SHOW search_path") == "mine"


async def test_a_certificate_is_checked_against_the_named_root(pooler, certificate):
    query = "sslmode=verify-full&channel_binding=require&connect_timeout=10"
    assert await ask(f"{pooler}?{query}&sslrootcert={certificate}", "SELECT 1") == 1
    with pytest.raises(SetupError, match="certificate verify failed"):
        await migrate(f"{pooler}?{query}&sslrootcert=system")


async def test_a_transaction_pooler_needs_no_setting(pooler):
    await migrate(pooler)
    database = Database(pooler, timeout=30)
    blocks = (database.connect, database.transaction, database.snapshot)

    async def echo(number):
        statement = text(f"SELECT CAST(:numbers AS int[]), {number % 7}")
        async with blocks[number % 3]() as connection:
            await connection.execute(text("SELECT 'another statement'"))
            return tuple((await connection.execute(statement, {"numbers": [number]})).one())

    try:
        answers = await asyncio.gather(*map(echo, range(200)))
    finally:
        await database.close()
    assert answers == [([number], number % 7) for number in range(200)]
    assert await ask(pooler, "SHOW plan_cache_mode") == "auto"


async def test_a_setting_overrides_the_guess_about_a_pooler(sockets, certificate):
    direct, mode = f"postgres://transom@/postgres?host={sockets}", "SHOW plan_cache_mode"
    assert await ask(direct, mode, pooler="yes") == "auto"
    with pgbouncer(sockets, certificate, "postgres", connections=1) as proxy:
        assert await ask(proxy, mode, pooler="no") == "force_generic_plan"


async def test_a_socket_in_the_query_overrides_the_host(sockets):
    assert await ask(f"postgres://transom@localhost:5432/postgres?host={sockets}", "SELECT 1") == 1


async def test_hostaddr_is_the_address_that_is_used(pooler):
    url = pooler.replace("127.0.0.1", "localhost") + "?hostaddr=127.0.0.1"
    assert await ask(url, "SELECT 1") == 1


async def test_direct_tls_to_a_server_without_it_is_named(sockets):
    async with aclosing(Network(sockets)) as network:
        url = (await network.open()).replace("disable", "require&sslnegotiation=direct")
        with pytest.raises(SetupError, match="sslnegotiation=direct needs PostgreSQL 17"):
            await migrate(url)


async def test_long_statements_that_fill_a_pooler_finish_and_the_next_is_refused(
    sockets, certificate
):
    sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    direct = f"postgres://transom@/postgres?host={sockets}"
    with pgbouncer(sockets, certificate, "postgres", connections=2) as url:
        async with opened(url, timeout=1.5) as database:
            async with database.connect(), database.connect(), database.connect():
                pass  # Opening a connection needs one of the pooler's too.
            long = [scalar(database.connect(), "SELECT 1 FROM pg_sleep(5)") for _ in range(2)]
            both = asyncio.gather(*long)
            await asyncio.to_thread(wait_until, lambda: sql(direct, sleeping) == [(2,)])
            with pytest.raises(UnavailableError):
                await database.ping()
            assert await both == [1, 1]


async def test_a_statement_under_way_when_postgres_freezes_behind_a_pooler_ends(pooler, sockets):
    async with opened(pooler, timeout=0.5) as database:
        statement = asyncio.create_task(scalar(database.connect(), "SELECT pg_sleep(1.5)"))
        await asyncio.sleep(1)
        signal_cluster(sockets.parent, signal.SIGSTOP)
        try:
            with pytest.raises(UnavailableError):
                await asyncio.wait_for(statement, 30)
        finally:
            signal_cluster(sockets.parent, signal.SIGCONT)


async def test_no_statement_behind_a_pooler_stops_to_look_its_types_up(pooler):
    """That look-up is compiled if it lands where JIT is on, and then outlasts the time-out."""
    async with opened(pooler) as database, database.connect() as connection:
        protocol = driver.underlying(connection)._protocol
        before = protocol.queries_count
        await connection.execute(text("SELECT NULL::int8[], NULL::uuid[], NULL::bytea[]"))
        assert protocol.queries_count == before + 1


async def test_a_transaction_behind_a_pooler_has_time_outs_and_leaves_none_behind(pooler):
    async with opened(pooler, timeout=7) as database:
        assert await scalar(database.transaction(), "SHOW lock_timeout") == "7s"
        assert {await scalar(database.connect(), "SHOW lock_timeout") for _ in range(4)} == {"0"}


def test_a_pooler_takes_a_schema_and_any_default_isolation(sockets, certificate):
    with database_named(f"postgres://transom@/postgres?host={sockets}", "strict") as direct:
        sql(direct, "ALTER DATABASE strict SET default_transaction_isolation = 'repeatable read'")
        with (
            pgbouncer(sockets, certificate, "strict") as url,
            Server(f"{url}?schema=MyApp", env={"TRANSOM_DATABASE_TIMEOUT": "30"}) as server,
            server.client() as http,
            ThreadPoolExecutor(8) as threads,
        ):
            session = Session(http)
            list(threads.map(session.append, chat(120)))
            first, repeat = (ok(WRITES["append"].send(session, "k"), 201) for _ in range(2))
            assert first == repeat
            ok(session.request("POST", "/fork", {}), 201)
        assert sql(direct, 'SELECT count(*) FROM "MyApp".transom_messages') == [(2 * 122,)]


async def test_a_lone_statement_behind_a_pooler_is_read_committed(sockets, certificate):
    with database_named(f"postgres://transom@/postgres?host={sockets}", "stricter") as direct:
        sql(direct, "ALTER DATABASE stricter SET default_transaction_isolation = serializable")
        with pgbouncer(sockets, certificate, "stricter") as url:
            assert await ask(url, "SHOW transaction_isolation") == "read committed"


@pytest.fixture(scope="module")
def pooled(pooler, certificate):
    """A client of a server that reaches its database through the pooler, over verified TLS."""
    url = f"{pooler}?sslmode=verify-full&sslrootcert={certificate}"
    with Server(url, env={"TRANSOM_DATABASE_TIMEOUT": "2"}) as server, server.client() as client:
        yield client


async def drop_connections(pooler):
    console = await driver.connect(DatabaseURL.parse(pooler.removesuffix("postgres") + "pgbouncer"))
    await console.execute("KILL postgres")
    await console.execute("RESUME postgres")
    await console.close()


def afresh(pooler, request):
    """The server may try a dropped connection before it sees that it is gone, which is a 503."""
    run(drop_connections(pooler))
    answer = request()
    return request() if answer.status_code == 503 else answer


def long_session(http):
    """Its windows need every kind of read: call links, large bodies and further pages."""
    step = [call("a"), result("a", "large " * 30_000)]
    return Session(http, system_prompt="Be brief.", messages=[*chat(301), *step, user(), *chat(99)])


WINDOWS = [
    {"max_tokens": 60_000},
    {"max_tokens": 400, "strategy": "middle_out"},
    {"max_tokens": 2000, "until": 303, "pin_first_user": True},
    {"max_tokens": 2000, "model": "claude-sonnet-4-5", "output_format": "anthropic"},
]


def test_windows_behind_a_pooler_are_the_same_on_a_new_connection(http, pooled, pooler):
    direct, session = long_session(http), long_session(pooled)
    for body in WINDOWS:
        expected = direct.request("POST", "/window", body)
        window = afresh(pooler, partial(session.request, "POST", "/window", body))
        assert ok(window)["messages"] == ok(expected)["messages"]


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_and_its_repeat_work_behind_a_pooler_on_a_new_connection(pooled, pooler, write):
    session, answers = filled(pooled, max_stored_messages=5), []
    for _ in range(2):
        answers.append(afresh(pooler, partial(write.send, session, "k")))
        assert answers[-1].is_success, answers[-1].text
    assert answers[0].headers.get("etag") == answers[1].headers.get("etag")


def test_every_route_succeeds_behind_a_pooler_as_it_does_without(http, pooled, pooler):
    endpoints = [endpoint for routes in TABLES for endpoint in routes]
    assert len(endpoints) > 40
    for endpoint in endpoints:
        kind = endpoint.path.removeprefix("/v1/").partition("/")[0]
        direct = http.request(**World(http, only=kind).request(endpoint))
        request = World(pooled, only=kind).request(endpoint)
        answer = afresh(pooler, partial(pooled.request, **request))
        assert answer.is_success, (endpoint.method, endpoint.path, answer.text)
        assert answer.status_code == direct.status_code, (endpoint.method, endpoint.path)


def test_requests_at_once_share_a_poolers_few_connections(pooled):
    session = Session(pooled, messages=[user(), call(), result()])

    def turn(number):
        session.append(user(f"a{number}"))
        return session.window(append=user(f"b{number}"))["messages"][-1]

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(turn, range(30))) == [user(f"b{n}") for n in range(30)]
    assert len(session.records()) == 63


def test_a_database_that_freezes_behind_a_pooler_is_unavailable(pooled, sockets):
    session = Session(pooled)
    signal_cluster(sockets.parent, signal.SIGSTOP)
    try:
        problem(pooled.get(session.path, timeout=15), 503, "unavailable")
    finally:
        signal_cluster(sockets.parent, signal.SIGCONT)
    ok(pooled.get(session.path))


class Network:
    """A relay to Postgres that can drop every byte while keeping connections open."""

    def __init__(self, sockets):
        self._socket = sockets / ".s.PGSQL.5432"
        self._relays = []
        self.silent = False

    async def open(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        port = self._server.sockets[0].getsockname()[1]
        return f"postgres://transom@127.0.0.1:{port}/postgres?sslmode=disable"

    async def aclose(self):
        self._server.close()
        await asyncio.gather(*self._relays)

    async def _relay(self, from_client, to_client):
        self._relays.append(asyncio.current_task())
        from_server, to_server = await asyncio.open_unix_connection(self._socket)
        await asyncio.gather(self._pump(from_client, to_server), self._pump(from_server, to_client))

    async def _pump(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                if not self.silent:
                    writer.write(data)
        writer.close()


async def test_a_silent_network_is_unavailable_and_then_forgotten(sockets):
    async with aclosing(Network(sockets)) as network:
        database = Database(await network.open(), timeout=1)
        try:
            await database.ping()
            network.silent = True
            for _ in ("a pooled connection", "a new one"):
                with pytest.raises(UnavailableError):
                    await asyncio.wait_for(database.ping(), 20)
            network.silent = False
            await database.ping()
        finally:
            await database.close()
