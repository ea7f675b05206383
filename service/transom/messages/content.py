"""What a message says, in no provider's shape.

A format reads its own JSON into these parts. Counting and conversion see only the parts. A part
that came from JSON remembers its `Slot`, so a window can change that one value in place and leave
the rest of the message as it was sent.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from msgspec import Struct

Body: TypeAlias = dict[str, Any]
Role: TypeAlias = Literal["system", "developer", "user", "assistant", "tool"]
SYSTEM_ROLES = ("system", "developer")


class Slot(Struct):
    """Where a value lives in a decoded message."""

    holder: Body
    key: str

    def set(self, value: Any) -> None:
        self.holder[self.key] = value


class Reshaping(Slot):
    """A slot that cannot hold a bare text. `fields` gives what takes the place of its key."""

    fields: Callable[[str], Body]

    def set(self, value: Any) -> None:
        fields = self.fields(value)
        if self.key not in fields:
            self.holder.pop(self.key, None)
        self.holder.update(fields)


class Text(Struct):
    text: str
    slot: Slot | None = None
    """None for a text that must not be shortened."""


class Media(Struct):
    """An image, a document or a sound: inline as base64 `data`, or by `url`, or by `file_id`."""

    kind: Literal["image", "file", "audio"]
    media_type: str | None = None
    data: str | None = None
    url: str | None = None
    file_id: str | None = None
    filename: str | None = None
    detail: str | None = None
    block: Body | None = None
    """The JSON that it was read from, if a block of text could stand in its place."""
    marker_slot: Slot | None = None
    """Where no text may stand beside `block`, setting this removes it and leaves a text nearby."""


class Reasoning(Struct):
    """Thinking: the text that can be read, and the length of the part that is encrypted."""

    text: str = ""
    sealed: int = 0


class Opaque(Struct):
    """A block or item that only its own provider understands, such as a server-side tool's."""

    type: str
    value: Any


class Compaction(Opaque):
    """A provider's summary of the conversation so far, whose text another model could read."""

    text: str


class Call(Struct):
    id: str
    name: str
    arguments: str
    type: str = "function"
    """Only `function` and `custom` (free-text arguments) can be converted to another format."""
    id_slot: Slot | None = None
    name_slot: Slot | None = None
    arguments_slot: Slot | None = None
    """Only where the arguments are stored as a text that ought to be JSON."""
    by_name: bool = False
    """Its result names the function, and may have no id. If the call has none, `id` is its name."""


class Result(Struct):
    call_id: str
    parts: "list[Text | Media | Opaque]"
    is_error: bool = False
    id_slot: Slot | None = None
    content_slot: Slot | None = None
    """None for a result whose content cannot be replaced by a text."""
    call_type: str = "function"
    """The type of the call that it answers, filled in for conversion."""
    name: str | None = None
    """The function's name, if the format's results have it. It is filled in for conversion too."""
    by_name: bool = False
    """It answers a call that is `by_name`. If it has no id, `call_id` is the function's name."""


class Tool(Struct):
    """A function that the model may call. The values are the caller's own, and are not checked."""

    name: Any
    description: Any
    schema: Any
    examples: Any = None


Part: TypeAlias = Text | Media | Reasoning | Opaque | Call | Result


class Message(Struct):
    """One message or Responses item. Any that carries results has the role `tool`."""

    role: Role
    parts: list[Part]
    name: str | None = None

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def results(self) -> list[Result]:
        return [part for part in self.parts if isinstance(part, Result)]

    @property
    def media(self) -> list[Media]:
        """Every image, file and sound in order, those inside results included."""
        return [
            inner
            for part in self.parts
            for inner in (part.parts if isinstance(part, Result) else (part,))
            if isinstance(inner, Media)
        ]

    @property
    def texts(self) -> list[Text]:
        """Every text in order, those inside results included."""
        return [
            inner
            for part in self.parts
            for inner in (part.parts if isinstance(part, Result) else (part,))
            if isinstance(inner, Text)
        ]
