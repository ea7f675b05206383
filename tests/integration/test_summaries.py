import pytest

from tests.support.api import Session, chat, ok, problem, system, user

CARRIED = user("<conversation_summary>\nThey\0met.\n</conversation_summary>")


@pytest.fixture
def session(http):
    """A system prompt and ten messages, summarised through index 4."""
    session = Session(http, system_prompt="Be brief.", messages=chat(10))
    ok(session.request("PUT", "/summary", {"text": "They\0met.", "through": 4}))
    return session


def test_a_summary_reads_back_and_each_change_is_a_version(session):
    summary = {"text": "They\0met.", "through": session.records()[4]["id"]}
    assert ok(session.request("GET", "/summary")) == summary
    assert ok(session.request("PUT", "/summary", summary)) == summary
    assert session.read()["version"] == 2
    for _ in range(2):
        ok(session.request("DELETE", "/summary"), 204)
    assert session.read()["version"] == 3
    problem(session.request("GET", "/summary"), 404, "summary_not_found")
    problem(session.request("PUT", "/summary", summary | {"through": 99}), 404, "message_not_found")


def test_only_a_window_that_drops_messages_carries_it(session):
    assert session.window()["messages"] == session.messages()
    made = session.window(max_messages=2, include="records")
    assert made["messages"] == [system(), CARRIED, *chat(2, start=8)]
    assert made["records"][1]["reason"] == "summary"
    assert made["summary"]["through"] == session.records()[4]["id"]


def behind(window):
    return [note["message_id"] for note in window["warnings"] if note["code"] == "summary_behind"]


def test_a_window_warns_of_messages_that_are_in_neither(session):
    ids = [record["id"] for record in session.records()]
    assert behind(session.window()) == behind(session.window(max_messages=6)) == []
    assert behind(session.window(max_messages=5)) == [ids[5]]
    assert behind(session.window(max_messages=4, strategy="middle_out")) == [ids[8]]
    assert behind(session.window(max_messages=1, until=5)) == []


def test_the_warning_counts_what_the_summary_itself_pushes_out(session):
    ids = [record["id"] for record in session.records()]
    for budget in range(60, 100, 3):
        window = session.window(max_tokens=budget)
        missing = [id for id in ids[5:] if id not in window["message_ids"]]
        assert behind(window) == missing[-1:]


def test_messages_that_were_evicted_past_the_summary_are_warned_of(http, session):
    ids = [record["id"] for record in session.records()]
    ok(session.request("PATCH", "", {"max_stored_messages": 8}))
    assert behind(session.window(append=chat(1, start=10))) == []
    assert behind(session.window(append=chat(1, start=11))) == [ids[5]]
    fork = ok(session.request("POST", "/fork"), 201)["id"]
    assert len(behind(ok(http.get(f"/v1/sessions/{fork}/window")))) == 1
    ok(session.request("PUT", "/summary", {"text": "More.", "through": 1}))
    assert behind(session.window()) == []


def test_one_that_covers_no_stored_message_can_be_in_every_window(http):
    session = Session(http, messages=chat(2))
    new = {"text": "They\0met.", "through": None, "covers_evicted": True}
    for _ in range(2):
        answer = ok(session.request("PUT", "/summary", new, headers={"Idempotency-Key": "put"}))
        assert answer == ok(session.request("GET", "/summary"))
    ok(session.request("DELETE", "/messages/0"))
    assert session.window()["messages"] == [CARRIED, *chat(1, start=1)]


def test_a_window_never_knows_what_came_after_its_moment(session):
    assert CARRIED in session.window(max_messages=1, until=4)["messages"]
    assert CARRIED not in session.window(max_messages=1, until=3)["messages"]


@pytest.mark.parametrize(
    ("method", "path", "body", "survives"),
    [
        ("PUT", "/messages/4", user("changed"), False),
        ("DELETE", "/messages/1", None, False),
        ("PUT", "/system-prompt", {"content": "Be long."}, False),
        ("POST", "/messages", {"messages": [], "rewind_to": 3}, False),
        ("POST", "/window", {"append": [user()], "rewind_to": 3}, False),
        ("DELETE", "/messages", None, False),
        ("PUT", "/messages", chat(10), False),
        ("PUT", "/messages/5", user("changed"), True),
        ("DELETE", "/messages/5", None, True),
        ("PATCH", "/messages/2", {"pinned": True}, True),
        ("POST", "/messages", {"messages": [], "rewind_to": 4}, True),
    ],
)
def test_it_goes_with_any_message_that_it_covers(session, method, path, body, survives):
    assert session.request(method, path, body).is_success
    assert session.request("GET", "/summary").is_success == survives
    assert session.read()["version"] == 3


EDITS = [
    ("PUT", "/messages/1", user("changed")),
    ("DELETE", "/messages/1", None),
    ("PUT", "/system-prompt", {"content": "Be long."}),
    ("POST", "/messages", {"messages": [user()], "rewind_to": 0}),
    ("POST", "/window", {"append": [user()], "rewind_to": 0}),
    ("PUT", "/messages", chat(2)),
]


@pytest.fixture
def capped(session):
    """Its summary covers two evicted messages and two stored ones."""
    ok(session.request("PATCH", "", {"max_stored_messages": 10}))
    session.append(*chat(1, start=10))
    return session


def codes(answer):
    return [warning["code"] for warning in answer.get("warnings", [])]


@pytest.mark.parametrize("edit", EDITS)
def test_a_write_that_deletes_it_says_so_and_so_does_its_retry(capped, edit):
    for _ in range(2):
        answer = capped.request(*edit, headers={"Idempotency-Key": "edit"})
        assert codes(answer.json()) == ["summary_deleted"]
    assert CARRIED not in capped.window()["messages"]
    assert codes(capped.request(*edit).json()) == []


@pytest.mark.parametrize("edit", [*EDITS, ("DELETE", "/messages", None)])
def test_any_write_keeps_it_when_asked_to(capped, edit):
    before = ok(capped.request("GET", "/summary"))
    answer = capped.request(*edit, keep_summary=True)
    assert answer.is_success
    assert "summary_deleted" not in answer.text
    assert ok(capped.request("GET", "/summary")) == before
    assert CARRIED in capped.window()["messages"]


def test_one_that_is_kept_through_a_replace_stands_in_for_the_old_history(session):
    ok(session.request("PUT", "/messages", chat(2), keep_summary=True))
    assert session.window()["messages"] == [CARRIED, *chat(2)]


@pytest.mark.parametrize(("keep", "warned"), [(True, []), (False, ["summary_deleted"])])
def test_removing_a_conversations_item_follows_the_same_rule(http, keep, warned):
    session = Session(http, format="openai_responses", messages=chat(2))
    ok(session.request("PUT", "/summary", {"text": "They met.", "through": 1}))
    items = f"/v1/conversations/{session.id}/items"
    item = ok(http.get(items))["data"][0]["id"]
    assert codes(ok(http.delete(f"{items}/{item}", params={"keep_summary": keep}))) == warned
    assert session.request("GET", "/summary").is_success == keep


def test_the_python_client_can_keep_it_in_each_of_its_writes(client, capped):
    keep = {"session_id": capped.id, "keep_summary": True}
    client.replace_message(ref=1, message=user("changed"), **keep)
    client.delete_message(ref=1, **keep)
    client.set_system_prompt(content="Be long.", **keep)
    client.append(messages=user(), rewind_to=0, **keep)
    client.window(append=user(), rewind_to=0, **keep)
    client.replace_messages(messages=chat(2), **keep)
    client.clear_messages(**keep)
    assert client.window(capped.id).messages == [CARRIED]
    written = client.replace_messages(capped.id, chat(2))
    assert [warning.code for warning in written.warnings] == ["summary_deleted"]


def test_it_outlives_eviction_and_then_stands_in_for_what_was_evicted(session):
    ok(session.request("PATCH", "", {"max_stored_messages": 3}))
    session.append(*chat(1, start=10))
    assert session.window()["messages"] == [system(), CARRIED, *chat(2, start=9)]
    ok(session.request("PUT", "/summary", ok(session.request("GET", "/summary")) | {"text": "New"}))
    ok(session.request("POST", "/messages", {"messages": [], "rewind_to": 0}), 201)
    assert session.window()["messages"] == [system()]


def test_a_fork_has_the_sections_and_a_summary_that_it_covers(http, session):
    ok(session.request("PUT", "/context/a", {"content": "x"}))
    for until, has_summary in ((4, True), (3, False)):
        path = "/v1/sessions/" + ok(session.request("POST", "/fork", {"until": until}), 201)["id"]
        made = ok(http.get(path + "/window?max_messages=1"))
        assert (list(made["context"]), CARRIED in made["messages"]) == (["a"], has_summary)


def test_a_server_with_no_model_says_so_on_the_session(http):
    session = Session(http, policy={"auto_summary": True})
    assert session.read()["summary_error"]["code"] == "not_configured"
    assert "summary_error" not in ok(session.request("PATCH", "", {"policy": None}))
