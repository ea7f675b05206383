"""Does a search cost the same in a large database? `python -m benchmarks.search FILE`

Each database is filled twice over: in bulk, where an index row covers many messages, and with a
row for each message, as appends of one message leave it.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from benchmarks.harness import Connection, Conversations, Timing, database, machine, stopwatch
from tests.support.postgres import sql
from tests.support.server import Server
from transom.store.words import BLOCK_MESSAGES

SIZES = (10_000, 1_000_000)
SESSION = 5000
QUERIES = {"rare word": "xylocarp", "common word": "flight", "phrase": '"travel insurance"'}
ROUNDS = {"rare word": 200, "common word": 20, "phrase": 20}


def main(path: Path) -> None:
    conversations = Conversations(path)
    for singly in (False, True):
        with ExitStack() as stack:
            ports = [filled(stack, conversations, size, singly=singly) for size in SIZES]
            servers = [stack.enter_context(closing(Connection(port))) for port in ports]
            print("a row for each message" if singly else "written in bulk")
            for name in QUERIES:
                compare(servers, name)
    print(f"on {machine()}")


def filled(stack: ExitStack, source: Conversations, size: int, *, singly: bool) -> int:
    """A server's port. Forks make up the size, and five messages have the rare word."""
    url = stack.enter_context(database())
    port = stack.enter_context(Server(url)).port
    http = stack.enter_context(closing(Connection(port)))
    rare = {"role": "user", "content": f"Is the {QUERIES['rare word']} allowed on board?"}
    messages = list(source.history(SESSION))
    fill(http, "first", iter(messages), singly=singly)
    messages[500::1000] = [rare] * 5
    fill(http, "rare", iter(messages), singly=singly)
    for _ in range(size // SESSION - 2):
        http.request("POST", "/v1/sessions/first/fork")
    [(rows,)] = sql(url, "SELECT count(*) FROM transom_words")
    assert (rows == size) == singly
    return port


def fill(http: Connection, session: str, messages: Iterator[dict], *, singly: bool) -> None:
    path = f"/v1/sessions/{session}/messages"
    while batch := list(islice(messages, BLOCK_MESSAGES // 4 if singly else SESSION)):
        if singly:  # Removing a message splits its block, which is quicker than many appends.
            http.request("POST", f"{path}?create=true", [*batch, {"role": "user", "content": ""}])
            http.request("DELETE", f"{path}/-1")
        else:
            http.request("POST", f"{path}?create=true", batch)


def compare(servers: list[Connection], name: str) -> None:
    path, timings = f"/v1/search?q={quote(QUERIES[name])}", [Timing([]) for _ in servers]
    for http in servers:
        hits = http.request("GET", path).count(b'"snippet":')
        assert hits == (5 if name == "rare word" else 100), hits
    for _ in range(ROUNDS[name]):
        for http, timing in zip(servers, timings, strict=True):
            timing.samples.append(stopwatch(partial(http.request, "GET", path)))
    small, large = (timing.median for timing in timings)
    print(
        f"  {name}: {small:.1f} ms among {SIZES[0]:,}, {large:.1f} ms among {SIZES[1]:,}, "
        f"ratio {large / small:.2f}",
        flush=True,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
