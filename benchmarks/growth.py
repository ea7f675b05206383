"""Does ten times the size cost at most 1.5 times as much? `python -m benchmarks.growth [ROW...]`

Each row is a function. It fills an empty server to a size, and returns the request to time. Two
servers, one ten times as full as the other, then take that request in turn. The session
cache is off, since it would hide what a window reads.
"""

import json
import sys
from base64 import b64encode
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from random import Random
from typing import NamedTuple

from benchmarks.harness import Connection, Timing, database, machine, stopwatch
from tests.support.api import assistant, call, chat, result, user
from tests.support.postgres import sql
from tests.support.server import Server
from transom.store.hashing import digest

GOAL = 1.5
WARM_UP, ROUNDS = 5, 30
PINS = 3000
NO_CACHE = {"TRANSOM_SESSION_CACHE_BYTES": "0"}


class Site(NamedTuple):
    """A server with a database of its own."""

    http: Connection
    database_url: str


Request = Callable[[], object]
Row = Callable[[Site, int], Request]
ROWS: dict[str, tuple[Row, int]] = {}
GROWING: set[str] = set()


def row(*, size: int, grows: bool = False) -> Callable[[Row], Row]:
    """Register a row, with the smaller of its two sizes. If its answer `grows`, so may its time."""

    def register(function: Row) -> Row:
        ROWS[function.__name__] = function, size
        if grows:
            GROWING.add(function.__name__)
        return function

    return register


@row(size=5000)
def page_by_a_common_value(site: Site, sessions: int) -> Request:
    add_sessions(site, sessions)
    return page_of_20(site, "metadata.app=shop")


@row(size=5000)
def page_by_a_rare_value(site: Site, sessions: int) -> Request:
    add_sessions(site, sessions)
    return page_of_20(site, "metadata.user=0")


@row(size=5000)
def page_by_a_common_and_a_rare_value(site: Site, sessions: int) -> Request:
    add_sessions(site, sessions)
    return page_of_20(site, "metadata.app=shop&metadata.user=0")


@row(size=5000)
def erasure_by_a_common_and_a_rare_value(site: Site, sessions: int) -> Request:
    add_sessions(site, sessions)
    users = count()

    def erase() -> None:
        path = f"/v1/sessions?metadata.app=shop&metadata.user={next(users)}"
        assert json.loads(site.http.request("DELETE", path)) == {"deleted": 25}

    return erase


@row(size=20, grows=True)
def screenshots_with_results_cleared(site: Site, steps: int) -> Request:
    """The window holds every step, so it grows with them. It must not read their screenshots."""
    add_screenshots(site, steps, {"keep_tool_results": 3, "max_tokens": 100_000})
    return window_of(site, "s", expected=1 + 2 * steps)


@row(size=20)
def screenshots_in_a_window_of_40_messages(site: Site, steps: int) -> Request:
    add_screenshots(site, steps, {"keep_tool_results": 3, "max_messages": 41})
    return window_of(site, "s", expected=41)


@row(size=2000)
def tool_loop_with_no_user_message(site: Site, steps: int) -> Request:
    policy = {"start_on": "user", "max_tokens": 8000}
    site.http.request("POST", "/v1/sessions", {"id": "s", "system_prompt": "Go.", "policy": policy})
    site.http.fill("s", (m for n in range(steps) for m in (call(f"c{n}"), result(f"c{n}"))))
    return window_of(site, "s", expected=1)


def pinned(place: int, brings: int) -> Row:
    """Pins the message at `place` in each of 3,000 turns. The size is the rest of the history."""

    def fill(site: Site, others: int) -> Request:
        site.http.request("POST", "/v1/sessions", {"id": "s", "policy": {"max_messages": 1}})
        for start in range(0, PINS, 100):
            turns = (
                [user(), call(f"c{n}"), result(f"c{n}"), assistant()]
                for n in range(start, start + 100)
            )
            envelopes = (
                {"message": message, "pinned": n == place}
                for turn in turns
                for n, message in enumerate(turn + chat(others // PINS))
            )
            site.http.fill("s", envelopes)
        return window_of(site, "s", expected=brings * PINS + 1)

    return fill


ROWS["pinned_user_messages"] = pinned(0, brings=1), 2 * PINS
ROWS["pinned_assistant_messages"] = pinned(3, brings=1), 2 * PINS
ROWS["pinned_tool_results"] = pinned(2, brings=3), 2 * PINS


def add_screenshots(site: Site, steps: int, policy: dict[str, int]) -> None:
    fields = {"id": "s", "format": "anthropic", "model": "claude-sonnet-4-5", "policy": policy}
    site.http.request("POST", "/v1/sessions", fields | {"messages": [user()]})
    for n in range(steps):
        data = b64encode(Random(n).randbytes(225_000)).decode()
        image = {
            "type": "image",
            "source": {"type": "base64", "media_type": "image/png", "data": data},
        }
        use = {"type": "tool_use", "id": f"c{n}", "name": "screenshot", "input": {}}
        shot = {"type": "tool_result", "tool_use_id": f"c{n}", "content": [image]}
        site.http.request("POST", "/v1/sessions/s/messages", [assistant([use]), user([shot])])


def window_of(site: Site, session: str, *, expected: int) -> Request:
    request = partial(site.http.request, "GET", f"/v1/sessions/{session}/window")
    assert len(json.loads(request())["messages"]) == expected
    return request


def page_of_20(site: Site, filters: str) -> Request:
    request = partial(site.http.request, "GET", f"/v1/sessions?limit=20&{filters}")
    assert len(json.loads(request())["data"]) == 20
    return request


def add_sessions(site: Site, number: int) -> None:
    """Sessions that all have one `app`, with 25 for each `user`. User 0 has the oldest.

    One is made by a request. The others are copies of its row, which is many times quicker.
    """
    site.http.request("POST", "/v1/sessions", {"id": "pattern"})
    keys = [digest("default", str(n)) for n in range(number)]
    users = [str(n // 25) for n in range(number)]
    copy = """
        INSERT INTO transom_sessions
        SELECT copy.* FROM transom_sessions pattern,
            unnest($1::uuid[], $2::text[]) WITH ORDINALITY AS new(key, owner, n),
            jsonb_populate_record(pattern, jsonb_build_object(
                'key', new.key, 'id', n - 1, 'updated_at', now() + n * interval '1 microsecond',
                'metadata', format('{"app":"shop","user":"%s"}', owner))) AS copy
    """
    sql(site.database_url, copy, keys, users)
    labels = [digest("default", "app", "shop")] * number
    labels += [digest("default", "user", user) for user in users]
    label = "INSERT INTO transom_labels SELECT * FROM unnest($1::uuid[], $2::uuid[])"
    sql(site.database_url, label, keys * 2, labels)


def measure(function: Row, size: int) -> tuple[float, float]:
    """The median milliseconds at `size` and at ten times that."""
    with ExitStack() as stack:
        requests = [prepare(stack, function, each) for each in (size, 10 * size)]
        small, large = timings = Timing([]), Timing([])
        for _ in range(WARM_UP + ROUNDS):
            for request, timing in zip(requests, timings, strict=True):
                timing.samples.append(stopwatch(request))
    return Timing(small.samples[WARM_UP:]).median, Timing(large.samples[WARM_UP:]).median


def prepare(stack: ExitStack, function: Row, size: int) -> Request:
    url = stack.enter_context(database())
    http = stack.enter_context(
        closing(Connection(stack.enter_context(Server(url, env=NO_CACHE)).port))
    )
    request = function(Site(http, url), size)
    sql(url, "VACUUM ANALYZE")  # Or it would happen by itself, in the middle of the timing.
    return request


def main(names: list[str]) -> int:
    if unknown := set(names) - set(ROWS):
        sys.exit(f"There is no row {min(unknown)}. The rows are {', '.join(ROWS)}.")
    met = []
    for name in names or ROWS:
        function, size = ROWS[name]
        small, large = measure(function, size)
        met.append(large / small <= (10 if name in GROWING else GOAL))
        print(
            f"{name.replace('_', ' '):44}{small:7.1f} ms at {size:,},{large:7.1f} ms at "
            f"{10 * size:,}: ratio {large / small:.2f}",
            flush=True,
        )
    print(f"The goal is at most {GOAL}. On {machine()}.")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
