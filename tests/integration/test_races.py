"""Writes that meet. Races between retries, and between holders of one ETag, are in test_retries."""

import json
import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Session, chat, ok, system, user
from tests.support.postgres import sql
from transom.runtime.caller import Caller
from transom.runtime.service import Service
from transom.runtime.threads import INLINE_BYTES
from transom.sessions import editing
from transom.settings import Settings
from transom.store.database import Database
from transom.store.hashing import digest
from transom.tokens.models import Models

RECOUNT = """
    SELECT count(*), coalesce(sum(tokens), 0), count(*) FILTER (WHERE pinned)
    FROM transom_messages WHERE session_key = $1
"""
TOTALS = "SELECT message_count, token_count, pinned_count FROM transom_sessions WHERE key = $1"


def assert_totals_hold(url, session_id):
    """A session that is gone must have left no rows."""
    key = digest("default", session_id)
    assert (sql(url, TOTALS, key) or [(0, 0, 0)]) == sql(url, RECOUNT, key)


@pytest.fixture
def threads():
    with ThreadPoolExecutor(8) as executor:
        yield executor


@pytest.mark.parametrize(("route", "field"), [("messages", "messages"), ("window", "append")])
def test_first_writes_to_a_new_session_are_all_stored(http, threads, route, field):
    def write(message):
        return http.post(f"{path}/{route}?create=true", json={field: [message]}).json()["version"]

    for _ in range(5):
        path, sent = f"/v1/sessions/{uuid.uuid4()}", [user(f"m{n}") for n in range(8)]
        versions = list(threads.map(write, sent))
        assert sorted(versions) == list(range(1, 9))
        stored = [record["message"] for record in ok(http.get(f"{path}/messages"))["data"]]
        assert [stored[version - 1] for version in versions] == sent


def test_of_several_creates_exactly_one_makes_the_session(http, threads):
    body = {"id": str(uuid.uuid4()), "messages": chat(2)}
    answers = threads.map(lambda _: http.post("/v1/sessions", json=body), range(8))
    assert sorted(answer.status_code for answer in answers) == [201] + [409] * 7


@pytest.mark.parametrize("create", [False, True])
def test_an_append_lands_before_a_delete_or_after_it(http, threads, database_url, create):
    def append(_):
        return session.request("POST", "/messages", chat(2), create=create)

    for _ in range(8):
        session = Session(http)
        old = session.request("GET").headers["etag"].split("-")[0]
        early, deletion = threads.map(append, range(3)), threads.submit(session.request, "DELETE")
        answers = [*threads.map(append, range(3)), *early]
        ok(deletion.result(), 204)
        assert {answer.status_code for answer in answers} <= {201, 201 if create else 404}
        later = [a for a in answers if a.is_success and not a.headers["etag"].startswith(old)]
        assert session.request("GET").json().get("message_count", 0) == 2 * len(later)
        assert_totals_hold(database_url, session.id)


def random_edit(rng):
    ref, text = rng.randrange(-4, 4), "word " * rng.randrange(20)
    batch = [{"message": user(text), "pinned": rng.random() < 0.2}, *chat(rng.randrange(4))]
    return rng.choice(
        [
            *[("POST", "/messages", batch)] * 4,
            ("POST", "/window", {"append": batch}),
            ("POST", "/messages", {"messages": batch, "rewind_to": ref}),
            ("PUT", "/messages", batch),
            ("PUT", f"/messages/{ref}", rng.choice([user, system])(text)),
            ("PATCH", f"/messages/{ref}", {"pinned": rng.random() < 0.5}),
            ("DELETE", f"/messages/{ref}", None),
            ("PUT", "/system-prompt", {"content": text}),
            ("DELETE", "/messages?keep_pinned=true", None),
        ]
    )


@pytest.mark.parametrize("cap", [None, 6])
def test_totals_equal_a_recount_after_any_mix_of_edits_at_once(http, threads, database_url, cap):
    session, rng = Session(http, max_stored_messages=cap), random.Random(cap or 0)

    def send(edit):
        return http.request(edit[0], session.path + edit[1], json=edit[2]).status_code

    for _ in range(6):
        assert set(threads.map(send, [random_edit(rng) for _ in range(24)])) <= {200, 201, 204, 404}
        assert_totals_hold(database_url, session.id)


@pytest.fixture(scope="module")
def models():
    return Models(offline=True).load()


@pytest.mark.parametrize("meanwhile", ["nothing", "pin"])
@pytest.mark.parametrize("kind", ["message", "prompt"])
async def test_a_large_replacement_is_counted_with_the_session_unlocked(
    http, database_url, models, monkeypatch, kind, meanwhile
):
    session, text = Session(http, system_prompt="Old."), "word " * INLINE_BYTES
    read_one, counted = editing.read_one, []

    def write_while_counting(*arguments, **options):
        counted.append(threading.current_thread())
        if len(counted) == 1:
            session.append(user())
            ok(session.request("PATCH", "/messages/0", {"pinned": meanwhile == "nothing"}))
        return read_one(*arguments, **options)

    monkeypatch.setattr(editing, "read_one", write_while_counting)
    caller = Caller(Service(Settings(), Database(database_url), models), "default")
    try:
        if kind == "prompt":
            await editing.set_system_prompt(caller, session.id, text)
        else:
            await editing.replace(caller, session.id, 0, json.dumps(system(text)).encode())
    finally:
        await caller.service.database.close()
    assert session.messages() == [system(text), user()]
    assert session.records()[0]["pinned"] == (meanwhile == "nothing")
    assert len(counted) == (1 if meanwhile == "nothing" else 2)
    assert threading.current_thread() not in counted
