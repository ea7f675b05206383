"""What does recall add to a window? `python -m benchmarks.recall airline.jsonl`"""

import argparse
import json
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.harness import Connection, Conversations, Timing, database, machine, stopwatch
from tests.support.postgres import sql
from tests.support.server import Server

ROUNDS = 200
OWNERS_SESSIONS, ALL_SESSIONS, SESSION_LENGTH = 200, 100_000, 50
PLAIN = {"max_tokens": 8000}
# Making them over HTTP would take ten minutes. These have no messages, and 500 other owners.
_OTHER_SESSIONS = """
    INSERT INTO transom_sessions
    SELECT (jsonb_populate_record(s, jsonb_build_object(
        'key', gen_random_uuid(), 'id', 'other-' || n, 'owner', 'other-' || n % 500))).*
    FROM transom_sessions s, generate_series(1, $1::int) AS n WHERE id = 'empty'
"""


def measure(name: str, http: Connection, session: str, questions: list[Any], scope: str) -> None:
    """Turns with recall and without alternate, and each asks another question."""
    recall, random = PLAIN | {"recall_tokens": 2000, "recall_scope": scope}, Random(1)

    def turn(policy: dict[str, Any]) -> float:
        body = json.dumps({"append": random.choice(questions), **policy}).encode()
        return stopwatch(partial(http.request, "POST", f"/v1/sessions/{session}/window", body))

    def is_indexed() -> bool:
        request = recall | {"recall_query": "flight"}
        return b"recall_incomplete" not in http.request(
            "POST", f"/v1/sessions/{session}/window", request
        )

    first = stopwatch(lambda: [*iter(is_indexed, True)])
    times = [(turn(PLAIN), turn(recall)) for _ in range(ROUNDS)]
    plain, recalling = (Timing(list(each)) for each in zip(*times, strict=True))
    print(
        f"| {name} | {plain.median:.1f} ms | {recalling.median - plain.median:.1f} ms "
        f"| {recalling.p99:.0f} ms | {first / 1000:.2f} s |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Time recall.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--long", type=int, default=1_000_000, help="messages in the long history")
    arguments = parser.parse_args()
    conversations = Conversations(arguments.file)
    print(machine())
    with database() as url, Server(url) as server, closing(Connection(server.port)) as http:
        http.request("POST", "/v1/sessions", {"id": "empty"})
        sql(url, _OTHER_SESSIONS, ALL_SESSIONS - OWNERS_SESSIONS)
        history = conversations.history(OWNERS_SESSIONS * SESSION_LENGTH)
        for number in range(OWNERS_SESSIONS):
            messages = list(islice(history, SESSION_LENGTH))
            fields = {"id": f"own-{number}", "owner": "ada", "messages": messages}
            http.request("POST", "/v1/sessions", fields)
        sql(url, "ANALYZE")
        measure("An owner's 200 sessions", http, "own-199", conversations.questions, "owner")
        for length in (10_000, arguments.long):
            http.fill(str(length), conversations.history(length))
            sql(url, "VACUUM ANALYZE")
            measure(f"{length:,} messages", http, str(length), conversations.questions, "session")
        [(size,)] = sql(url, "SELECT pg_total_relation_size('transom_segments')")
        print(f"The index takes {size / (arguments.long + 20_000):.0f} bytes a message.")


if __name__ == "__main__":
    main()
