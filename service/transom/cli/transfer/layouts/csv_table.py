"""CSV with a row for each message, as a table dump or a spreadsheet saves it.

The rows of different sessions may be interleaved, so all go into a temporary database first.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, groupby
from operator import itemgetter
from typing import IO, Any

from transom.cli.transfer import csv_rows, times
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.envelopes import Json, role_of
from transom.cli.transfer.faults import FileError
from transom.cli.transfer.layouts.base import Context
from transom.messages import jsontext

NAME = "CSV with a session, a role and a content column"

_SESSIONS = ("session", "conversation", "thread", "chat", "dialogue", "dialog", "conv")
# Each column's names, from the surest.
_SESSION = tuple(name + end for end in ("_id", "id", "_uuid", "") for name in _SESSIONS)
_ROLE = ("role", "message_role", "speaker", "sender", "author")
_CONTENT = ("content", "message_content", "message_text", "text", "message", "body", "utterance")
_NULLS = ("", "NULL", "\\N")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+")


def has_header(head: str) -> bool:
    return any(csv_rows.header_in(line, _is_header) for line in head.splitlines())


def conversations(head: str, text: IO[str], context: Context) -> Iterator[Conversation]:
    """`head` is what has been read from `text` already."""
    table = csv_rows.Table(head, text, _is_header, "a `role` and a `content` column")
    with closing(sqlite3.connect("")) as store:
        store.execute("CREATE TABLE rows (session TEXT, line INT, row BLOB)")
        store.executemany("INSERT INTO rows VALUES (?, ?, ?)", _rows(table, context))
        store.execute("CREATE INDEX by_session ON rows (session, line)")
        found = store.execute("SELECT session, line, row FROM rows ORDER BY session, line")
        for _, rows in groupby(found, itemgetter(0)):
            yield _conversation(rows, context.format)


def _is_header(columns: list[str]) -> bool:
    return all(_first_of(names, columns) for names in (_ROLE, _CONTENT))


def _first_of(names: tuple[str, ...], columns: list[str]) -> str:
    return next((name for name in names if name in columns), "")


def _rows(table: csv_rows.Table, context: Context) -> Iterator[tuple[str, int, bytes]]:
    """Each row's session and line, and the JSON of its message and its other cells."""
    session, role, content = (_first_of(one, table.columns) for one in (_SESSION, _ROLE, _CONTENT))
    if not session and not context.has_session_id:
        advice = "Name it `session_id`, or pass --id if the file is one conversation."
        raise FileError(table.header_line, f"No column says which session a row is of. {advice}")
    for line, row in table.rows():
        # A message keeps its own indentation, unless the row shows that cells are padded.
        text = row.pop(content)
        text = text if row[role] == row[role].strip() else text.strip()
        cells = {name: cell.strip() for name, cell in row.items() if cell.strip() not in _NULLS}
        try:
            id = _session_id(cells.pop(session, ""), session) if session else ""
            message = _message(role_of(cells.pop(role, "")), text, cells)
        except ValueError as error:
            raise FileError(line, str(error)) from None
        if message:
            yield id, line, jsontext.encode([message, cells])
        else:
            context.left_out["empty messages"] += 1


def _session_id(cell: str, column: str) -> str:
    if not cell:
        raise ValueError(f"`{column}` is empty. Every row must name its session.")
    if _ROUNDED.fullmatch(cell):
        raise ValueError(f"A spreadsheet has rounded the id {cell:.40}. Save `{column}` as text.")
    return cell


def _message(role: str, text: str, cells: dict[str, str]) -> Json | None:
    if role == "tool" and "tool_call_id" in cells:
        return {"role": role, "tool_call_id": cells.pop("tool_call_id"), "content": text}
    if role == "assistant" and (calls := _calls(cells.pop("tool_calls", "null"))):
        return {"role": role, "content": None if text in _NULLS else text, "tool_calls": calls}
    if role in ("tool", "function"):  # With no call, a window would leave it out.
        cells["role"], role = role, "user"
    return {"role": role, "content": text} if text.strip() else None


def _calls(cell: str) -> Any:
    try:
        return jsontext.decode(cell)
    except (ValueError, RecursionError):
        raise ValueError("`tool_calls` must be JSON, as Chat Completions gives it.") from None


def _conversation(rows: Iterator[tuple[str, int, bytes]], format: str | None) -> Conversation:
    first = session, line, _ = next(rows)
    conversation, latest = Conversation(line, format), None
    conversation.fields["id"] = session
    for _, line, row in chain([first], rows):
        message, cells = jsontext.decode(row)
        if title := cells.get("title"):
            conversation.fields.setdefault("title", title)
        if (text := message["content"]) and text in _NULLS:
            conversation.notes.add(f"A message reads {text}, and is kept. It may be a dump's null.")
        conversation.add_message(line, message, cells)
        if time := times.parse(times.created_at(cells, conversation.notes)):
            if latest and time < latest:
                conversation.notes.add("Rows are not in order of time. The file's order is kept.")
            latest = time
    return conversation
