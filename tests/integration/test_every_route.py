"""Promises about all routes, found by walking the application's own table."""

import json
import socket
from uuid import uuid4

import pytest
from litestar.routes import HTTPRoute

from tests.support.api import ok
from tests.support.fuzzing import Fuzzer
from tests.support.keys import bearer, new_key, own_database
from tests.support.postgres import sql
from tests.support.server import Server
from tests.support.world import SECRET, World
from transom.api.app import create_app
from transom.settings import Settings

PUBLIC = {"/", "/healthz", "/readyz", "/openapi.json"}
PUBLIC_FOLDERS = ("/docs/", "/ui/")
KEY = "the-operators-key"


def walk():
    """Each method and path that needs a key, with its endpoint if it was declared as one."""
    for route in create_app(Settings(database_url="postgres://unused", offline=True)).routes:
        if not isinstance(route, HTTPRoute):
            yield pytest.param(None, id=route.path)
            continue
        public = route.path in PUBLIC or f"{route.path}/".startswith(PUBLIC_FOLDERS)
        for method, (handler, _) in route.route_handler_map.items():
            only_lists_methods = handler.fn.__module__ == "transom.api.methods"
            same_as_get = method == "HEAD" and handler is route.route_handler_map.get("GET", [0])[0]
            if not (only_lists_methods or same_as_get or (public and method == "GET")):
                yield pytest.param(handler.opt.get("endpoint"), id=f"{method} {route.path_format}")


GUARDED = sorted(walk(), key=lambda route: route.id)
each_route = pytest.mark.parametrize("endpoint", GUARDED)


@pytest.fixture(scope="module")
def url(postgres_url):
    with own_database(postgres_url) as url:
        yield url


@pytest.fixture(scope="module")
def keyed(url):
    with Server(url, env={"TRANSOM_API_KEY": KEY, "TRANSOM_LOG_LEVEL": "debug"}) as server:
        yield server


@pytest.fixture(scope="module")
def owner(keyed):
    with keyed.client(headers=bearer(KEY)) as http:
        yield http


@pytest.fixture(scope="module")
def world(owner):
    return World(owner)


@pytest.fixture(scope="module")
def read_only(url):
    return bearer(new_key(url, read_only=True))


@pytest.fixture(scope="module")
def rows(url):
    """Every row in the database, but for the search index, which catches up in the background."""
    tables = sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    parts = [f"SELECT md5(t::text) FROM {name} t" for (name,) in tables if "word" not in name]
    return lambda: set(sql(url, " UNION ALL ".join(parts)))


def code_of(answer):
    return answer.json().get("error", answer.json())["code"]


def test_every_route_but_the_public_ones_passes_the_gate():
    assert len(GUARDED) > 40
    assert [route.id for route in GUARDED if not route.values[0] or route.values[0].public] == []


@each_route
def test_a_missing_or_wrong_key_is_refused(owner, world, endpoint):
    for headers in ({"Authorization": ""}, bearer("wrong")):
        answer = owner.request(**world.request(endpoint), headers=headers)
        assert (answer.status_code, code_of(answer)) == (401, "unauthorized")


@each_route
def test_a_read_only_key_reads_and_changes_nothing(owner, world, read_only, rows, endpoint):
    before = rows()
    answer = owner.request(**world.request(endpoint), headers=read_only)
    assert rows() == before
    if endpoint.writes or "append" in (endpoint.example or ()):
        assert (answer.status_code, code_of(answer)) == (403, "forbidden")
    else:
        ok(answer) if "json" in answer.headers["content-type"] else answer.raise_for_status()


@each_route
def test_another_tenant_can_neither_see_nor_touch(owner, url, rows, endpoint):
    request, stranger = World(owner).request(endpoint), bearer(new_key(url, uuid4().hex))
    before = rows()
    answer = owner.request(**request, headers=stranger)
    assert SECRET not in answer.text
    assert before <= rows()
    makes_its_own = (endpoint.method, endpoint.path) == ("POST", "/v1/graphs/{graph}")
    if endpoint.path.startswith("/v1/owners"):  # Every tenant has an owner of every name.
        makes_its_own = endpoint.method == "PUT" or not endpoint.path.endswith("{name}")
    if endpoint.path_parameters and not (makes_its_own or endpoint.path.startswith("/v1/models")):
        assert answer.status_code == 404
    owners = owner.request(**request)
    assert owners.status_code < 300, owners.text


def test_a_refusal_comes_before_the_body_is_asked_for(keyed):
    head = b"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n\r\n"
    with socket.create_connection(("127.0.0.1", keyed.port), timeout=30) as client:
        client.sendall(head)
        assert client.recv(1024).startswith(b"HTTP/1.1 401")


def test_no_generated_request_gets_a_500_or_an_undocumented_answer(owner):
    fuzzer = Fuzzer(owner, KEY, seed=0)
    fuzzer.round(valid=8, invalid=3)
    assert not fuzzer.failures, "\n".join(fuzzer.failures)
    served = [name for name, counts in fuzzer.statuses.items() if min(counts) < 300]
    assert len(served) > 0.9 * len(fuzzer.statuses)


def test_the_log_holds_no_text_query_metadata_or_key(keyed, owner, world, url, read_only):
    for route in GUARDED:
        request = world.request(endpoint := route.values[0])
        owner.request(**request, headers=read_only)
        owner.request(**request, headers=bearer(f"transom_{SECRET}"))
        owner.request(**request | {"params": {SECRET: SECRET}})
        if endpoint.body:
            owner.request(**request | {"content": json.dumps({SECRET: SECRET})})
    owner.get(f"/{SECRET}")
    # Postgres quotes a row that it refuses, and the driver's exception quotes Postgres.
    sql(url, "ALTER TABLE transom_sessions ADD CONSTRAINT fails CHECK (model <> 'x') NOT VALID")
    failure = owner.post("/v1/sessions", json={"model": "x", "id": SECRET})
    sql(url, "ALTER TABLE transom_sessions DROP CONSTRAINT fails")

    lines = keyed.log.split("\n")[:-1]  # The last may be only half written.
    events = [json.loads(line) for line in lines if line.startswith("{")]
    [failed] = [event for event in events if event["event"] == "request_failed"]
    assert (failed["request_id"], failed["sqlstate"]) == (failure.headers["x-request-id"], "23514")
    assert len(events) > 3 * len(GUARDED)
    for private in (SECRET, KEY, read_only["Authorization"][-32:]):
        assert private not in keyed.log
