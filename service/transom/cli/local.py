"""Settings and database access for the commands that open the database themselves."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from msgspec.structs import replace

from transom.settings import Settings

if TYPE_CHECKING:
    from transom.store.database import Database

T = TypeVar("T")

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where the private Postgres cluster lives. Unused if TRANSOM_DATABASE_URL is set.",
)


def read_settings(**options: Any) -> Settings:
    """The environment's settings, overridden by the options that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    return replace(Settings.from_environment(), **given)


@contextmanager
def migrated_database(settings: Settings) -> Iterator[str]:
    """Yield the URL of an up-to-date database, starting the private cluster if need be."""
    # Imported here to keep --help quick, and Alembic out of the server's workers.
    from transom import logs
    from transom.store.locate import locate_database
    from transom.store.migrate import migrate

    logs.configure(settings)
    with locate_database(settings) as url:
        asyncio.run(migrate(url, citus=settings.citus))
        yield url


def use_database(url: str, work: Callable[["Database"], Awaitable[T]]) -> T:
    """Connect, run `work` to its end in a new event loop, and disconnect."""
    from transom.store.database import Database

    async def run() -> T:
        # A few statements gain nothing from being prepared, so take the way that always works.
        database = Database(url, pool_size=1, pooler="yes")
        try:
            return await work(database)
        finally:
            await database.close()

    return asyncio.run(run())


def describe_database(settings: Settings) -> str:
    """Say where the data is, in words that fit into a sentence."""
    from transom.store.locate import data_directory
    from transom.store.url import DatabaseURL

    if settings.database_url:
        return f"Postgres at {DatabaseURL.parse(settings.database_url)}"
    return f"a private Postgres cluster in {click.format_filename(data_directory(settings))}"
