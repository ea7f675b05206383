"""The gate on a real database, with a clock that the tests move."""

import asyncio

import pytest
from sqlalchemy import Engine, event

from tests.support.keys import new_key, own_database, revoke
from tests.support.postgres import sql
from transom.auth import keyring
from transom.auth.gate import Gate
from transom.errors import ForbiddenError, UnauthorizedError, UnavailableError
from transom.settings import Settings
from transom.store.database import Database


class Replica:
    """One server process's view of the keys."""

    def __init__(self, url):
        self.database = Database(url)
        self.keyring = keyring.Keyring(self.database)

    async def admit(self, key=None, *, headers=None, peer="127.0.0.1", **settings):
        sent = {"host": "localhost:8000"} | ({"authorization": f"Bearer {key}"} if key else {})
        return await Gate(Settings(**settings), self.keyring).admit(sent | (headers or {}), peer)


@pytest.fixture(scope="module")
def shared_url(postgres_url):
    with own_database(postgres_url) as url:
        yield url


@pytest.fixture
def url(shared_url):
    sql(shared_url, "DELETE FROM transom_keys")
    return shared_url


@pytest.fixture
async def replica(url):
    replica = Replica(url)
    yield replica
    await replica.keyring.close()
    await replica.database.close()


@pytest.fixture
def wait(monkeypatch):
    passed = []
    monkeypatch.setattr(keyring, "monotonic", lambda: 1000 + sum(passed))
    return passed.append


@pytest.fixture
def statements():
    seen = []

    def record(_connection, _cursor, statement, *_):
        seen.append(statement)

    event.listen(Engine, "before_cursor_execute", record)
    yield seen
    event.remove(Engine, "before_cursor_execute", record)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "127.0.0.1"},
        {"host": "[::1]:9000"},
        {"host": "LOCALHOST:8000", "origin": "http://localhost:8000"},
        {"origin": "http://127.0.0.1:8000"},
        {"authorization": "Bearer whatever-an-sdk-insists-on"},
    ],
)
async def test_a_new_database_is_open_to_this_machine(replica, headers):
    assert (await replica.admit(headers=headers)).tenant == "default"


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "site.example:8000"},
        {"host": "localhost.site.example"},
        {"host": "127.0.0.1.site.example"},
        {"host": "localhost:8000@site.example"},
        {"host": ""},
        {"origin": "https://site.example"},
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"forwarded": "for=192.0.2.1"},
        {"x-forwarded-for": "127.0.0.1"},
        {"x-forwarded-host": "localhost"},
        {"x-real-ip": "192.0.2.1"},
        {"via": "1.1 proxy"},
    ],
)
async def test_the_open_mode_refuses_other_sites_and_proxies(replica, headers):
    with pytest.raises(ForbiddenError):
        await replica.admit(headers=headers)


@pytest.mark.parametrize(
    "how", [{"host": "0.0.0.0"}, {"peer": "192.0.2.1"}, {"peer": ""}, {"api_key": "secret"}]
)
async def test_only_loopback_with_no_key_of_its_own_is_open(replica, how):
    with pytest.raises(UnauthorizedError):
        await replica.admit(**how)


async def test_a_replaced_api_key_stops_working(replica):
    assert await replica.admit("old", api_key="old")
    with pytest.raises(UnauthorizedError):
        await replica.admit("old", api_key="new")


async def test_no_auth_serves_anyone_but_another_sites_pages(replica, url):
    key, how = new_key(url, "acme"), {"no_auth": True, "host": "0.0.0.0", "peer": "192.0.2.1"}
    proxied = {"host": "t.example", "origin": "https://t.example", "x-forwarded-for": "192.0.2.1"}
    assert (await replica.admit(headers=proxied, **how)).tenant == "default"
    assert (await replica.admit(key, **how)).tenant == "acme"
    with pytest.raises(ForbiddenError):
        await replica.admit(headers=proxied | {"origin": "https://site.example"}, **how)


async def test_the_first_key_is_never_taken_for_the_default_tenant(replica, url, wait):
    await replica.admit()
    assert (await replica.admit(new_key(url, "acme"))).tenant == "acme"


async def test_the_open_mode_ends_within_five_seconds_even_if_the_key_is_revoked(
    replica, url, wait
):
    await replica.admit()
    revoke(url, new_key(url))
    wait(4.9)
    with pytest.raises(UnauthorizedError):
        await replica.admit()


async def test_a_revoked_key_ends_within_five_seconds_even_with_no_refresh(replica, url, wait):
    await replica.admit(key := new_key(url))
    revoke(url, key)
    wait(4.9)
    with pytest.raises(UnauthorizedError):
        await replica.admit(key)


@pytest.mark.parametrize("keyed", [True, False])
async def test_with_the_refresh_a_request_costs_no_statement(replica, url, wait, statements, keyed):
    await replica.admit(key := new_key(url) if keyed else None)
    assert statements
    for _ in range(10):
        await replica.keyring.refresh()
        wait(keyring.REFRESH_SECONDS)
        statements.clear()
        await replica.admit(key)
        assert not statements


async def test_wrong_keys_share_one_look_up_and_are_not_remembered(replica, url, statements):
    true = new_key(url)
    statements.clear()
    attempts = [replica.admit(key) for key in [*(f"transom_{n}" for n in range(5000)), true]]
    *refusals, grant = await asyncio.gather(*attempts, return_exceptions=True)
    assert {type(refusal) for refusal in refusals} == {UnauthorizedError}
    assert grant.tenant == "default"
    assert sum("transom_keys" in statement for statement in statements) == 2
    assert sum(replica.database.connections()) == len(replica.keyring._grants) == 1


@pytest.mark.parametrize("keyed", [True, False])
async def test_an_outage_admits_no_one_and_passes(replica, url, postgres_url, wait, keyed):
    await replica.admit(key := new_key(url) if keyed else None)
    [(name,)] = sql(url, "SELECT current_database()")
    await replica.database.close()
    sql(postgres_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    try:
        wait(4.9)
        with pytest.raises(UnavailableError):
            await replica.admit(key)
    finally:
        sql(postgres_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert await replica.admit(key)
