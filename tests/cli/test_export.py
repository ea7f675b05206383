import json

import pytest

from tests.support.api import Session, call, chat, ok, result, system, user


def state(client, id):
    """All that a session is, less the ids and times that a server gives."""
    session, window = client.get_session(id), client.window(id, window_size=2)
    settings = ("model", "format", "policy", "max_stored_messages", "ttl_seconds", "metadata")
    return (
        [getattr(session, name) for name in (*settings, "message_count", "token_count")],
        [(r.message, r.pinned, r.metadata, r.tokens) for r in client.list_messages(id)],
        (window.messages, window.token_count, window.exact),
    )


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_an_export_imports_as_the_same_sessions(run, load, client, name, flags):
    of = {"of": name}
    rich, counted, empty = (f"{name} {n}?" for n in range(3))
    messages = [
        {"message": system(), "pinned": False},
        {"message": user("\0"), "pinned": True, "metadata": {"b": 1, "a": None}},
        *(call(), result(), *chat(6)),
    ]
    policy = {"max_tokens": 900, "auto_summary": True}
    client.create_session(rich, messages=messages, policy=policy, ttl_seconds=900, metadata=of)
    client.set_section(rich, "a b", {"content": "Refunds", "sources": [{"id": "1"}]})
    client.set_summary(rich, "So far", through=3)
    client.update_session(rich, max_stored_messages=4)
    claude = {"model": "claude-sonnet-4-5", "format": "anthropic", "metadata": of}
    client.create_session(counted, messages=[{"message": user(), "tokens": 812}], **claude)
    client.create_session(empty, metadata=of)
    before = [state(client, id) for id in (rich, counted, empty)]
    export = ("export", "--metadata", f"of={name}", *flags)
    file = run(*export).stdout

    client.delete_sessions(metadata=of)
    assert load(file)["imported"] == 3
    assert [state(client, id) for id in (rich, counted, empty)] == before
    assert client.get_summary(rich).through == client.get_message(rich, 3).id
    assert run(*export).stdout == file
    assert load(file)["unchanged"] == 3


def nested(depth):
    """An object with this many levels."""
    return {"z": json.loads("[" * (depth - 1) + "]" * (depth - 1))}


def assert_imports_whole(run, load, name):
    file = run("export", name).stdout
    load(file, "--id", copy := f"{name}-copy")
    is_same = run("export", copy).stdout == file.replace(name, copy)  # A diff would take minutes.
    assert is_same
    assert load(file, "--id", copy)["unchanged"] == 1


def test_what_is_nested_as_deeply_as_can_be_stored_is_imported(run, load, http):
    session = Session(http, metadata=nested(127))
    for body in (
        user() | nested(128),
        system() | nested(128),
        {"message": user() | nested(127), "tokens": 9, "metadata": {"a": None, **nested(127)}},
        user(),
        user() | nested(126),
    ):
        ok(session.request("POST", "/messages", body), 201)
    for index, pinned in ((0, True), (1, False), (3, True)):
        patch = {"pinned": pinned, "metadata": nested(127)}
        ok(session.request("PATCH", f"/messages/{index}", patch))
    ok(session.request("PUT", "/context/a", {"content": "x", "sources": [nested(126)]}))
    assert_imports_whole(run, load, session.id)


def test_a_message_as_large_as_a_request_may_be_is_imported(run, load, http):
    def picture(length):
        image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * length}}
        return json.dumps(user([image]), separators=(",", ":")).encode()

    session = Session(http)
    ok(session.request("POST", "/messages", picture(32 * 2**20 - len(picture(0)))), 201)
    ok(session.request("PATCH", "/messages/0", {"pinned": True, "metadata": {"a": 1}}))
    assert_imports_whole(run, load, session.id)


def test_an_exported_message_is_never_taken_for_another_programs(run, load, http):
    messages = [
        user() | {"id": "7", "timestamp": 1, "sessionId": "s"},
        {"type": "human", "content": "Hi"},
        {"type": "user", "message": user()},
        {"type": "note", "role": "critic"},
    ]
    assert_imports_whole(run, load, Session(http, format="openai_responses", messages=messages).id)


def test_only_a_callers_count_is_exported(run, load, client, name):
    client.create_session(name, messages=[{"message": user(), "tokens": 812}, user()])
    for file in (run("export", name).stdout, run("sessions", "show", name, "--json").stdout):
        client.delete_session(name)
        load(file)
        assert [r.tokens for r in client.list_messages(name)] == [812, 5]
        assert not client.window(name).exact
        assert client.window(name, window_size=1).exact


def test_a_session_is_one_line_however_its_messages_were_spaced(run, http, name):
    body = json.dumps({"id": name, "metadata": {"a": [1]}, "messages": chat(2)}, indent=2)
    ok(http.post("/v1/sessions", content=body), 201)
    assert run("export", name).stdout.count("\n") == 1


STRIDES = [
    {"max_messages": 6, "stride": 0.5},
    *({"max_tokens": most, "stride": 0.3} for most in range(70, 100, 6)),
]


@pytest.mark.parametrize(
    ("prompt", "covered", "through"), [([system()], 2, 0), ([], 2, None), ([], 8, 1)]
)
def test_a_capped_session_imports_with_the_same_windows(
    run, load, client, name, prompt, covered, through
):
    client.create_session(name, messages=[*prompt, *chat(12)], max_stored_messages=13)
    client.set_summary(name, "So far", through=covered)
    client.append(name, chat(8, start=12))
    file = run("export", name).stdout
    summary = {"text": "So far", "through": through, "covers_evicted": True}
    assert json.loads(file)["summary"] == summary
    load(file, "--id", copy := f"{name}-copy")
    assert run("export", copy).stdout == file.replace(name, copy)
    for more in chat(3, start=20):
        assert "So far" in str(client.window(copy).messages)
        for policy in ({}, *STRIDES):
            assert client.window(copy, **policy).messages == client.window(name, **policy).messages
        client.append(name, more)
        client.append(copy, more)


def test_a_summary_is_exported_though_no_message_is_left(run, load, client, name):
    client.create_session(name, messages=chat(2))
    client.set_summary(name, "So far", through=-1)
    client.clear_messages(name, keep_summary=True)
    load(run("export", name).stdout, "--id", copy := f"{name}-copy")
    assert (
        client.window(copy, append=user()).messages == client.window(name, append=user()).messages
    )
    assert client.get_summary(copy).text == "So far"


def test_a_failed_export_spares_the_last_one(run, client, name, tmp_path):
    client.create_session(name)
    run("export", name, "-o", path := tmp_path / "backup.jsonl")
    whole = path.read_text()
    assert json.loads(whole)["id"] == name
    assert "no session 'nobody'" in run("export", "nobody", "-o", path, status=1).stderr
    assert (path.read_text(), list(tmp_path.iterdir())) == (whole, [path])


def test_a_section_keeps_its_graph_though_the_new_server_has_none(run, client, name):
    client.upsert_graph(name, entities={"a": 1})
    client.create_session(name, messages=chat(2))
    client.set_section(name, "customer", {"graph": name, "entity_ids": ["a"]})
    client.set_summary(name, "So far", through=0)
    file = run("export", name).stdout
    client.delete_session(name)
    client.delete_graph(name)
    assert "has been made, empty" in run("import", "-", input=file).stderr
    assert run("export", name).stdout == file
