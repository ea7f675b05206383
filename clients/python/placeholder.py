"""Stands in for a module that only the full distribution has, to say what to install."""

# Not ModuleNotFoundError, whose message `from transom import tokens` would replace with its own.
raise ImportError(
    f"{__name__} needs the full `transom` package, and only `transom-client` is installed. "
    "Run `pip install .` in a checkout of Transom, or give pip the repository's git URL.",
    name=__name__,
)
