"""Alembic's entry point, both for `transom migrate` and for the plain `alembic` command."""

import asyncio

from alembic import context
from alembic.util import CommandError
from sqlalchemy import Connection

from transom.errors import SetupError
from transom.settings import Settings
from transom.store.grants import revoke_default_grants
from transom.store.locate import locate_database
from transom.store.migrate import VERSION_TABLE, schema_transaction
from transom.store.tables import metadata


def run(connection: Connection | None) -> None:
    context.configure(
        connection,
        dialect_name="postgresql",
        target_metadata=metadata,
        version_table=VERSION_TABLE,
        literal_binds=context.is_offline_mode(),
    )
    with context.begin_transaction():
        context.run_migrations()
        if connection is not None:
            revoke_default_grants(connection, VERSION_TABLE)


async def run_under_lock(url: str) -> None:
    async with schema_transaction(url) as connection:
        await connection.run_sync(run)


if "connection" in context.config.attributes or context.is_offline_mode():
    run(context.config.attributes.get("connection"))
else:
    try:
        with locate_database(Settings.from_environment()) as url:
            asyncio.run(run_under_lock(url))
    except SetupError as error:
        raise CommandError(error.detail) from None
