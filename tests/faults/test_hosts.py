"""Which of a URL's hosts a pool uses, as they go silent, come back and change places."""

import asyncio
from contextlib import AsyncExitStack, aclosing, suppress

import pytest

from tests.faults.proxy import pump
from tests.support.postgres import opened, scalar, sql
from tests.support.replication import replicated_pair, url_of
from tests.support.server import free_port, wait_until
from transom.errors import SetupError, UnavailableError
from transom.store.migrate import migrate, schema_transaction

PORT = "SELECT inet_server_port()"
WRITE = "INSERT INTO ports VALUES (inet_server_port()) RETURNING port"


@pytest.fixture(scope="module")
def pair():
    with replicated_pair() as pair:
        sql(pair.primary.url, "CREATE TABLE ports (port int)")
        yield pair


async def write(database):
    return await asyncio.wait_for(scalar(database.connect(), WRITE), 30)


async def eventually(database, statement, expected):
    async with asyncio.timeout(30):
        while True:
            with suppress(UnavailableError):
                if await scalar(database.connect(), statement) == expected:
                    return
            await asyncio.sleep(0.05)


async def test_a_writable_host_is_preferred(pair):
    async with opened(url_of(pair.standby, pair.primary)) as database:
        assert await write(database) == pair.primary.port


async def test_a_url_may_ask_for_the_standby(pair):
    url = url_of(pair.primary, pair.standby, query="target_session_attrs=prefer-standby")
    async with opened(url) as database:
        assert await scalar(database.connect(), PORT) == pair.standby.port


async def test_a_standby_serves_reads_only_until_the_primary_is_back(pair):
    async with opened(url_of(pair.primary, pair.standby), timeout=2) as database:
        with pair.primary.silent():
            assert await scalar(database.connect(), PORT) == pair.standby.port
        await eventually(database, PORT, pair.primary.port)


async def test_a_url_may_forbid_reading_from_a_standby(pair):
    url = url_of(pair.primary, pair.standby, query="target_session_attrs=read-write")
    async with opened(url, timeout=1) as database:
        with pair.primary.silent(), pytest.raises(UnavailableError):
            await database.ping()


@pytest.mark.parametrize("silent_first", [True, False])
async def test_a_silent_primary_costs_a_warm_pool_one_request(pair, silent_first):
    nodes = [pair.primary, pair.standby] if silent_first else [pair.standby, pair.primary]
    url = url_of(*nodes, query="connect_timeout=2")
    async with opened(url, timeout=2) as database:
        await asyncio.gather(*(write(database) for _ in range(5)))
        pair.fail_over(silently=True)
        try:
            with pytest.raises(UnavailableError):
                await write(database)
            assert await write(database) == pair.primary.port
            await migrate(url)  # As a new server would.
        finally:
            pair.rebuild()


async def test_a_primary_that_was_replaced_but_still_answers_is_left(pair):
    async with opened(url_of(pair.primary, pair.standby), timeout=2) as database:
        await write(database)
        pair.promote()
        try:
            with pytest.raises(UnavailableError):
                await write(database)
            await eventually(database, WRITE, pair.primary.port)
        finally:
            pair.rebuild()


class Name:
    """An address that can be pointed at another server, as a provider's DNS name is."""

    def __init__(self, node):
        self.node, self.port, self._relays = node, free_port(), []

    async def open(self):
        self._listener = await asyncio.start_server(self._relay, "127.0.0.1", self.port)
        return url_of(self)

    async def aclose(self):
        self._listener.close()
        await asyncio.gather(*self._relays)

    async def _relay(self, from_client, to_client):
        self._relays.append(asyncio.current_task())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self.node.port)
        await asyncio.gather(pump(from_client, to_server), pump(from_server, to_client))


async def test_a_name_that_moves_to_a_new_server_is_followed(pair):
    name = Name(pair.primary)
    async with aclosing(name), opened(await name.open(), timeout=2) as database:
        await asyncio.gather(*(write(database) for _ in range(3)))
        pair.fail_over(silently=True)
        name.node = pair.primary
        try:
            with pytest.raises(UnavailableError):
                await write(database)
            assert await write(database) == pair.primary.port
        finally:
            pair.rebuild()


async def test_closing_does_not_wait_for_a_silent_host(pair):
    async with opened(pair.primary.url) as database:
        await database.ping()
        with pair.primary.silent():
            await asyncio.wait_for(database.close(), 30)
        assert database.connections() == (0, 0)


async def test_a_migration_ends_if_its_host_goes_silent(pair, monkeypatch):
    monkeypatch.setattr("transom.store.migrate._SILENT_SECONDS", 2)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(schema_transaction(pair.primary.url))
        waiting = asyncio.create_task(migrate(pair.primary.url))
        blocked = "SELECT FROM pg_stat_activity WHERE wait_event = 'advisory'"
        await asyncio.to_thread(wait_until, lambda: sql(pair.primary.url, blocked))
        with pair.primary.silent():
            with pytest.raises(SetupError, match="Cannot migrate"):
                await asyncio.wait_for(waiting, 30)
            with pytest.raises(SetupError, match="Cannot migrate"):
                await asyncio.wait_for(stack.aclose(), 30)


async def test_a_start_with_no_host_gives_the_reason_for_each(pair):
    url = url_of(pair.primary, pair.standby, query="connect_timeout=1&target_session_attrs=primary")
    reasons = rf"{pair.primary.port}, it did not answer in time; at \S+{pair.standby.port}, None of"
    with pair.primary.silent(), pytest.raises(SetupError, match=reasons):
        await migrate(url)
