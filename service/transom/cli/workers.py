"""Running the application in Granian's worker processes."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from typing import Any

from granian import Granian
from granian.constants import HTTPModes, Interfaces, Loops
from granian.http import HTTP1Settings
from granian.log import LogLevels

from transom.cli.address import Address
from transom.cli.open_files import allowed_connections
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
    server = _granian(settings, address)
    watch = partial(_watch, address, failures, on_ready, server.signal_handler_interrupt)
    threading.Thread(target=watch, daemon=True).start()
    try:
        with _shared_metrics(settings):
            server.serve(target_loader=partial(_load_app, settings, report), wrap_loader=False)
    finally:
        if failures.poll():
            raise SetupError(failures.recv())


@contextmanager
def _shared_metrics(settings: Settings) -> Iterator[None]:
    """Give several workers a new, empty folder through which to add up their metrics."""
    os.environ.pop(_METRICS_FOLDER, None)
    with ExitStack() as held:
        if settings.workers > 1 and sys.platform != "win32":  # There, Granian runs only one.
            folder = held.enter_context(TemporaryDirectory(prefix="transom-metrics-"))
            os.environ[_METRICS_FOLDER] = folder
        yield


def _granian(settings: Settings, address: Address) -> Any:
    return Granian(
        "transom.api.app:create_app",
        address=str(address.ip),
        port=address.port,
        interface=Interfaces.ASGI,
        loop=Loops.asyncio if sys.platform == "win32" else Loops.uvloop,
        # While Granian waits to see which version a client speaks, it applies no time-out.
        http=HTTPModes.auto if settings.http2 else HTTPModes.http1,
        http1_settings=HTTP1Settings(header_read_timeout=round(settings.idle_timeout * 1000)),
        backpressure=allowed_connections(settings),
        websockets=False,
        workers=settings.workers,
        respawn_failed_workers=True,
        workers_kill_timeout=_GRACE_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {}},  # Its records then reach Transom's log.
    )


def _watch(
    address: Address, failures: Connection, on_ready: Callable[[], None], stop: Callable[[], None]
) -> None:
    """Call `on_ready` once the server answers, and `stop` if ever a worker cannot start."""
    while not failures.poll(0.05):
        if address.answers():
            on_ready()
            failures.poll(None)
    stop()


def _load_app(settings: Settings, report: Connection) -> Callable[..., Any]:
    """Make the application, in a worker. A failure is sent to the parent through `report`."""
    # The parent handles Ctrl-C. Ignore it here until Granian installs its own handler.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        from transom import logs
        from transom.api.app import create_app

        logs.configure(settings)
        app = create_app(settings)
    except BaseException as error:  # A plug-in may call sys.exit(), and a Rust library may panic.
        report.send(_cause(error))
        # Wait for the parent to end this worker. Granian would respawn one that exited.
        time.sleep(_GRACE_SECONDS)
        sys.exit(1)
    # A large window makes thousands of short-lived objects and no cycles. Left as it is, the
    # collector would answer that by walking every loaded module, and stall a request.
    gc.freeze()
    gc.set_threshold(20_000)
    return app


def _cause(error: BaseException) -> str:
    """No request has been served yet, so the text of an unforeseen error can quote no user."""
    if isinstance(error, TransomError):
        return error.detail
    return f"A worker could not start.\n{''.join(traceback.format_exception(error)).rstrip()}"


def _exit_with_parent() -> None:
    """Stop this worker if its parent dies, so that no orphan keeps the port."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)
