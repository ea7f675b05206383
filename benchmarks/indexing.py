"""What does the search index add to an append? `python -m benchmarks.indexing FILE`

Two servers take the same requests in turn. Transom has no switch for the index, so one of them is
started with that code cut out.
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.harness import Connection, Conversations, Timing, database, machine, stopwatch
from tests.support.postgres import sql
from tests.support.server import Server
from transom.messages import FORMATS
from transom.messages.plain import as_plain_text
from transom.tokens import vocabulary
from transom.tokens.tokenizer import Tokenizer, from_vocabulary

SINGLES, BULKS, BULK = 5000, 20, 5000

WITHOUT_THE_INDEX = """
from transom.compose import intake
from transom.store import word_rows

async def nothing(entries):
    return {}

intake.searchable_text = lambda message: ""
word_rows.insertion = lambda *_: "SELECT"
word_rows.batch_parameters = nothing
"""


def main(path: Path) -> None:
    history = Conversations(path).history(SINGLES + BULKS * BULK)
    data = vocabulary.find(vocabulary.O200K, None, offline=True)
    tiktoken = from_vocabulary(vocabulary.O200K, data)
    with server(indexed=True) as indexed, server(indexed=False) as bare:
        counting, bulk = Timing([]), (Timing([]), Timing([]))
        for n in range(BULKS):
            batch = list(islice(history, BULK))
            append_to_both((indexed, bare), f"bulk-{n % 3}", batch, bulk)
            counting.samples.append(count(tiktoken, batch))
        single = Timing([]), Timing([])
        for n, message in enumerate(history):
            append_to_both((indexed, bare), f"single-{n % 100}", message, single)
    report("one message", *single)
    report(f"{BULK:,} messages", *bulk)
    for name, timing in (("with", bulk[0]), ("without", bulk[1])):
        print(f"bulk {name} the index: {counting.median / timing.median:.2f} of tiktoken's rate")
    print(f"on {machine()}")


@contextmanager
def server(*, indexed: bool) -> Iterator[Connection]:
    with tempfile.TemporaryDirectory() as folder, database() as url:
        Path(folder, "sitecustomize.py").write_text("" if indexed else WITHOUT_THE_INDEX)
        with Server(url, env={"PYTHONPATH": folder}) as running:
            yield Connection(running.port)
        assert sql(url, "SELECT count(*) > 0 FROM transom_words") == [(indexed,)]


def append_to_both(
    servers: tuple[Connection, Connection], session: str, body: object, into: tuple[Timing, Timing]
) -> None:
    path, data = f"/v1/sessions/{session}/messages?create=true", json.dumps(body).encode()
    for n in (0, 1) if len(into[0].samples) % 2 else (1, 0):
        into[n].samples.append(stopwatch(partial(servers[n].request, "POST", path, data)))


def count(tiktoken: Tokenizer, batch: list[dict]) -> float:
    texts = [as_plain_text(FORMATS["openai_chat"].read(message)) for message in batch]
    return stopwatch(lambda: sum(map(tiktoken.encode, texts)))


def report(what: str, indexed: Timing, bare: Timing) -> None:
    """The mean takes in the appends that merge the index's pending list."""
    for name, average in (("median", statistics.median), ("mean", statistics.mean)):
        ours, base = average(indexed.samples), average(bare.samples)
        print(f"{what}, {name}: {ours:.2f} ms against {base:.2f} ms, {ours / base - 1:+.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
