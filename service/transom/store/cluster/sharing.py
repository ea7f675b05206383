"""Lets several commands share one cluster. The first starts it, and the last to leave stops it.

Two lock files do this. `control.lock` is held while the server is started or stopped. Every command
holds a shared lock on `users.lock` for as long as it uses the cluster.
"""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

import structlog

from transom.errors import SetupError
from transom.store.cluster.locks import is_locked, locked
from transom.store.cluster.postgres import DESCRIPTORS, PORT, USER, Postgres

_CHECK_SECONDS = 0.5

log = structlog.get_logger()


@contextmanager
def private_cluster(data_dir: Path) -> Iterator[str]:
    """Keep the cluster in `data_dir` running for the block, and yield its URL."""
    with ExitStack() as cleanup:
        try:
            postgres = _join(data_dir.resolve(), cleanup)
        except OSError as error:
            raise SetupError(
                f"Cannot use {data_dir} as the data directory: {error.strerror}. "
                "Choose another --data-dir."
            ) from None
        host = quote(str(postgres.socket_directory))
        yield f"postgresql://{USER}@/postgres?host={host}&port={PORT}&sslmode=disable"


def _join(data_dir: Path, cleanup: ExitStack) -> Postgres:
    """Register as a user of the cluster, and start it if need be. `cleanup` undoes both."""
    # Without /proc, the user that root runs Postgres as must be allowed through the directory.
    needs_traversal = os.geteuid() == 0 and not DESCRIPTORS.is_dir()
    data_dir.mkdir(mode=0o711 if needs_traversal else 0o700, parents=True, exist_ok=True)
    control, users = data_dir / "control.lock", data_dir / "users.lock"
    with locked(control):
        resources = cleanup.enter_context(ExitStack())
        postgres = Postgres(data_dir, resources)
        cleanup.callback(_stop_if_unused, postgres, control, users)
        cleanup.enter_context(locked(users, fcntl.LOCK_SH))
        postgres.start()
    cleanup.enter_context(_supervised(postgres, control))
    return postgres


def _stop_if_unused(postgres: Postgres, control: Path, users: Path) -> None:
    with locked(control):
        if not is_locked(users):
            postgres.stop()


@contextmanager
def _supervised(postgres: Postgres, control: Path) -> Iterator[None]:
    """For the length of the block, restart the server whenever it dies."""
    leaving = threading.Event()
    thread = threading.Thread(
        target=_restart_when_dead, args=(postgres, control, leaving), daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join()


def _restart_when_dead(postgres: Postgres, control: Path, leaving: threading.Event) -> None:
    pause = _CHECK_SECONDS
    while not leaving.wait(pause):
        try:
            with locked(control):
                if not postgres.is_alive():
                    postgres.start()
            pause = _CHECK_SECONDS
        except (SetupError, OSError) as error:
            log.error("postgres_not_restarted", reason=str(error))
            pause = min(2 * pause, 30)
