"""Numbers the documents whose names an earlier one has, for a format that refuses a repeat."""

from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from transom.compose.render import sources_of, with_body
from transom.compose.target import Target
from transom.messages import jsontext
from transom.messages.facts import HAS_MEDIA
from transom.window.rows import Entry

_MAX_STEM_LENGTH = 190


def made_unique(messages: list[Entry], target: Target) -> list[Entry]:
    """Returns `messages` itself if no name is repeated.

    A name depends only on the documents before it, so it is the same in the next window.
    """
    if not target.output.names_documents:
        return messages
    taken: set[str] = set()
    numbers: dict[str, Iterator[int]] = {}
    renamed = [_renamed(m, taken, numbers, target) if _has_media(m) else m for m in messages]
    return messages if renamed == messages else renamed


def _has_media(message: Entry) -> bool:
    sources = sources_of(message)
    return any(source.traits & HAS_MEDIA for source in sources)


def _renamed(
    message: Entry, taken: set[str], numbers: dict[str, Iterator[int]], target: Target
) -> Entry:
    body, repeats = jsontext.decode(message.body or b""), False
    for _, slot in target.output.named_documents(body):
        name = slot.holder[slot.key]
        stem = name[:_MAX_STEM_LENGTH].rstrip()
        while name in taken:
            name, repeats = f"{stem} ({next(numbers.setdefault(stem, count(2)))})", True
        taken.add(name)
        slot.set(name)
    if not repeats:
        return message
    renamed = with_body(message, body, "repaired")
    longer = target.count(renamed.body or b"").tokens - target.count(message.body or b"").tokens
    return replace(renamed, tokens=message.tokens + max(0, longer))
