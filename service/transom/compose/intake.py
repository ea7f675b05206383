"""Checks, classifies and counts a message on its way in, so that no window has to."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Final, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from transom.compose import adapt, delimiters, media
from transom.compose.shorten import clear
from transom.errors import InvalidRequestError
from transom.messages import jsontext
from transom.messages.by_hash import cached_by_hash
from transom.messages.content import Body, Message
from transom.messages.facts import (
    CACHE_MARK,
    ESTIMATED,
    FACTS_VERSION,
    IMITATES_TAG,
    SYSTEM,
    UNTIDY,
    Facts,
    facts_of,
)
from transom.messages.formats.base import Format, MalformedError
from transom.text.extract import searchable_text
from transom.tokens.corrections import was_miscounted
from transom.tokens.counter import Count, Counter
from transom.window.rows import Entry

E = TypeVar("E", bound=Entry)
F = TypeVar("F", bound="FullEntry")

CALLERS_STAMP: Final = 0
"""The stamp of a count that the caller gave, which no window replaces."""
_VOID_STAMP: Final = -1
"""The stamp of a count that is known to be wrong, which every window replaces."""

_MIN_BYTES_TO_CLEAR = 1024
"""A shorter result is as quickly read and cleared as a stored form of it would be."""
_MAX_CLEARED_BYTES = 8 * 2**10

_MAX_TOKENS: Final = 2**31 - 1  # The column is an int4.
_YEARS = range(1900, 3000)
_NULL = Raw(b"null")


class Envelope(Struct, forbid_unknown_fields=True):
    message: Raw
    pinned: bool | None = None
    metadata: Raw = _NULL
    tokens: Annotated[int, Meta(ge=0, le=_MAX_TOKENS)] | None = None
    external_id: str | None = None
    original: Raw = _NULL
    created_at: Annotated[datetime, Meta(tz=True)] | None = None

    @property
    def has_labels(self) -> bool:
        """Labels are what a caller stores beside a message: external id, original and metadata."""
        return bool(self.external_id) or self.metadata != _NULL or self.original != _NULL


_ENVELOPE = msgspec.json.Decoder(Envelope)


class FullEntry(Entry, frozen=True):
    """An entry with the rest of its envelope, which no window needs."""

    external_id: str | None
    original: bytes | None
    dated_at: datetime | None
    """The time that the caller gave. Nothing is ordered by it."""
    reported: bytes | None
    """For a reply, the JSON of what the provider reported about it."""


class NewEntry(FullEntry, frozen=True):
    """A message that is about to be stored. It brings its text, so that indexing need not parse."""

    search_text: str


def read_all(
    messages: Sequence[bytes | Raw], format: Format, counter: Counter, first_position: int = 0
) -> list[NewEntry]:
    """Entries numbered from 1, or an error that gives the position of the first bad message."""
    numbered = enumerate(messages, first_position)
    return [read_one(raw, format, counter, position=n) for n, raw in numbered]


def read_one(
    raw: bytes | Raw,
    format: Format,
    counter: Counter,
    *,
    position: int = 0,
    replacing: FullEntry | None = None,
) -> NewEntry:
    """Read one message.

    If it is `replacing` another, it inherits what its envelope leaves out. The exception is
    `original`, which would keep the old text.
    """
    try:
        envelope, body = open_envelope(raw)
        format.check_new(body)
        message = format.read(body)
    except (MalformedError, msgspec.DecodeError) as error:
        raise refusal(error, position, format) from None
    external_id, dated_at = envelope.external_id, envelope.created_at
    if replacing is not None:
        external_id = replacing.external_id if external_id is None else external_id
        dated_at = dated_at or replacing.dated_at
    given = envelope.tokens is not None
    count = Count(envelope.tokens or 0, exact=False) if given else counter.message(message)
    text, metadata = bytes(envelope.message), _metadata(envelope, replacing)
    facts = _classify(text, body, message, format, exact=count.exact)
    return NewEntry(
        seq=replacing.seq if replacing else position + 1,
        kind=facts.kind,
        traits=facts.traits,
        links=facts.links,
        effect=facts.effect,
        ties=facts.ties,
        facts_version=FACTS_VERSION,
        tokens=min(count.tokens, _MAX_TOKENS),
        reasoning_tokens=count.reasoning,
        stamp=CALLERS_STAMP if given else counter.stamp,
        size=len(text) + len(metadata or b""),
        pinned=_pinned(envelope, facts, replacing),
        made_with=replacing.made_with if replacing else None,
        metadata=metadata,
        body=text,
        external_id=external_id,
        original=_original(envelope),
        dated_at=dated_at,
        reported=replacing.reported if replacing else None,
        search_text=searchable_text(message),
        # This must come last, because it changes `body`.
        cleared_body=_cleared_body(text, body, message, format, metadata),
    )


def refusal(error: Exception, position: int, format: Format) -> InvalidRequestError:
    """The error for a message that could not be read."""
    problem = error if isinstance(error, MalformedError) else f"is not valid: {error}"
    return InvalidRequestError(
        f"The message at position {position} {problem}. (Its format is {format.name}.)",
        position=position,
    )


def with_outdated_facts(entries: Sequence[Entry]) -> list[Entry]:
    """The entries that were classified under older rules, without repeats."""
    return list({e.seq: e for e in entries if e.facts_version < FACTS_VERSION}.values())


def reclassify(entry: Entry, format: Format) -> Entry:
    """Classify again a message that was stored under older rules. Its body must have been read."""
    text = entry.body or b""
    message = format.read(body := jsontext.decode(text))
    facts = _classify(text, body, message, format, exact=not entry.traits & ESTIMATED)
    miscounted = entry.stamp != CALLERS_STAMP and was_miscounted(message, text)
    cleared = _cleared_body(text, body, message, format, entry.metadata)
    stamp = _VOID_STAMP if miscounted else entry.stamp
    return _with_facts(entry, facts, stamp=stamp, cleared_body=cleared)


def _with_facts(entry: Entry, facts: Facts, **changes: Any) -> Entry:
    return msgspec.structs.replace(
        entry,
        kind=facts.kind,
        traits=facts.traits,
        links=facts.links,
        effect=facts.effect,
        ties=facts.ties,
        facts_version=FACTS_VERSION,
        **changes,
    )


def with_metadata(entry: E, metadata: bytes | None) -> E:
    cleared = entry.cleared_body
    return msgspec.structs.replace(
        entry,
        metadata=metadata,
        size=len(entry.body or b"") + len(metadata or b""),
        cleared_body=cleared if cleared and _is_small(cleared, metadata) else None,
    )


def with_labels(entry: F, envelope: Envelope) -> F:
    """`entry` with the external id, the original and the metadata that `envelope` gives."""
    metadata = _metadata(envelope, entry)
    return msgspec.structs.replace(
        entry if metadata == entry.metadata else with_metadata(entry, metadata),
        external_id=envelope.external_id or entry.external_id,
        original=_original(envelope) or entry.original,
    )


def with_json(entry: Entry, text: bytes, format: Format, counter: Counter) -> Entry:
    """`entry` with other JSON for the same message, classified and counted again.

    A count that the caller gave still holds.
    """
    facts, count = _facts_and_count(text, format, counter)
    changes: dict[str, Any] = {"body": text, "size": len(text) + len(entry.metadata or b"")}
    if entry.stamp == CALLERS_STAMP:
        facts = msgspec.structs.replace(facts, traits=facts.traits | ESTIMATED)
    else:
        tokens = min(count.tokens, _MAX_TOKENS)
        changes |= {"tokens": tokens, "reasoning_tokens": count.reasoning, "stamp": counter.stamp}
    new = _with_facts(entry, facts, cleared_body=None, **changes)
    # A long message also needs its `cleared_body`, which `cached_by_hash` may not hold.
    return new if len(text) < _MIN_BYTES_TO_CLEAR else reclassify(new, format)


@cached_by_hash
def _facts_and_count(text: bytes | Raw, format: Format, counter: Counter) -> tuple[Facts, Count]:
    message = format.read(body := jsontext.decode(text))
    count = counter.message(message)
    return _classify(bytes(text), body, message, format, exact=count.exact), count


def system_message(content: Any, format: Format, old: Entry | None = None) -> bytes:
    """The JSON of a system prompt. If it says what the `old` one does, that one's bytes."""
    if old is None or old.body is None:
        return jsontext.encode(format.system_message(content))
    body = jsontext.decode(old.body)
    new = format.system_message(content, body)
    return old.body if new == body else jsontext.encode(new)


def open_envelope(raw: bytes | Raw) -> tuple[Envelope, Body]:
    """A message may come bare or in an envelope. A bare one gets an empty envelope."""
    body = jsontext.decode(raw)
    if not isinstance(body, dict):
        raise MalformedError("is not a JSON object")
    if "message" not in body or "role" in body or "type" in body:
        return Envelope(Raw(raw)), body
    if not isinstance(body["message"], dict):
        raise MalformedError("is an envelope whose `message` is not an object")
    if not isinstance(body.get("metadata"), dict | None):
        raise MalformedError("is an envelope whose `metadata` is not an object")
    envelope = _ENVELOPE.decode(raw)
    if envelope.created_at is not None and envelope.created_at.year not in _YEARS:
        raise MalformedError(f"needs a `created_at` in the years {_YEARS[0]} to {_YEARS[-1]}")
    return envelope, body["message"]


def _classify(text: bytes, body: Body, message: Message, format: Format, *, exact: bool) -> Facts:
    ids = [call.id for call in message.calls if call.id_slot]
    tidy = format.tidy(body) is body and all(map(format.legal_id.fullmatch, ids))
    traits = format.traits(body) | (0 if exact else ESTIMATED) | (0 if tidy else UNTIDY)
    traits |= adapt.traits_of(message)
    may_have_tag = b"<" in text or b"\\u003" in text  # This rules out most messages at once.
    traits |= IMITATES_TAG if may_have_tag and delimiters.imitated_in(message, body) else 0
    traits |= CACHE_MARK if b"cache" in text and format.cache_marks(body) else 0
    return facts_in(body, message, format, traits)


def facts_in(body: Body, message: Message, format: Format, traits: int = 0) -> Facts:
    """The facts of a `message` that was read from `body`."""
    facts, effect, ties = facts_of(message, traits), format.effect(body), format.ties(body)
    if not (effect or ties):
        return facts
    return msgspec.structs.replace(facts, effect=effect, ties=[tie.stored for tie in ties] or None)


def _cleared_body(
    text: bytes, body: Body, message: Message, format: Format, metadata: bytes | None
) -> bytes | None:
    """A long message's JSON with markers for its media, or else with its results cleared.

    A window that clears results starts from either form, so the first is made only if clearing
    would remove those media too. This changes `body`.
    """
    if len(text) < _MIN_BYTES_TO_CLEAR:
        return None
    placed = media.replaceable(body, message, format)
    if placed and (not message.results or all(clears for clears, _ in placed)):
        for medium in placed.values():
            media.leave_out(medium, format)
        if _is_small(short := jsontext.encode(body), metadata):
            return short
    if not sum(map(clear, message.results)):
        return None
    return short if _is_small(short := jsontext.encode(body), metadata) else None


def _is_small(cleared_body: bytes, metadata: bytes | None) -> bool:
    """Every read of a row brings its cleared body and its metadata, so they must be small."""
    return len(cleared_body) + len(metadata or b"") <= _MAX_CLEARED_BYTES


def _pinned(envelope: Envelope, facts: Facts, replacing: Entry | None) -> bool:
    if envelope.pinned is not None:
        return envelope.pinned
    # A window keeps a message with an effect for as long as that holds, so it needs no pin.
    by_default = facts.kind == SYSTEM and not facts.effect
    if replacing is None or (facts.kind == SYSTEM and bool(facts.effect) != bool(replacing.effect)):
        return by_default
    return replacing.pinned


def _metadata(envelope: Envelope, replacing: Entry | None) -> bytes | None:
    if envelope.metadata == _NULL:
        return replacing.metadata if replacing else None
    metadata = bytes(envelope.metadata)
    return None if metadata == b"{}" else metadata


def _original(envelope: Envelope) -> bytes | None:
    return None if envelope.original == _NULL else bytes(envelope.original)
