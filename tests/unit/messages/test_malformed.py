import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.histories import FORMATS, calls, image, policies, results, runs, say
from tests.support.windows import mostly_served, outcome, stored
from transom.conversations import display
from transom.errors import InvalidRequestError

HI = say("user", "Hi")
VOCABULARY = """
    role type content id call_id tool_calls tool_call_id function function_call name arguments
    text output source data url summary input audio refusal message pinned tokens metadata status
    user assistant system tool reasoning thinking tool_use tool_result tool_use_id is_error image
    document image_url input_audio file input_file input_image output_text custom base64 execution
    server function_call_output shell_call shell_call_output computer_call computer_call_output
    local_shell_call local_shell_call_output mcp_approval_request mcp_approval_response
    approval_request_id item_reference tool_search_call apply_patch_call a data:;base64,
"""
WORDS = st.sampled_from(VOCABULARY.split())
JUNK = st.recursive(
    WORDS | st.sampled_from([None, None, True, 0, -1, 1.5, 10**30, "", " ", "\0", [], {}]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.builds(
            lambda kind, rest: {"type": kind, **rest},
            WORDS,
            st.dictionaries(WORDS, inner, max_size=2),
        )
    ),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("format", "message", "cause"),
    [
        ("openai_chat", "Hi", "not a JSON object"),
        ("openai_chat", {"content": "Hi"}, "no `role`"),
        ("openai_chat", say("robot", "Hi"), "unknown role 'robot'"),
        ("openai_chat", {"role": "user"}, "lacks `content`"),
        ("openai_chat", say("user", 5), "string or a list"),
        ("openai_chat", say("tool", "Hi"), "tool_call_id"),
        ("openai_chat", {"message": HI, "pined": True}, "pined"),
        ("openai_chat", {"message": HI, "tokens": -1}, "tokens"),
        ("openai_chat", {"message": HI, "metadata": []}, "metadata"),
        ("openai_responses", {"id": "resp_1", "object": "response", "output": []}, "no `role`"),
        ("openai_responses", {"type": "", "role": "user", "content": 1}, "`type`"),
        ("anthropic", say("user", calls("anthropic", "a")[0]["content"]), "only the assistant"),
    ],
)
def test_a_bad_message_is_refused_with_its_position_and_the_cause(format, message, cause):
    with pytest.raises(InvalidRequestError, match=f"position 1 .*{cause}") as refusal:
        stored([HI, message], format)
    assert refusal.value.extra == {"position": 1}


@pytest.mark.parametrize("owner", FORMATS)
def test_a_message_in_another_format_is_told_which(owner):
    for message in (*calls(owner, "a"), *results(owner, "a"), say("user", [image(owner)])):
        for format in set(FORMATS) - {owner}:
            with pytest.raises(InvalidRequestError, match=f"belongs to the {owner}"):
                stored([message], format)


CALL = {"toolCallId": "a", "toolName": "f"}
UNSUPPORTED = {
    "the AI SDK's UIMessage": [
        say("assistant", [{"type": "tool-look", "state": "input-available", **CALL}]),
        {"id": "m", "role": "assistant", "parts": [{"type": "text", "text": "Hi"}]},
        {"role": "user", "content": "", "parts": [{"type": "text", "text": "Hi"}]},
        {"role": "assistant", "content": "", "toolInvocations": [CALL]},
        {"role": "assistant", "content": "Wait.", "toolInvocations": [CALL]},
    ],
    "the pi agent toolkit": [
        say("assistant", [{"type": "toolCall", "id": "a", "name": "f", "arguments": {}}]),
    ],
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("owner", UNSUPPORTED)
def test_a_message_in_a_format_that_is_not_read_is_told_which(owner, format):
    for message in UNSUPPORTED[owner]:
        for sent in (message, {"message": message}):
            with pytest.raises(InvalidRequestError, match=f"position 1 .*format of {owner}"):
                stored([HI, sent], format)


@pytest.mark.parametrize("format", FORMATS)
def test_parts_beside_content_are_kept_like_any_unknown_key(format):
    message = HI | {"parts": [{"type": "text", "text": "Hi"}]}
    assert [json.loads(entry.body) for entry in stored([message], format)] == [message]


@pytest.mark.parametrize("inner", [[5], [{}], [{"type": "text"}]])
def test_a_result_inside_a_result_is_not_looked_into(inner):
    nested = results("anthropic", "a", text=[{"type": "tool_result", "content": inner}])
    entries = stored([HI, *calls("anthropic", "a"), *nested], "anthropic")
    assert outcome(entries, "anthropic").messages[2:] == nested


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, dict | list):
            yield from objects_in(inner)


@st.composite
def damaged(draw, format):
    """A sound run of messages in which a few fields are replaced, added or removed."""
    run = copy.deepcopy(draw(runs(format)))
    for _ in range(draw(st.integers(1, 3))):
        holder = draw(st.sampled_from(list(objects_in(run))))
        key = draw(st.sampled_from(list(holder) or ["type"]) | WORDS)
        if draw(st.integers(0, 4)):
            holder[key] = copy.deepcopy(draw(JUNK))
        else:
            holder.pop(key, None)
    return run


@pytest.mark.parametrize("format", FORMATS)
@mostly_served
@settings(max_examples=150)
@given(data=st.data(), policy=policies(300))
def test_a_damaged_message_is_refused_at_once_or_serves_in_every_window(format, data, policy):
    history = [HI, *data.draw(damaged(format))]
    try:
        entries = stored(history, format)
    except InvalidRequestError as error:
        entries = stored(history[: error.extra["position"]], format)
    for output in FORMATS:
        outcome(entries, format, output=output, accepted=False, **policy)


@settings(max_examples=200)
@given(run=damaged("openai_responses"))
def test_a_damaged_item_is_refused_at_once_or_can_be_listed_in_a_conversation(run):
    for item in run:
        with suppress(InvalidRequestError):
            [entry] = stored([item], "openai_responses")
            shown = display.item(entry.body, 1, 1)
            assert shown.keys() >= {"id", "type"} if display.is_listed(item) else shown is None
