"""Makes `import transom` load the package that transom-client keeps in `_transom_client`.

This file is installed as `transom.py`. The client is not installed as `transom/`, because the full
distribution owns that folder: if the two shared files, removing or upgrading one would break the
other. Python prefers a package to a module beside it, so the full distribution hides this file.

`transom_client.pth` alone would not do, since Python does not read it after `pip install --target`.
"""

import runpy
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path


def load_package() -> None:
    own = str(Path(__file__).with_name("_transom_client"))
    # An editable install of the full distribution is on the path after this file and before `own`.
    for folder in sys.path if own in sys.path else [own]:
        spec = PathFinder.find_spec("transom", [folder])
        if spec and spec.loader and spec.submodule_search_locations:
            sys.modules["transom"] = package = module_from_spec(spec)
            spec.loader.exec_module(package)
            return
    raise ModuleNotFoundError(f"{own} is missing. Install transom-client again.", name="transom")


load_package()
if __name__ == "__main__":
    runpy.run_module("transom", run_name="__main__", alter_sys=True)
