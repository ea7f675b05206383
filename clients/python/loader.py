"""Makes `import transom` load the package that transom-client keeps in `_transom_client`.

This file is installed as `transom.py`. The client is not installed as `transom/`, because the full
distribution owns that folder: if the two shared files, removing or upgrading one would break the
other. Python prefers a package to a module beside it, so the full distribution hides this file.

`transom_client.pth` alone would not do, since Python does not read it after `pip install --target`.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder


def _find_package() -> ModuleSpec:
    own = os.path.join(os.path.dirname(__file__), "_transom_client")  # noqa: PTH118, PTH120
    # An editable install of the full distribution is on the path after this file and before `own`.
    for folder in sys.path if own in sys.path else [own]:
        spec = PathFinder.find_spec("transom", [folder])
        if spec and spec.loader and spec.submodule_search_locations:
            return spec
    raise ModuleNotFoundError(f"{own} is missing. Install transom-client again.", name="transom")


def _become(package: ModuleSpec) -> None:
    """Turn this module into the package. Another thread may hold it, so it cannot be replaced."""
    module = globals()
    module["__path__"] = package.submodule_search_locations
    module.update(__file__=package.origin, __loader__=package.loader, __package__=package.name)
    exec(package.loader.get_code(package.name), module)  # type: ignore[union-attr]
    module["__spec__"] = package  # Last, since the old one tells other threads to wait.


if __name__ == "__main__":
    import runpy

    runpy.run_module("transom.__main__", run_name="__main__", alter_sys=True)
else:
    _become(_find_package())
