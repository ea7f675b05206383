import base64
import json
import random
import uuid

import pytest

from tests.support.api import Session, assistant, call, ok, problem, result, user
from tests.support.keys import bearer, new_key
from tests.support.postgres import run, scratch_database, sql
from tests.support.server import Server
from transom.store.migrate import migrate
from transom.store.search import MAX_SORTED

BLOB = base64.b64encode(random.Random(0).randbytes(300)).decode() + "/sealed/"


@pytest.fixture
def word():
    return f"w{uuid.uuid4().hex}"


def search(http, q, **params):
    return ok(http.get("/v1/search", params={"q": q, **params}))


def every(http, q, **params):
    page = search(http, q, **params)
    hits = page["data"]
    while page["has_more"]:
        page = search(http, q, after=page["next"], **params)
        hits += page["data"]
    return hits


def ids(records):
    return [record["id"] for record in records]


def test_a_hit_is_a_record_with_its_session_and_a_plain_snippet(http, word):
    session = Session(http)
    sent = {"message": user(f"<i>{word}</i>\0 & more"), "metadata": {"a": 1}, "tokens": 9}
    record, _ = session.append(sent, assistant())
    hit = record | {"session_id": session.id, "snippet": f"<i>{word}</i> & more"}
    assert search(http, word.upper()) == {"data": [hit], "has_more": False, "next": None}


ESCAPED = json.dumps({"note": "one\nneedle", "city": "東京"})
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "sealed"}}
SAYINGS = {
    "openai_chat": [
        call(arguments=ESCAPED),
        result(text=ESCAPED[:-2]),
        result(text=json.dumps({"body": ESCAPED, "file": BLOB})),
        user(
            [
                {"type": "text", "text": f"needle 東京 {BLOB}"},
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,sealed"}},
            ]
        ),
    ],
    "openai_responses": [
        {"type": "function_call", "call_id": "sealed", "name": "f", "arguments": ESCAPED},
        {"type": "function_call_output", "call_id": "sealed", "output": ESCAPED},
        {"type": "web_search_call", "id": "sealed", "action": {"query": "needle 東京"}},
        {
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": "needle 東京"}],
            "encrypted_content": "sealed",
        },
    ],
    "anthropic": [
        assistant([{"type": "tool_use", "id": "t", "name": "f", "input": json.loads(ESCAPED)}]),
        user([{"type": "tool_result", "tool_use_id": "t", "content": ESCAPED}, IMAGE]),
        assistant([{"type": "thinking", "thinking": "needle 東京", "signature": "sealed"}]),
        assistant(
            [
                {"type": "redacted_thinking", "data": "sealed"},
                {
                    "type": "web_search_tool_result",
                    "content": [{"title": "needle 東京", "encrypted_content": "sealed"}],
                },
            ]
        ),
    ],
}


@pytest.mark.parametrize("format", SAYINGS)
def test_calls_and_results_are_found_but_not_data_or_signatures(http, format):
    session = Session(http, format=format, model="claude-sonnet-4-5")
    records = session.append(*SAYINGS[format])
    for q in ("needle", "東京"):
        assert ids(every(http, q, session_id=session.id)) == ids(records)[::-1]
    for q in ("sealed", "role", "content"):
        assert every(http, q, session_id=session.id) == []


def test_words_must_share_one_message_and_a_phrase_its_order(http, word):
    session = Session(http)
    texts = [f"red {word}", f"{word} blue", f"blue, {word} red"]
    first, _, both = session.append(*map(user, texts))
    assert ids(every(http, f"red blue {word}")) == [both["id"]]
    assert ids(every(http, f'"red {word}"')) == [first["id"]]


def test_pages_go_newest_first_and_a_cursor_outlives_changes(http, word):
    one, two = Session(http), Session(http)
    records = [
        record for session in (one, two, one) for record in session.append(*[user(word)] * 300)
    ][::-1]
    page = search(http, word, limit=70)
    ok(one.request("DELETE", f"/messages/{page['data'][-1]['id']}"))
    two.append(user(word))
    rest = search(http, word, limit=1000, after=page["next"])
    assert (ids(page["data"] + rest["data"]), rest["has_more"]) == (ids(records), False)
    assert ids(every(http, word, session_id=one.id, limit=97)) == ids(one.records())[::-1]


def test_search_follows_any_sequence_of_writes(http, word):
    rng, session = random.Random(7), Session(http, max_stored_messages=400)

    def said():
        return user(f"{word} n{rng.randrange(5)}")

    def ref():
        return rng.randrange(session.read()["message_count"])

    writes = [
        lambda: ("POST", "/messages", [said() for _ in range(300)]),
        lambda: ("PUT", f"/messages/{ref()}", said()),
        lambda: ("PATCH", f"/messages/{ref()}", {"pinned": True}),
        lambda: ("DELETE", f"/messages/{ref()}"),
        lambda: ("POST", "/messages", {"messages": [said()], "rewind_to": ref()}),
        lambda: ("PUT", "/system-prompt", {"content": said()["content"]}),
        lambda: ("POST", "/window", {"append": [said(), said()], "max_tokens": 4000}),
        lambda: ("PUT", "/messages", [said() for _ in range(20)]),
    ]
    for write in [writes[0], *writes, *rng.sample(writes * 2, 16)]:
        assert session.request(*write()).is_success
        q = f"n{rng.randrange(5)}"
        expected = [r for r in session.records() if r["message"]["content"].endswith(q)]
        assert ids(every(http, q, session_id=session.id, limit=1000)) == ids(expected)[::-1]
    ok(session.request("PATCH", "/messages/-1", {"pinned": True}))
    ok(session.request("DELETE", "/messages", keep_pinned=True), 204)
    assert sorted(ids(every(http, word))) == sorted(ids(session.records())) != []


def test_a_word_too_common_to_sort_is_still_paged_whole(http, word):
    session = Session(http)
    for _ in range(MAX_SORTED // 200 + 2):
        session.append(*[user(word)] * 201, user("other"))
        ok(session.request("DELETE", "/messages/-1"))  # Which leaves an index row for each.
    expected = ids(session.records())[::-1]
    assert len(expected) > MAX_SORTED
    assert ids(every(http, word, limit=1000)) == expected
    assert ids(every(http, word, limit=999, session_id=session.id)) == expected
    assert every(http, f'"{word} {word}"') == []


def test_an_expired_session_is_not_found(http, database_url, word):
    session = Session(http, messages=[user(word)], ttl_seconds=3600)
    assert len(every(http, word)) == 1
    sql(database_url, "UPDATE transom_sessions SET expires_at = now() WHERE id = $1", session.id)
    assert every(http, word) == []
    answer = http.get("/v1/search", params={"q": word, "session_id": session.id})
    problem(answer, 404, "session_not_found")


@pytest.mark.parametrize(
    "q",
    [
        *("", " ", '"', "'", "\\", "\0", "@default", "#", "%"),
        *("zq' | 'a", "zq:*", "!(zq <-> a) &", "zq\0", "zq'); DROP TABLE transom_words; --"),
        pytest.param("z" * 5000, id="a long word"),
        pytest.param(" ".join(f"zq{n}" for n in range(3000)), id="many words"),
        pytest.param("語" * 2000, id="a long run"),
    ],
)
def test_any_search_text_is_just_text(http, q):
    assert every(http, q, session_id=Session(http, messages=[user("a b")]).id) == []


@pytest.mark.parametrize("after", ["", "x", "1.2.3", f"1.{'0' * 32}.{2**70}", f"{'f' * 30}.0.0"])
def test_a_made_up_cursor_is_refused(http, after):
    problem(http.get("/v1/search", params={"q": "a", "after": after}), 422, "invalid_request")


def test_a_message_too_large_to_index_whole_is_stored_and_found_by_its_start(http, word):
    message = user(f"{word} " + " ".join(f"u{n:x}" for n in range(300_000)))
    session = Session(http, messages=[{"message": message, "tokens": 1}])
    assert session.messages() == [message]
    assert [hit["message"] for hit in every(http, f"{word} uffff")] == [message]


def test_tenants_find_only_their_own_in_a_database_without_a_locale(postgres_url):
    with scratch_database(postgres_url, "TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'") as url:
        run(migrate(url))
        keys = {tenant: new_key(url, tenant) for tenant in ("a", "a' | 'b\\")}
        with Server(url) as server:
            for tenant, key in keys.items():
                with server.client(headers=bearer(key)) as http:
                    message = user(f"ÉCLAIR 我想申请退款 {tenant}")
                    Session(http, id="same", messages=[message])
                    for scope in ({}, {"session_id": "same"}):
                        hits = every(http, "éclair 退款", **scope)
                        assert [hit["message"] for hit in hits] == [message]
