"""The operating system user that Postgres runs as. Postgres refuses to run as root."""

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
        """The current user, unless that is root.

        Root uses the owner of the cluster's directory, or else `postgres` or `nobody`.
        """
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
    def is_another_user(self) -> bool:
        """Whether this differs from the user that runs Transom, which is then root."""
        return self.uid != os.geteuid()

    def take_ownership(self, directory: Path) -> None:
        """Give this user a directory that root made, or restored from a backup."""
        if self.is_another_user and directory.stat().st_uid != self.uid:
            for path in (*directory.rglob("*"), directory):
                os.chown(path, self.uid, self.gid, follow_symlinks=False)

    def process_options(self) -> dict[str, Any]:
        """Arguments for `subprocess` that run a program as this user.

        The environment is nearly empty, so secrets, PG* variables and the locale do not reach it.
        """
        kept = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
        environment = {name: os.environ[name] for name in kept if name in os.environ}
        options: dict[str, Any] = {"cwd": "/", "env": {**environment, "LC_ALL": "C"}}
        if self.is_another_user:
            options.update(user=self.uid, group=self.gid, extra_groups=[])
        return options
