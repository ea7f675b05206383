"""Whose turn it is to be summarised. The tests run one worker, a turn at a time."""

import asyncio
from contextlib import ExitStack

import pytest

from tests.support.api import Session, ok
from tests.support.keys import bearer, new_key, own_database
from tests.support.postgres import sql
from tests.support.server import Server
from tests.support.summarising import Model, saying, summarising_endpoint, words
from transom.runtime.caller import Caller
from transom.runtime.service import Service
from transom.settings import Settings
from transom.store import supplements
from transom.store.database import Database
from transom.summaries.summariser import Summariser
from transom.tokens.models import Models
from transom.turns import windows
from transom.turns.fitting import summary_needs
from transom.turns.shapes import WindowRequest

REFUSED, DOWN = (400, {}, {}), (503, {}, {})
BACKLOG = {"count": 40, "padding": " pad" * 1000}


@pytest.fixture(scope="module")
def database_url(postgres_url):
    with own_database(postgres_url) as url:
        yield url


@pytest.fixture(scope="module")
def tenants(database_url):
    """A client for each of two tenants, of a server that has no summariser of its own."""
    keys = {name: new_key(database_url, name) for name in ("a", "b")}
    with Server(database_url) as server, ExitStack() as held:
        yield {n: held.enter_context(server.client(headers=bearer(k))) for n, k in keys.items()}


class Rig:
    def __init__(self, url, tenants, endpoint, loop, name):
        settings = Settings(summary_url=endpoint.url, summary_model=name, summary_api_key="key")
        self.service = Service(settings, Database(url), Models(offline=True).load())
        self.summariser = Summariser(self.service, summary_needs)
        self._url, self._tenants, self._models, self.loop = url, tenants, endpoint.models, loop

    def start(self, *script, tenant="a", count=6, padding=""):
        self._models.append(model := Model(*script))
        policy, messages = (
            {"auto_summary": True, "max_messages": 2},
            model.said(range(count), padding),
        )
        model.session = Session(self._tenants[tenant], policy=policy, messages=messages)
        return model

    def turn(self):
        """Returns whether there was anything to do."""
        return self.loop.run(self.summariser.run())

    def calls(self, count):
        """The models that the next `count` calls go to, with no wait between a session's tries."""
        before = len(self.log())
        while len(self.log()) < before + count:
            self.end_waits()
            assert self.turn()
        return self.log()[before:]

    def log(self):
        calls = [(time, model) for model in self._models for time in model.times]
        return [model for _, model in sorted(calls, key=lambda call: call[0])]

    def end_waits(self):
        sql(self._url, "UPDATE transom_summary_jobs SET not_before = least(not_before, now())")

    def settle(self):
        for _ in range(50):
            self.end_waits()
            if not self.turn():
                return
        pytest.fail("The summariser never stops.")


@pytest.fixture
def rig(request, database_url, tenants, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setattr("transom.summaries.queue._BATCH_SECONDS", 0)
    sql(database_url, "UPDATE transom_sessions SET summary_seen = version")
    with summarising_endpoint() as endpoint, asyncio.Runner() as loop:
        rig = Rig(database_url, tenants, endpoint, loop, getattr(request, "param", "unknown"))
        yield rig
        loop.run(rig.service.database.close())


def summary_of(model):
    return ok(model.session.request("GET", "/summary"))["text"]


def test_backlogs_take_turns_and_give_way_to_a_new_session(rig):
    backlogs = [rig.start(**BACKLOG) for _ in range(3)]
    assert rig.calls(6) == backlogs * 2
    new = rig.start()
    assert rig.calls(4) == [new, *backlogs]


def test_tenants_take_turns_however_many_sessions_each_has(rig):
    many = [rig.start(**BACKLOG) for _ in range(3)]
    only = rig.start(tenant="b", **BACKLOG)
    assert rig.calls(4) == [many[0], only, many[1], only]


def test_refused_requests_cost_no_pause_and_their_retries_give_way(rig):
    refused = [rig.start(*[REFUSED] * 9) for _ in range(6)]
    assert all(rig.turn() for _ in refused)
    assert rig.log() == refused
    new = rig.start()
    assert rig.calls(1) == [new]


def test_a_lasting_refusal_is_tried_five_times_and_then_once_for_each_write(rig):
    model = rig.start(*[REFUSED] * 6)
    for tries in (5, 6):
        rig.settle()
        assert len(model.requests) == model.session.read()["summary_error"]["attempts"] == tries
        model.session.append(*model.said([tries + 1]))
    rig.settle()
    assert summary_of(model) == words(range(6))
    assert "summary_error" not in model.session.read()


def test_a_piece_that_is_too_large_for_the_model_is_sent_in_smaller_ones(rig):
    def small(request):
        return REFUSED if len(request["messages"][1]["content"]) > 5000 else None

    model = rig.start(*[small] * 50, count=12, padding=" pad" * 400)
    rig.settle()
    assert summary_of(model) == words(range(10))


def test_an_endpoint_that_is_down_is_left_alone_but_never_given_up(rig):
    model = rig.start(*[DOWN] * 6)
    rig.settle()
    assert summary_of(model) == words(range(4))
    assert model.times[6] - model.times[5] >= 1


def test_a_crowd_that_makes_the_endpoint_fail_does_not_hold_up_a_new_session(rig):
    crowd = [rig.start(DOWN) for _ in range(7)]
    assert rig.calls(4) == crowd[:4]
    new = rig.start()
    assert rig.calls(1) == [new]
    assert new.times[0] - crowd[3].times[0] >= 0.25


def test_a_rate_limit_holds_back_every_session(rig):
    limited, other = rig.start((429, {"retry-after-ms": "700"}, {})), rig.start()
    assert rig.calls(2) == [limited, other]
    assert other.times[0] - limited.times[0] >= 0.7


def test_a_window_shows_one_summary_though_another_is_stored_between_its_reads(rig, monkeypatch):
    model = rig.start()
    rig.settle()
    model.session.append(*model.said([6, 7]))
    read = supplements.read

    async def overtaken(connection, session):
        monkeypatch.setattr(supplements, "read", read)
        assert await rig.summariser.run()
        return await read(connection, session)

    monkeypatch.setattr(supplements, "read", overtaken)
    asked = windows.read(Caller(rig.service, "a"), model.session.id, WindowRequest())
    window = rig.loop.run(asked).value
    assert words(range(6)) in bytes(window.messages[0]).decode()
    assert window.summary.through == model.session.records()[5]["id"]


def thinking(tokens):
    return lambda request: saying("<think>So", "length") if request["max_tokens"] < tokens else None


def test_a_model_that_thinks_gets_room_to_finish_and_keeps_it(rig):
    first = rig.start(*[thinking(6000)] * 9)
    rig.settle()
    second = rig.start(*[thinking(6000)] * 9)
    rig.settle()
    assert summary_of(first) == summary_of(second) == words(range(4))
    limits = [request["max_tokens"] for request in first.requests + second.requests]
    assert limits == [512, 512 + 4096, 512 + 8192, 512 + 8192]


@pytest.mark.parametrize("rig", ["gpt-5-mini", "o4-mini"], indirect=True)
def test_a_model_that_is_known_to_think_has_that_room_at_once(rig):
    model = rig.start(thinking(4000))
    rig.turn()
    assert summary_of(model) == words(range(4))
