"""Wraps text in tags that mark it as data. Nothing inside can close the tag or forge another."""

import html
import re
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias, get_args

from transom.messages.content import Message, Opaque, Result

Tag: TypeAlias = Literal["context", "conversation_summary"]

# Lenient about case and spacing, as a model would be.
_TAG_START = re.compile(rf"<(?=[\s/]*+(?:{'|'.join(get_args(Tag))}))", re.IGNORECASE)


def escaped(text: str) -> str:
    """Only what could pass for a delimiter changes, so code and markup stay readable."""
    return _TAG_START.sub("&lt;", text)


def delimited(tag: Tag, text: str, name: str | None = None) -> str:
    """`text` must have been `escaped`."""
    attribute = "" if name is None else f' name="{html.escape(name)}"'
    return f"<{tag}{attribute}>\n{text}\n</{tag}>"


def imitated_in(message: Message) -> bool:
    """Whether a message of the history holds something that could pass for a delimiter."""
    return any(_TAG_START.search(holder[key]) for holder, key in _places_of_text(message))


def escape_in(message: Message) -> None:
    """Escape the texts of a message, in the JSON that it was read from."""
    for holder, key in _places_of_text(message):
        holder[key] = escaped(holder[key])


def _places_of_text(message: Message) -> Iterator[tuple[Any, str | int]]:
    """Each text as its container and its key there.

    System messages are left alone, since the operator may well explain the tags in one. So are the
    assistant's own blocks, which the provider may have signed.
    """
    if message.role in ("system", "developer"):
        return
    yield from ((text.slot.holder, text.slot.key) for text in message.texts if text.slot)
    if message.role == "assistant":
        return
    parts = (
        p for part in message.parts for p in (part.parts if isinstance(part, Result) else [part])
    )
    holders = [part.value for part in parts if isinstance(part, Opaque)]
    while holders:
        holder = holders.pop()
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if isinstance(value, str):
                yield holder, key
            elif isinstance(value, dict | list):
                holders.append(value)
