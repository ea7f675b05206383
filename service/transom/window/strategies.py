"""The built-in strategies."""

from collections.abc import Iterator
from typing import Literal

from transom.errors import InvalidRequestError
from transom.window.context import ContextWindow, newest_that_fit
from transom.window.sizes import Size
from transom.window.steps import Step


class SlidingWindowStrategy:
    """The longest run of newest steps that fits, and is within `window_size` if one is given."""

    reach = (0.0, 1.0)

    def __init__(
        self,
        window_size: int | None = None,
        window_mode: Literal["messages", "tokens"] = "messages",
    ) -> None:
        if window_size is not None and window_size <= 0:
            raise InvalidRequestError(f"`window_size` must be positive, not {window_size}.")
        if window_mode not in ("messages", "tokens"):
            raise InvalidRequestError(f"`window_mode` is messages or tokens, not {window_mode!r}.")
        self.window_size = window_size
        self.window_mode = window_mode

    def apply(self, context: ContextWindow) -> ContextWindow:
        context = context.within(**{self.window_mode: self.window_size})
        return context.keep(newest_that_fit(context, context.selection(), after=None))


class MiddleOutStrategy:
    """The oldest steps, in up to half the room, and the newest in all that is left."""

    reach = (0.5, 0.7)

    def apply(self, context: ContextWindow) -> ContextWindow:
        room, selection = context.room, context.selection()
        half = Size(room.tokens // 2, room.messages // 2, room.bytes // 2)
        head, _ = selection.fill(_oldest_within(context, half))
        tail = newest_that_fit(context, selection, after=head[-1].seq if head else None)
        return context.keep(head + tail)


BUILT_IN = (SlidingWindowStrategy, MiddleOutStrategy)


def _oldest_within(context: ContextWindow, room: Size) -> Iterator[Step]:
    size = Size()
    for step in context.oldest_first():
        size += context.size(step)
        if not size.within(room):
            return
        yield step
