"""Creating, starting and stopping one Postgres server.

Every process of the server inherits a locked descriptor of the cluster's directory. The lock
shows whether any of them is alive, which a process id in a file cannot. On Linux the descriptor
also lets another user work in a directory whose parents that user may not enter.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

from transom.errors import SetupError
from transom.store.cluster.binaries import find_binaries
from transom.store.cluster.locks import is_locked, locked
from transom.store.cluster.os_user import OSUser

USER = "transom"
PORT = 5432  # Only names the socket file.
DESCRIPTORS = Path("/proc/self/fd")

_SOCKET = f".s.PGSQL.{PORT}"
_MAX_SOCKET_PATH_BYTES = 103  # macOS; Linux allows 107.
_SETTINGS = ("listen_addresses=", "unix_socket_directories=.", f"port={PORT}", "fsync=on")
_START_SECONDS = 300.0  # Recovery from a crash replays the log first.
_STOP_SECONDS = 60.0


class Postgres:
    """One cluster's server.

    The caller makes sure that no two processes start or stop it at once.
    """

    def __init__(self, data_dir: Path, cleanup: ExitStack) -> None:
        self._directory = data_dir / "postgres"
        self._pid_file = self._directory / "postmaster.pid"
        self._log = data_dir / "postgres.log"
        self._os_user = OSUser.for_cluster(self._directory)
        self._cleanup = cleanup

    @cached_property
    def socket_directory(self) -> Path:
        """The cluster's directory, or a link to it if its path cannot be a socket's address."""
        path = os.fsencode(self._directory / _SOCKET)
        if len(path) <= _MAX_SOCKET_PATH_BYTES and path.isascii() and b"," not in path:
            return self._directory
        parent = tempfile.TemporaryDirectory(prefix="transom-", dir="/tmp")
        link = Path(self._cleanup.enter_context(parent), "postgres")
        link.symlink_to(self._directory)
        return link

    def is_alive(self) -> bool:
        return self._directory.is_dir() and is_locked(self._directory)

    def start(self) -> None:
        """Return once the server takes connections, whether or not it was running before."""
        self._wait(lambda: self._is_ready() or not self.is_alive(), _START_SECONDS, "recover")
        if self._is_ready():
            return
        if not self._directory.exists():
            self._create()
        self._launch()
        self._wait(lambda: self._is_ready() or not self.is_alive(), _START_SECONDS, "start")
        if not self._is_ready():
            raise self._failure("start")

    def stop(self) -> None:
        if self.is_alive() and (lines := self._pid_lines()):
            with suppress(ProcessLookupError):
                os.kill(int(lines[0]), signal.SIGINT)  # Postgres's "fast" shutdown.
            self._wait(lambda: not self.is_alive(), _STOP_SECONDS, "stop")

    @cached_property
    def _binaries(self) -> Path:
        return find_binaries(self._os_user, self._directory, self._cleanup)

    def _create(self) -> None:
        """Run initdb in a temporary folder and rename it, so no half-made cluster is left."""
        for abandoned in self._directory.parent.glob(".initdb-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix=".initdb-", dir=self._directory.parent))
        options = [f"--username={USER}", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        for ctype in ("C.UTF-8", "C"):  # Not every system has the first.
            if self._spawn("initdb", draft, *options, f"--lc-ctype={ctype}").wait() == 0:
                draft.rename(self._directory)
                return
        shutil.rmtree(draft, ignore_errors=True)
        raise self._failure("create its cluster")

    def _launch(self) -> None:
        self._forget_dead_server()
        process = self._spawn("postgres", self._directory, *(f"--{each}" for each in _SETTINGS))
        threading.Thread(target=process.wait, name="postgres-reaper", daemon=True).start()

    def _spawn(self, program: str, directory: Path, *options: str) -> subprocess.Popen[bytes]:
        binary = self._binaries / program
        self._os_user.take_ownership(directory)
        with locked(directory) as descriptor, self._log.open("ab") as log:
            indirect = self._os_user.is_another_user and DESCRIPTORS.is_dir()
            return subprocess.Popen(
                [binary, "-D", DESCRIPTORS / str(descriptor) if indirect else directory, *options],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[descriptor],
                start_new_session=True,  # Ctrl-C must let requests finish before Postgres goes.
                **self._os_user.process_options(),
            )

    def _forget_dead_server(self) -> None:
        """Remove the lock files of a server that has died.

        Postgres would refuse to start if the process id in them now belongs to a zombie or to an
        unrelated process.
        """
        lines = self._pid_lines()
        if DESCRIPTORS.is_dir() and not (lines and _is_live_postgres(lines[0])):
            self._pid_file.unlink(missing_ok=True)
            (self._directory / f"{_SOCKET}.lock").unlink(missing_ok=True)

    def _is_ready(self) -> bool:
        if self._pid_lines()[7:8] != ["ready"]:
            return False
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1)
            return probe.connect_ex(str(self.socket_directory / _SOCKET)) == 0

    def _pid_lines(self) -> list[str]:
        try:
            text = self._pid_file.read_text(errors="replace")
        except FileNotFoundError:
            return []
        return [line.strip() for line in text.splitlines()]

    def _wait(self, done: Callable[[], bool], seconds: float, goal: str) -> None:
        deadline = time.monotonic() + seconds
        while not done():
            if time.monotonic() > deadline:
                raise SetupError(f"Postgres did not {goal} in {seconds:.0f} s. See {self._log}.")
            time.sleep(0.02)

    def _failure(self, goal: str) -> SetupError:
        lines = self._log.read_text(errors="replace").splitlines()[-10:]
        causes = [line for line in lines if any(m in line for m in ("FATAL:", "PANIC:", "error:"))]
        cause = (causes or lines or ["it gave no reason"])[-1].rstrip(".")
        return SetupError(f"Postgres could not {goal}: {cause}. See {self._log}.")


def _is_live_postgres(pid: str) -> bool:
    try:
        name, _, rest = Path("/proc", pid, "stat").read_text().rpartition(") ")
    except OSError:
        return False
    return name.endswith(("(postgres", "(postmaster")) and not rest.startswith("Z")
