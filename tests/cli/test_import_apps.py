"""The exports of chat apps and frameworks, which are all stored as Chat Completions messages."""

import html
import json
from datetime import UTC, datetime

import pytest

from tests.support.api import assistant, system, user

NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)
PICTURE = "data:image/png;base64,AAAA"
REPLACED = "Left out messages that were replaced by an edit, a retry or a rewind"


def calls(*called, text=None, first=1):
    made = [
        {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(called, first)
    ]
    return {"role": "assistant", "content": text, "tool_calls": made}


def output(text, number=1):
    return {"role": "tool", "tool_call_id": f"call_{number}", "content": text}


def times(client, name):
    return {record.created_at for record in client.list_messages(name)}


def node(parent, role, *parts, time=None, recipient="all", **content):
    content = content or {"content_type": "text", "parts": list(parts)}
    message = {"author": {"role": role}, "content": content, "recipient": recipient}
    return {"parent": parent, "message": message | {"create_time": time}}


def chatgpt(id, current, **nodes):
    mapping = {"root": {"parent": None, "message": None}, **nodes}
    fields = {"title": "Tides", "create_time": NOON.timestamp(), "current_node": current}
    return {**fields, "mapping": mapping, "conversation_id": id}


def test_chatgpt_gives_the_path_on_show_with_its_title_and_times(imported, client, name):
    export = chatgpt(
        name,
        "shown",
        shown=node("ask", "assistant", "At six.", time=NOON.timestamp() + 60.5),
        hidden=node("root", "system", ""),
        own=node("hidden", "user", content_type="user_editable_context", user_profile="I sail."),
        ask=node("own", "user", "High tide?"),
        retried=node("ask", "assistant", "No idea."),
    )
    messages, warnings = imported([export])
    assert messages == [system("I sail."), user("High tide?"), assistant("At six.")]
    assert client.get_session(name).metadata["title"] == "Tides"
    assert times(client, name) == {NOON, NOON.replace(minute=1, microsecond=500_000)}
    assert f"{REPLACED}: 1." in warnings
    assert "Left out empty messages: 1." in warnings


def test_chatgpts_tools_become_calls_and_what_is_lost_is_counted(imported, name):
    export = chatgpt(
        name,
        None,
        a=node("root", "user", {"content_type": "image_asset_pointer"}),
        b=node("a", "assistant", content_type="thoughts", thoughts=[]),
        c=node("b", "assistant", recipient="python", content_type="code", text="6 * 7"),
        d=node("c", "tool", content_type="execution_output", text="42"),
        e=node("d", "tool", "Done."),
        f=node("e", "assistant", "It is 42."),
        g=node("f", "tool", "Stray."),
        h=node("g", "assistant", content_type="hologram"),
    )
    messages, warnings = imported([export, chatgpt(f"{name}-empty", "root")])
    assert messages == [
        user("[attachment]"),
        calls(("python", '{"input":"6 * 7"}')),
        output("42\n\nDone."),
        assistant("It is 42."),
    ]
    assert sorted(warnings.splitlines()) == [
        "Warning: Left out blocks of reasoning: 1.",
        "Warning: Left out conversations with no messages: 1.",
        "Warning: Left out images and other attachments: 1.",
        "Warning: Left out parts of type 'hologram': 1.",
        "Warning: Left out tool results with no call: 1.",
    ]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ({"a": node("b", "user", "x"), "b": node("a", "user", "y")}, "each other's parents"),
        ({"a": node("root", "narrator", "x")}, "ChatGPT's export: Invalid enum value 'narrator'"),
        ({"a": 7}, "Expected `object`, got `int`"),
        ({key: node("root", "user", "x") for key in "abc"}, "over 3 messages"),
    ],
)
def test_a_broken_or_huge_tree_is_refused(run, monkeypatch, name, nodes, cause):
    monkeypatch.setattr("transom.cli.transfer.trees._MAX_NODES", 3)
    file = json.dumps([chatgpt(name, "a", **nodes)])
    assert cause in run("import", "-", input=file, status=1).stderr


def test_claude_ai_gives_attachments_and_parallel_calls(imported, client, name):
    notes = {"file_name": "log.txt", "extracted_content": "Wind: 4"}
    blocks = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "x", "name": "tide", "input": {"port": "Oban"}},
        {"type": "tool_use", "id": "y", "name": "wind", "input": {}},
        {"type": "tool_result", "tool_use_id": "y", "content": [{"type": "text", "text": "West"}]},
        {"type": "tool_result", "tool_use_id": "x", "content": [{"type": "knowledge", "at": 6}]},
        {"type": "text", "text": "Go at six."},
    ]
    said = [
        {"sender": "human", "text": "When?", "attachments": [notes], "created_at": str(NOON)},
        {"sender": "assistant", "text": "Not supported on your device.", "content": blocks},
    ]
    messages, _ = imported([{"uuid": name, "name": "Tides", "chat_messages": said}])
    assert messages == [
        user("log.txt:\nWind: 4\n\nWhen?"),
        calls(("tide", '{"port":"Oban"}'), ("wind", "{}"), text="Looking."),
        output('{"type":"knowledge","at":6}'),
        output("West", 2),
        assistant("Go at six."),
    ]
    assert (client.get_session(name).metadata, times(client, name)) == ({"title": "Tides"}, {NOON})


@pytest.mark.parametrize(("leaf", "reply"), [(None, "c"), ("b", "b")])
def test_claude_ai_follows_the_current_leaf_or_else_the_newest(imported, name, leaf, reply):
    said = [
        {"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": id}
        for id, parent, sender in [("a", "0", "human"), *((id, "a", "assistant") for id in "bc")]
    ]
    messages, _ = imported({"uuid": name, "current_leaf_message_uuid": leaf, "chat_messages": said})
    assert messages == [user("a"), assistant(reply)]


ARGUMENTS = html.escape(json.dumps('{"port": "Oban"}'))
IN_TEXT = {
    "content": '<details type="reasoning" done="true">\n<summary>Thought</summary>\n</details>\n'
    f'<details type="tool_calls" done="true" name="tide" arguments="{ARGUMENTS}" '
    'result="&quot;6 &gt; 5&quot;">\n<summary>Tool Executed</summary>\n</details>\nAt six.'
}
AS_ITEMS = {
    "output": [
        {"type": "reasoning"},
        {"type": "function_call", "call_id": "x", "name": "tide", "arguments": '{"port": "Oban"}'},
        {"type": "function_call_output", "call_id": "x", "output": [{"text": "6 > 5"}]},
        {"type": "message", "content": [{"type": "output_text", "text": "At six."}]},
    ]
}


@pytest.mark.parametrize("reply", [IN_TEXT, AS_ITEMS])
@pytest.mark.parametrize("is_wrapped", [True, False])
def test_open_webui_gives_the_path_on_show(imported, client, name, reply, is_wrapped):
    tree = {
        "a": {"role": "user", "content": "When?", "timestamp": NOON.timestamp()},
        "b": {"role": "assistant", "parentId": "a", **reply},
        "c": {"role": "assistant", "parentId": "a", "content": "Another model's."},
    }
    tree["a"]["files"] = [{"type": "image", "url": PICTURE}, {"url": "/api/v1/files/1"}]
    chat = {"title": "Tides", "params": {"system": "Be brief."}, "messages": [tree["a"]]}
    chat["history"] = {"messages": tree, "currentId": "b"}
    messages, warnings = imported([{"id": name, **({"chat": chat} if is_wrapped else chat)}])
    assert messages == [
        system("Be brief."),
        user(
            [
                {"type": "text", "text": "When?"},
                {"type": "image_url", "image_url": {"url": PICTURE}},
            ]
        ),
        calls(("tide", '{"port":"Oban"}')),
        output("6 > 5"),
        assistant("At six."),
    ]
    assert client.get_session(name).metadata == {"title": "Tides"}
    assert client.get_session(name).last_message_at == NOON
    assert len(warnings.splitlines()) == 3


@pytest.mark.parametrize("shape", ["flat", "messages", "messagesTree"])
def test_librechat_gives_the_last_branch_flat_or_nested(imported, client, name, shape):
    ask = {"messageId": "a", "isCreatedByUser": True, "text": "When?", "createdAt": str(NOON)}
    reply = {"parentMessageId": "a", "isCreatedByUser": False, "sender": "Skipper"}
    parts = [
        {"type": "think", "think": "Hm."},
        {"type": "tool_call", "tool_call": {"name": "tide", "args": "{}", "output": "6"}},
        None,
        {"type": "text", "text": {"value": "At six."}},
    ]
    replies = [
        reply | {"messageId": "b", "text": "Old"},
        reply | {"messageId": "c", "content": parts},
    ]
    held = (
        {"messages": [ask, *replies]} if shape == "flat" else {shape: [ask | {"children": replies}]}
    )
    messages, warnings = imported({"conversationId": name, "title": "Tides", **held})
    assert messages == [user("When?"), calls(("tide", "{}")), output("6"), assistant("At six.")]
    assert (client.get_session(name).metadata, times(client, name)) == ({"title": "Tides"}, {NOON})
    assert f"{REPLACED}: 1." in warnings


OLD_CALL = {"tool_calls": [{"id": "x", "function": {"name": "tide", "arguments": "{}"}}]}
NEW_CALL = {"block_type": "tool_call", "tool_call_id": "x", "tool_name": "tide", "tool_kwargs": {}}


@pytest.mark.parametrize("wrap", [dict, json.dumps, lambda store: {"chat_store": store}])
@pytest.mark.parametrize("blocks", [[], [NEW_CALL]])
def test_each_key_of_llamaindexs_store_is_a_session(imported, stored, name, wrap, blocks):
    said = [
        {"role": "user", "blocks": [{"block_type": "text", "text": "When?"}]},
        {"role": "assistant", "content": None, "blocks": blocks, "additional_kwargs": OLD_CALL},
        {"role": "tool", "content": "6", "additional_kwargs": {"tool_call_id": "x"}},
        {"role": "chatbot", "content": "At six."},
    ]
    store = {"store": {name: said, f"{name}-2": said[:1]}, "class_name": "SimpleChatStore"}
    assert imported(wrap(store)) == (
        [user("When?"), calls(("tide", "{}")), output("6"), assistant("At six.")],
        "",
    )
    assert stored(f"{name}-2") == [user("When?")]


@pytest.mark.parametrize(
    "row",
    [
        {"history": [user("a"), assistant("b"), user("c"), assistant("d")]},
        {"History": [["a", "b"], ["c", "d"]]},
        {"history": [{"user": "a", "bot": "b"}, {"user": "c", "assistant": "d"}]},
        {"history": [["a", "b"]], "instruction": "c", "input": "", "output": "d"},
        {"history": [["a", "b"]], "prompt": "c", "response": "d"},
        {"history": [["a", "b"]], "query": "c", "response": "d"},
    ],
)
def test_a_row_may_keep_its_messages_under_history(imported, client, name, row):
    messages, _ = imported({"id": name, "title": "Tides", **row})
    assert messages == [user("a"), assistant("b"), user("c"), assistant("d")]
    assert client.get_session(name).metadata == {"title": "Tides"}


def test_another_layouts_keys_are_only_data_in_a_row_or_a_message(load, client, stored, name):
    other = {"history": [1], "mapping": {"a": {}}, "store": {"b": []}, "chat_messages": []}
    load([{"id": name, "messages": [user()], **other}, user() | other | {"thread_id": f"{name}-2"}])
    assert (client.get_session(name).metadata, stored(name)) == (other, [user()])
    assert stored(f"{name}-2") == [user() | other]


@pytest.mark.parametrize(
    "other",
    [
        {"contents": ["a document"]},
        {"type": "support-chat", "sessionId": "s"},
        {"parentUuid": None, "isSidechain": False},
        {"history": {"currentId": 1}},
    ],
)
@pytest.mark.parametrize(
    "plain",
    [{"messages": [user("a")]}, user("a"), {"message": user("a")}, {"from": "human", "value": "a"}],
)
def test_a_field_like_an_apps_does_not_hide_a_row_or_a_message(load, stored, name, plain, other):
    load([plain | other], "--id", name)
    assert [(one["role"], one["content"]) for one in stored(name)] == [("user", "a")]


@pytest.mark.parametrize(
    "file",
    ['{"prompt": "a"}', '{"type": "span"}', '{"messages": [{"q": 1}]}', "<html>", "q,a\n1,2"],
)
def test_an_unknown_layout_is_refused_with_the_names_of_the_known(run, file):
    refusal = run("import", "-", input=file, status=1).stderr
    for known in ("ChatGPT", "Claude.ai", "Open WebUI", "LibreChat", "Codex CLI", "CSV with a"):
        assert known in refusal


def test_an_object_that_must_be_held_whole_has_a_limit(run, monkeypatch):
    monkeypatch.setattr("transom.cli.transfer.entries.MAX_VALUE", 100)
    file = json.dumps({"chat": "x" * 60, "meta": "x" * 60})
    assert "This object is over" in run("import", "-", input=file, status=1).stderr
