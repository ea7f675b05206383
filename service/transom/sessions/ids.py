"""Message ids, ETags, cursors, and the rules for names that callers choose.

An id or an ETag holds its session's epoch, so it never matches a later session with the same id.
"""

import re
import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Protocol, TypeAlias

import regex

from transom.errors import InvalidRequestError

Ref: TypeAlias = int | str
"""A message's id, its index as in Python, or `ext:` and its external id."""

_SEQ_RANGE = 2**48
_RANDOM_BITS = 24
_START_OF_TIME, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_MESSAGE_ID = re.compile(r"msg_([0-9a-f]{12})([0-9a-f]{12})")
_BRANCH_ID = re.compile(r"br_([0-9a-f]{12})([0-9a-f]{12})")
_WINDOW_ID = re.compile(r"win_([0-9a-f]{12})([0-7][0-9a-f]{15})")
_ETAG = re.compile(r'"([0-9a-f]{12})-([1-9][0-9]{0,17})(?:-([0-7][0-9a-f]{7}))?"')
_INDEX = re.compile(r"-?[0-9]{1,18}")
_BLANK = regex.compile(r"[\p{White_Space}\p{Default_Ignorable_Code_Point}]*")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Versioned(Protocol):
    @property
    def epoch(self) -> int: ...

    @property
    def version(self) -> int: ...

    @property
    def revision(self) -> int: ...


def etag(state: Versioned) -> str:
    """The revision is in it because after a fail-over, one version can name two histories."""
    revision = f"-{state.revision:08x}" if state.revision else ""
    return f'"{state.epoch:012x}-{state.version}{revision}"'


def parse_etag(text: str) -> tuple[int, int, int | None] | None:
    """The epoch, the version and the revision. The ETags of version 0.1 have no revision."""
    if (match := _ETAG.fullmatch(text)) is None:
        return None
    return int(match[1], 16), int(match[2]), int(match[3], 16) if match[3] else None


def matches(given: str, state: Versioned) -> bool:
    """Whether an ETag that a caller gave names this state."""
    known = state.epoch, state.version
    return parse_etag(given) in ((*known, state.revision), (*known, None))


def message_ids(epoch: int) -> Callable[[int], str]:
    """A function from a message's number to its id.

    An id spells out the number, so it needs no column and no index.
    """
    prefix = f"msg_{epoch:012x}"
    return lambda seq: prefix + (seq % _SEQ_RANGE).to_bytes(6).hex()


def seq_of(message_id: str, epoch: int) -> int | None:
    """The number in a message's id, or None if it is not an id of the session with this epoch."""
    match = _MESSAGE_ID.fullmatch(message_id)
    if match is None or int(match[1], 16) != epoch:
        return None
    return int.from_bytes(bytes.fromhex(match[2]), signed=True)


def index_of(ref: Ref) -> int | None:
    """The index that `ref` gives as a number or in digits, or None if it is an id."""
    return int(ref) if isinstance(ref, int) or _INDEX.fullmatch(ref) else None


def external_id_of(ref: Ref) -> str | None:
    """The external id that `ref` gives, or None if it is another kind of reference."""
    is_one = isinstance(ref, str) and ref.startswith("ext:") and not _CONTROL.search(ref)
    return str(ref).removeprefix("ext:") if is_one else None


def branch_id(epoch: int, number: int) -> str:
    return f"br_{epoch:012x}{number:012x}"


def branch_number(branch_id: str, epoch: int) -> int | None:
    """The number in a branch's id, or None if it is not an id of the session with this epoch."""
    match = _BRANCH_ID.fullmatch(branch_id)
    return int(match[2], 16) if match and int(match[1], 16) == epoch else None


def window_id(epoch: int, number: int) -> str:
    return f"win_{epoch:012x}{number:016x}"


def window_number(window_id: str, epoch: int) -> int | None:
    """The number in a window's id, or None if it is not an id of the session with this epoch."""
    match = _WINDOW_ID.fullmatch(window_id)
    return int(match[2], 16) if match and int(match[1], 16) == epoch else None


def next_window_number(last: int) -> int:
    """The low bits are random, so that an id from before a fail-over names no later window."""
    return ((last >> _RANDOM_BITS) + 1) << _RANDOM_BITS | secrets.randbits(_RANDOM_BITS)


def format_time(moment: datetime) -> str:
    """A time as text for a cursor, exact to the microsecond."""
    return f"{(moment - _START_OF_TIME) // _TICK:x}"


def parse_time(text: str) -> datetime:
    return _START_OF_TIME + int(text, 16) * _TICK


def check_name(what: str, name: str) -> str:
    """Refuse a name that could not stand in a URL's path."""
    if not 1 <= len(name) <= 255 or name in (".", "..") or "/" in name or _CONTROL.search(name):
        raise InvalidRequestError(
            f"{what} must have 1 to 255 characters, no `/` and no control character, "
            "and must not be `.` or `..`."
        )
    return name


def check_owner(name: str) -> str:
    check_not_blank("An owner's name", check_name("An owner's name", name))
    return name


def is_blank(name: str) -> bool:
    return _BLANK.fullmatch(name) is not None


def check_not_blank(what: str, name: str) -> None:
    """Call this only for something new. Version 0.1 took such names, and they still work."""
    if is_blank(name):
        raise InvalidRequestError(f"{what} must have a character that can be seen.")
