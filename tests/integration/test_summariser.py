"""The background summariser, against a stand-in for the operator's endpoint."""

import time

import pytest

from tests.support.api import Session, call, ok, result
from tests.support.postgres import run, scratch_database, sql
from tests.support.server import Server, wait_until
from tests.support.summarising import Model, saying, summarising_endpoint, words
from transom.store.migrate import migrate
from transom.tokens.plain_text import count_tokens

INPUT_TOKENS = 1024


@pytest.fixture(scope="module")
def endpoint():
    with summarising_endpoint() as endpoint:
        yield endpoint


@pytest.fixture(scope="module")
def database_url(postgres_url):
    with scratch_database(postgres_url) as url:
        run(migrate(url))
        yield url


@pytest.fixture(scope="module")
def server(database_url, endpoint):
    """Two processes of eight workers each, which all compete for every job."""
    settings = {
        "URL": endpoint.url,
        "MODEL": "gpt-4o-mini",
        "API_KEY": "key",
        "TIMEOUT": "3",
        "INPUT_TOKENS": str(INPUT_TOKENS),
        "CONCURRENCY": "8",
    }
    env = {f"TRANSOM_SUMMARY_{name}": value for name, value in settings.items()}
    with Server(database_url, env=env | {"NO_PROXY": "*"}, args=["--workers", 2]) as running:
        yield running


@pytest.fixture
def start(server, endpoint):
    """A session of six messages, of which windows keep two, and its model."""
    with server.client() as http:

        def start(*script, count=6, padding="", policy=None, **fields):
            endpoint.models.append(model := Model(*script))
            policy = {"auto_summary": True} | ({"max_messages": 2} if policy is None else policy)
            messages = model.said(range(count), padding)
            return Session(http, policy=policy, messages=messages, **fields), model

        yield start


@pytest.fixture
def settled(database_url):
    """Waits until the summariser has nothing left to do, and gives the summary's text."""

    def settled(session):
        idle = "SELECT FROM transom_sessions WHERE id = $1 AND summary_seen = version"
        wait_until(lambda: time.sleep(0.05) or sql(database_url, idle, session.id))
        return text_of(session)

    return settled


def text_of(session):
    return session.request("GET", "/summary").json().get("text")


def test_what_leaves_the_window_is_folded_once_and_nothing_else_changes(start, settled):
    session, model = start(ttl_seconds=1000, system_prompt="w99w")
    before = session.read(), session.records()
    assert settled(session) == words(range(4))
    assert (session.read(), session.records()) == before
    session.append(*model.said([6, 7]))
    assert settled(session) == words(range(6))
    assert words(range(6)) in session.window()["messages"][1]["content"]
    ok(session.request("PUT", "/system-prompt", {"content": "A new day."}))
    assert settled(session) == words(range(6))
    assert len(model.requests) == 2


def test_a_long_history_is_folded_in_pieces_that_fit_the_model(start, settled):
    session, model = start(count=20, padding=" pad" * 100)
    session.append(*model.said([20], " huge" * 5000), *model.said([21, 22]))
    assert settled(session) == words(range(21))
    for request in model.requests:
        prompt = sum(count_tokens(message["content"]) + 4 for message in request["messages"])
        assert prompt + request["max_tokens"] <= INPUT_TOKENS


def test_the_summary_changes_only_when_the_cut_does(start, settled):
    session, model = start(count=0, policy={"max_messages": 8, "stride": 0.5})
    cuts = set()
    for n in range(0, 16, 2):
        cuts.add(session.window(append=model.said([n, n + 1]))["dropped"]["messages"])
        settled(session)
    assert cuts == {0, 4, 8}
    assert (len(model.requests), text_of(session)) == (2, words(range(8)))


def test_a_turn_with_limits_of_its_own_is_followed_but_a_mere_look_is_not(start, settled):
    session, model = start(policy={})
    session.window(max_messages=1)
    assert settled(session) is None
    session.window(append=model.said([6]), max_messages=3)
    wait_until(lambda: text_of(session) == words(range(4)))


def test_messages_that_are_evicted_first_are_still_folded(start, settled, database_url):
    session, model = start("wait", policy={}, max_stored_messages=2)
    wait_until(lambda: model.requests)
    session.append(*model.said([6, 7]))
    model.go_on.set()
    assert settled(session) == words(range(6))
    assert session.window()["messages"][1:] == model.said([6, 7])
    assert sql(database_url, "SELECT FROM transom_summary_backlog") == []


def test_clearing_a_session_also_clears_what_waits_to_be_folded(start, settled, database_url):
    session, model = start("wait", policy={}, max_stored_messages=2)
    wait_until(lambda: model.requests)
    ok(session.request("DELETE", "/messages"), 204)
    assert sql(database_url, "SELECT FROM transom_summary_backlog") == []
    model.go_on.set()
    assert settled(session) is None


FAILURES = [
    ("timeout", "wait"),
    ("rate_limited", (429, {"Retry-After": "4"}, {})),
    ("model_error", (500, {}, {"error": "secret"})),
    ("model_error", (200, {}, "secret")),
    ("empty_answer", saying(" \n")),
    ("cut_off", saying("Ada's secret is", "length")),
    ("cut_off", saying("<think>The secret")),
    ("content_filter", saying("A secret", "content_filter")),
    ("oversized_answer", saying("secret " * 5000)),
    ("oversized_answer", saying("x" * 2**21)),
]


def test_a_failure_leaves_the_old_summary_shows_on_the_session_and_is_retried(start, settled):
    pairs = [start(None, failure, "wait") for _, failure in FAILURES]
    for session, _ in pairs:
        assert settled(session) == words(range(4))
    shown = {}

    def all_have_failed():
        for at, (session, model) in enumerate(pairs):
            if at not in shown and (error := session.read().get("summary_error")):
                shown[at] = error
                assert text_of(session) == words(range(4))
                model.go_on.set()
        return len(shown) == len(pairs)

    for session, model in pairs:
        session.append(*model.said([6]))
        all_have_failed()  # Before a retry can put another failure in the first one's place.
    wait_until(all_have_failed)
    assert [shown[at]["code"] for at in sorted(shown)] == [code for code, _ in FAILURES]
    assert "secret" not in str(shown)
    for session, model in pairs:
        assert settled(session) == words(range(5))
        assert "summary_error" not in session.read()
        assert session.messages() == model.said(range(7))
        assert model.times[2] - model.times[1] >= 1
    limited = pairs[1][1]
    assert limited.times[2] - limited.times[1] >= 4


@pytest.mark.parametrize("fields", [{}, {"max_stored_messages": 2}], ids=["stored", "evicted"])
def test_a_result_comes_with_its_call_though_that_was_in_an_earlier_piece(start, settled, fields):
    session, model = start(count=0, **fields)
    step = call(arguments='{"order": 7}'), result(text=model.tag + " huge" * 5000)
    session.append(*model.said([0]), *step, *model.said([1, 2]))
    settled(session)
    first, second = (request["messages"][1]["content"] for request in model.requests)
    assert '[call call_1: look_up({"order": 7})]' in first
    assert 'tool: [result of call_1: look_up({"order": 7})]' in second


def test_a_model_that_wants_the_newer_name_for_its_limit_gets_it(start, settled):
    session, model = start((400, {}, {"error": {"message": "Use 'max_completion_tokens'."}}))
    assert settled(session) == words(range(4))
    assert "max_completion_tokens" in model.requests[1]


def test_a_summary_of_messages_that_changed_meanwhile_is_thrown_away(start, settled, database_url):
    session, model = start("wait")
    wait_until(lambda: model.requests)
    held = """SELECT FROM pg_stat_activity WHERE datname = current_database()
              AND xact_start < now() - interval '0.5 s' AND backend_type = 'client backend'"""
    time.sleep(0.6)
    assert sql(database_url, held) == []
    ok(session.request("DELETE", "/messages/1"))
    assert len(model.requests) == 1
    model.go_on.set()
    assert settled(session) == words([0, 2, 3])
    ok(session.request("PUT", "/messages/0", model.said([9])[0]))
    assert settled(session) == words([9, 2, 3])


def test_a_callers_summary_wins_over_one_in_the_making(start, settled):
    session, model = start("wait")
    wait_until(lambda: model.requests)
    ok(session.request("PUT", "/summary", {"text": "w77w", "through": 2}))
    model.go_on.set()
    assert settled(session) == words([77, 3])


def test_a_server_that_is_stopped_hands_its_job_back(start, settled, server, database_url):
    session, model = start("wait")
    wait_until(lambda: model.requests)
    server.stop()
    jobs = "SELECT attempts, not_before <= now() FROM transom_summary_jobs"
    left = sql(database_url, jobs)
    server.start()
    assert left == [(0, True)]
    assert settled(session) == words(range(4))


def test_a_job_survives_a_kill(start, settled, server):
    session, model = start("wait")
    wait_until(lambda: model.requests)
    server.kill()
    server.start()
    assert settled(session) == words(range(4))
    assert session.messages() == model.said(range(6))
