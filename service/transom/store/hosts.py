"""Choosing among a URL's hosts, so that connections follow the primary through a fail-over."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from weakref import WeakSet

from transom.store import driver
from transom.store.driver import Connection, Setup
from transom.store.url import DatabaseURL, Host

_MAX_HEAD_START = 1.0


class Hosts:
    """Opens connections to a host that takes writes, or failing that to any that answers.

    The host that served last is asked first. If it is slow, the next is asked while it is still
    being waited for, so a silent host costs only its head start and not its whole time-out.
    """

    def __init__(self, url: DatabaseURL, timeout: float, setup: Setup) -> None:
        self.url = url
        self._setup = setup
        self._order = list(dict.fromkeys(url.hosts))
        self._connect_timeout = url.connect_timeout or timeout
        self._patience = timeout / 2
        self._head_start = min(_MAX_HEAD_START, self._patience / len(self._order))
        self._connections = WeakSet[Connection]()
        self._search: asyncio.Task[None] | None = None

    async def open(self) -> Connection:
        connection = await self._race(self._order)
        if connection.preferred:
            self._choose(connection.host)
        self._connections.add(connection)
        return connection

    def connections_to(self, host: Host) -> list[Connection]:
        return [connection for connection in self._connections if connection.host == host]

    def abandon(self, host: Host) -> None:
        """Cut every connection to a host, since each idle one would cost a request a time-out."""
        for connection in self.connections_to(host):
            connection.terminate()
        self._order.sort(key=lambda each: each == host)

    def look_for_better(self, avoided: Collection[Host]) -> None:
        """In the background, look for a preferred host that is not among the `avoided`.

        Connections to a standby, or to a primary that has been replaced, go on serving reads. So
        without this, nothing would ever move them.
        """
        if len(self._order) > 1 and (self._search is None or self._search.done()):
            self._search = asyncio.create_task(self._move_away(set(avoided)))

    def disconnect(self) -> None:
        """Close every connection at once. A polite close would wait for ever for a silent host."""
        for connection in list(self._connections):
            connection.terminate()

    async def close(self) -> None:
        if self._search is not None and self._search.cancel():
            await asyncio.wait([self._search])
        self.disconnect()

    def _choose(self, host: Host, avoided: Collection[Host] = ()) -> None:
        self._order.sort(key=lambda each: each != host)
        for connection in self._connections:
            connection.retired |= not connection.preferred or connection.host in avoided

    async def _move_away(self, avoided: set[Host]) -> None:
        with suppress(*driver.CONNECT_ERRORS):
            connection = await self._race([host for host in self._order if host not in avoided])
            connection.terminate()
            if connection.preferred:
                self._choose(connection.host, avoided)
        await asyncio.sleep(self._head_start)  # No other search begins until this one ends.

    async def _race(self, hosts: Sequence[Host]) -> Connection:
        if len(hosts) == 1:
            return await self._attempt(hosts[0])
        attempts: dict[Host, asyncio.Task[Connection]] = {}
        winner = None
        try:
            await self._run(list(hosts), attempts)
            winner = max(_opened(attempts), key=lambda each: each.preferred, default=None)
            if winner is None:
                raise _all_failed(attempts)
            return winner
        finally:
            for connection in _opened(attempts):
                if connection is not winner:
                    connection.terminate()
            for attempt in attempts.values():
                attempt.cancel()

    async def _run(self, hosts: list[Host], attempts: dict[Host, asyncio.Task[Connection]]) -> None:
        """Start attempts until one gives a preferred connection, or no more can be expected."""
        while not any(connection.preferred for connection in _opened(attempts)):
            if hosts:
                host = hosts.pop(0)
                attempts[host] = asyncio.create_task(self._attempt(host))
            if not (pending := [attempt for attempt in attempts.values() if not attempt.done()]):
                return
            # With a standby in hand, a silent host is not waited for to the end of its time-out.
            limit = self._head_start if hosts else self._patience if _opened(attempts) else None
            done, _ = await asyncio.wait(pending, timeout=limit, return_when="FIRST_COMPLETED")
            if not (done or hosts):
                return

    async def _attempt(self, host: Host) -> Connection:
        async with asyncio.timeout(self._connect_timeout):
            return await driver.open_connection(self.url, host, self._setup)


def _opened(attempts: dict[Host, asyncio.Task[Connection]]) -> list[Connection]:
    return [each.result() for each in attempts.values() if each.done() and not each.exception()]


def _all_failed(attempts: dict[Host, asyncio.Task[Connection]]) -> OSError:
    errors = {host: attempt.exception() for host, attempt in attempts.items()}
    reasons = [f"at {host}, {driver.describe(error)}" for host, error in errors.items() if error]
    return OSError("; ".join(reasons))
