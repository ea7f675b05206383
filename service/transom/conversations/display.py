"""A stored message as the Conversations API shows it: typed, with an id, fit to send to a model."""

import re
from typing import Any

from transom.conversations.shapes import Item
from transom.messages import FORMATS, jsontext
from transom.messages.formats.common import without
from transom.messages.formats.openai_responses import TEXT_RESULTS, OpenAIResponses
from transom.messages.formats.responses_ids import PREFIXES, UNKNOWN_PREFIX
from transom.sessions import ids

# A request to a model may hold these, but the Conversations API has no type for showing them.
_UNLISTED = frozenset(
    (
        *("item_reference", "compaction_trigger", "reasoning_deadline", "current_time_reminder"),
        *("clock_call", "clock_call_output", "video_read_call", "video_read_call_output"),
        *("video_metadata_call", "video_metadata_call_output"),
    )
)
# Any prefix will do, since version 0.1 gave `item_` to most types.
_MADE_HERE = re.compile(r"[a-z]+_([0-9a-f]{24})")
# An id that a URL's path can hold, and that every JSON encoder writes without escapes.
_ADDRESSABLE = re.compile(r"(?!\.\.?$)[\w.:|@~-]{1,255}", re.ASCII)
_WITH_STATUS = ("message", "_call", "_output")
_WITHOUT_STATUS = ("custom_tool_call", "custom_tool_call_output")


def item(body: bytes, epoch: int, seq: int) -> Item | None:
    """None for an item that is not listed."""
    sent = FORMATS[OpenAIResponses.name].tidy(jsontext.decode(body)) or {}
    if not is_listed(sent):
        return None
    kind = type_of(sent)
    shown = _filled(sent, _defaults(kind, sent))
    shown["id"] = own_id(sent, epoch) or made_id(kind, epoch, seq)
    if kind == "message":
        shown["content"] = _content(sent["content"], sent["role"])
    elif kind in TEXT_RESULTS and isinstance(sent.get("output"), list):
        shown["output"] = _content(sent["output"], "tool")
    elif kind == "configuration_update" and isinstance(sent.get("reasoning"), dict):
        shown["reasoning"] = _reasoning(sent["reasoning"])
    return shown


def type_of(sent: Item) -> str:
    return str(sent.get("type") or ("message" if "role" in sent else "item_reference"))


def is_listed(sent: Item) -> bool:
    return type_of(sent) not in _UNLISTED


def own_id(sent: Item, epoch: int) -> str | None:
    """The id that the item came with, if it is usable.

    OpenAI ties reasoning to what follows it by these ids, so they are shown unchanged.
    """
    given = sent.get("id")
    usable = isinstance(given, str) and _ADDRESSABLE.fullmatch(given)
    return given if usable and seq_of(str(given), epoch) is None else None


def made_id(kind: str, epoch: int, seq: int) -> str:
    """The message's id in the session, under the prefix of its type."""
    return ids.message_ids(epoch)(seq).replace("msg", PREFIXES.get(kind, UNKNOWN_PREFIX))


def seq_of(item_id: str, epoch: int) -> int | None:
    match = _MADE_HERE.fullmatch(item_id)
    return ids.seq_of(f"msg_{match[1]}", epoch) if match else None


def _defaults(kind: str, sent: Item) -> Item:
    """Fields that a request may leave out, and that the SDKs' response types require."""
    defaults: Item = {"type": kind}
    if kind.endswith(_WITH_STATUS) and kind not in _WITHOUT_STATUS:
        defaults["status"] = "completed"
    if kind.startswith("tool_search_"):
        defaults["execution"] = "client" if sent.get("call_id") else "server"
    return defaults


def _reasoning(settings: Item) -> Item:
    """A request may give `experimental` with nothing set, but the response types refuse that."""
    is_unset = settings.get("experimental") in ({}, {"persistent": None})
    return without(settings, "experimental") if is_unset else settings


def _content(content: Any, role: str) -> list[Item]:
    blocks = [{"type": "input_text", "text": content}] if isinstance(content, str) else content
    return [_block(block, role) for block in blocks]


def _block(block: Item, role: str) -> Item:
    if role == "assistant" and block["type"] in ("input_text", "output_text"):
        return _filled(block | {"type": "output_text"}, {"annotations": []})
    return _filled(block, {"detail": "auto"}) if block["type"] == "input_image" else block


def _filled(value: Item, defaults: Item) -> Item:
    return value | {name: defaults[name] for name in defaults if value.get(name) is None}
