"""Keys, made without the cost of starting the command."""

from contextlib import contextmanager

from tests.support.postgres import run, scratch_database
from transom.auth import keys
from transom.store.database import Database
from transom.store.migrate import migrate


@contextmanager
def own_database(postgres_url):
    """The first key closes a database for good, so none may be made in the shared one."""
    with scratch_database(postgres_url) as url:
        run(migrate(url))
        yield url


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def new_key(url, tenant="default", *, read_only=False, **more):
    return _with_database(
        url, lambda database: keys.create(database, tenant, read_only=read_only, **more)
    )


def revoke(url, key):
    return _with_database(url, lambda database: keys.revoke(database, key))


def _with_database(url, work):
    async def use():
        database = Database(url)
        try:
            return await work(database)
        finally:
            await database.close()

    return run(use())
