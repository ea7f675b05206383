"""Telling a slow statement from one that will never be answered.

A statement time-out would bound every wait, but would also fail honest long work. So once a
connection has been busy for half a time-out, its own host is examined on another connection:

| The host                                        | Then                                          |
|-------------------------------------------------|-----------------------------------------------|
| Does not answer                                 | All its connections are cut.                  |
| Answers, but does not know the busy connection  | That one is cut: the name has a new server.   |
| Has commits that wait for a synchronous standby | Writers are cut, and it counts as `stalled`.  |
| Is a pooler that greets, but runs no statement  | Postgres is dead, or the pooler is only full. |

In the last case nothing can tell which, so a statement that has started gets a longer time.

A connection is cut, and its statement is never cancelled. Cancelling a commit's wait for a standby
would make the write visible, and its retry would then be acknowledged with no copy on the standby.
"""

import asyncio
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from time import monotonic
from typing import NamedTuple

import asyncpg
import structlog

from transom.store import driver
from transom.store.driver import Connection
from transom.store.hosts import Hosts
from transom.store.url import DatabaseURL, Host

_TIMEOUTS_BEHIND_A_FULL_POOLER = 6
_LOOKS_PER_TIMEOUT = 10

# It returns no array, whose type a new connection would first have to look up.
_ACTIVITY = """
    SELECT pg_postmaster_start_time(), string_agg(CAST(pid AS text), ','),
        string_agg(pid || ' ' || query_start, ',')
        FILTER (WHERE wait_event = 'SyncRep' AND query_start < now() - CAST($1 AS interval))
    FROM pg_stat_activity WHERE datname = current_database() AND usename = session_user
"""

_log = structlog.get_logger()


class _Activity(NamedTuple):
    server_started: datetime
    pids: set[int]
    waiting_commits: set[str]


class _Probe:
    """A connection of the watchdog's own, which it keeps for as long as a host is in doubt."""

    def __init__(self, url: DatabaseURL, host: Host, patience: float) -> None:
        self.greeted = False
        """Whether the latest look got as far as logging in. A pooler does that much by itself."""
        self._url, self._host, self._patience = url, host, patience
        self._connection: asyncpg.Connection | None = None

    async def look(self) -> _Activity:
        try:
            async with asyncio.timeout(self._patience):
                self.greeted = False
                if self._connection is None:
                    self._connection = await driver.connect(
                        self._url, self._host, target_session_attrs="any"
                    )
                self.greeted = True
                row = await self._connection.fetchrow(_ACTIVITY, timedelta(seconds=self._patience))
        except BaseException:
            self.close()
            raise
        started, pids, commits = row
        return _Activity(
            started, set(map(int, pids.split(","))), set(commits.split(",")) if commits else set()
        )

    def close(self) -> None:
        if self._connection is not None:
            self._connection.terminate()
            self._connection = None


class Watchdog:
    def __init__(self, hosts: Hosts, timeout: float) -> None:
        self.stalled: set[Host] = set()
        """Hosts that cannot commit. A write sent there would only tie up one more connection."""
        self._hosts = hosts
        self._timeout = timeout
        self._timers: dict[Connection, asyncio.TimerHandle] = {}
        self._overdue: dict[Connection, bool] = {}
        """Connections that have been busy for long, and whether each may be writing."""
        self._heard_at: dict[Host, float] = defaultdict(float)
        self._inquiries: dict[Host, asyncio.Task[None]] = {}

    def watch(self, connection: Connection, *, may_write: bool) -> None:
        later = asyncio.get_running_loop().call_later
        self._timers[connection] = later(self._timeout / 2, self._suspect, connection, may_write)

    def release(self, connection: Connection) -> None:
        self._timers.pop(connection).cancel()
        self._overdue.pop(connection, None)
        if not connection.is_closed():
            self._heard_at[connection.host] = monotonic()

    async def close(self) -> None:
        if cancelled := [inquiry for inquiry in self._inquiries.values() if inquiry.cancel()]:
            await asyncio.wait(cancelled)

    def _suspect(self, connection: Connection, may_write: bool) -> None:
        self._overdue[connection] = may_write
        inquiry = self._inquiries.get(connection.host)
        if inquiry is None or inquiry.done():
            self._inquiries[connection.host] = asyncio.create_task(self._inquire(connection.host))

    def _overdue_at(self, host: Host) -> list[Connection]:
        return [each for each in self._overdue if each.host == host and not each.is_closed()]

    async def _inquire(self, host: Host) -> None:
        probe = _Probe(self._hosts.url, host, self._timeout / 2)
        waiting: set[str] = set()
        try:
            while (suspects := self._overdue_at(host)) or host in self.stalled:
                activity = await self._examine(host, probe, suspects)
                before, waiting = waiting, activity.waiting_commits if activity else set()
                # One sighting could be the ordinary short wait at the end of a long statement.
                self._set_stalled(host, bool(before & waiting))
                self._cut_queued(host)
                await asyncio.sleep(self._timeout / _LOOKS_PER_TIMEOUT)
        finally:
            probe.close()

    async def _examine(
        self, host: Host, probe: _Probe, suspects: list[Connection]
    ) -> _Activity | None:
        asked_at = monotonic()
        with suppress(
            *driver.CONNECT_ERRORS
        ):  # A refusal, such as "too many clients", is an answer.
            try:
                activity = await probe.look()
            except OSError:
                if self._heard_at[host] < asked_at:
                    self._on_silence(host, greeted=probe.greeted)
            else:
                self._heard_at[host] = monotonic()
                self._cut_unknown(host, suspects, activity)
                return activity
        return None

    def _on_silence(self, host: Host, *, greeted: bool) -> None:
        if not greeted or any(each.direct for each in self._hosts.connections_to(host)):
            _log.warning("database_silent", host=str(host))
            self._hosts.abandon(host)
            return
        too_long_ago = monotonic() - _TIMEOUTS_BEHIND_A_FULL_POOLER * self._timeout
        for connection in self._overdue_at(host):
            if max(connection.started_at, self._heard_at[host]) < too_long_ago:
                connection.terminate()
        self._hosts.look_for_better({host})

    def _cut_unknown(self, host: Host, suspects: list[Connection], activity: _Activity) -> None:
        """Behind a pooler a connection has no server of its own, so there is nothing to compare."""
        for suspect in (each for each in suspects if each.direct):
            if suspect.server_started != activity.server_started:
                for connection in self._hosts.connections_to(host):
                    if connection.server_started == suspect.server_started:
                        connection.terminate()
            elif suspect.pid not in activity.pids:
                suspect.terminate()

    def _cut_queued(self, host: Host) -> None:
        """A wait in a pooler's queue is bounded as one for Transom's own pool is."""
        due = monotonic() - self._timeout * (1 - 1 / _LOOKS_PER_TIMEOUT)
        for connection in self._overdue_at(host):
            if not connection.direct and (connection.queued_at or due) < due:
                connection.terminate()

    def _set_stalled(self, host: Host, stalled: bool) -> None:
        if not stalled:
            self.stalled.discard(host)
            return
        if host not in self.stalled:
            _log.warning("database_stalled", host=str(host))
            self.stalled.add(host)
        for connection in self._overdue_at(host):
            if self._overdue[connection]:
                connection.terminate()
