"""Whether two messages say the same thing, however their JSON is spelled.

A framework rarely sends a message back as it received it. It reorders keys, moves cache marks, adds
its SDK's empty fields, writes arguments out again, and may leave out the reasoning. So messages are
compared by their neutral parts, which keep only what the model reads.
"""

from hashlib import blake2b
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Raw, Struct

from transom.messages.by_hash import cached_by_hash
from transom.messages.content import (
    SYSTEM_ROLES,
    Body,
    Call,
    Media,
    Opaque,
    Part,
    Reasoning,
    Result,
    Text,
)
from transom.messages.dialects import Dialect
from transom.messages.facts import facts_of
from transom.messages.formats.base import Format, MalformedError

# A system message's other fields can change what the model is told, as an expiry does.
_SAID_BY_ITS_PARTS = frozenset(("role", "content", "parts", "name", "type", "id", "status"))


def _number(text: str) -> int | float:
    """1, 1.0 and 1e0 are one number, since JavaScript cannot tell them apart."""
    value = float(text)
    return int(value) if value.is_integer() else value


_DECODER = msgspec.json.Decoder(float_hook=_number)
_SORTED = msgspec.json.Encoder(order="sorted")


class Fingerprint(Struct, frozen=True):
    """Hashes of what a message says. A change to the recipe makes evicted messages look new."""

    content: bytes
    """Of everything but its reasoning."""
    whole: bytes
    has_cache_marks: bool
    kind: int
    """As `facts` classifies it."""

    @property
    def has_reasoning(self) -> bool:
        return self.content != self.whole


@cached_by_hash
def fingerprint(text: bytes | Raw, format: Format, *, joins_texts: bool = True) -> Fingerprint:
    """Raises `MalformedError` if `text` is not a message of this format.

    With `joins_texts`, a text is the same whether it is in one block or in several.
    """
    # Some formats turn an object into text as they read it, so the keys are sorted first.
    body = _DECODER.decode(_SORTED.encode(_DECODER.decode(text)))
    if not isinstance(body, dict):
        raise MalformedError("is not a JSON object")
    kind = facts_of(format.read(body), format.traits(body)).kind
    has_marks = _remove_cache_marks(body, format)
    tidy = format.tidy(body)
    whole, bare = _hash(tidy or body, format, joins_texts), tidy and format.without_thinking(tidy)
    content = _hash(bare, format, joins_texts) if bare and bare is not tidy else whole
    return Fingerprint(content, whole, has_marks, kind)


def mark_like(body: Body, example: Body, format: Format) -> None:
    """Leave `body` with one cache mark if `example` has any, spelled alike, and else with none."""
    _remove_cache_marks(body, format)
    if keys := [key for _, key in format.cache_marks(example)]:
        format.add_cache_mark(body, Dialect(cache_points="cachePoint" in keys))


def _remove_cache_marks(body: Body, format: Format) -> bool:
    """Remove them in place. Returns whether there were any."""
    marks = format.cache_marks(body)
    for container, key in reversed(marks):
        del container[key]
    return bool(marks)


def _hash(body: Body, format: Format, joins_texts: bool) -> bytes:
    message = format.read(body)
    essence = [message.role, message.name, *_essences(message.parts)]
    if not joins_texts:
        essence.append([len(part.text) for part in message.texts])
    if message.role in SYSTEM_ROLES:
        essence.append(_without_blanks({k: body[k] for k in body.keys() - _SAID_BY_ITS_PARTS}))
    elif format.itemises_replies and any(isinstance(part, Reasoning) for part in message.parts):
        # Such an item often has no text, and is valid only before the reply that it led to.
        essence = [format.item_id(_SORTED.encode(body)) or essence]
    return blake2b(_SORTED.encode(essence), digest_size=16).digest()


def _essences(parts: list[Any]) -> list[Any]:
    essences: list[Any] = []
    for is_text, run in groupby(parts, key=lambda part: isinstance(part, Text)):
        alike = list(run)
        essences += ["".join(part.text for part in alike)] if is_text else map(_essence, alike)
    return [essence for essence in essences if essence]


def _essence(part: Part) -> Any:
    match part:
        case Call():
            return ["call", part.id, part.name, _arguments(part)]
        case Result():
            return ["result", part.call_id, part.is_error, _essences(part.parts)]
        case Media():
            source = part.data or part.url or part.file_id or _without_blanks(part.block)
            return [
                part.kind,
                source,
                part.filename,
                None if part.detail == "auto" else part.detail,
            ]
        case Opaque():
            return ["opaque", part.type, _without_blanks(part.value)]
    return part


def _arguments(call: Call) -> str:
    """A custom tool's arguments are free text. A built-in tool's are fields of the SDK's."""
    if call.type == "custom":
        return call.arguments
    try:
        value = _DECODER.decode(call.arguments.strip() or "{}")
        return _SORTED.encode(value if call.type == "function" else _without_blanks(value)).decode()
    except (msgspec.DecodeError, RecursionError):
        return call.arguments


def _without_blanks(value: Any) -> Any:
    """An SDK writes the fields that the provider left out, as null or as an empty list."""
    if isinstance(value, list):
        return [_without_blanks(item) for item in value]
    if isinstance(value, dict):
        return {k: _without_blanks(v) for k, v in value.items() if v is not None and v != []}
    return value
