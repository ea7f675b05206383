"""The formats and the model that a window is made for."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from msgspec import Struct

from transom.messages import jsontext
from transom.messages.dialects import Dialect, dialect_on
from transom.messages.formats.base import Format
from transom.tokens.counter import Count, Counter

T = TypeVar("T")

_MEMO_SIZE = 50_000
_memo: dict[Hashable, Any] = {}


class Target(Struct, frozen=True):
    """`source` is the format of the stored messages, and `counter` counts for the model."""

    source: Format
    output: Format
    counter: Counter

    @property
    def converts(self) -> bool:
        return self.source is not self.output

    @property
    def dialect(self) -> Dialect:
        return dialect_on(self.output.host, self.counter.model.dialect)

    @property
    def takes_prefill(self) -> bool:
        return self.counter.model.takes_prefill or not self.dialect.repairs

    @property
    def takes_media(self) -> bool:
        return self.counter.model.takes_media or not self.dialect.repairs

    @property
    def takes_documents(self) -> bool:
        """A format that is one host's own does not pass through the model's chat template."""
        has_a_place = self.dialect.takes_documents or self.output.host is not None
        return self.dialect.extracts_documents or (self.takes_media and has_a_place)

    @property
    def takes_async_calls(self) -> bool:
        return self.dialect.async_calls and not self.converts

    @property
    def keeps_system_in_messages(self) -> bool:
        """Whether an output with a system field may have system messages in its list too."""
        allowed = self.output.system_in_messages and self.counter.model.system_in_messages
        return allowed and self.dialect.system == "anywhere"

    @property
    def takes_directives(self) -> bool:
        """Whether the stored settings and reminders mean to the model what they were meant to."""
        in_list = self.keeps_system_in_messages
        takes = in_list if self.output.has_system_field else self.dialect.takes_settings
        return takes and not self.converts

    def reads(self, is_document: bool) -> bool:
        """Whether the model takes a document, or else any other medium."""
        return self.takes_documents if is_document else self.takes_media

    def count(self, body: bytes) -> Count:
        """Count a message of the output that has no usable stored count."""
        return self.remembered(
            ("message", hash(body), len(body)),
            lambda: self.counter.message(self.output.read(jsontext.decode(body))),
        )

    def remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        """Do `work` once for each `key`, since a window repeats most of the last one's counting.

        The memo outlives the sessions that fill it, so a key holds hashes and never text.
        """
        key = (self.counter.stamp, self.output.name, key)
        value: T | None = _memo.get(key)
        if value is None:
            if len(_memo) >= _MEMO_SIZE:
                _memo.clear()
            value = _memo[key] = work()
        return value
