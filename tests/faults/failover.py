"""Two servers on a primary and its streaming standby, and the ways in which those change places."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from tests.faults.rig import Fault, Rig, started
from tests.support.api import ok, user
from tests.support.replication import replicated_pair, url_of
from tests.support.server import Server, wait_until
from tests.support.writes import WRITES, filled


@contextmanager
def replicated_service(timeout):
    """The two servers list the hosts in opposite orders."""
    with ExitStack() as stack:
        pair = stack.enter_context(replicated_pair())
        urls = url_of(pair.primary, pair.standby), url_of(pair.standby, pair.primary)
        settings = {"TRANSOM_DATABASE_TIMEOUT": str(timeout)}
        yield ReplicatedService(pair, started(stack, *(Server(url, env=settings) for url in urls)))


class ReplicatedService:
    def __init__(self, pair, servers):
        self.pair, self.servers = pair, servers
        self.outages = defaultdict(list)
        """For each kind of failure, the seconds from it until both servers had stored a write."""
        silent, killed = (
            Fault(name, partial(self._fail_over, name, silently=silently))
            for name, silently in (("silent primaries", True), ("killed primaries", False))
        )
        # Two of each kind in a row, so that each host fails in each way.
        self.rig = Rig(servers, [silent, killed, killed, silent])

    def write_with_lost_etags(self):
        """Try each kind of write with the ETag of an append that a fail-over lost.

        Another append has been made in its place. Returns the status of each.
        """
        with self.servers[0].client() as http:
            sessions = {name: filled(http) for name in WRITES}
            self.pair.catch_up()
            self.pair.lag()
            lost = {name: _append(each, "Ada") for name, each in sessions.items()}
            self.pair.fail_over()
            self._wait_for_writes()
            for name, session in sessions.items():
                assert _append(session, "Bo").json()["version"] == lost[name].json()["version"]
            statuses = {
                name: WRITES[name].send(session, etag=lost[name].headers["etag"]).status_code
                for name, session in sessions.items()
            }
        self.pair.rebuild()
        return statuses

    def _fail_over(self, name, *, silently):
        start = time.monotonic()
        self.pair.fail_over(silently=silently)
        self._wait_for_writes()
        self.outages[name].append(time.monotonic() - start)
        self.pair.rebuild()

    def _wait_for_writes(self):
        with ThreadPoolExecutor() as threads:
            list(threads.map(_wait_for_a_write, self.servers))


def _append(session, text):
    answer = session.request("POST", "/messages", user(text))
    ok(answer, 201)
    return answer


def _wait_for_a_write(server):
    with server.client() as http:
        wait_until(lambda: http.post("/v1/sessions", json={}).is_success)
