"""Writes entities, relationships and documents as text for a model.

Ids and values are users' data, so they are escaped wherever they could be read as a heading.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Raw, Struct

from transom.context.graph import BatchResult, Relationship
from transom.errors import InvalidRequestError

GAP = "\n\n"

_MAX_INDENTED_LENGTH = 2**20
_BREAKS = r"\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029"
_UNICODE_BREAK = re.compile("[\x85\u2028\u2029]")
_AMBIGUOUS = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028\u2029]|-\[|\]->|^[\s"]|\s$')
_SPACES = rf"[^\S{_BREAKS}]*+"
_TITLE = rf"#(?<!##)#*+{_SPACES}(?i:entity:|document:|relationships\b|not found\b)"
_OWN_TITLE = re.compile(_TITLE)
"""A quick test of whether a text needs `_OWN_HEADING`, whose lookbehind makes it slow."""
_OWN_HEADING = re.compile(rf"(?<![^{_BREAKS}])({_SPACES})(?={_TITLE})")
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')


class FormatOptions(Struct, frozen=True, kw_only=True):
    pretty_print: bool = True
    section_headers: bool = True
    include_metadata: bool = False
    """List the ids that were not found."""
    entity_order: Sequence[str] | None = None
    """The ids of the entities that come first. The rest follow, sorted by id."""


DEFAULTS = FormatOptions()


def format_entity(id: str, value: Any, options: FormatOptions = DEFAULTS) -> str:
    return f"{_heading('Entity', id, options)}\n{_json(id, value, options)}"


def format_entities(entities: Mapping[str, Any], options: FormatOptions = DEFAULTS) -> str:
    ids = in_order(entities, options.entity_order)
    return GAP.join(format_entity(id, entities[id], options) for id in ids)


def format_relationships(
    relationships: Iterable[Relationship], options: FormatOptions = DEFAULTS
) -> str:
    lines = [f"- {arrow(each)}" for each in dict.fromkeys(relationships)]
    return list_heading("Relationships", options) + "\n".join(lines) if lines else ""


def format_document(id: str, text: str, options: FormatOptions = DEFAULTS) -> str:
    """A document under its heading. A line that looks like such a heading gets a backslash."""
    safe = _OWN_HEADING.sub(r"\1\\", text) if _OWN_TITLE.search(text) else text
    return f"{_heading('Document', id, options)}\n{safe}"


def format_batch(batch: BatchResult, options: FormatOptions = DEFAULTS) -> str:
    """The whole batch, however long. Use `context_from_batch` to hold it to a budget."""
    parts = [
        format_entities(batch.entities, options),
        format_relationships(batch.relationships, options),
    ]
    if options.include_metadata and batch.not_found:
        parts.append(not_found_heading(options) + "\n".join(map(not_found_line, batch.not_found)))
    return GAP.join(filter(None, parts))


def in_order(ids: Iterable[str], first: Sequence[str] | None) -> list[str]:
    """The ids that are in `first`, in that order, and then the rest sorted."""
    present = set(ids)
    return list(dict.fromkeys([*(id for id in first or () if id in present), *sorted(present)]))


def arrow(relationship: Relationship) -> str:
    """A relationship as `subject -[predicate]-> object`."""
    subject, object = _name(relationship.subject), _name(relationship.object)
    return f"{subject} -[{_name(relationship.predicate)}]-> {object}"


def list_heading(title: str, options: FormatOptions) -> str:
    return f"### {title}\n" if options.section_headers else ""


def not_found_heading(options: FormatOptions) -> str:
    return list_heading("Not found", options) or "Not found:\n"


def not_found_line(id: str) -> str:
    return f"- {_name(id)}"


def _heading(kind: str, id: str, options: FormatOptions) -> str:
    if options.section_headers:
        return f"### {kind}: {_name(id)}"
    return f"{_quoted(id) if id.startswith(('#', '- ')) else _name(id)}:"


def _name(id: str) -> str:
    """An id as it is, or as a JSON string if it could be taken for more than one id."""
    return _quoted(id) if _AMBIGUOUS.search(id) else id


def _quoted(id: str) -> str:
    return _without_breaks(json.dumps(id, ensure_ascii=False))


def _without_breaks(text: str) -> str:
    """Escape the three Unicode line breaks that JSON allows inside a string."""
    return _UNICODE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _json(id: str, value: Any, options: FormatOptions) -> str:
    """Lay out a value without parsing it, so that its key order and number spellings stay."""
    text = msgspec.json.format(_encoded(id, value), indent=-1)
    if options.pretty_print and len(text) <= _MAX_INDENTED_LENGTH:
        indented = msgspec.json.format(text, indent=2)
        # Deep nesting would multiply the size by up to a hundred.
        text = indented if len(indented) <= 8 * len(text) + 4096 else text
    return _without_breaks(text.decode())


def _encoded(id: str, value: Any) -> bytes:
    try:
        text = msgspec.json.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidRequestError(f"The entity {id!r:.80} is not JSON: {error}.") from None
    if isinstance(value, Raw) and b"\\u" in text:
        # Undo \u escapes, which cost several times as many tokens as the letters themselves.
        return _JSON_STRING.sub(lambda s: msgspec.json.encode(msgspec.json.decode(s[0])), text)
    return text
