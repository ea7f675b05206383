"""Puts a session's summary into the windows that lack some of its messages."""

from transom.compose.excerpts import Delimited, Excerpt, PlainText
from transom.compose.inserts import Block, Place, Room, Supplement
from transom.compose.result import IdOf, SummaryReport, Window
from transom.store.sessions import SessionState
from transom.store.summaries import SummaryRow
from transom.window.policy import Rules
from transom.window.sizes import UNBOUNDED


def load(session: SessionState, summary: SummaryRow | None) -> list[Supplement]:
    """Nothing for a window as of a moment before the summary's last message."""
    if summary is None or summary.through > session.last_seq:
        return []
    covers_evicted = session.first_evicted is not None and session.first_evicted <= summary.through
    return [LoadedSummary(summary.text.decode(), summary.through, covers_evicted=covers_evicted)]


def max_summary_tokens(rules: Rules) -> int:
    return UNBOUNDED if rules.max_tokens is None else rules.max_tokens // 4


class LoadedSummary:
    """A summary that `covers_evicted` messages is their only trace, so every window has it."""

    priority = 20

    def __init__(self, text: str, through: int, *, covers_evicted: bool) -> None:
        self.size = len(text)
        self._text = Delimited(PlainText(text), "summary", "conversation_summary")
        self._through = through
        self._covers_evicted = covers_evicted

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
            excerpt=fitted.excerpt,
        )
        return [block]


class _SummaryBlock(Block, frozen=True, kw_only=True):
    through: int
    excerpt: Excerpt

    def report(self, window: Window, id_of: IdOf) -> None:
        if self.excerpt.text:
            through = id_of(self.through) if id_of else None
            window.summary = SummaryReport(through, self.excerpt.tokens, self.excerpt.truncated)
