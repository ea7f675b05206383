"""New virtual environments, into which pip installs Transom away from the checkout.

Nothing is downloaded. An environment is lent the dependencies that a test names, and no others.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.data import REPOSITORY

LIGHT = "clients/python"
_PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")


def run(*command, cwd, check=True, **env):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=inherited | env, capture_output=True, text=True, timeout=180
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def declared(folder="."):
    """The `project` table of the distribution in that folder of the repository."""
    return tomllib.loads((REPOSITORY / folder / "pyproject.toml").read_text())["project"]


def commit_working_tree(copy):
    """Make a repository of the working tree, which need not be a clone itself."""
    ignore = shutil.ignore_patterns(".*", "__pycache__", "node_modules")
    shutil.copytree(REPOSITORY, copy, ignore=ignore)
    shutil.copy(REPOSITORY / ".gitignore", copy)
    git = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        run("git", *command, cwd=copy, **git)
    return copy


def build(project, target, folder):
    """Build a project's `wheel` or `sdist`, and return its path."""
    command = (sys.executable, "-m", "hatchling", "build", "-t", target, "-d", folder)
    run(*command, cwd=project)
    [built] = folder.glob("*.whl" if target == "wheel" else "*.tar.gz")
    return built


class Environment:
    def __init__(self, folder, requirements):
        self.folder = folder
        venv.create(folder, symlinks=True)
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
        self._builder = folder / "builder"
        self._builder.mkdir()
        _lend(["hatchling"], self._builder)
        _lend(requirements, self.packages)

    def python(self, *arguments, **options):
        return run(self.folder / "bin/python", *arguments, cwd=self.folder, **options)

    def install(self, *arguments, **options):
        offline = ("--no-compile", "--no-index", "--no-build-isolation")
        return self._pip("install", *offline, *arguments, **options)

    def uninstall(self, name):
        self._pip("uninstall", "--yes", name)

    def _pip(self, *arguments, **options):
        command = (*_PIP, "--python", self.folder / "bin/python", *arguments)
        return run(*command, cwd=self.folder, PYTHONPATH=str(self._builder), **options)


def _lend(requirements, folder):
    for distribution in map(metadata.distribution, {name for name, _ in _closure(requirements)}):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (folder / top).exists():
                (folder / top).symlink_to(distribution.locate_file(top))


def _closure(requirements):
    """Each distribution that they bring in, with the extras asked of it."""
    found, pending = set(), [(requirements, ())]
    while pending:
        requirements, extras = pending.pop()
        for requirement in map(Requirement, requirements or ()):
            marker, key = requirement.marker, (requirement.name, frozenset(requirement.extras))
            applies = not marker or any(marker.evaluate({"extra": e}) for e in ("", *extras))
            if applies and key not in found:
                found.add(key)
                pending.append((metadata.requires(requirement.name), requirement.extras))
    return found
