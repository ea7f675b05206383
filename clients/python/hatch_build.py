"""Gathers the client's part of `service/transom` for the wheel and the sdist of transom-client."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "_transom_client/transom"
"""Where the package goes in a distribution. `loader.py` says why it is not at the top."""

INCLUDED = {"__init__.py", "__main__.py", "client", "converse_bytes.py", "errors.py", "py.typed"}


# Releases of Hatchling differ in how many type arguments the base takes.
class GatherClient(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError(
                "transom-client cannot be installed as editable, since its build copies the "
                "source. Leave out --editable, or install the repository's root that way."
            )
        self._staging = TemporaryDirectory()
        project = Path(self.root)
        if not (project / PACKAGE).is_dir():  # An sdist holds it already.
            gather(project, Path(self._staging.name))
            build_data["force_include"][self._staging.name] = PACKAGE

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._staging.cleanup()


def gather(project: Path, target: Path) -> None:
    """Copy the client's modules, and put a placeholder under the name of each other one."""
    for source in (project.parents[1] / "service/transom").iterdir():
        if source.name in INCLUDED:
            copy = shutil.copytree if source.is_dir() else shutil.copyfile
            copy(source, target / source.name)
        elif source.suffix == ".py" or (source / "__init__.py").exists():
            shutil.copyfile(project / "placeholder.py", target / f"{source.stem}.py")
