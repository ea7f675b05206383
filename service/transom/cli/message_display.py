"""Messages, laid out for a person to read."""

from collections.abc import Iterable
from textwrap import indent
from typing import Any

from transom.cli.terminal import inert, one_line
from transom.messages import FORMATS, jsontext
from transom.messages.content import FormatName
from transom.messages.plain import as_plain_text


def paragraph(message: dict[str, Any], format: FormatName, notes: Iterable[str] = ()) -> str:
    """The text is indented, so that none of it can pass for another message's heading."""
    read = FORMATS[format].read(message)
    heading = "  ".join([jsontext.as_text(message.get("role") or read.role), *notes])
    return f"{one_line(heading)}\n{indent(inert(as_plain_text(read)), '    ')}\n"
