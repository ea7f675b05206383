"""Fills a block with the best candidates, and keeps it within its tokens."""

import json
from collections.abc import Iterator, Mapping, Sequence

from transom.compose.inserts import Insert
from transom.compose.quotes import Line, Quote, Speech, block_text, date_line
from transom.compose.target import Target
from transom.messages import jsontext
from transom.recall.choice import Candidate
from transom.relevance.ranking import LONG
from transom.store.quoted import Quotable
from transom.text.extract import MAX_CHARACTERS
from transom.text.passages import best_passage
from transom.tokens.plain_text import count_within

_MIN_LINE_TOKENS, _MIN_EXCERPT_TOKENS, _MAX_EXCERPT_TOKENS = 8, 40, 250
_MAX_READ_BYTES = 48 * 2**20


def worth_reading(candidates: Sequence[Candidate], tokens: int) -> Iterator[Candidate]:
    """The best candidates, enough for one and a half blocks, since their lengths are rough."""
    room, size = 1.5 * tokens, 0
    for candidate in candidates:
        is_of_use = candidate.matches or candidate.length <= tokens
        if room > 0 and is_of_use and size + candidate.size <= _MAX_READ_BYTES:
            yield candidate
            size += candidate.size
            room -= _MIN_LINE_TOKENS + min(candidate.length, max(_MAX_EXCERPT_TOKENS, tokens // 4))


def pack(
    found: Sequence[tuple[Candidate, Quotable]],
    weights: Mapping[int, float],
    tokens: int,
    target: Target,
    in_window: Sequence[bytes],
) -> tuple[list[Line], list[Insert]]:
    """The lines in order of time, and the message that holds them.

    A text that is among the bodies `in_window` is left out, as its copy may have another format.
    """
    packer = _Packer(weights, tokens - _size(_inserts([], target)), target, b"".join(in_window))
    chosen = [(line, each.number) for each, stored in found if (line := packer.take(each, stored))]
    while chosen:  # Tokens can split where lines meet, so the whole is counted too.
        lines = [line for line, _ in sorted(chosen, key=lambda each: (each[0].time, each[1]))]
        inserts = _inserts(lines, target)
        if (excess := _size(inserts) - tokens) <= 0:
            return lines, inserts
        del chosen[-1 - excess * len(chosen) // tokens :]
    return [], []


class _Packer:
    def __init__(
        self, weights: Mapping[int, float], room: int, target: Target, in_window: bytes
    ) -> None:
        self._in_window = in_window
        self._weights, self._counter = weights, target.counter
        self._room, self._long = room, min(LONG, room // 2)
        self._dates, self._speeches = set[str](), set[tuple[str, str]]()

    def take(self, candidate: Candidate, stored: Quotable) -> Line | None:
        """A message's line, if there is room for it. A long match may be quoted in part."""
        date = date_line(stored.time)
        room = self._room - (0 if date in self._dates else self._counter.text(f"{date}\n"))
        if room < _MIN_LINE_TOKENS:
            return None
        speech = Speech(stored.body, stored.format)
        if not speech.text.strip() or (speech.speaker, speech.text) in self._speeches:
            return None
        if self._is_in_window(speech.text):
            return None
        for passage in self._passages(candidate, speech, room):
            text = speech.line(passage)
            if (tokens := count_within(f"{text}\n", room, self._counter)) is not None:
                self._room = room - tokens
                self._dates.add(date)
                self._speeches.add((speech.speaker, speech.text))
                source = candidate.session.id, candidate.session.epoch, candidate.seq
                score, checksum = round(candidate.score, 3), speech.checksum(text)
                quote = Quote(*source, candidate.size, score, passage, checksum)
                return Line(text, stored.time, quote)
        return None

    def _is_in_window(self, text: str) -> bool:
        """A body is stored as its client sent it, and some clients escape all that is not ASCII."""
        if jsontext.encode(text) in self._in_window:
            return True
        return not text.isascii() and json.dumps(text).encode() in self._in_window

    def _is_long(self, candidate: Candidate, speech: Speech) -> bool:
        """The index's length is far too low for dense text, and it leaves out base64."""
        if candidate.length > self._long:
            return True
        limit = 2 * self._long
        return candidate.size > limit and count_within(speech.text, limit, self._counter) is None

    def _passages(
        self, candidate: Candidate, speech: Speech, room: int
    ) -> Iterator[tuple[int, int] | None]:
        """None for the whole text, and then ever shorter parts, as dense text has more tokens."""
        if len(speech.text) <= min(MAX_CHARACTERS, 10 * room):
            yield None
        if candidate.matches and room >= _MIN_EXCERPT_TOKENS and self._is_long(candidate, speech):
            start, text = 0, speech.searchable
            for characters_per_token in (3, 1.5, 0.5) if text.strip() else ():
                length = int(min(room, _MAX_EXCERPT_TOKENS) * characters_per_token)
                low, high = best_passage(text, self._weights, length)
                yield start + low, start + high
                start, text = start + low, text[low:high]


def _inserts(lines: Sequence[Line], target: Target) -> list[Insert]:
    return Insert.of("recall", "user", block_text(lines), target)


def _size(inserts: list[Insert]) -> int:
    return sum(insert.tokens for insert in inserts)
