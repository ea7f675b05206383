"""A cache of the database's API keys, short-lived so that revoking one soon takes effect."""

import asyncio
from contextlib import suppress
from time import monotonic
from uuid import UUID

from transom.errors import UnavailableError
from transom.store import keys
from transom.store.database import Database
from transom.store.hashing import digest
from transom.store.keys import Grant

REFRESH_SECONDS = 1.5

_TRUST_SECONDS = 4.0
"""How long a cached answer may be used, even if refreshing it fails."""
_PAUSE_SECONDS = 0.02
"""The pause between look-ups. It bounds the work that wrong keys can cause."""


class Keyring:
    """Caches only valid keys, so that wrong ones cannot fill the memory.

    Requests with keys that are not cached share one look-up at a time, so they cannot fill the
    pool either.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._grants: dict[UUID, tuple[Grant, float]] = {}
        self._keyed = False
        self._keyless_until = 0.0
        self._wanted: set[UUID] = set()
        self._waiters: list[asyncio.Future[bool]] = []
        self._task: asyncio.Task[None] | None = None

    async def grant_of(self, key: str) -> Grant | None:
        hashed = digest(key)
        known = self._grants.get(hashed)
        if known is None or known[1] < monotonic():
            await self._ask(hashed)
            known = self._grants.get(hashed)
        return known[0] if known else None

    async def has_had_a_key(self) -> bool:
        if not self._keyed and self._keyless_until < monotonic():
            await self._ask()
        return self._keyed

    @property
    def was_keyless(self) -> bool:
        """Whether the latest look-up, however old, found that there has never been a key."""
        return bool(self._keyless_until) and not self._keyed

    async def refresh(self) -> None:
        """Renew what is known before it runs out, so that no request has to wait.

        An idle server stops calling this. What is known then runs out, and the next request asks.
        """
        if self._grants or self.was_keyless:
            await self._ask(*self._grants)

    async def close(self) -> None:
        if self._task is not None and self._task.cancel():
            await asyncio.wait([self._task])

    async def _ask(self, *hashes: UUID) -> None:
        """Wait for a look-up that begins after now, so that a key works as soon as it is made."""
        answered = asyncio.get_running_loop().create_future()
        self._wanted.update(hashes)
        self._waiters.append(answered)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._answer_all())
        if not await answered:
            raise UnavailableError("The database cannot confirm access. Try again shortly.")

    async def _answer_all(self) -> None:
        while self._waiters:
            (wanted, waiters), answered = self._take(), False
            try:
                with suppress(UnavailableError):
                    await self._look_up(wanted)
                    answered = True
            finally:
                # After a failure, those next in line fail too, rather than wait for a time-out.
                for waiter in waiters if answered else waiters + self._take()[1]:
                    if not waiter.done():
                        waiter.set_result(answered)
            await asyncio.sleep(_PAUSE_SECONDS)

    def _take(self) -> tuple[set[UUID], list[asyncio.Future[bool]]]:
        taken = self._wanted, self._waiters
        self._wanted, self._waiters = set(), []
        return taken

    async def _look_up(self, wanted: set[UUID]) -> None:
        async with self._database.connect() as connection:
            until = monotonic() + _TRUST_SECONDS
            self._keyed = self._keyed or await keys.ever_any(connection)
            found = await keys.grants(connection, wanted) if wanted else {}
        self._keyless_until = until
        for hashed in wanted - found.keys():
            self._grants.pop(hashed, None)
        self._grants.update((hashed, (grant, until)) for hashed, grant in found.items())
