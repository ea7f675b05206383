"""No answer depends on what a server has cached."""

import re
from collections import Counter
from copy import copy
from itertools import chain
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import Session, call, chat, ok, problem, result, user
from tests.support.damage import models_for
from tests.support.edits import apply, batches, edits
from tests.support.histories import FORMATS, policies, say, tool_step
from tests.support.model import StandInModel
from tests.support.postgres import citus_nodes, run, scratch_database, sql
from tests.support.server import Server, wait_until
from tests.support.windows import MODELS
from tests.support.writes import WRITES, filled
from transom import messages
from transom.messages.facts import FACTS_VERSION
from transom.store import driver
from transom.store.hashing import digest
from transom.store.migrate import migrate
from transom.store.sessions import PAST_REVISIONS
from transom.store.tables import metadata, sessions
from transom.store.url import DatabaseURL
from transom.window.policy import declared_fields

# With `policies`, these make up all of a policy's fields.
MORE_FIELDS = {
    "reserve_tokens": st.sampled_from([0, 100_000]),
    "context_share": st.sampled_from([0.01, 1]),
    "recall_scope": st.just("owner"),
    "auto_summary": st.booleans(),
}


def without_id(response):
    """Each window that is noted has an id of its own."""
    return re.sub(rb',"window_id":"\w+"', b"", response.content)


class Fleet:
    """Two servers that cache and summarise, and one that does neither, on one database."""

    def __init__(self, url, model, caching, uncached):
        self.url, self.model, self.caching, self.uncached = url, model, caching, uncached
        self.seen = Counter()

    def compare(self, session, http, request):
        """Require the window from `http` to be the uncached server's, to the byte."""

        def answer(client):
            got = through(client, session).request("POST", "/window", request)
            return got.status_code, got.headers.get("etag"), without_id(got)

        while True:
            before, got, after = answer(self.uncached), answer(http), answer(self.uncached)
            if before == after:  # Otherwise the summariser wrote in between.
                break
        assert got == after
        self.seen[got[0]] += 1
        self.seen.update(request.keys())

    def compare_all(self, session, request=None):
        for http in self.caching:
            self.compare(session, http, request or {})

    def back_up(self, session):
        """Returns a function that restores all the session's rows as they are now."""
        key = digest("default", session.id)
        columns = {sessions: "key"} | {
            table: "session_key" for table in metadata.sorted_tables if "session_key" in table.c
        }
        saved = {}

        async def save(connection):
            for table, column in columns.items():
                query = f"SELECT to_json(t) FROM {table.name} t WHERE {column} = $1"
                saved[table] = [row for (row,) in await connection.fetch(query, key)]

        async def restore(connection):
            for table, column in columns.items():
                await connection.execute(f"DELETE FROM {table.name} WHERE {column} = $1", key)
            for table, rows in saved.items():
                record = f"json_populate_record(CAST(NULL AS {table.name}), $1)"
                insert = f"INSERT INTO {table.name} SELECT * FROM {record}"
                await connection.executemany(insert, [(row,) for row in rows])

        self._with_session_locked(key, save)
        return lambda: self._with_session_locked(key, restore)

    def _with_session_locked(self, key, work):
        async def locked():
            connection = await driver.connect(DatabaseURL.parse(self.url))
            try:
                async with connection.transaction():
                    lock = "SELECT FROM transom_sessions WHERE key = $1 FOR UPDATE"
                    await connection.execute(lock, key)
                    await work(connection)
            finally:
                await connection.close()

        run(locked())


@pytest.fixture(scope="module")
def fleet(postgres_url):
    with scratch_database(postgres_url) as url, StandInModel(limit=10**6) as model:
        run(migrate(url, citus=bool(citus_nodes(url))))
        summarising = {"TRANSOM_SUMMARY_URL": model.url, "TRANSOM_SUMMARY_MODEL": "gpt-4o"}
        with (
            Server(url, env=summarising) as first,
            Server(url, env=summarising) as second,
            Server(url, env={"TRANSOM_SESSION_CACHE_BYTES": "0"}) as third,
            first.client() as a,
            second.client() as b,
            third.client() as c,
        ):
            yield Fleet(url, model, [a, b], c)


def through(http, session):
    """The same session, by way of another server."""
    other = copy(session)
    other.http = http
    return other


class Scenario:
    """A session that is written to, ended and restored at random."""

    _STEPS = (
        *["edit"] * 10,
        *["turn"] * 5,
        *["agents_turns"] * 4,
        "set_owners_section",
        *["back_up", "restore"] * 2,
        *("change_settings", "set_section", "set_summary", "expire", "erase"),
    )

    def __init__(self, fleet, draw):
        self._fleet, self._draw, self._owner = fleet, draw, uuid4().hex
        self._session = Session(fleet.uncached, **self._new_fields())
        self._restore = fleet.back_up(self._session)

    def take_step(self):
        name = self._draw(st.sampled_from(self._STEPS))
        session = through(self._draw(st.sampled_from(self._fleet.caching)), self._session)
        found = session.request("GET")
        if found.status_code == 404:
            ok(session.http.post("/v1/sessions", json=self._new_fields() | {"id": session.id}), 201)
        else:
            getattr(self, name)(session, found.json())
        # A server that is not asked falls behind, by one write or by many.
        for http in self._draw(st.lists(st.sampled_from(self._fleet.caching), max_size=2)):
            self._fleet.compare(session, http, self._request())

    def edit(self, session, state):
        apply(session, self._draw(edits(state["format"])), state["message_count"])

    def turn(self, session, state):
        """Its window was fitted before its messages were stored, and must be as if after."""
        request, batch = self._request(), self._draw(batches(state["format"]))
        summary = session.request("GET", "/summary").content
        got = session.request("POST", "/window", request | {"append": batch})
        again = through(self._fleet.uncached, session).request("POST", "/window", request)
        if got.is_success and summary == session.request("GET", "/summary").content:
            assert got.headers["etag"] == again.headers["etag"]
            assert without_id(got) == without_id(again)
            self._fleet.seen["turn"] += 1

    def agents_turns(self, session, state):
        """One request over and over, so that each window builds on the last."""
        request = self._request() | {"max_messages": None, "window_size": None}
        request["max_tokens"], usage = self._draw(st.sampled_from([1500, 6000])), {}
        for number, http in enumerate([*self._fleet.caching] * 2):
            steps = agents_steps(state["format"], f"{state['version']}_{number}", 5)
            got = through(http, session).request(
                "POST", "/window", request | usage | {"append": steps}
            )
            if got.is_success:
                self._fleet.seen.update(usage.keys())
                usage = {"usage": {"input_tokens": got.json()["token_count"] * 3 // 4}}
            self._fleet.compare(session, http, request)

    def set_owners_section(self, session, state):
        path, section = f"/v1/owners/{state['owner']}/context/profile", {"content": str(state)}
        ok(session.http.put(path, json=section))

    def change_settings(self, session, state):
        changes = {
            "policy": self._draw(policies(3000)) | {"auto_summary": self._draw(st.booleans())},
            "max_stored_messages": self._draw(st.sampled_from([None, 8, 200])),
            "model": self._draw(st.sampled_from([*MODELS.values()])),
        }
        ok(session.request("PATCH", "", changes))

    def set_section(self, session, state):
        ok(session.request("PUT", "/context/notes", {"content": f"As of {state['version']}."}))

    def set_summary(self, session, state):
        if state["message_count"]:
            ok(
                session.request(
                    "PUT", "/summary", {"text": f"By {state['version']}.", "through": 0}
                )
            )

    def expire(self, session, state):
        statement = "UPDATE transom_sessions SET expires_at = now() WHERE key = $1"
        sql(self._fleet.url, statement, digest("default", session.id))

    def erase(self, session, state):
        if self._draw(st.booleans()):
            ok(session.request("DELETE"), 204)
        else:
            ok(session.http.delete("/v1/sessions", params={"metadata.kind": "random"}))

    def back_up(self, session, state):
        self._restore = self._fleet.back_up(session)

    def restore(self, session, state):
        self._restore()

    def _new_fields(self):
        format = self._draw(st.sampled_from(FORMATS))
        return {
            "format": format,
            "model": MODELS[format],
            "owner": self._owner,
            "messages": [*agents_steps(format, "first", 20), *self._draw(batches(format))],
            "policy": {"max_tokens": 600, "auto_summary": True},
            "max_stored_messages": self._draw(st.sampled_from([None, None, 8])),
            "metadata": {"kind": "random"},
        }

    def _request(self):
        request = {"include": "records"}
        if output := self._draw(st.sampled_from([None, None, *messages.FORMATS])):
            model = self._draw(st.sampled_from(models_for(output)))
            request |= {"output_format": output, "model": model}
        more = self._draw(st.fixed_dictionaries({}, optional=MORE_FIELDS))
        return self._draw(st.just({}) | policies(3000)) | more | request


def agents_steps(format, name, count):
    steps = (tool_step(format, f"c{name}_{n}", text="found " * 10 * n) for n in range(count))
    return [*chain(*steps), say("assistant", "Done."), say("user", "Go on.")]


def test_cached_windows_equal_uncached_ones_after_any_writes_through_two_servers(fleet):
    @settings(max_examples=25)
    @given(data=st.data())
    def check(data):
        scenario = Scenario(fleet, data.draw)
        for _ in range(16):
            scenario.take_step()

    fleet.seen.clear()
    check()
    assert fleet.seen[200] > 2 * (fleet.seen[404] + fleet.seen[422]), fleet.seen
    assert fleet.seen[404], fleet.seen
    assert fleet.seen["turn"], fleet.seen
    assert {"usage", *declared_fields()} <= fleet.seen.keys()


def test_the_metrics_count_the_windows_that_found_their_rows_cached(fleet):
    def lookups():
        text = fleet.caching[0].get("/metrics").text
        found = re.findall(r'transom_session_cache_lookups_total{result="(\w+)"} (\S+)', text)
        return Counter({result: float(count) for result, count in found})

    session, before = Session(fleet.caching[0], messages=chat(2)), lookups()
    for _ in range(3):
        session.window()
    assert lookups() - before == {"miss": 1, "hit": 2}


def test_a_cached_window_shows_each_summary_though_the_version_stays(fleet):
    policy = {"max_messages": 2, "auto_summary": True}
    session = Session(fleet.uncached, messages=chat(2), policy=policy)
    for start in (2, 4):
        fleet.model.answer = f"The summary up to {start}."
        written = through(fleet.caching[0], session).request("POST", "/messages", chat(2, start))
        fleet.compare_all(session)
        wait_until(lambda: fleet.model.answer in session.request("GET", "/window").text)
        fleet.compare_all(session)
        assert session.request("GET").headers["etag"] == written.headers["etag"]


@pytest.mark.parametrize("more", [0, 1, PAST_REVISIONS])
def test_a_restored_database_that_reaches_the_same_version_is_not_taken_for_the_old(fleet, more):
    session = Session(fleet.uncached, messages=chat(2))
    restore = fleet.back_up(session)
    session.append(user("Lost"))
    fleet.compare_all(session)
    restore()
    for _ in range(1 + more):
        session.append(user("Kept"))
    fleet.compare_all(session)
    assert user("Lost") not in through(fleet.caching[0], session).window()["messages"]


def test_evicted_messages_leave_a_cached_window(fleet):
    session = Session(fleet.uncached, messages=chat(4), max_stored_messages=4)
    fleet.compare_all(session)
    session.append(*chat(2, 4))
    assert through(fleet.caching[0], session).window()["messages"] == chat(4, 2)


def test_only_the_rows_from_the_first_change_on_are_read_again(fleet):
    """A row is changed behind Transom's back, which shows whether it is read again."""
    session = Session(fleet.uncached, messages=chat(4))
    cached = through(fleet.caching[0], session)
    cached.window()
    statement = "UPDATE transom_messages SET body = $2 WHERE session_key = $1 AND seq = 2"
    sql(fleet.url, statement, digest("default", session.id), b'{"role":"user","content":"new"}')
    session.append(user("More"))
    ok(session.request("DELETE", "/messages/2"))
    assert cached.window()["messages"] == [*chat(2), *chat(1, 3), user("More")]
    ok(session.request("DELETE", "/messages/0"))
    assert cached.window()["messages"] == [user("new"), *chat(1, 3), user("More")]


def test_an_append_is_counted_for_the_model_that_another_server_has_set(fleet):
    session = Session(fleet.uncached)
    cached = through(fleet.caching[0], session)
    [before] = cached.append(user())
    ok(session.request("PATCH", "", {"model": "claude-sonnet-4-5"}))
    [expected], [got] = session.append(user()), cached.append(user())
    assert got["tokens"] == expected["tokens"] != before["tokens"]


def test_rows_with_an_older_version_of_their_facts_are_parsed_again(fleet):
    reply = {"role": "assistant", "content": "x " * 100_000, "tool_calls": []}
    session = Session(fleet.uncached, messages=[user(), reply, user(), {**reply, "content": "y"}])
    expected = session.window()
    assert not any("tool_calls" in message for message in expected["messages"])
    forget = "UPDATE transom_messages SET traits = 0, facts_version = $2 WHERE session_key = $1"
    sql(fleet.url, forget, digest("default", session.id), 0)
    assert session.window() == through(fleet.caching[0], session).window() == expected


def test_only_messages_that_the_first_release_miscounted_are_counted_again(fleet):
    reply = {"role": "assistant", "content": "Yes.", "reasoning": "Think it over. " * 750}
    session = Session(fleet.uncached, messages=[user(), reply, {"message": reply, "tokens": 9}])
    older = "UPDATE transom_messages SET tokens = 9, facts_version = 1 WHERE session_key = $1"
    sql(fleet.url, older, digest("default", session.id))
    for reader in (session, *[through(fleet.caching[0], session)] * 2):
        window = reader.window(include="records")
        assert [record["tokens"] for record in window["records"]] == [9, 3028, 9]
        assert window["messages"] == [user(), reply, reply]


@pytest.mark.parametrize("name", WRITES)
def test_an_etag_from_before_a_restore_does_not_match_the_same_version_after_it(fleet, name):
    session = through(fleet.caching[0], filled(fleet.uncached))
    restore = fleet.back_up(session)
    adas = session.request("POST", "/messages", user("Ada"))
    restore()
    bos = session.request("POST", "/messages", user("Bo"))
    assert bos.json()["version"] == adas.json()["version"]
    problem(WRITES[name].send(session, etag=adas.headers["etag"]), 412, "version_conflict")
    assert WRITES[name].send(session, etag=bos.headers["etag"]).is_success


@pytest.mark.parametrize("name", ["append", "window", "remove"])
def test_an_etag_in_the_first_releases_form_still_names_its_version(fleet, name):
    session = filled(fleet.uncached)
    old_form = session.request("GET").headers["etag"].rpartition("-")[0] + '"'
    assert WRITES[name].send(session, etag=old_form).is_success
    problem(WRITES[name].send(session, etag=old_form), 412, "version_conflict")


@pytest.mark.parametrize("facts_version", [0, FACTS_VERSION])
def test_long_results_are_cleared_alike_whichever_version_stored_them(fleet, facts_version):
    steps = [(call(f"c{n}"), result(f"c{n}", f"{n} " * 70_000)) for n in range(5)]
    policy = {"keep_tool_results": 1, "max_tokens": 10**6}
    session = Session(fleet.uncached, messages=[user(), *chain(*steps)], policy=policy)
    older = """
        UPDATE transom_messages SET cleared_body = NULL, facts_version = $2
        WHERE session_key = $1 AND facts_version <> $2
    """
    sql(fleet.url, older, digest("default", session.id), facts_version)
    texts = [message["content"] for message in session.window()["messages"][2::2]]
    assert texts == ["[result cleared]"] * 4 + [steps[-1][1]["content"]]
    fleet.compare_all(session)
    fleet.compare_all(session, {"keep_tool_results": 3})
