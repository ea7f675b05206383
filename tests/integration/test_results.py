"""Reading a tool's stored result, and the markers that say how."""

import re
from urllib.parse import quote

import pytest

from tests.support.api import Session, call, chat, ok, problem, result, user
from transom.client import read_history_tool
from transom.messages import FORMATS
from transom.messages.content import Call, Message, Result, Text

MARKER = re.compile(r'read_history with call_id \\*"([^"\\]+)\\*"(?: and offset (\d+))?')
MODELS = {"anthropic": "claude-sonnet-4-5", "gemini": "gemini-2.5-pro"}
MODELS["bedrock_converse"] = "anthropic.claude-sonnet-4-5"


def long(name):
    return " ".join(f"{name}é😀{n}" for n in range(400))


def step(format, **texts):
    """Parallel calls under these ids, and their results."""
    calls = Message("assistant", [Call(id, "look", "{}") for id in texts])
    answers = [Result(id, [Text(text)], name="look") for id, text in texts.items()]
    return written(format, calls, Message("tool", answers))


def written(format, *messages):
    return [body for message in messages for body in FORMATS[format].write(message, None)]


def opened(http, format, *messages):
    task = written(format, Message("user", [Text("Look.")]))
    return Session(http, format=format, model=MODELS.get(format), messages=[*task, *messages])


def read(session, call_id, **query):
    return session.request("GET", f"/results/{quote(call_id, safe='')}", **query)


def markers(session, **request):
    """What each marker names, in the window after one more tool step, which is not cleared."""
    newest = step(session.read()["format"], newest="Kept")
    answer = session.request("POST", "/window", {"append": newest, "stride": 0, **request})
    assert answer.is_success, answer.text
    return MARKER.findall(answer.text)


@pytest.mark.parametrize("format", FORMATS)
def test_a_result_is_read_in_pages_of_characters(http, format):
    session, text = opened(http, format, *step(format, a=long("a"), b="Short")), long("a")
    assert ok(read(session, "b")) == {"text": "Short", "offset": 0, "total": 5}
    pages = [ok(read(session, "a", offset=n, limit=1001)) for n in range(0, len(text), 1001)]
    assert "".join(page["text"] for page in pages) == text
    assert ok(read(session, "a", offset=10**9)) == {"text": "", "offset": 10**9, "total": len(text)}
    problem(read(session, "c"), 404, "result_not_found")


@pytest.mark.parametrize("id", ["a/b", "a b?#%2F", "x@1", "é\0", "long" * 500], ids=lambda v: v[:5])
def test_the_latest_result_is_found_however_far_back_and_whatever_its_id(http, id):
    steps = [each for text in ("First", long("second")) for each in (call(id), result(id, text))]
    session = Session(http, messages=[user(), *steps, *chat(1500), call(id), user()])
    assert ok(read(session, id))["text"] == long("second")
    ok(session.request("POST", "/messages", {"rewind_to": 4}), 201)
    refs = markers(session, keep_tool_results=1, tools=[read_history_tool()])
    assert [ok(read(session, ref))["text"] for ref, _ in refs] == ["First", long("second")]


def test_a_result_that_has_left_the_history_is_not_found(http):
    session = Session(http, messages=[user(), call(), result(), user()])
    [(ref, _)] = markers(session, keep_tool_results=1, tools=[read_history_tool()])
    session.post(rewind_to=1, keep_branch=True)
    for name in ("call_1", ref, "call_1@1", "call_1@999999999999999"):
        problem(read(session, name), 404, "result_not_found")
    for query in ({"offset": -1}, {"limit": 0}, {"offset": "x"}):
        problem(read(session, "call_1", **query), 422, "invalid_request")


@pytest.mark.parametrize("format", FORMATS)
def test_each_marker_leads_to_its_own_result_though_ids_repeat(http, format):
    texts = [long(name) for name in "pqrs"]
    steps = [*step(format, a=texts[0], b=texts[1]), *step(format, a=texts[2], b=texts[3])]
    session, tools = opened(http, format, *steps), [read_history_tool(format)]
    for output in (format, "openai_chat"):
        refs = markers(session, tools=tools, output_format=output, keep_tool_results=1)
        assert [ok(read(session, ref))["text"] for ref, _ in refs[:4]] == texts
    assert len(markers(session, tools=tools, max_result_tokens=100)) == 4
    request = {"keep_tool_results": 4, "max_result_tokens": 100, "stride": 0}
    plain = session.request("POST", "/window", request)
    assert (plain.text.count("[result cleared]"), "read_history" in plain.text) == (2, False)


@pytest.mark.parametrize("limit", [{"max_result_tokens": 100}, {"max_tokens": 400}], ids=str)
def test_a_cut_gives_the_offset_at_which_the_missing_text_begins(http, limit):
    parts = [{"type": "text", "text": text} for text in ("<context> Short", long("a"))]
    session = Session(http, messages=[user(), call(), result(text=parts)])
    context = {"note": {"content": "So that tags are escaped."}}
    window = session.window(tools=[read_history_tool()], context=context, **limit)
    assert window["token_count"] <= limit.get("max_tokens", 1000)
    head, marker, tail = window["messages"][-1]["content"][1]["text"].split("\n")
    [(ref, offset)], missing = MARKER.findall(marker), int(marker.split()[1])
    assert head + ok(read(session, ref, offset=offset, limit=missing))["text"] + tail == long("a")


@pytest.mark.parametrize("call_ids", [True, False])
def test_gemini_results_with_no_id_are_told_apart(http, call_ids):
    def parts(role, key, values):
        return {"role": role, "parts": [{key: {"name": "look", **each}} for each in values]}

    def exchange(*names):
        calls = [{"args": {}, **({"id": name} if call_ids else {})} for name in names]
        answers = [{"response": {"output": long(name)}} for name in names]
        return parts("model", "functionCall", calls), parts("user", "functionResponse", answers)

    session = opened(http, "gemini", *exchange("a", "b"), *exchange("c"))
    assert ok(read(session, "look"))["text"] == long("c")
    refs = markers(session, tools=[read_history_tool("gemini")], keep_tool_results=1)
    assert [ok(read(session, ref))["text"] for ref, _ in refs] == [*map(long, "abc")]
    for name in "abc" if call_ids else ():
        assert ok(read(session, name))["text"] == long(name)


def test_markers_keep_their_bytes_as_the_history_grows_and_in_a_fork(http):
    session, seen = Session(http, messages=[user()]), []
    request = {"tools": [read_history_tool()], "keep_tool_results": 1, "stride": 0}
    for _ in range(3):
        window = session.window(append=[call(), result(text=long("a"))], **request)
        assert window["messages"][: len(seen)] == seen
        seen = window["messages"][:-1]
    fork = ok(session.request("POST", "/fork", {}), 201)["id"]
    assert ok(http.post(f"/v1/sessions/{fork}/window", json=request))["messages"][:-1] == seen
    assert len(MARKER.findall(str(seen))) == 2


def test_with_no_session_a_marker_gives_the_bare_id(http):
    body = {"messages": [user(), *[call(), result()] * 2], "keep_tool_results": 1, "stride": 0}
    answer = http.post("/v1/window", json=body | {"tools": [read_history_tool()]})
    assert MARKER.findall(answer.text) == [("call_1", "")]
