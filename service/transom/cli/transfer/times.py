"""Reads the time of a message, in the forms in which files give it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from transom.messages import jsontext

# In lower case and without `_` or `-`, from the surest name to the least sure.
_NAMES = (
    *("createdat", "createtime", "createdtime", "createddate", "created"),
    *("sentat", "timestamp", "ts", "datetime", "time", "date"),
)
_YEARS = range(1900, 3000)
"""Those that a server takes."""
_NUMBER = re.compile(r"[0-9]{1,19}(\.[0-9]+)?([eE]\+?[0-9]{1,2})?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST, _LATEST = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) for year in (1990, 2100))
"""A number is a time only if some unit puts it between these. Then no other unit does, and a
duration or a counter is not taken for a time in 1970."""


def parse(value: Any) -> datetime | None:
    """The time in ISO 8601 text or in a Unix time. It has no zone if the text has none."""
    text = jsontext.as_text(value).strip().upper()
    if _NUMBER.fullmatch(text):
        return _from_unix_time(Decimal(text))
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", text))).year in _YEARS:
            return moment
    return None


def created_at(fields: dict[str, Any], notes: set[str]) -> str | None:
    """The time among a message's fields, as an envelope takes it. Warnings are added to `notes`."""
    names = [name for name in fields if _plain(name) in _NAMES and fields[name] not in (None, "")]
    for name in sorted(names, key=lambda name: _NAMES.index(_plain(name))):
        if moment := parse(fields[name]):
            if moment.tzinfo is None:
                notes.add(f"`{name:.80}` has no time zone, and is read as UTC.")
            return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()
    notes.update(
        f"`{name:.80}` is not an ISO 8601 or Unix time. It is kept in the message's metadata, "
        "and the message gets the time of the import."
        for name in names
    )
    return None


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _from_unix_time(number: Decimal) -> datetime | None:
    for per_second in (1, 10**3, 10**6, 10**9):
        if _EARLIEST <= (seconds := number / per_second) < _LATEST:
            return _EPOCH + timedelta(microseconds=int(seconds * 10**6))
    return None
