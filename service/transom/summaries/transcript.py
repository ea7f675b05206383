"""Writes stored messages as the summarising model reads them.

    user (Ada): Where is order 7?
    assistant: [call c1: look_up({"order": 7})]
    tool: [error from c1: look_up({"order": 7})] The database is down.

Only a speaker starts a line. Further lines of a text are indented, so none can pass for a speaker.
"""

from collections.abc import Iterator, Sequence

from transom.messages import jsontext
from transom.messages.content import Call, Message, Part, Result
from transom.messages.formats.base import Format
from transom.messages.plain import as_plain_text

_MAX_NAME_LENGTH = 128
_MAX_REPEATED_ARGUMENTS_LENGTH = 200


class Transcript:
    """Give `entry` the messages in order. `earlier` are those before the first, newest first."""

    def __init__(self, format: Format, earlier: Sequence[bytes] = ()) -> None:
        self._format = format
        self._calls: dict[str, Call] = {}
        self._earlier_calls = (call for body in earlier for call in self._read(body).calls)

    def entry(self, body: bytes) -> str:
        message = self._read(body)
        self._calls |= {call.id: call for call in message.calls}
        return "\n".join(
            f"{speaker}: " + "\n  ".join(text.splitlines())
            for speaker, text in self._speeches(message)
        )

    def _read(self, body: bytes) -> Message:
        return self._format.read(jsontext.decode(body))

    def _speeches(self, message: Message) -> Iterator[tuple[str, str]]:
        """Each result is the tool's. In Anthropic's format, the user may say more beside them."""
        for result in message.results:
            outcome = "error from" if result.is_error else "result of"
            yield "tool", f"[{outcome} {self._call_of(result)}] {_plain(result)}"
        rest = [part for part in message.parts if not isinstance(part, Result)]
        if rest or not message.results:
            speaker = "user" if message.role == "tool" else message.role
            name = " ".join((message.name or "")[:_MAX_NAME_LENGTH].split())
            yield f"{speaker} ({name})" if name else speaker, "\n".join(map(_written, rest))

    def _call_of(self, result: Result) -> str:
        """The call is repeated in brief, since it may have been in an earlier prompt."""
        while result.call_id not in self._calls and (older := next(self._earlier_calls, None)):
            self._calls.setdefault(older.id, older)
        if (call := self._calls.get(result.call_id)) is None:
            return result.call_id
        more = "..." if len(call.arguments) > _MAX_REPEATED_ARGUMENTS_LENGTH else ""
        return f"{call.id}: {call.name}({call.arguments[:_MAX_REPEATED_ARGUMENTS_LENGTH]}{more})"


def _written(part: Part) -> str:
    return f"[call {part.id}: {_plain(part)}]" if isinstance(part, Call) else _plain(part)


def _plain(part: Part) -> str:
    return as_plain_text(Message("user", [part]))
