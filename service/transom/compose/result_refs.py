"""How a marker names the tool result that it stands for, so that a model can ask for the rest.

A call's id is not enough. Some providers use the same one on every turn, and Gemini's results may
have none. So a reference adds the message's number, as in `call_1@17`. A second result under the
same id in that message is `call_1@17.1`.
"""

import re
from collections import Counter
from hashlib import blake2b
from typing import Any, NamedTuple, Self

from transom.messages.content import Message, Result
from transom.tokens.definitions import read_definitions

TOOL = "read_history"

_PLAIN_ID = re.compile(r"[A-Za-z0-9_.:|-]{1,64}")
_REF = re.compile(r"(.+)@([0-9]{1,15})(?:\.([0-9]{1,6}))?")


def offers_tool(tools: Any) -> bool:
    """Whether a request's `tools`, in any provider's shape, include the one that reads results."""
    return any(each.name == TOOL for each in read_definitions(tools, None, None).functions)


class ResultRef(NamedTuple):
    label: str
    seq: int
    repeat: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        found = _REF.fullmatch(text)
        return cls(found[1], int(found[2]), int(found[3] or 0)) if found else None

    def __str__(self) -> str:
        return f"{self.label}@{self.seq}" + (f".{self.repeat}" if self.repeat else "")

    def find_in(self, message: Message) -> Result | None:
        named = [result for result in message.results if _label(result) == self.label]
        return named[self.repeat] if self.repeat < len(named) else None


class ResultNamer:
    """Names the results of one step, in order. With no session, a number would mean nothing."""

    def __init__(self, *, has_session: bool) -> None:
        self._has_session = has_session
        self._seen = Counter[tuple[str, int]]()

    def name(self, result: Result, seq: int | None) -> str:
        if seq is None or not self._has_session:
            return _label(result)
        key = _label(result), seq
        self._seen[key] += 1
        return str(ResultRef(*key, self._seen[key] - 1))


def _label(result: Result) -> str:
    """The call's id. One that is long, or that could pass for markup, is replaced by its hash."""
    if _PLAIN_ID.fullmatch(result.call_id):
        return result.call_id
    return blake2b(result.call_id.encode(errors="replace"), digest_size=4).hexdigest()
