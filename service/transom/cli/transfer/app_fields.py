"""Moves what an application keeps on its messages, such as ids and times, to their metadata.

Windows send a message as it was stored, and strict servers refuse a field that they do not know.
Providers keep adding fields of their own, so it is the applications' names that are recognised:
by a list, and by the endings and beginnings that ids, times and flags have.
"""

import re
from typing import Any, TypeAlias

from transom.messages import FORMATS, jsontext

Json: TypeAlias = dict[str, Any]

_MAX_METADATA_BYTES = 256 * 2**10
# In lower case, and without `_` or `-`.
_NAMES = frozenset(
    (
        *("id", "uuid", "messageid", "userid", "chatid", "runid", "requestid", "traceid"),
        *("sessionid", "conversationid", "threadid"),
        *("parent", "parentid", "parentuuid", "parentmessageid", "children", "childrenids"),
        *("timestamp", "ts", "time", "date", "datetime", "created", "createdat", "createtime"),
        *("updated", "updatedat", "updatetime", "sentat", "editedat"),
        *("model", "modelname", "provider", "usage", "tokens", "tokencount", "cost"),
        *("stopreason", "stopsequence", "finishreason", "done"),
        *("metadata", "meta", "feedback", "rating", "weight"),
    )
)
# In snake case. A provider's own field of such a shape links a result to its call.
_ID_TIME_OR_FLAG = re.compile(r"^(is|has)_|_(ids?|uuid|at|date|time|timestamp)$")
_LINKS = ("tool_call_id", "tool_use_id", "call_id")
_BETWEEN_WORDS = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|-")


def separate(message: Json, format: str | None) -> tuple[Json, Json]:
    """The provider's fields, and the application's. `format` is None while it is not known."""
    theirs = {key for key in message if _is_an_apps(key, has_role="role" in message)}
    if _is_responses_item(message, format):
        theirs.discard("id")
    elif "id" in theirs and not has_items(format):
        theirs.add("type")  # As in a whole reply of Anthropic's.
    return (
        {key: value for key, value in message.items() if key not in theirs},
        {key: value for key, value in message.items() if key in theirs},
    )


def with_metadata(envelope: Json, fields: Json, notes: set[str]) -> Json:
    """Add `fields` to an envelope's metadata. For any that do not fit, `notes` gets a warning."""
    metadata = envelope.get("metadata") or {}
    if not fields or not isinstance(metadata, dict):
        return envelope
    metadata, room = dict(metadata), _MAX_METADATA_BYTES - len(jsontext.encode(metadata))
    for key, value in fields.items():
        name = f"message.{key}" if key in metadata else key
        size = len(jsontext.encode({name: value}))
        if size > room or name in metadata:
            notes.add(f"`{key:.80}` does not fit in a message's metadata, and is left out.")
        else:
            metadata[name], room = value, room - size
    return envelope | {"metadata": metadata}


def has_items(format: str | None) -> bool:
    """Whether the format's messages are typed items, which may have ids from the provider."""
    return format in FORMATS and FORMATS[format].itemises_replies


def _is_an_apps(key: str, *, has_role: bool) -> bool:
    """An item with no role goes by the list alone, since each type of item has ids of its own."""
    name = _BETWEEN_WORDS.sub("_", key).lower()
    if name.replace("_", "") in _NAMES:
        return True
    return has_role and name not in _LINKS and bool(_ID_TIME_OR_FLAG.search(name))


def _is_responses_item(message: Json, format: str | None) -> bool:
    """Whether its `id` is the provider's, which ties it to the reasoning that it was made with."""
    if "role" not in message:
        return True
    has_type, has_prefix = "type" in message, str(message.get("id")).startswith("msg_")
    if format is None:
        return has_type and has_prefix and "stop_reason" not in message
    return has_items(format) and (has_type or has_prefix)
