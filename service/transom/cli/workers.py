"""Running the application in Granian's worker processes."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from typing import Any

from granian.constants import Interfaces, Loops
from granian.http import HTTP1Settings
from granian.log import LogLevels
from granian.server.mp import MPServer

from transom.cli.address import Address
from transom.errors import SetupError, TransomError
from transom.settings import Settings

_METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_GRACE_SECONDS = 20
"""How long requests in flight get to finish. Kubernetes allows a pod 30."""


def run_workers(settings: Settings, address: Address, on_ready: Callable[[], None]) -> None:
    """Serve until SIGTERM or SIGINT. `on_ready` is called once a request has been answered."""
    # Workers are spawned, because a forked one would inherit locks held by this process's threads,
    # and the file lock that keeps the private cluster running.
    multiprocessing.set_start_method("spawn", force=True)
    failures, report = multiprocessing.Pipe(duplex=False)
    threading.Thread(target=_await_start, args=(address, failures, on_ready), daemon=True).start()
    try:
        with _shared_metrics(settings):
            _granian(settings, address).serve(
                target_loader=partial(_load_app, settings, report), wrap_loader=False
            )
    finally:
        if failures.poll():
            raise SetupError(failures.recv())


@contextmanager
def _shared_metrics(settings: Settings) -> Iterator[None]:
    """Give several workers a new, empty folder through which to add up their metrics."""
    os.environ.pop(_METRICS_FOLDER, None)
    with ExitStack() as held:
        if settings.workers > 1:
            folder = held.enter_context(TemporaryDirectory(prefix="transom-metrics-"))
            os.environ[_METRICS_FOLDER] = folder
        yield


def _granian(settings: Settings, address: Address) -> MPServer:
    return MPServer(
        "transom.api.app:create_app",
        address=str(address.ip),
        port=address.port,
        interface=Interfaces.ASGI,
        loop=Loops.uvloop,
        websockets=False,
        workers=settings.workers,
        backpressure=settings.max_connections,
        http1_settings=HTTP1Settings(header_read_timeout=round(settings.idle_timeout * 1000)),
        respawn_failed_workers=True,
        workers_kill_timeout=_GRACE_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {}},  # Its records then reach Transom's log.
    )


def _await_start(address: Address, failures: Connection, on_ready: Callable[[], None]) -> None:
    """Call `on_ready` once the server answers, or stop it if a worker reports a failure first."""
    while not failures.poll(0.05):
        if address.answers():
            on_ready()
            return
    os.kill(os.getpid(), signal.SIGTERM)


def _load_app(settings: Settings, report: Connection) -> Callable[..., Any]:
    """Make the application, in a worker. A failure is sent to the parent through `report`."""
    # The parent handles Ctrl-C. Ignore it here until Granian installs its own handler.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    from transom import logs
    from transom.api.app import create_app

    logs.configure(settings)
    try:
        app = create_app(settings)
    except TransomError as error:
        report.send(error.detail)
        # Wait for the parent to end this worker. Granian would respawn one that exited.
        time.sleep(_GRACE_SECONDS)
        sys.exit(1)
    # A large window makes thousands of short-lived objects and no cycles. Left as it is, the
    # collector would answer that by walking every loaded module, and stall a request.
    gc.freeze()
    gc.set_threshold(20_000)
    return app


def _exit_with_parent() -> None:
    """Stop this worker if its parent dies, so that no orphan keeps the port."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)
