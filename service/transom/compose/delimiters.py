"""Wraps text in tags that mark it as data. Nothing inside can close the tag or forge another."""

import html
import re
from typing import Literal, TypeAlias

Tag: TypeAlias = Literal["context", "conversation_summary"]

# Lenient about case and spacing, as a model would be.
_TAG_START = re.compile(r"<(?=[\s/]*+(?:context|conversation_summary))", re.IGNORECASE)


def escaped(text: str) -> str:
    """Only what could pass for a delimiter changes, so code and markup stay readable."""
    return _TAG_START.sub("&lt;", text)


def delimited(tag: Tag, text: str, name: str | None = None) -> str:
    """`text` must have been `escaped`."""
    attribute = "" if name is None else f' name="{html.escape(name)}"'
    return f"<{tag}{attribute}>\n{text}\n</{tag}>"
