"""What is deleted is in no column of any table, whichever tables there may be."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.api import Session, chat, ok, user
from tests.support.keys import own_database
from tests.support.postgres import sql, tables_holding
from tests.support.server import Server, wait_until

MESSAGES, WORDS, SUMMARIES = "transom_messages", "transom_words", "transom_summaries"


class Parrot(BaseHTTPRequestHandler):
    """A summariser that repeats every secret, in its errors too."""

    def do_POST(self):
        prompt = self.rfile.read(int(self.headers["content-length"])).decode()
        said = " ".join(["said", *re.findall(r"secret[0-9a-f]+", prompt)])
        self.send_response(500 if "outage" in prompt else 200)
        self.end_headers()
        answer = {"choices": [{"message": {"content": said}}], "error": {"message": said}}
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def url(postgres_url):
    with own_database(postgres_url) as url:
        yield url


@pytest.fixture(scope="module")
def http(url):
    with ThreadingHTTPServer(("127.0.0.1", 0), Parrot) as parrot:
        threading.Thread(target=parrot.serve_forever, daemon=True).start()
        env = {
            "TRANSOM_SUMMARY_URL": f"http://127.0.0.1:{parrot.server_port}/v1",
            "TRANSOM_SUMMARY_MODEL": "gpt-4o-mini",
            "NO_PROXY": "*",
        }
        with (
            Server(url, env=env) as server,
            server.client(event_hooks={"request": [keyed]}) as http,
        ):
            yield http
        parrot.shutdown()


def keyed(request):
    if request.method != "GET":
        request.headers["Idempotency-Key"] = uuid.uuid4().hex


@pytest.fixture
def secret():
    return f"secret{uuid.uuid4().hex}"


def telling(secret):
    return {"message": user(f"It is {secret}."), "metadata": {"note": secret}, "original": secret}


def erase(session):
    return session.http.delete("/v1/sessions", params={"metadata.owner": session.id})


REMOVALS = {
    "message deleted": lambda s: s.request("DELETE", "/messages/1"),
    "message replaced": lambda s: s.request("PUT", "/messages/1", telling("nothing")),
    "rewound": lambda s: s.request("POST", "/messages", {"rewind_to": 0}),
    "synced away": lambda s: s.request(
        "POST", "/messages", {"messages": [user()], "sync": "all", "keep_branch": False}
    ),
    "history replaced": lambda s: s.request("PUT", "/messages", chat(3)),
    "cleared": lambda s: s.request("DELETE", "/messages"),
    "cleared but for pins": lambda s: s.request("DELETE", "/messages", keep_pinned=True),
    "session deleted": lambda s: s.request("DELETE"),
    "erased by metadata": erase,
}


@pytest.mark.parametrize("removal", REMOVALS)
def test_a_removed_message_is_in_no_table(http, url, secret, removal):
    messages = [{"message": user(), "pinned": True}, telling(secret), *chat(6)]
    session = Session(http, messages=messages, policy={"auto_summary": True, "max_messages": 3})
    ok(session.request("PATCH", "", {"metadata": {"owner": session.id}}))
    if removal == "message deleted":  # Its answer has the text, and is kept for retries.
        ok(session.request("PATCH", "/messages/1", {"metadata": {"again": secret}}))
    wait_until(lambda: tables_holding(url, secret) == {MESSAGES, WORDS, SUMMARIES})
    assert REMOVALS[removal](session).is_success
    assert tables_holding(url, secret) == set()


BRANCH_REMOVALS = {
    **{name: each for name, each in REMOVALS.items() if name != "message replaced"},
    "branch deleted": lambda s: s.request("DELETE", f"/branches/{s.branches()[-1]['id']}"),
    "evicted": lambda s: s.request("POST", "/messages", chat(9)),
}


@pytest.mark.parametrize("removal", BRANCH_REMOVALS)
def test_a_branch_and_those_that_follow_it_go_with_the_message_that_it_follows(
    http, url, secret, removal
):
    session = Session(http, messages=[user(), *[telling(secret)] * 3], max_stored_messages=8)
    ok(session.request("PUT", "/messages/1", {"message": user("Followed"), "metadata": {}}))
    ok(session.request("PATCH", "", {"metadata": {"owner": session.id}}))
    for last_kept in (2, 1):
        session.post(rewind_to=last_kept, keep_branch=True)
    assert tables_holding(url, secret) == {"transom_branch_messages"}
    assert BRANCH_REMOVALS[removal](session).is_success
    assert tables_holding(url, secret) == set()


def test_an_evicted_message_is_in_no_table(http, url, secret):
    session = Session(http, messages=[telling(secret), *chat(3)], max_stored_messages=5)
    session.window(append=[telling(secret)])
    assert tables_holding(url, secret) == {MESSAGES, WORDS}
    session.append(*chat(6))
    assert tables_holding(url, secret) == set()


def test_a_fork_keeps_its_own_copy_and_nothing_past_its_end(http, url, secret):
    source = Session(http, messages=[*chat(3), telling(secret)])
    ok(source.request("PUT", "/summary", {"text": secret, "through": -1}))
    ok(source.request("POST", "/fork", {"until": 2}), 201)
    whole = ok(source.request("POST", "/fork", {}), 201)
    ok(source.request("DELETE"), 204)
    assert tables_holding(url, secret) == {MESSAGES, WORDS, SUMMARIES}
    ok(http.delete(f"/v1/sessions/{whole['id']}"), 204)
    assert tables_holding(url, secret) == set()


@pytest.mark.parametrize("end", ["deleted", "erased", "expired"])
def test_an_ended_session_is_in_no_table_though_its_summary_was_failing(http, url, secret, end):
    session = Session(
        http,
        system_prompt=secret,
        messages=[telling(f"{secret}, in an outage"), *chat(5), *[telling(secret)] * 2],
        max_stored_messages=4,
        policy={"auto_summary": True, "max_messages": 3},
        metadata={"note": secret},
    )
    ok(session.request("PATCH", "", {"metadata": {"owner": session.id}}))
    ok(session.request("PUT", "/context/notes", {"content": secret}))
    session.post(rewind_from=-1, keep_branch=True)
    jobs = """SELECT FROM transom_summary_jobs JOIN transom_sessions ON key = session_key
              WHERE id = $1 AND summary_error IS NOT NULL"""
    wait_until(lambda: sql(url, jobs, session.id))
    others = {
        f"transom_{name}" for name in ("sessions", "sections", "summary_backlog", "branch_messages")
    }
    assert tables_holding(url, secret) == {MESSAGES, WORDS, *others}
    if end == "expired":
        ok(session.request("PATCH", "", {"ttl_seconds": 1}))
        wait_until(lambda: not sql(url, "SELECT FROM transom_sessions WHERE id = $1", session.id))
    else:
        assert (erase(session) if end == "erased" else session.request("DELETE")).is_success
    assert tables_holding(url, secret) == set()
