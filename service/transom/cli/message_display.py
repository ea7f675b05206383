"""Messages, laid out for a person to read."""

from collections.abc import Iterable
from textwrap import indent
from typing import Any

from transom.cli.terminal import escape_controls, one_line
from transom.messages import FORMATS, FormatName, jsontext
from transom.messages.plain import as_plain_text


def paragraph(message: dict[str, Any], format: FormatName, notes: Iterable[str] = ()) -> str:
    """A heading of the role and `notes`, then the message's text.

    The text is indented, so that none of it can be mistaken for another message's heading.
    """
    read = FORMATS[format].read(message)
    heading = "  ".join([jsontext.as_text(message.get("role") or read.role), *notes])
    return f"{one_line(heading)}\n{indent(escape_controls(as_plain_text(read)), '    ')}\n"
