"""The account that Postgres runs as. It refuses to be root."""

import os
import pwd
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from transom.errors import SetupError


@dataclass(frozen=True)
class OSUser:
    uid: int
    gid: int

    @classmethod
    def for_cluster(cls, directory: Path) -> Self:
        """Ourselves; or, for root, the cluster's owner, else an unprivileged system account."""
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        if directory.exists() and (status := directory.stat()).st_uid != 0:
            return cls(status.st_uid, status.st_gid)
        for name in ("postgres", "nobody"):
            with suppress(KeyError):
                entry = pwd.getpwnam(name)
                return cls(entry.pw_uid, entry.pw_gid)
        raise SetupError(
            "Postgres will not run as root, and there is no account 'postgres' or 'nobody'. "
            "Run Transom as an ordinary user, or set TRANSOM_DATABASE_URL."
        )

    @property
    def borrowed(self) -> bool:
        return self.uid != os.geteuid()

    def take(self, directory: Path) -> None:
        """Own a directory that root made, or restored from a backup."""
        if self.borrowed and directory.stat().st_uid != self.uid:
            for path in (*directory.rglob("*"), directory):
                os.chown(path, self.uid, self.gid, follow_symlinks=False)

    def process_options(self) -> dict[str, Any]:
        """Arguments for `subprocess`. The caller's secrets, PG* variables and locale stay out."""
        kept = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
        environment = {name: os.environ[name] for name in kept if name in os.environ}
        options: dict[str, Any] = {"cwd": "/", "env": {**environment, "LC_ALL": "C"}}
        if self.borrowed:
            options.update(user=self.uid, group=self.gid, extra_groups=[])
        return options
