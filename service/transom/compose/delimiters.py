"""Wraps text in tags that mark it as data. Nothing inside can close the tag or forge another."""

import html
import re
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias, get_args

from transom.messages.content import SYSTEM_ROLES, Body, Message
from transom.messages.formats.base import Format

Tag: TypeAlias = Literal["context", "conversation_summary", "recalled_messages"]

_NAMES = "|".join(get_args(Tag))
# Both are lenient about case and spacing, as a model would be. The history may hold source code
# that must reach the model as it is, such as `<ContextMenu>`, so there only a whole tag counts.
_TAG_START = re.compile(rf"<(?=[\s/]*+(?:{_NAMES}))", re.IGNORECASE)
_WHOLE_TAG = re.compile(rf"<(?=[\s/]*+(?:{_NAMES})(?:\s*+/?>|\s++[\w-]++\s*+=))", re.IGNORECASE)

_SIGNATURE = re.compile("signature|^encrypted_", re.IGNORECASE)
"""A reply's block with such a key is signed, and the provider refuses it if it changes."""
_ARGUMENTS = ("arguments", "args", "input")
"""What the model wrote in a call stays as it is."""


def escaped(text: str) -> str:
    """Only what could pass for a delimiter changes, so code and markup stay readable."""
    return _TAG_START.sub("&lt;", text)


def delimited(tag: Tag, text: str, name: str | None = None) -> str:
    """`text` must have been `escaped`."""
    attribute = "" if name is None else f' name="{html.escape(name)}"'
    return f"<{tag}{attribute}>\n{text}\n</{tag}>"


def imitated_in(message: Message, body: Body) -> bool:
    """Whether a message of the history holds something that could pass for a delimiter."""
    if message.role in SYSTEM_ROLES:  # The operator may well explain the tags in such a message.
        return False
    whole = any(_WHOLE_TAG.search(holder[key]) for holder, key in _strings_in(body, message))
    return whole or _WHOLE_TAG.search("".join(text.text for text in message.texts)) is not None


def escape_in(body: Body, format: Format) -> None:
    """Escape, in place, what `imitated_in` found."""
    for holder, key in _strings_in(body, format.read(body)):
        holder[key] = _WHOLE_TAG.sub("&lt;", holder[key])
    # A tag may also be spread over neighbouring blocks. It then begins at the last `<` of one.
    texts = format.read(body).texts
    starts = {match.start() for match in _WHOLE_TAG.finditer("".join(t.text for t in texts))}
    offset = 0
    for text in texts:
        before, bracket, after = text.text.rpartition("<")
        if bracket and text.slot and offset + len(before) in starts:
            text.slot.set(f"{before}&lt;{after}")
        offset += len(text.text)


def _strings_in(body: Body, message: Message) -> Iterator[tuple[Any, str | int]]:
    """Each string that may be escaped, as its container and its key there."""
    is_reply = message.role == "assistant"
    call_ids = {call.id for call in message.calls} | {result.call_id for result in message.results}
    holders: list[Any] = [body]
    while holders:
        holder = holders.pop()
        items = list(holder.items() if isinstance(holder, dict) else enumerate(holder))
        if is_reply and any(value and _SIGNATURE.search(str(key)) for key, value in items):
            continue
        for key, value in items:
            if is_reply and key in _ARGUMENTS:
                continue
            if isinstance(value, dict | list):
                holders.append(value)
            elif isinstance(value, str) and value not in call_ids:
                yield holder, key
