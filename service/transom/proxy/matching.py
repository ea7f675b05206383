"""Hashes a history, so that a request which names no session can find the one that it continues."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import dropwhile

import msgspec
from msgspec import Raw

from transom.compose.intake import refusal
from transom.messages.comparison import Fingerprint, fingerprint
from transom.messages.facts import ASSISTANT, REASONING, SYSTEM
from transom.messages.formats.base import Format, MalformedError


class HistoryHashes:
    """A hash for each beginning of a history. They ignore all that a sync does not compare.

    `scope` says who is asking. It goes into every hash, so other callers' hashes never match.
    """

    def __init__(self, scope: bytes, history: Sequence[bytes | Raw], format: Format) -> None:
        self._format = format
        spoken = list(
            dropwhile(lambda message: message.kind == SYSTEM, self._fingerprints(history))
        )
        self.prompt_length = len(history) - len(spoken)
        """How many system messages the history begins with."""
        self.opens_on_reply = bool(spoken) and spoken[0].kind == ASSISTANT
        self.beginnings = _chained(scope, spoken)
        """From the shortest to the whole history."""

    def followed_by(self, reply: Sequence[bytes]) -> bytes | None:
        """The hash of the whole history with `reply` at its end. None if only system text is."""
        if not self.beginnings:
            return None
        return [self.beginnings[-1], *_chained(self.beginnings[-1], self._fingerprints(reply))][-1]

    def _fingerprints(self, messages: Sequence[bytes | Raw]) -> list[Fingerprint]:
        found: list[Fingerprint] = []
        try:
            for message in messages:
                found.append(fingerprint(message, self._format))
        except (MalformedError, msgspec.DecodeError) as error:
            raise refusal(error, len(found), self._format) from None
        return found


def _chained(last: bytes, messages: list[Fingerprint]) -> list[bytes]:
    kept = (message for message in messages if message.kind != REASONING)
    return [last := sha256(last + message.content).digest()[:16] for message in kept]
