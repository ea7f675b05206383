"""Two real Postgres servers on loopback, one streaming from the other, that can change places."""

import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.postgres import signal_cluster, sql
from tests.support.server import free_port, wait_until
from transom.store.cluster.binaries import find_binaries
from transom.store.cluster.os_user import OSUser

# With `remote_apply`, a read is current even if it goes to the standby while there is no primary.
_SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
dynamic_shared_memory_type = mmap
shared_buffers = 32MB
synchronous_commit = remote_apply
"""


def url_of(*nodes, query="sslmode=disable"):
    hosts = ",".join(f"127.0.0.1:{node.port}" for node in nodes)
    return f"postgres://transom@{hosts}/postgres?{query}"


class Node:
    def __init__(self, folder, user, programs):
        self.port = free_port()
        self.url = url_of(self)
        self._folder, self._data = folder, folder / "postgres"
        self._user, self._programs = user, programs

    def create(self):
        self._run("initdb", "--username=transom", "--auth=trust", "--encoding=UTF8", "--no-sync")
        with (self._data / "postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS)
        self._start()

    def follow(self, primary):
        """Start afresh as a standby of `primary`."""
        self.destroy()
        source = f"--dbname={primary.url}"
        self._run("pg_basebackup", source, "--write-recovery-conf", "--checkpoint=fast", "-N")
        self._start()

    def promote(self):
        self.set("synchronous_standby_names", "")  # It has no standby of its own yet.
        assert sql(self.url, "SELECT pg_promote()") == [(True,)]

    def set(self, name, value):
        sql(self.url, f"ALTER SYSTEM SET {name} = '{value}'")
        sql(self.url, "SELECT pg_reload_conf()")
        wait_until(lambda: sql(self.url, f"SHOW {name}") == [(value,)])

    def signal(self, number):
        signal_cluster(self._folder, number)

    @contextmanager
    def silent(self):
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)

    def destroy(self):
        with suppress(FileNotFoundError):
            self.signal(signal.SIGKILL)
        shutil.rmtree(self._data, ignore_errors=True)

    def _start(self):
        self._run("pg_ctl", "start", f"--options=-p {self.port}", f"--log={self._data}/log")

    def _run(self, program, *arguments):
        self._folder.mkdir(exist_ok=True)
        self._user.take_ownership(self._folder)
        command = [self._programs / program, f"--pgdata={self._data}", *arguments]
        done = subprocess.run(command, capture_output=True, **self._user.process_options())
        assert done.returncode == 0, done.stderr


class Pair:
    def __init__(self, primary, standby):
        self.primary, self.standby = primary, standby

    def fail_over(self, *, silently=False):
        """Stop or kill the primary, and promote the standby. `rebuild` comes next."""
        if silently:
            self.primary.signal(signal.SIGSTOP)
        else:
            self.primary.destroy()
        self.promote()

    def promote(self):
        self.standby.promote()
        self.primary, self.standby = self.standby, self.primary

    def rebuild(self):
        """Make the other node a synchronous standby, which holds all that has been committed."""
        self.standby.follow(self.primary)
        self.primary.set("synchronous_standby_names", "*")
        states = "SELECT sync_state FROM pg_stat_replication WHERE state = 'streaming'"
        wait_until(lambda: sql(self.primary.url, states) == [("sync",)])
        self.catch_up()

    def catch_up(self):
        [(written,)] = sql(self.primary.url, "SELECT pg_current_wal_flush_lsn()")
        replayed = "SELECT pg_last_wal_replay_lsn() >= $1"
        wait_until(lambda: sql(self.standby.url, replayed, written) == [(True,)])

    def lag(self):
        """From now on, the primary commits alone and the standby gets nothing."""
        self.primary.set("synchronous_standby_names", "")
        self.standby.set("primary_conninfo", "")
        wait_until(lambda: not sql(self.standby.url, "SELECT FROM pg_stat_wal_receiver"))


@contextmanager
def replicated_pair():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        folder.chmod(0o711)  # Postgres may run as another user.
        user = OSUser.for_cluster(folder)
        programs = find_binaries(user, folder, stack)
        pair = Pair(*(Node(folder / name, user, programs) for name in "ab"))
        stack.callback(pair.primary.destroy)
        stack.callback(pair.standby.destroy)
        pair.primary.create()
        pair.rebuild()
        yield pair
