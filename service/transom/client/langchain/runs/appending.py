"""Adds the messages of a run that has no checkpointer to the end of a session.

This does not sync. A sync would set aside whatever another run has added meanwhile, and would put a
run's system message in the place of the session's prompt. The run remembers what it has stored, and
its messages' own ids are their external ids, so the server refuses one that it has already.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple
from uuid import uuid4

from langchain_core.messages import BaseMessage

from transom.client.answers import Window, WindowRecord
from transom.client.langchain.messages import Outgoing, digest_of, id_of, is_reply
from transom.client.langchain.runs.base import Run, with_own_messages
from transom.client.options import WindowOptions
from transom.client.wire import encode
from transom.errors import (
    DuplicateExternalIdError,
    MessageNotFoundError,
    SessionNotFoundError,
    VersionConflictError,
)

# How many messages other writers may add after the input's last stored one, with that one found.
_LOOK_BACK = 16
_PLAIN_ID = re.compile(r"\w[\w.:-]{0,199}", re.ASCII)
_WRONG_GUESS = (VersionConflictError, DuplicateExternalIdError, MessageNotFoundError)


class _Stored(NamedTuple):
    digest: str
    external_id: str


class AppendingRun(Run):
    _input: str | None = None
    """A hash of the input without its ids, since a retry gets new ones."""
    _past: frozenset[str | None] = frozenset()
    """The ids of the input's messages that were stored before this run."""
    _stored: Sequence[_Stored] = ()
    _suffix = ""

    def note_failure(self) -> None:
        if self._stored:
            self._memory.failed = self

    def _write(self, state: list[Outgoing], wanted: WindowOptions | None) -> Window | None:
        options = {} if self._has_written else self._begin(state)
        with suppress(*_WRONG_GUESS):
            return self._add(state, wanted, options)
        self._past, self._stored = self._read_past(state), ()
        with suppress(DuplicateExternalIdError):
            return self._add(state, wanted, {})
        self._suffix = f":{uuid4().hex}"  # The program has used a message of long ago again.
        return self._add(state, wanted, {})

    def _begin(self, state: list[Outgoing]) -> dict[str, Any]:
        """Work out what of the input is stored already. Returns the first write's options."""
        self._input = _without_ids(state)
        failed, last = self._memory.failed, self._memory.last_stored
        if isinstance(failed, AppendingRun) and failed._input == self._input and failed._stored:
            self._past = failed._past
            return _replacing(failed._stored, keep_branch=len(failed._stored) > self._new(state))
        if not any(is_reply(each.message) for each in state):
            return {}
        # The program passes in earlier turns, and those may be stored with no external ids.
        names = list(map(self._name, state))
        if last in names:
            self._past = _ids(state[: names.index(last) + 1])
            return {"after": f"ext:{last}"}
        self._past = self._read_past(state)
        return {}

    def _new(self, state: list[Outgoing]) -> int:
        return len(_ids(state) - self._past)

    def _add(
        self, state: list[Outgoing], wanted: WindowOptions | None, options: dict[str, Any]
    ) -> Window | None:
        """Append what is new. If middleware has changed what was stored, set that aside first."""
        own = [each for each in state if each.message.id not in self._past]
        now = [_Stored(each.digest, self._name(each)) for each in own]
        same = _common_length(self._stored, now)
        if same < len(self._stored):
            options = {"rewind_from": f"ext:{self._stored[same].external_id}", "keep_branch": True}
        new = [each.named(self._name(each)) for each in own[same:]]
        window = self._send(new, wanted, **options)
        self._stored, self._memory.failed = now, None
        if now:
            self._memory.last_stored = now[-1].external_id
        return window

    def _read_past(self, state: list[Outgoing]) -> frozenset[str | None]:
        """The ids in the state, up to the newest that the session has."""
        places = {each.message.id: n for n, each in enumerate(state, 1)}
        session_id = self.place.session_id
        records = self._client.list_messages(session_id, order="desc", page_size=_LOOK_BACK)
        with suppress(SessionNotFoundError):
            ids = map(id_of, islice(records, len(state) + _LOOK_BACK - 1))
            return _ids(state[: next((places[id] for id in ids if id in places), 0)])
        return frozenset()

    def _name(self, outgoing: Outgoing) -> str:
        id = outgoing.message.id or ""
        return (id if _PLAIN_ID.fullmatch(id) else digest_of(encode(id))) + self._suffix

    def _for_model(
        self, pairs: list[tuple[BaseMessage, WindowRecord]], state: Sequence[BaseMessage]
    ) -> list[tuple[BaseMessage, WindowRecord]]:
        return with_own_messages(pairs, (each for each in state if each.id not in self._past))


def _replacing(attempt: Sequence[_Stored], *, keep_branch: bool) -> dict[str, Any]:
    """Options that remove a failed attempt, provided that nothing has been written since."""
    first, last = attempt[0].external_id, attempt[-1].external_id
    return {"rewind_from": f"ext:{first}", "after": f"ext:{last}", "keep_branch": keep_branch}


def _without_ids(state: list[Outgoing]) -> str:
    return digest_of(encode([[each.message.type, each.message.content] for each in state]))


def _ids(messages: list[Outgoing]) -> frozenset[str | None]:
    return frozenset(each.message.id for each in messages)


def _common_length(old: Sequence[_Stored], new: Sequence[_Stored]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))
