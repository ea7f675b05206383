"""Writes a chat app's messages in the format of Chat Completions.

An app keeps a whole reply as one message, with its tool calls and their results inside. A provider
wants the results as messages of their own, each just after its call.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from transom.cli.transfer import times
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.envelopes import Json
from transom.messages import jsontext
from transom.messages.formats.openai_chat import OpenAIChat

REASONING = "blocks of reasoning"


@dataclass
class _Call:
    key: Any
    """The app's id for it, if it has one."""
    call: Json
    outputs: list[str] = field(default_factory=list)
    fields: Json = field(default_factory=dict)


class ChatWriter:
    """Call `begin` for each of the app's messages, then the methods for its parts, then `end`."""

    def __init__(self, line: int, left_out: Counter[str], **fields: Any) -> None:
        """`fields` are a row's, such as `id` and `system`. The others become metadata."""
        self._conversation = Conversation(line, None)
        self._conversation.fields = _present(fields) | {"format": OpenAIChat.name}
        self._left_out = left_out
        self._line, self._role = line, ""
        self._fields: Json = {}
        self._result_fields: Json = {}
        self._time = fields.get("created_at")
        self._blocks: list[Json] = []
        self._calls: list[_Call] = []
        self._call_count = 0
        self._placeholder = ""
        self._accounted_for = True

    def begin(self, line: int, role: str, time: Any, **fields: Any) -> None:
        """A message with no time gets that of the one before it. `fields` become its metadata."""
        self._time = time if times.parse(time) or not self._time else self._time
        self._result_fields = _present(fields | {"created_at": self._time})
        if role != "tool":
            self._end_message()
            self._line, self._role, self._fields = line, role, self._result_fields
            self._accounted_for = False

    def text(self, text: str | None) -> None:
        if text and not text.isspace():
            self._add({"type": "text", "text": text})

    def image(self, url: Any) -> None:
        """Keep a user's image if the file holds it. An app's link would not work for a provider."""
        if self._role == "user" and isinstance(url, str) and url.startswith("data:image/"):
            self._add({"type": "image_url", "image_url": {"url": url}})
        else:
            self.attachment()

    def attachment(self) -> None:
        """Note a file that cannot be kept. A user's message with nothing else still has a turn."""
        self.leave_out("images and other attachments")
        self._placeholder = "[attachment]" if self._role == "user" else ""

    def call(self, name: Any, arguments: Any, key: Any = None) -> None:
        if self._role != "assistant":
            return self.leave_out("tool calls that are not the assistant's")
        if self._calls and all(call.outputs for call in self._calls):
            self._write()
        self._call_count += 1
        function = {"name": jsontext.as_text(name or "tool"), "arguments": _as_object(arguments)}
        call = {"id": f"call_{self._call_count}", "type": "function", "function": function}
        return self._calls.append(_Call(key, call))

    def result(self, output: Any, key: Any = None) -> None:
        """Answer the call with that key, or else the first that is open, or add to the last."""
        candidates = [call for call in self._calls if key and call.key == key] or self._calls
        if not candidates:
            return self.leave_out("tool results with no call")
        call = next((call for call in candidates if not call.outputs), candidates[-1])
        call.fields = call.fields or self._result_fields
        return call.outputs.append(jsontext.as_text(output))

    def leave_out(self, what: str) -> None:
        self._left_out[what] += 1
        self._accounted_for = True

    def unknown(self, kind: Any) -> None:
        self.leave_out(f"parts of type {jsontext.as_text(kind)!r:.40}")

    def end(self) -> Iterator[Conversation]:
        self._end_message()
        if self._conversation.history.length:
            yield self._conversation
        else:
            self.leave_out("conversations with no messages")

    def _add(self, block: Json) -> None:
        if self._calls:
            self._write()
        self._blocks.append(block)

    def _end_message(self) -> None:
        if not self._blocks:
            self.text(self._placeholder)
        if self._blocks or self._calls:
            self._write()
        elif not self._accounted_for:
            self.leave_out("empty messages")
        self._placeholder = ""

    def _write(self) -> None:
        message: Json = {"role": self._role, "content": self._blocks}
        if all(block["type"] == "text" for block in self._blocks):
            message["content"] = "\n\n".join(block["text"] for block in self._blocks) or None
        if self._calls:
            message["tool_calls"] = [call.call for call in self._calls]
        self._conversation.add_message(self._line, message, self._fields)
        for call in self._calls:
            if call.outputs:
                content = "\n\n".join(filter(None, call.outputs))
                result = {"role": "tool", "tool_call_id": call.call["id"], "content": content}
                self._conversation.add_message(self._line, result, call.fields)
        self._blocks, self._calls, self._accounted_for = [], [], True


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [])}


def _as_object(arguments: Any) -> str:
    """Providers want a JSON object, but an app's own tools also take code or a query."""
    try:
        parsed = jsontext.decode(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        parsed = {"input": arguments} if arguments else {}
    return jsontext.as_text(parsed)
