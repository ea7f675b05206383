"""What the gate, the log and the metrics add to a request, in this process's CPU time.

python -m benchmarks.overhead
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from benchmarks.harness import database, machine

_REQUESTS = 2000
_ROUNDS = 15


async def measure(url: str) -> dict[str, float]:
    """Microseconds that each part takes, around an application that does nothing."""
    # Imported late: prometheus_client looks for its folder when it is first imported.
    from transom import logs
    from transom.api import metrics
    from transom.api.observe import note, observed
    from transom.auth import keys
    from transom.auth.gate import Gate
    from transom.auth.keyring import Keyring
    from transom.compose.result import Dropped, Window
    from transom.settings import Settings
    from transom.store.database import Database
    from transom.store.migrate import migrate

    await migrate(url)
    logs.configure(Settings())
    pool = Database(url)
    keyring, key = Keyring(pool), await keys.create(pool, "acme", read_only=False)
    gate, headers = Gate(Settings(), keyring), {"host": "t", "authorization": f"Bearer {key}"}
    sizes = {"token_count": 8000, "max_tokens": 8000, "dropped": Dropped(9, 900)}
    window = Window(messages=[], message_ids=[], exact=True, warnings=[], **sizes)
    scope = {"method": "GET", "path_template": "/v1/sessions/{id}/window", "state": {}}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]

    async def answer(scope: Any, _receive: Any, send: Any) -> None:
        note(scope, tenant="acme", key_id=key[:20])
        note(scope, id="support-42")
        metrics.count_answer(window)
        await send({"type": "http.response.start", "status": 200, "headers": []})

    async def discard(_message: Any) -> None:
        pass

    app = observed(answer)
    parts = {
        "key": lambda: gate.admit(headers, "127.0.0.1"),
        "request id, log and metrics": lambda: app(scope, None, discard),
    }
    try:
        return {name: await _microseconds(part) for name, part in parts.items()}
    finally:
        await keyring.close()
        await pool.close()


async def _microseconds(part: Callable[[], Awaitable[Any]]) -> float:
    rounds = []
    for _ in range(_ROUNDS):
        start = time.thread_time()
        for _ in range(_REQUESTS):
            await part()
        rounds.append((time.thread_time() - start) / _REQUESTS * 1e6)
    return statistics.median(rounds)


def main() -> None:
    with database() as url, tempfile.TemporaryDirectory() as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # As with several workers: the dearer way.
        with Path(folder, "log").open("w") as log, redirect_stderr(log):
            costs = asyncio.run(measure(url))
    for name, cost in costs.items():
        print(f"{name:30}{cost:6.1f} µs")
    print(f"{'in all':30}{sum(costs.values()):6.1f} µs on {machine()}, {sys.platform}")


if __name__ == "__main__":
    main()
