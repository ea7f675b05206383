"""Histories in any format with the damage that dialects repair, and the models to make them for."""

import json

from hypothesis import strategies as st

from tests.support import ai_sdk, converse, dialect_rules, gemini
from tests.support.histories import (
    calls,
    histories,
    image,
    reasoning,
    results,
    say,
    tool_step,
)

CHAT, RESPONSES = "openai_chat", "openai_responses"
HI = say("user", "Hi")


def call_with(format, **fields):
    """A question, a call with these fields, and its result."""
    (call,) = calls(format, "a")
    if format == CHAT:
        call["tool_calls"][0]["function"].update(fields)
    else:
        (call if format == RESPONSES else call["content"][0]).update(fields)
    return [HI, call, *results(format, "a")]


def mislabelled(format):
    return json.loads(json.dumps(image(format)).replace("image/png", "image/jpeg"))


def reply_item(item_id):
    block = {"type": "output_text", "text": "So.", "annotations": []}
    return {"type": "message", "id": item_id, "status": "completed", **say("assistant", [block])}


def signed_call(call_id, signature="c2lnbmVk" * 50):
    """A call as Google's endpoint for Chat Completions returns it."""
    (reply,) = calls(CHAT, call_id)
    reply["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": signature}}
    return reply


_UNSIGNED = {"type": "thinking", "thinking": "Hmm.", "signature": ""}
_DAMAGE = {
    "openai_chat": [
        [say("user", "Go"), {**say("assistant", "Well,"), "prefix": True}],
        [signed_call("a"), *results("openai_chat", "a")],
        [{**calls("openai_chat", "a")[0], "content": []}, *results("openai_chat", "a")],
        call_with("openai_chat", arguments='{"a": "b'),
        [{**say("assistant", "So."), "reasoning": "Hmm.", "annotations": [], "tool_calls": None}],
        [{**say("user", "Hello"), "name": "Ada Lovelace"}],
        [
            *calls("openai_chat", "a", "b"),
            *results("openai_chat", "a", text=[image("openai_chat")]),
        ],
    ],
    "openai_responses": [
        call_with("openai_responses", arguments='{"a": "b', async_=None, id="call_7"),
        [reply_item("chatcmpl-77")],
        [reasoning(), reply_item("msg_1")] * 2,
    ],
    "anthropic": [[say("assistant", [_UNSIGNED, {"type": "text", "text": "So."}])]],
}
# No dialect turns what only OpenAI has into something else. See the docs.
_OPENAIS_OWN = (
    "function_call': {",
    "'role': 'function'",
    "'type': 'custom",
    "'type': 'file'",
    "'audio'",
)


_OWN_HISTORIES = {each.FORMAT: each.histories for each in (converse, ai_sdk, gemini)}
_CACHE_CONTROL = {"type": "ephemeral"}
_OPTIONS = {"anthropic": {"cacheControl": _CACHE_CONTROL}, "bedrock": converse.CACHE_POINT}
_MARKED = {
    **dict.fromkeys(
        (CHAT, "anthropic"),
        say("user", [{"type": "text", "text": "Keep.", "cache_control": _CACHE_CONTROL}]),
    ),
    converse.FORMAT: converse.user("Keep.", converse.CACHE_POINT),
    ai_sdk.FORMAT: ai_sdk.user("Keep.") | {"providerOptions": _OPTIONS},
}


def _runs(format):
    runs = [[_MARKED[format]] * 5] if format in _MARKED else []
    if format in _OWN_HISTORIES:
        return runs or [[]]
    return [
        *runs,
        *_DAMAGE[format],
        call_with(format, name="files.read"),
        [say("user", [mislabelled(format)])],
        tool_step(format, "functions.look:0", "KikbB849t"),
    ]


@st.composite
def damaged_histories(draw, format, model):
    """Messages or their envelopes."""
    history = draw(_OWN_HISTORIES[format] if format in _OWN_HISTORIES else histories(format))
    for run in draw(st.lists(st.sampled_from(_runs(format)), max_size=3)):
        at = draw(st.integers(0, len(history)))
        history[at:at] = run
    if format in _OWN_HISTORIES or model.startswith("gpt-5"):
        return history
    return [one for one in history if not any(sign in str(one) for sign in _OPENAIS_OWN)]


def models_for(output):
    """A model of each dialect that is served in this format."""
    start = {converse.FORMAT: "us.", gemini.FORMAT: "gemini"}.get(output, "")
    return [model for model in dialect_rules.MODELS if model.startswith(start)]
