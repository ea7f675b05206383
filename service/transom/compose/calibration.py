"""Corrects a window's estimated count by what the provider reported for an earlier window.

Estimates err high, but by how much depends on the text. So a report is not taken for a ratio that
holds for any text. It says how large one window really was, and a later window is counted as:

- its exact counts, as they are;
- what it shares with the measured window, as at most all that was reported for that one;
- the rest by its estimate, with a margin if the estimates have proved low.

The count is then close while the window only grows. When the cut moves, it is high for one turn.
"""

from math import ceil

from msgspec import Struct

from transom.compose.inserts import Insert
from transom.compose.layout import Layout
from transom.messages.facts import ESTIMATED, SYSTEM

_MARGIN = 1.25
"""How much denser than the measured text any new text may be, without being counted too low."""
_FRAMING = 200
"""Roughly the most that a chat template adds by itself. It says nothing about the text."""
_SHORT_TURN = 600
_TOLERANCE = 0.05


class Estimate(Struct, frozen=True, array_like=True):
    """A window's count before any correction."""

    exact: int
    estimated: int
    beside_history: int
    """The part of `estimated` that is tools, system text and context."""

    @classmethod
    def of(cls, layout: Layout) -> "Estimate":
        request, exact, beside = layout.request, 0, 0
        for message in layout.sent:
            if not message.traits & ESTIMATED:
                exact += message.tokens
            elif message.kind == SYSTEM or type(message) is Insert:
                beside += message.tokens
        if request.exact:
            exact += request.tokens
        else:
            beside += request.tokens
        return cls(exact, max(0, layout.token_count - exact), beside)

    def is_plausible(self, reported: int) -> bool:
        """Whether the provider can have counted `reported` tokens for this very window."""
        own, slack = reported - self.exact, _FRAMING // 10
        plausible = self.estimated / 3 - slack <= own <= 2.5 * self.estimated + _FRAMING
        return plausible and own > 0 and self.estimated > 0


class Measurement(Struct, frozen=True, array_like=True):
    """A window's estimate, and the provider's own count of that window."""

    model: str
    stamp: int
    """Identifies the counter that made the estimate."""
    through: int
    """The number of the last message that was measured, and has not been edited since."""
    estimate: Estimate
    reported: int

    @property
    def excess(self) -> int:
        """By how many tokens the estimate was too high. It is negative if that was too low."""
        return self.estimate.exact + self.estimate.estimated - self.reported

    def excess_in(self, layout: Layout) -> int:
        """How many tokens can safely be taken off another window's count, or must be added."""
        then, now = self.estimate, Estimate.of(layout)
        new = max(0, now.beside_history - then.beside_history) + sum(
            message.tokens
            for message in layout.sent
            if message.seq > self.through and message.traits & ESTIMATED and message.kind != SYSTEM
        )
        shared = min(then.estimated, max(0, now.estimated - new))
        corrected = self._count_of_shared(shared) + self._count_of_new(now.estimated - shared)
        return now.estimated - ceil(corrected)

    def _count_of_shared(self, estimated: int) -> float:
        """The corrected count of the text that was also in the measured window.

        If that window was counted too low, nothing says which of its messages were the cause. So a
        part of it is charged twice its share of the shortfall, up to the whole.
        """
        measured = self.estimate.estimated
        if self.excess >= 0:
            return min(estimated, measured - self.excess)
        return estimated - self.excess * min(1, 2 * estimated / measured)

    def _count_of_new(self, estimated: int) -> float:
        """The corrected count of the text that was not in the measured window.

        In a small window, one short turn at its full estimate would undo the correction. So such a
        turn is counted nearer to its likely size, once the gap is over `_TOLERANCE`.
        """
        measured = self.estimate.estimated
        ratio = (measured - self.excess + _FRAMING) / (measured + _FRAMING)
        if ratio * _MARGIN >= 1:
            return estimated * ratio * _MARGIN
        likely_excess = min(estimated, _SHORT_TURN) * self.excess / measured
        return estimated - max(0, likely_excess - _TOLERANCE * self.reported)
