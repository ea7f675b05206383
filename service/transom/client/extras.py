"""Importing a framework that may not be installed."""

from importlib.util import find_spec


def require(module: str, *, extra: str) -> None:
    """Raise an error that names the extra to install, if `module` is missing."""
    if find_spec(module) is None:
        raise ModuleNotFoundError(
            f"This adapter needs the `{extra}` package. Install Transom with that extra, "
            f"as `transom[{extra}]`, or as `transom-client[{extra}]` for the client alone.",
            name=module,
        )
