"""Puts a session's summary into the windows that lack some of its messages."""

from collections.abc import Sequence

from transom.compose.excerpts import Delimited, Excerpt, PlainText
from transom.compose.inserts import Block, Place, Room, Supplement
from transom.compose.result import IdOf, Notice, SummaryReport, Window
from transom.store.sessions import SessionState
from transom.store.summaries import SummaryRow
from transom.window.planner import Plan
from transom.window.policy import Rules
from transom.window.sizes import UNBOUNDED


def load(session: SessionState | None, summary: SummaryRow | None) -> list[Supplement]:
    """Nothing for a window as of a moment before the summary's last message."""
    if session is None or summary is None or summary.through > session.last_seq:
        return []
    loaded = LoadedSummary(
        summary.text.decode(),
        summary.through,
        covers_evicted=session.summary_covers_evicted,
        last_evicted=session.last_evicted and min(session.last_evicted, session.last_seq),
    )
    return [loaded]


def max_summary_tokens(rules: Rules) -> int:
    return UNBOUNDED if rules.max_tokens is None else rules.max_tokens // 4


class LoadedSummary:
    """A summary that `covers_evicted` messages is their only trace, so every window has it."""

    priority = 20

    def __init__(
        self, text: str, through: int, *, covers_evicted: bool, last_evicted: int | None = None
    ) -> None:
        self.size = len(text)
        self._text = Delimited(PlainText(text), "summary", "conversation_summary")
        self._through = through
        self._covers_evicted = covers_evicted
        self._last_evicted = last_evicted

    def fit(self, room: Room) -> list[Block]:
        if not (self._covers_evicted or (room.plan and room.plan.drops)):
            return []
        tokens = min(max_summary_tokens(room.rules), room.spare_tokens)
        fitted = self._text.within(tokens, room.target)
        block = _SummaryBlock(
            place=Place.AFTER_PROMPT,
            order=UNBOUNDED,  # It goes last, next to the history that it leads up to.
            inserts=fitted.inserts,
            warnings=fitted.excerpt.warnings("summary_truncated", "The summary"),
            through=self._through,
            last_evicted=self._last_evicted,
            excerpt=fitted.excerpt,
        )
        return [block]


class _SummaryBlock(Block, frozen=True, kw_only=True):
    through: int
    last_evicted: int | None
    excerpt: Excerpt

    def warnings_for(self, plan: Plan, id_of: IdOf) -> Sequence[Notice]:
        missing = [seq for seq in (plan.last_dropped, self.last_evicted) if seq is not None]
        if (last := max(missing, default=self.through)) <= self.through:
            return self.warnings
        detail = "Messages after the summary's last, up to this one, are not in the window either."
        return [*self.warnings, Notice("summary_behind", detail, id_of(last) if id_of else None)]

    def report(self, window: Window, id_of: IdOf) -> None:
        if self.excerpt.text:
            through = id_of(self.through) if id_of else None
            window.summary = SummaryReport(through, self.excerpt.tokens, self.excerpt.truncated)
