"""One run's requests to Transom.

Each model call syncs the run's messages, so nothing is stored twice. A run that is given a history
makes the session match it. One that is given none continues the session, and its first message
records that, since its `all_messages()` is then only the session's tail.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelResponse

from transom.client.adapters import (
    NO_WINDOW,
    about_reply,
    batches,
    check_window,
    fit_unstored,
    holds_conversation,
    log_warnings,
    logger,
    newest_batch,
)
from transom.client.answers import Window
from transom.client.clients import Client
from transom.client.options import Json, SessionFields
from transom.client.pydantic_ai.restoring import from_window
from transom.client.pydantic_ai.storing import Piece, split
from transom.errors import MessageNotFoundError, SessionNotFoundError, TransomError

CONTINUES = "transom_continues_session"
_USAGE = (
    "input_tokens",
    "output_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "cache_write_1h_tokens",
)


class Run:
    """Only a run's first write makes a session, so one that is erased meanwhile stays erased."""

    def __init__(
        self,
        client: Client,
        session_id: str,
        create: SessionFields,
        history: Sequence[ModelMessage],
        run_id: str,
    ) -> None:
        self.session_id = session_id
        self.owner = create.get("owner")
        self.continues = bool(history and (history[0].metadata or {}).get(CONTINUES))
        """Whether the session has messages before the run's."""
        self._client, self._create = client, create
        self._has_history = bool(history)
        self._first_run = (history[0].run_id or "") if history else run_id
        self._first_id: str | None = None
        self._window_id: str | None = None
        self._has_written = False

    def fit(self, messages: Sequence[ModelMessage], options: dict[str, Any]) -> list[ModelMessage]:
        pieces = split(messages, self._first_run)
        window: Window | None = None
        with suppress(SessionNotFoundError):
            envelopes, how = self._send_all_but_last(pieces, options["model"])
            window = self._client.window(
                self.session_id, append=envelopes, include="originals", **how, **options
            )
            self._wrote(pieces, created=window.created)
        # A replay can go back to messages that the session's cap has evicted.
        if window is None or not (holds_conversation(window) or window.dropped.messages):
            window = self._fit_alone(pieces, options)
        check_window(window, self.session_id)
        self._window_id = window.window_id or NO_WINDOW
        return from_window(window, pieces, options["instructions"], is_whole=self._is_whole)

    def store(self, messages: Sequence[ModelMessage]) -> None:
        pieces = split(messages, self._first_run)
        try:
            envelopes, how = self._send_all_but_last(pieces, None)
            self._append(pieces, envelopes, **how)
        except SessionNotFoundError:
            logger.warning("Session %r is gone, so the reply is not stored.", self.session_id)

    def take_back(self) -> None:
        """Set a failed run aside as a branch, or trying it again would ask the question twice.

        A run that has a history needs none of this, since the next one's history wins. An error
        here must not hide the one that ended the run.
        """
        if self._first_id is not None and not self._has_history:
            with suppress(TransomError):
                start = f"ext:{self._first_id}"
                self._client.append(self.session_id, [], rewind_from=start, keep_branch=True)

    @property
    def _is_whole(self) -> bool:
        """Whether the run's messages are the whole conversation."""
        return self._has_history and not self.continues

    def _send_all_but_last(
        self, pieces: Sequence[Piece], model: str | None
    ) -> tuple[list[Json], dict[str, Any]]:
        """Returns the last request's messages and options. There is seldom any other request."""
        prompt = [piece.envelope for piece in takewhile(lambda piece: piece.is_prompt, pieces)]
        rest = [piece.envelope for piece in pieces[len(prompt) :]]
        start = self._sync_from(rest)
        *earlier, last = batches(rest[start:])
        how: dict[str, Any] = {"sync": "all" if self._is_whole and not start else "tail"}
        how["create"] = not self._has_written and self._create
        for batch in earlier:
            self._append(pieces, [*prompt, *batch], model=model, **how)
            prompt, how = [], {}
        usage = _last_usage(pieces) if self._window_id else None
        return [*prompt, *last], how | about_reply(last, self._window_id, usage)

    def _sync_from(self, envelopes: list[Json]) -> int:
        """Where to begin. If one request cannot hold them all, that is at a stored one."""
        start = len(envelopes)
        while start := start - len(newest_batch(envelopes[:start])):
            # System text at the start of a sync would be taken for the prompt.
            if envelopes[start]["message"]["role"] not in ("system", "developer"):
                with suppress(SessionNotFoundError, MessageNotFoundError):
                    ref = f"ext:{envelopes[start]['external_id']}"
                    self._client.get_message(self.session_id, ref)
                    break
        return start

    def _append(self, pieces: Sequence[Piece], envelopes: list[Json], **options: Any) -> None:
        written = self._client.append(self.session_id, envelopes, **options)
        log_warnings(written, self.session_id)
        self._wrote(pieces, created=written.created)

    def _wrote(self, pieces: Sequence[Piece], *, created: bool) -> None:
        if self._has_written:
            return
        if created and self.continues:
            text = "Session %r was missing, and may have expired. Its earlier runs are lost."
            logger.warning(text, self.session_id)
        self._has_written = True
        self._first_id = next((piece.external_id for piece in pieces if not piece.is_prompt), None)
        self.continues |= not (self._has_history or created)

    def _fit_alone(self, pieces: Sequence[Piece], options: dict[str, Any]) -> Window:
        """Fit messages that the session does not hold, and store nothing."""
        options = {**(self._create.get("policy") or {}), **options}
        envelopes = [piece.envelope for piece in pieces if piece.is_prompt]
        envelopes += newest_batch([piece.envelope for piece in pieces if not piece.is_prompt])
        window = fit_unstored(self._client, envelopes, options)
        for record in window.records:
            record.message_ids = [envelopes[n]["external_id"] for n in record.positions or ()]
            record.id = record.external_id = next(iter(record.message_ids), None)
        return window


def _last_usage(pieces: Sequence[Piece]) -> Json | None:
    replies = [piece.message for piece in pieces if isinstance(piece.message, ModelResponse)]
    if not (replies and replies[-1].usage.input_tokens):
        return None
    return {name: getattr(replies[-1].usage, name) for name in _USAGE}
