"""Limits, removes or places the marks by which some providers are told what to cache.

A mark has the provider cache the request up to that point. It costs no tokens, and is no part of
the prefix that is compared, so marks are settled after all else.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from transom.compose.inserts import Insert
from transom.compose.render import Rendered, sources_of, with_body
from transom.compose.target import Target
from transom.messages import jsontext
from transom.messages.effects import EFFORT, REMINDER
from transom.messages.facts import CACHE_MARK, CALL, RESULT, SYSTEM, USER
from transom.window.rows import Entry

_LOOK_BACK = 20
"""How many blocks before a mark the provider looks for a prefix that it has cached."""


class Hints(NamedTuple):
    """What the layout knows of the whole window, and placing marks depends on."""

    prefix_holds: bool
    """The next window will begin with this one, so caching this one pays."""
    has_marks: bool
    may_have_late_inserts: bool
    """False if no insert can follow any history, which spares the search for one."""


def settle(
    messages: list[Entry], mode: str, target: Target, tools: Any, hints: Hints
) -> list[Entry]:
    """Follow the policy's `cache_marks`."""
    limit = target.dialect.max_cache_marks
    if mode != "strip" and limit is None:
        return messages
    marks = _Marks(messages, target, has_marks=hints.has_marks)
    # The caller sends the tools, so their marks stay whatever happens here.
    free = 0 if mode == "strip" else max(0, (limit or 0) - len(target.output.cache_marks(tools)))
    in_system = marks.keep_newest(free, in_system=True)
    free -= in_system
    if mode == "auto" and target.dialect.caches_at != "nothing":
        marks.keep_newest(0, in_system=False)
        places = _best_places(messages, hints)
        skipped = {SYSTEM} if in_system else set()  # The caller's mark may have a longer life.
        skipped |= {CALL, RESULT} if target.dialect.caches_at == "no_tools" else set()
        marks.add((n for n in places if messages[n].kind not in skipped), free)
    else:
        marks.keep_newest(free, in_system=False)
    return marks.messages


def _best_places(messages: list[Entry], hints: Hints) -> Iterator[int]:
    """The indexes of the messages that are worth marking, best first.

    Writing to the cache costs more than not using it, so a history that slides is not marked.
    """
    history_from = next((n for n, m in enumerate(messages) if m.kind != SYSTEM), len(messages))
    if hints.prefix_holds and history_from < len(messages):
        yield _markable(messages, len(messages) - 1)
    if history_from:
        yield _markable(messages, history_from - 1)
    if not hints.prefix_holds:
        return
    backwards = range(len(messages) - 1, history_from - 1, -1)
    # The next turn moves recalled messages and a request's sections, but not what is before them.
    moving = _first_moving_insert(messages) if hints.may_have_late_inserts else None
    if moving is not None:
        yield _markable(messages, moving - 1)
    # Clearing the next results will change what follows those that are cleared already.
    if (cleared := next((n for n in backwards if _is_cleared(messages[n])), None)) is not None:
        yield cleared
    # What the last request cached may be too far back for the provider to find from these marks.
    end, cached = len(messages), _last_answered(messages, len(messages), (USER, RESULT))
    if moving is not None and cached is not None and cached < moving:
        opener = _last_answered(messages, moving, (USER,))
        end, cached = moving, _markable(messages, opener - 1) if opener else None
    if cached is not None and _blocks(messages[cached + 1 : end]) >= _LOOK_BACK:
        yield cached


def _first_moving_insert(messages: list[Entry]) -> int | None:
    """The index of the first insert that follows some history, and so opens the newest turn."""
    follows_history = False
    for index, message in enumerate(messages):
        if not isinstance(message, Insert):
            follows_history |= message.kind != SYSTEM
        elif follows_history:
            return index
    return None


def _last_answered(messages: list[Entry], end: int, kinds: tuple[int, ...]) -> int | None:
    """The index of the last message of these `kinds` that has a reply before `end`."""
    replied = False
    for index in reversed(range(end)):
        if replied and messages[index].kind in kinds:
            return index
        replied |= messages[index].kind not in (USER, RESULT)
    return None


def _blocks(messages: list[Entry]) -> int:
    return sum(1 + len(message.links or ()) for message in messages)


def _markable(messages: list[Entry], index: int) -> int:
    """The nearest index from this one back that is not of a reminder or a bare effort."""
    while index and messages[index].effect in (REMINDER, EFFORT):
        index -= 1
    return index


def _is_cleared(message: Entry) -> bool:
    return isinstance(message, Rendered) and "cleared" in message.changes


class _Marks:
    """A window's messages while their marks are changed. Only the marked ones are parsed."""

    def __init__(self, messages: list[Entry], target: Target, *, has_marks: bool) -> None:
        self.messages = list(messages)
        self._format, self._dialect = target.output, target.dialect
        suspects = enumerate(messages if has_marks else ())
        self._may_be_marked = [n for n, message in suspects if _may_be_marked(message)]

    def keep_newest(self, limit: int, *, in_system: bool) -> int:
        """Keep at most `limit` marks in the system messages, or the others. Returns how many."""
        kept = 0
        for index in reversed(self._may_be_marked):
            if (self.messages[index].kind == SYSTEM) != in_system:
                continue
            body = jsontext.decode(self.messages[index].body or b"")
            newest_first = self._format.cache_marks(body)[::-1]
            staying, going = newest_first[: limit - kept], newest_first[limit - kept :]
            kept += len(staying)
            for container, key in going:
                self._format.remove_cache_mark(container, key)
            if going:
                self.messages[index] = with_body(self.messages[index], body, "cache_marks")
        return kept

    def add(self, places: Iterator[int], limit: int) -> None:
        """Mark up to `limit` of these messages."""
        for index in dict.fromkeys(places):
            message = self.messages[index]
            body = jsontext.decode(message.body or b"")
            if limit and self._format.add_cache_mark(body, self._dialect):
                self.messages[index] = with_body(message, body, "cache_marks")
                limit -= 1


def _may_be_marked(message: Entry) -> bool:
    sources = sources_of(message)
    return any(source.traits & CACHE_MARK for source in sources)
