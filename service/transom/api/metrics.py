"""Prometheus metrics. No label holds anything that a caller chose, so there are few of each.

With several workers, each writes to files in PROMETHEUS_MULTIPROC_DIR, and whichever is scraped
adds them up.
"""

import collections
import os
from functools import cache
from pathlib import Path

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)

from transom.compose.result import Window
from transom.runtime.caller import Spent
from transom.runtime.service import Service

MEDIA_TYPE = "text/plain; version=0.0.4"

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

_REQUESTS = Counter("transom_requests", "Requests answered.", ["method", "route", "status"])
_DURATION = Histogram(
    "transom_request_duration_seconds", "Time to answer.", ["method", "route"], buckets=_BUCKETS
)
_WINDOWS = Counter("transom_windows", "Windows handed back.")
_KEPT = Counter("transom_window_tokens_kept", "Tokens in windows.")
_DROPPED = Counter("transom_window_tokens_dropped", "Stored tokens that windows left out.")
_REPORTED = {
    kind: Counter(f"transom_reported_{kind}", f"{what} that providers reported.", ["model"])
    for kind, what in [
        ("input_tokens", "Input tokens, cached or not,"),
        ("cached_tokens", "Input tokens read from a cache"),
        ("output_tokens", "Output tokens"),
    ]
}
_WARNINGS = Counter("transom_warnings", "Warnings in answers.", ["code"])
_POOL_SIZE = Gauge("transom_pool_size", "Connections allowed.", multiprocess_mode="livesum")
_POOL = Gauge(
    "transom_pool_connections", "Connections open.", ["state"], multiprocess_mode="livesum"
)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    requests, duration = _series(method, route, status)
    requests.inc()
    duration.observe(seconds)


def count_answer(answer: object) -> None:
    if type(answer) is Window:  # A recording that is read back is not served again.
        _WINDOWS.inc()
        _KEPT.inc(answer.token_count)
        _DROPPED.inc(answer.dropped.tokens)
    if warnings := getattr(answer, "warnings", None):
        for code, count in collections.Counter(warning.code for warning in warnings).items():
            count_warning(code, count)


def count_warning(code: str, count: int = 1) -> None:
    _WARNINGS.labels(code).inc(count)


def count_usage(spent: Spent) -> None:
    for kind, counter in _REPORTED.items():
        counter.labels(spent.model or "other").inc(getattr(spent.usage, kind))


async def sample_pool(service: Service) -> None:
    """Every worker runs this as a background job, because a scrape reaches only one of them."""
    busy, idle = service.database.connections()
    _POOL_SIZE.set(service.settings.pool_size)
    _POOL.labels("busy").set(busy)
    _POOL.labels("idle").set(idle)


def exposition() -> bytes:
    if not (folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR")):
        return generate_latest(REGISTRY)
    _forget_dead_workers(Path(folder))
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _REQUESTS.labels(method, route, status), _DURATION.labels(method, route)


def _forget_dead_workers(folder: Path) -> None:
    """Drop the gauges of workers that have died. What they counted stays."""
    for file in folder.glob("gauge_livesum_*.db"):
        try:
            os.kill(int(file.stem.rpartition("_")[2]), 0)
        except ProcessLookupError:
            file.unlink(missing_ok=True)
