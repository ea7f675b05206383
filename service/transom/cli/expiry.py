"""The option that says when a key expires."""

import re
from datetime import UTC, datetime, timedelta

import click

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_expiry(value: str) -> datetime:
    """A duration from now, or an ISO 8601 date or time. One with no offset is in UTC."""
    now = datetime.now(UTC)
    try:
        if duration := re.fullmatch(r"([0-9]+)([smhdw])", value):
            moment = now + timedelta(**{_UNITS[duration[2]]: int(duration[1])})
        else:
            moment = datetime.fromisoformat(value)
            moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{value!r} is not a duration, such as 90m, 12h or 30d, nor a date or time before "
            "the year 10000, such as 2030-01-31 or 2030-01-31T09:00+01:00."
        ) from None
    if moment <= now:
        raise click.BadParameter(f"{value!r} is not in the future.")
    return moment
