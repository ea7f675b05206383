"""The transcripts of coding agents, which are stored in their provider's own format."""

from datetime import UTC, datetime

import pytest

from tests.support.api import assistant, user

NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)
MODEL = "claude-sonnet-4-5"


@pytest.fixture
def line(name):
    def line(id, parent, message=None, **fields):
        own = {"uuid": id, "parentUuid": parent, "isSidechain": False, "sessionId": name}
        said = {"type": message["role"], "message": message} if message else {}
        return own | {"timestamp": NOON.isoformat()} | said | fields

    return line


def reply(id, *blocks):
    return assistant(list(blocks)) | {"id": id, "model": MODEL, "stop_reason": None}


def text(words, type="text"):
    return {"type": type, "text": words}


def use(id):
    return {"type": "tool_use", "id": id, "name": "Read", "input": {}}


def answer(id):
    return user([{"type": "tool_result", "tool_use_id": id, "content": id}])


def test_claude_codes_parallel_calls_are_one_reply_with_every_result(imported, client, line, name):
    messages, warnings = imported(
        {"type": "summary", "summary": "Tides", "leafUuid": "7"},
        {"type": "summary", "summary": "Another session", "leafUuid": "99"},
        {"type": "file-history-snapshot", "messageId": "1", "snapshot": {}},
        line("1", None, user("Read both.")),
        line("2", "1", reply("m1", use("a"))),
        line("3", "2", reply("m1", use("b"))),
        line("4", "2", answer("a")),
        line("5", "3", answer("b")),
        line("s", None, user("A subagent's task."), isSidechain=True),
        line("6", "5", type="system", content="A hook ran."),
        line("7", "6", reply("m2", text("Done."))),
        line("8", "7", reply("m3", text("API Error")), isApiErrorMessage=True),
    )
    assert messages == [
        user("Read both."),
        assistant([use("a"), use("b")]),
        answer("a"),
        answer("b"),
        assistant([text("Done.")]),
    ]
    session = client.get_session(name)
    assert (session.format, session.model) == ("anthropic", MODEL)
    assert (session.metadata, session.last_message_at) == ({"title": "Tides"}, NOON)
    assert sorted(warnings.splitlines()) == [
        "Warning: Left out error notices: 1.",
        "Warning: Left out lines of type 'file-history-snapshot': 1.",
        "Warning: Left out lines of type 'system': 1.",
        "Warning: Left out messages of subagents: 1.",
    ]


def test_a_command_that_names_an_old_caveat_as_parent_rewinds_nothing(imported, line):
    said = [user("Caveat: local commands"), user("Fix it."), assistant([text("Done.")])]
    messages, warnings = imported(
        line("1", None, said[0], isMeta=True),
        line("2", "1", said[1]),
        line("3", "2", reply("m1", text("Done."))),
        line("4", "1", command := user("<bash-input>ls</bash-input>")),
    )
    assert (messages, warnings) == ([*said, command], "")


def test_claude_code_loses_a_rewound_turn_and_keeps_what_was_compacted(imported, line, name):
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "Also this."}
    messages, warnings = imported(
        line("1", None, user("First"), sessionId="before-it-was-resumed"),
        line("2", "1", reply("m1", text("One")), sessionId="before-it-was-resumed"),
        line("3", "2", user("A mistake")),
        line("4", "3", reply("m2", text("Wrong"))),
        line("5", "2", user("Second")),
        line("5", "2", user("Second")),
        line("6", None, type="system", subtype="compact_boundary"),
        line("7", "6", user("A summary"), isCompactSummary=True),
        line("8", "7", type="attachment", attachment=queued),
    )
    assert messages == [user("First"), assistant([text("One")]), user("Second"), user("Also this.")]
    assert "a retry or a rewind: 2." in warnings


def test_joined_transcripts_and_a_subagents_are_sessions_apart(
    imported, client, stored, line, name
):
    messages, _ = imported(
        line("1", None, user("Task"), isSidechain=True, agentId="a1"),
        line("2", None, user("Main")),
        line("3", "2", reply("m1", text("Yes"))),
        line("4", None, user("Other"), sessionId=f"{name}-2"),
        options=["--model", "claude-opus-4-1"],
    )
    assert messages == [user("Main"), assistant([text("Yes")])]
    assert (stored(f"{name}-agent-a1"), stored(f"{name}-2")) == ([user("Task")], [user("Other")])
    assert client.get_session(name).model == "claude-opus-4-1"


def said(role, words):
    block = text(words, "output_text" if role == "assistant" else "input_text")
    return {"type": "message", "role": role, "content": [block]}


def wrapped(type, payload):
    return {"timestamp": NOON.isoformat(), "type": type, "payload": payload}


def items(*payloads):
    return [wrapped("response_item", payload) for payload in payloads]


REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "e30="}
CALL = {"type": "function_call", "name": "shell", "arguments": "{}", "call_id": "c1"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "ok"}
DONE = {"type": "message", "role": "assistant", "content": "Done."}


def test_codex_gives_its_items_and_counts_its_events(imported, client, name):
    header = {"id": name, "cwd": "/src", "base_instructions": {"text": "Be brief."}}
    messages, warnings = imported(
        wrapped("session_meta", header),
        wrapped("session_meta", {"id": "the-parent-of-a-fork"}),
        wrapped("turn_context", {"model": "gpt-5-codex"}),
        *items(said("user", "Build it."), REASONING | {"content": None}),
        wrapped("event_msg", {"type": "user_message", "message": "Build it."}),
        *items(CALL | {"internal_chat_message_metadata_passthrough": {}}, OUTPUT),
        *items({"type": "ghost_snapshot"}, said("assistant", "Done.")),
        wrapped("event_msg", {"type": "thread_name_updated", "thread_name": "Build"}),
    )
    assert messages[0] == {"role": "system", "content": "Be brief."}
    assert messages[1:] == [said("user", "Build it."), REASONING, CALL, OUTPUT, DONE]
    session = client.get_session(name)
    assert (session.format, session.model) == ("openai_responses", "gpt-5-codex")
    assert (session.metadata, session.last_message_at) == ({"cwd": "/src", "title": "Build"}, NOON)
    assert sorted(warnings.splitlines()) == [
        "Warning: Left out items of type 'ghost_snapshot': 1.",
        "Warning: Left out lines of type 'event_msg': 1.",
    ]


def test_codex_undoes_a_rollback_and_pins_only_its_first_instructions(imported, client, name):
    kept = [said("developer", "Ask first."), said("user", "One"), said("developer", "Go ahead.")]
    messages, warnings = imported(
        wrapped("session_meta", {"id": name}),
        *items(*kept, said("user", "Two"), said("user", "<environment_context>"), CALL, OUTPUT),
        wrapped("event_msg", {"type": "thread_rolled_back", "num_turns": 1}),
    )
    assert messages == kept
    assert [record.pinned for record in client.list_messages(name)] == [True, False, False]
    assert "a retry or a rewind: 4." in warnings


def test_codexs_first_versions_had_no_wrapper(imported, client, name):
    header = {"id": name, "timestamp": NOON.isoformat(), "instructions": None}
    lines = [said("user", "Go."), {"record_type": "state"}, CALL, OUTPUT]
    messages, _ = imported(header, *lines, said("assistant", "Done.") | {"id": "msg_1"})
    assert messages[:3] == [said("user", "Go."), CALL, OUTPUT]
    assert (messages[3]["id"], client.get_session(name).last_message_at) == ("msg_1", NOON)
