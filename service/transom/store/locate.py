"""Which database a command works on."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import platformdirs

from transom.errors import SetupError
from transom.settings import Settings


def locate_database(settings: Settings) -> AbstractContextManager[str]:
    """The operator's URL, or else that of the private cluster, which runs for the block."""
    if settings.database_url:
        return nullcontext(settings.database_url)
    if sys.platform == "win32":
        raise SetupError("On Windows there is no private cluster. Set TRANSOM_DATABASE_URL.")
    from transom.store.cluster import private_cluster  # It needs modules that only Unix has.

    return private_cluster(data_directory(settings))


def data_directory(settings: Settings) -> Path:
    return (settings.data_dir or platformdirs.user_data_path("transom")).expanduser()
