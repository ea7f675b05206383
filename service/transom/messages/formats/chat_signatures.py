"""Gemini's thought signatures in Chat Completions, which Google puts in `extra_content`.

That field is on a reply's first call, or on the reply itself if it makes none:

    "extra_content": {"google": {"thought_signature": "…"}}
"""

from typing import Any

from transom.messages.content import Body, Opaque
from transom.messages.dialects import SKIP_SIGNATURE
from transom.messages.formats import common

FIELD = "extra_content"
_PLACEHOLDER = {"google": {"thought_signature": SKIP_SIGNATURE}}
_LITELLMS_FIELD = "provider_specific_fields"


def read(reply: Body) -> list[Opaque]:
    """All that the field sends to the model. The placeholder stands for nothing."""
    values = (holder.get(FIELD) for holder in _holders(reply))
    return [Opaque(FIELD, value) for value in values if value and value != _PLACEHOLDER]


def has_field(reply: Body) -> bool:
    return any(FIELD in holder for holder in _holders(reply))


def removed(reply: Body) -> Body:
    reply = common.without(reply, FIELD)
    return common.with_each(reply, "tool_calls", lambda call: common.without(call, FIELD))


def signed(reply: Body) -> Body:
    """A reply that calls, with the placeholder on its first call if that has no signature."""
    first, *others = reply["tool_calls"]
    if _has_signature(first.get(FIELD)) or _is_signed_for_a_gateway(reply, first):
        return reply
    extra = first[FIELD] if isinstance(first.get(FIELD), dict) else {}
    return {**reply, "tool_calls": [{**first, FIELD: extra | _PLACEHOLDER}, *others]}


def _holders(reply: Body) -> list[Body]:
    return [reply, *(reply.get("tool_calls") or ())]


def _has_signature(by_host: Any) -> bool:
    hosts = by_host.values() if isinstance(by_host, dict) else ()
    return any(isinstance(own, dict) and own.get("thought_signature") for own in hosts)


def _is_signed_for_a_gateway(reply: Body, call: Body) -> bool:
    """OpenRouter and LiteLLM each carry the signature in a field of their own."""
    details = reply.get("reasoning_details")
    return _has_signature({"litellm": call.get(_LITELLMS_FIELD)}) or any(
        isinstance(detail, dict) and str(detail.get("format")).startswith("google-gemini")
        for detail in (details if isinstance(details, list) else ())
    )
