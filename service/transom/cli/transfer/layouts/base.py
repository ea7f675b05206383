"""What a layout is: a way in which some program writes conversations as JSON."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.envelopes import Json


class Context(NamedTuple):
    """What the user asked for, and where to count what is not imported."""

    format: str | None
    has_session_id: bool
    left_out: Counter[str]
    """Its keys are plural nouns, such as "empty messages"."""


class Layout(ABC):
    """An instance reads the objects of one array, or of a file's top level.

    It may check an object's shape with `msgspec.convert`, whose errors are reported as faults.
    """

    name: ClassVar[str]
    long_fields: ClassVar[tuple[tuple[str, str], ...]] = ()
    """The fields that it gets as `Spooled`: a key, and the bracket that opens its value."""

    def __init__(self, context: Context) -> None:
        self.format = context.format
        self.left_out = context.left_out

    @abstractmethod
    def recognises(self, fields: Json) -> bool: ...

    @abstractmethod
    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        """Take an object, and yield each conversation that is complete."""

    def finish(self) -> Iterator[Conversation]:
        """Yield the last conversation, in a layout that spreads one over several objects."""
        return iter(())
