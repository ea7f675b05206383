import json
import subprocess
import sys
from datetime import UTC, datetime
from typing import get_args

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    ToolMessage,
    convert_to_openai_data_block,
    messages_to_dict,
)
from openai.types.responses import ResponseInputItem

from tests.support.api import assistant, call, chat, result, system, user
from tests.support.data import with_chats
from transom.cli.transfer import app_fields
from transom.cli.transfer.envelopes import EnvelopeReader
from transom.client.langchain import TransomChatMessageHistory

TALK = [system(), user("Où ça ? 😀"), assistant()]
SHAREGPT = [
    {"from": who, "value": m["content"]}
    for who, m in zip(("system", "human", "gpt"), TALK, strict=True)
]
CAPITALS = [{**m, "role": r} for r, m in zip(("System", "Human", " AI"), TALK, strict=True)]
ROW = json.dumps({"messages": TALK}, indent=1, ensure_ascii=False)
LAYOUTS = {
    "list": json.dumps(TALK),
    "lines": "\n\n".join(map(json.dumps, TALK)) + "\n \n",
    "row": ROW,
    "rows": f"[{ROW}]",
    "lists": json.dumps([TALK]),
    "sharegpt": json.dumps([{"conversations": SHAREGPT}]),
    "roles": json.dumps(CAPITALS),
    "system": json.dumps({"messages": TALK[1:], "system": "Be brief."}),
    "crlf": ROW.replace("\n", "\r\n"),
    **{name: ROW.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")},
}


def totals(imported=0, messages=0, unchanged=0, differing=0):
    return locals()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_session(load, stored, name, layout):
    assert load(LAYOUTS[layout], "--id", name) == totals(1, 3)
    assert stored(name) == TALK


def test_key_order_and_numbers_are_kept(load, run, name):
    message = '{"z":[1.10,1e5,1E999,-0,123456789012345678901234567890],"content":"a","role":"user"}'
    load(message.replace(",", " ,\n"), "--id", name)
    assert message in run("export", name).stdout
    assert load(message, "--id", name) == totals(unchanged=1)


def test_half_a_surrogate_pair_is_mended(load, stored, name):
    load([user("cut \ud83d")], "--id", name)
    assert stored(name) == [user("cut \ufffd")]


def test_sharegpts_calls_are_paired_with_their_results(load, stored, name):
    called = {"from": "function_call", "value": '{"name": "look_up", "arguments": {"n": 1.50}}'}
    seen = {"from": "observation", "value": "found"}
    load([{"id": name, "conversations": [SHAREGPT[1], called, seen, seen]}])
    assert stored(name)[1:] == [call(arguments='{"n":1.50}'), result(), user("found")]


@pytest.mark.parametrize("dump", [messages_to_dict, dumpd, lambda ms: [m.model_dump() for m in ms]])
def test_langchains_dumps_read_back_as_the_same_messages(load, client, name, dump):
    usage = {"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
    calls = [{"name": "f", "args": {"a": 1}, "id": "c"}]
    blocks = ["Look:", {"type": "tool_use", "id": "c", "name": "f", "input": {"a": 1}}]
    messages = [
        HumanMessage([{"type": "image", "base64": "AAAA", "mime_type": "image/png"}], id="1"),
        AIMessage(blocks, id="2", name="ada", tool_calls=calls, usage_metadata=usage),
        ToolMessage("No", id="3", tool_call_id="c", artifact={"rows": [1]}, status="error"),
    ]
    load(json.dumps(dump(messages)), "--id", name)
    assert TransomChatMessageHistory(name, client=client).messages == messages
    assert client.window(name).warnings == []


URL, PNG = "https://example.com/a.png", {"type": "image", "mime_type": "image/png"}
IMAGES = [
    {"type": "image", "url": URL},
    {"type": "image", "url": URL, "extras": {"detail": "low"}},
    {**PNG, "base64": "AAAA"},
    {**PNG, "source_type": "base64", "data": "AAAA"},
]


def test_the_importer_and_the_adapter_store_images_as_langchain_converts_them(load, client, name):
    message = HumanMessage(IMAGES, id="1")
    load(messages_to_dict([message]), "--id", name)
    history = TransomChatMessageHistory(name, client=client)
    history.add_messages([message])
    converted = user([convert_to_openai_data_block(image) for image in IMAGES])
    assert [record.message for record in client.list_messages(name)] == [converted, converted]
    assert history.messages == [message, message]


def test_loosely_spelled_images_in_a_langchain_dump_stay_images(load, client, name):
    content = [{"type": "image_url", "image_url": URL}, {**PNG, "data": "AAAA"}]
    load([{"type": "human", "content": content}], "--id", name)
    blocks = client.get_message(name, 0).message["content"]
    assert [block["image_url"]["url"] for block in blocks] == [URL, "data:image/png;base64,AAAA"]


def test_a_langchain_text_block_without_text_is_refused(run):
    dump = json.dumps([{"type": "human", "content": [{"type": "text", "text": 7}]}])
    assert "line 1: The `text` of" in run("import", "-", input=dump, status=1).stderr


def test_the_importer_loads_no_langchain():
    program = "import sys, transom.cli.transfer.importing; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "transom.cli.transfer.langchain" in loaded
    assert not [module for module in loaded if module.startswith("langchain")]


def test_the_format_is_told_from_the_messages(load, run, client, name):
    load([user(), {"type": "reasoning", "id": "rs_1", "summary": []}], "--id", name)
    assert client.get_session(name).format == "openai_responses"
    claude = [assistant([{"type": "tool_use", "id": "t", "name": "f", "input": {}}])]
    assert "--model" in run("import", "-", input=json.dumps(claude), status=1).stderr
    load(claude, "--id", f"{name}-2", "--model", "claude-sonnet-4-5")
    assert client.get_session(f"{name}-2").format == "anthropic"


def test_a_rows_other_fields_become_metadata_or_a_warning(run, client, name):
    row = {"messages": TALK, "id": name, "summary": "Hm", "n": None, "tools": "x" * 20_000}
    assert "`tools` does not fit" in run("import", "-", input=json.dumps(row)).stderr
    assert client.get_session(name).metadata == {"summary": "Hm", "n": None}


def test_bare_messages_that_name_their_sessions_are_kept_apart(load, stored, name):
    load([{"session_id": f"{name}-{n // 2}", **message} for n, message in enumerate(chat(4))])
    assert (stored(f"{name}-0"), stored(f"{name}-1")) == (chat(2), chat(2, 2))


def records(client, id):
    return [(record.message, record.metadata) for record in client.list_messages(id)]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda message: {"type": message["role"], "message": message},
        lambda message: {"type": "message", "message": message},
        lambda message: {"role": message["role"], "message": {"content": message["content"]}},
        lambda message: {"type": "response_item", "payload": message},
        lambda message: {"message": message},
    ],
)
def test_the_lines_of_a_log_give_their_inner_messages(load, client, name, wrap):
    lines = [wrap(message) | {"uuid": n} for n, message in enumerate(chat(4))]
    assert load([line | {"sessionId": f"{name}-{line['uuid'] // 2}"} for line in lines]) == totals(
        2, 4
    )
    around = [{k: v for k, v in line.items() if not isinstance(v, dict)} for line in lines]
    assert records(client, f"{name}-0") + records(client, f"{name}-1") == [
        *zip(chat(4), around, strict=True)
    ]
    assert client.get_session(f"{name}-0").format == "openai_chat"


@pytest.mark.parametrize(
    "other",
    [
        {"type": "file-history-snapshot", "snapshot": {}},
        {"type": "system", "content": "Compacted.", "sessionId": "NAME"},
    ],
)
def test_a_log_with_a_line_that_is_not_understood_stores_nothing(run, http, name, other):
    line = {"type": "user", "sessionId": "NAME", "message": user()}
    file = "\n".join(map(json.dumps, [line, other, line])).replace("NAME", name)
    assert (
        f"line 2: This object of type {other['type']!r}"
        in run("import", "-", input=file, status=1).stderr
    )
    assert http.get(f"/v1/sessions/{name}").status_code == 404


def test_an_apps_ids_and_times_go_to_the_metadata(load, client, name):
    own = {"id": "7", "parentId": None, "timestamp": 1700000000, "created_at": "Monday"}
    own |= {"createdDate": "Monday", "senderId": "ada", "isError": False, "reply_to_id": "6"}
    thought = assistant() | {"name": "Ada", "reasoning_content": "Hm."}
    messages = [user(), call(), result(), thought]
    file = [message | own for message in messages]
    load(file, "--id", name)
    assert records(client, name) == [(message, own) for message in messages]
    assert client.window(name).messages == messages
    assert load(file, "--id", name) == totals(unchanged=1)


NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)
TIMES = [
    {"timestamp": "2024-03-05T12:00:00Z"},
    {"timestamp": "2024-03-05T13:30:00+01:30"},
    {"createdAt": "2024-03-05 12:00:00.000 UTC"},
    {"create_time": 1709640000.0},
    {"timestamp": 1709640000},
    {"timestamp": 1709640000_000},
    {"timestamp": 1709640000_000_000_000},
    {"ts": "1709640000.000000"},
    {"time": 2.5, "updatedAt": 1809640000, "date": "2020-01-01", "created": 1709640000},
]


@pytest.mark.parametrize(
    "dated",
    [
        lambda time: user() | time,
        lambda time: {"type": "user", "message": user(), **time},
        lambda time: {"from": "human", "value": user()["content"], **time},
    ],
)
def test_an_apps_time_becomes_the_messages(run, client, name, dated):
    done = run("import", "-", "--id", name, input=json.dumps(list(map(dated, TIMES))))
    assert done.stderr == ""
    for record, time in zip(client.list_messages(name), TIMES, strict=True):
        assert (record.message, record.created_at) == (user(), NOON)
        assert record.metadata.items() >= time.items()
    assert client.get_session(name).last_message_at == NOON


def test_a_time_with_no_zone_is_read_as_utc_with_one_warning(run, client, name):
    file = json.dumps([user() | {"timestamp": "2024-03-05 12:00"}] * 2)
    warnings = run("import", "-", "--id", name, input=file).stderr
    assert warnings.count("`timestamp` has no time zone, and is read as UTC") == 1
    assert [record.created_at for record in client.list_messages(name)] == [NOON, NOON]


def test_a_time_that_cannot_be_read_stays_in_the_metadata(run, client, name):
    unclear = ["03/05/2024", "0001-01-01T00:00:00Z", 0, 42, -1, 20240305120000, 1e300, True, {}]
    file = json.dumps([{"message": user(), "created_at": time} for time in unclear])
    warnings = run("import", "-", "--id", name, input=file).stderr
    assert "`created_at` is not an ISO 8601 or Unix time" in warnings
    assert records(client, name) == [(user(), {"created_at": time}) for time in unclear]
    made = client.get_session(name).created_at
    assert {record.created_at for record in client.list_messages(name)} == {made}


def test_envelopes_and_records_keep_their_ids_originals_and_times(load, run, client, name):
    labels = {"external_id": "a", "original": [1], "created_at": "2024-03-05T12:00:00Z"}
    load([{"message": user(), "tokens": 812, **labels}], "--id", name)
    load(run("sessions", "show", name, "--json").stdout, "--id", copy := f"{name}-copy")
    for id in (name, copy):
        kept = client.get_message(id, "ext:a")
        assert (kept.original, kept.created_at, kept.tokens, kept.metadata) == ([1], NOON, 812, {})


def test_a_wrapped_reply_loses_none_of_its_fields_unless_with_a_warning(run, client, name):
    own = {"id": "msg_1", "type": "message", "stop_reason": "end_turn", "usage": {"n": 1}}
    line = {"type": "assistant", "id": "7", "log": "x" * 2**18, "message": assistant() | own}
    done = run("import", "-", "--id", name, input=json.dumps(line))
    assert "`log` does not fit in a message's metadata" in done.stderr
    inner = {"message.id": own.pop("id"), "message.type": own.pop("type"), **own}
    assert records(client, name) == [(assistant(), {"type": "assistant", "id": "7", **inner})]


def test_a_responses_item_keeps_the_id_that_the_provider_gave(load, client, name):
    items = [
        {"type": "message", "id": "msg_0", **user()},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"id": "msg_1", **assistant()},
    ]
    load([item | {"ts": 1} for item in (*items, user() | {"id": "7"})], "--id", name)
    assert records(client, name) == [
        *((item, {"ts": 1}) for item in items),
        (user(), {"id": "7", "ts": 1}),
    ]


def test_every_item_of_openais_sdk_is_known_and_keeps_its_fields():
    for item in get_args(get_args(ResponseInputItem)[0]):
        annotation = str(item.model_fields["type"].annotation)
        message = dict.fromkeys(item.model_fields) | {"type": annotation.split("'")[1]}
        message |= {"role": "user"} if "role" in message else {}
        envelope, _ = EnvelopeReader().read(message, any_item=False, exported=False)
        assert app_fields.separate(envelope["message"], "openai_responses") == (message, {})


def test_an_item_of_a_new_type_is_taken_if_the_format_is_named(load, stored, name):
    load([user(), item := {"type": "hologram"}], "--id", name, "--format", "openai_responses")
    assert stored(name) == [user(), item]


def test_rows_with_no_id_are_found_again_in_an_edited_file(load, name):
    twin, other = {"messages": [user(name)]}, {"messages": [assistant(name)]}
    assert load([twin, twin]) == totals(2, 2)
    assert load([other, twin, twin]) == totals(1, 1, unchanged=2)


def test_a_session_that_has_been_used_is_never_overwritten(load, client, stored, name):
    row = {"id": name, "messages": TALK}
    load([row])
    client.append(name, user("More"))
    assert load([row]) == totals(unchanged=1)
    client.append(name, [], rewind_to=1)
    assert load([row]) == totals(differing=1)
    assert stored(name) == TALK[:2]


@pytest.mark.parametrize("writes", range(1, 6))
def test_an_import_goes_on_from_any_interruption(interrupted, load, run, name, writes):
    row = {
        "transom_export": 1,
        "id": name,
        "max_stored_messages": 2,
        "context": {"notes": {"content": "Note"}},
        "messages": chat(5),
        "summary": {"text": "So far", "through": 1},
    }
    interrupted(row, writes)
    assert load([row]) == totals(1, max(0, 5 - 2 * writes))
    exported = json.loads(run("export", name).stdout)
    exported["messages"] = [envelope["message"] for envelope in exported["messages"]]
    assert {field: exported[field] for field in row} == row


@pytest.mark.parametrize("writes", range(1, 4))
def test_so_does_one_that_sends_a_message_alone(interrupted, load, client, name, writes):
    deep = user() | {"z": json.loads("[" * 40 + "]" * 40)}
    row = {"id": name, "messages": [{"message": deep, "metadata": {"a": 1}}, assistant()]}
    interrupted(row, writes)
    assert load([row])["imported"] == 1
    assert records(client, name) == [(deep, {"a": 1}), (assistant(), {})]


@pytest.mark.parametrize("writes", range(2, 5))
def test_and_one_that_sends_a_stand_in_for_its_id_and_time(interrupted, load, client, name, writes):
    deep = user() | {"z": json.loads("[" * 40 + "]" * 40)}
    labels = {"external_id": "a", "created_at": NOON.isoformat(), "metadata": {"a": 1}}
    row = {"id": name, "messages": [{"message": deep, **labels}, assistant()]}
    interrupted(row, writes)
    assert load([row])["imported"] == 1
    assert records(client, name) == [(deep, {"a": 1}), (assistant(), {})]
    first = client.get_message(name, "ext:a")
    assert (first.created_at, first.pinned) == (NOON, False)


def test_an_interrupted_session_that_was_used_is_left_alone(interrupted, load, client, name):
    row = {"id": name, "messages": chat(6)}
    interrupted(row, 1)
    client.append(name, [user("Mine"), assistant("Mine too")])
    assert load([row]) == totals(differing=1)
    assert client.get_session(name).message_count == 4


def test_a_refusal_late_in_a_session_leaves_no_part_of_it(run, http, name):
    lines = "\n".join(map(json.dumps, [*chat(1200), {"role": "user"}]))
    refusal = run("import", "-", "--id", name, input=lines, status=1).stderr
    assert refusal.startswith("Error: standard input, line 1201: Message 1201 ")
    assert http.get(f"/v1/sessions/{name}").status_code == 404


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (b'{"messages": [{"role": "user", "content": "cut', "unterminated string"),
        (b'{"messages": [{"role": "user", "content": "a"},]}', "comma after the last"),
        (b"// Exported on Monday", "no comments"),
        (b"```", "Markdown"),
        (b"{'messages': []}", "repr"),
        (b'{"messages": [{"role": "narrator", "content": "a"}]}', "'narrator' is unknown"),
        (b'{"messages": [{"role": "user"}]}', "content"),
        (b'{"messages": ["Hi"]}', "must be a JSON object"),
        (b'{"messages": "[]"}', "`messages` is a list"),
        (b'{"prompt": "a", "completion": "b"}', "This has `prompt`, `completion`"),
        (b'{"messages": [], "score": NaN}', "NaN"),
        (b'{"messages": [], "id": "a/b"}', "`/`"),
        (b'{"messages": [], "id": "NAME"}', "earlier conversation has the id"),
        (b'{"messages": [], "policy": {"max_token": 1}}', "max_token"),
        (b'{"messages": [], "messages": []}', "second list"),
        (b"7", "JSON object"),
        (b'{"transom_export": 1.0, "messages": []}', "`transom_export` is 1.0, not 1"),
        (b'{"transom_export": 1, "messages": [{"message": {}, "created_at": "1/2"}]}', '"1/2"'),
        (b'{"transom_export": 1, "messages": [], "summary": {"a": 1}}', "The summary is not valid"),
        (b'{"transom_export": 1, "messages": [], "context": {"a": 1}}', "The section 'a' is not"),
        (b'{"type": "summary", "summary": "Hm"}', "type 'summary' is not a message"),
        (b'{"type": "tool_call", "name": "f"}', "--format openai_responses"),
        (b'{"type": "user", "message": "Hi"}', "type 'user' is not a message"),
        (b'{"role": "assistant", "message": "Hi"}', "It has `role`, `message`"),
        (b'{"type": "event_msg", "payload": {"type": "token_count"}}', "'event_msg' is not"),
        (b'{"type": "progress", "message": {"percent": 5}}', "This has `percent`"),
    ],
)
def test_a_fault_is_named_with_its_line(run, stored, name, rest, cause):
    content = json.dumps({"id": name, "messages": TALK}).encode() + b"\r\n\r\n" + rest
    done = run("import", "-", input=content.replace(b"NAME", name.encode()), status=1)
    assert done.stderr.startswith("Error: standard input, line 3: ")
    assert cause in done.stderr
    assert (done.stdout, stored(name)) == ("Imported 1 session, 3 messages.\n", TALK)


def test_another_encoding_is_asked_for_and_not_guessed(run, stored, name, tmp_path):
    (path := tmp_path / "chat.json").write_bytes(b'\n{"role": "user", "content": "caf\xe9"}')
    refusal = run("import", path, status=1).stderr
    assert f"{path}: This is not UTF-8" in refusal
    assert r"caf\xe9" in refusal
    run("import", path, "--encoding", "cp1252", "--id", name)
    assert stored(name) == [user("café")]


@with_chats
def test_whole_conversations_are_stored_as_they_are(load, stored, name, load_chats):
    rows = [{**row, "id": name + row["id"]} for row in load_chats()[:10]]
    load(rows)
    assert [stored(row["id"]) for row in rows] == [row["messages"] for row in rows]
