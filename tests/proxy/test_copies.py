"""The copy of a streamed reply, however its bytes are split and whichever host sent it."""

import json

import pytest

from tests.support.replies import Reply, event
from tests.support.upstream import CHAT, MESSAGES, RESPONSES
from transom.proxy.apis import api_at
from transom.proxy.copies import StreamCopy

REPLY = Reply(1, "naïve 🙂", "Hm 🤔", [("a", '{"x": "東京"}'), ("b", '{"y": [1, 2]}')], 9)
DONE = event("[DONE]")


def copied(api, chunks, max_bytes=2**20):
    """What was passed on at once, what was held until the reply was stored, and the reply."""
    copy = StreamCopy(api_at(api.path), max_bytes)
    passed = b"".join(copy.feed(chunk) for chunk in chunks)
    reply = copy.reply()
    return passed, copy.release(), reply and json.loads(json.dumps(reply.messages, default=str))


def delta(*choices, **fields):
    return event(json.dumps({"choices": choices or [{"index": 0, "delta": fields}]}))


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_split_at_any_byte_changes_nothing_and_only_the_last_event_is_held(api, line_end):
    events = [b": ping\n\n", *api.events(REPLY, {})]
    *earlier, last = [each.replace(b"\n", line_end) for each in events]
    stream = b"".join([*earlier, last])
    expected = copied(api, events)[2]
    assert "東京" in json.dumps(expected, ensure_ascii=False)
    splits = [[stream[:at], stream[at:]] for at in range(0, len(stream), 7)]
    for chunks in [[stream[at : at + 1] for at in range(len(stream))], *splits]:
        assert copied(api, chunks) == (b"".join(earlier), last, expected)


def test_a_comment_is_passed_on_at_once_and_data_may_have_several_lines():
    chunks = [b": ping\n", b'data:{"choices":\ndata: [{"delta": {"content": "Hi"}}]}\n\n', DONE]
    assert copied(CHAT, chunks[:1])[0] == b": ping\n"
    assert copied(CHAT, chunks)[2] == [{"role": "assistant", "content": "Hi"}]


def test_choices_are_not_merged_and_a_split_surrogate_pair_is_joined():
    other = delta({"index": 1, "delta": {"content": "Other"}})
    chunks = [
        delta(role="assistant", content="\ud83d"),
        other,
        delta(role="assistant", content="\ude42"),
        DONE,
    ]
    assert copied(CHAT, chunks)[2] == [{"role": "assistant", "content": "🙂"}]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_parallel_calls_with_one_index_or_none_are_told_apart_by_id(index):
    def piece(arguments, **more):
        return delta(
            tool_calls=[{**index, **more, "function": {"name": "f", "arguments": arguments}}]
        )

    [reply] = copied(CHAT, [piece("{", id="a"), piece("}", id=""), piece("[]", id="b"), DONE])[2]
    assert [(call["id"], *call["function"].values()) for call in reply["tool_calls"]] == [
        ("a", "f", "{}"),
        ("b", "f", "[]"),
    ]


def test_a_response_whose_last_event_has_no_output_is_made_from_its_items():
    *events, _ = RESPONSES.events(REPLY, {})
    last = event({"type": "response.completed", "response": {"output": []}})
    assert copied(RESPONSES, [*events, last])[2] == RESPONSES.whole(REPLY)["output"]


def test_arguments_that_were_cut_short_are_read_as_the_sdk_reads_them():
    call = {"type": "tool_use", "id": "a", "name": "f", "input": {}}
    cut = {"type": "input_json_delta", "partial_json": '{"a": 1, "b": "unfini'}
    events = [
        {"type": "content_block_start", "index": 0, "content_block": call},
        {"type": "content_block_delta", "index": 0, "delta": cut},
        {"type": "message_stop"},
    ]
    assert copied(MESSAGES, map(event, events))[2][0]["content"] == [call | {"input": {"a": 1}}]


@pytest.mark.parametrize("spoilt", [b"data: {\n\n", b"data: [1]\n\n", b"data: " + b"x" * 9000])
def test_a_stream_that_cannot_be_followed_loses_no_byte_and_gives_no_reply(api, spoilt):
    first, *rest = api.events(REPLY, {})
    passed, held, reply = copied(api, [first, spoilt, *rest], max_bytes=8000)
    assert (passed + held, reply) == (b"".join([first, spoilt, *rest]), None)
