"""Spreading the tables over a Citus cluster.

Every table's key begins with the hash of a session or a graph, so distributing them all on that
column, in one co-location group, puts all the rows that one request touches on one node.
"""

import re

from sqlalchemy import Table, text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.errors import SetupError
from transom.store.tables import keys, metadata, sessions

_INSTALLED = text("SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')")
_DISTRIBUTED = text("SELECT CAST(logicalrelid AS text) FROM pg_dist_partition")
_DISTRIBUTE = text(
    "SELECT create_distributed_table(CAST(CAST(:table AS text) AS regclass), :column, "
    "colocate_with => :companion)"
)
_REPLICATE = text("SELECT create_reference_table(CAST(CAST(:table AS text) AS regclass))")
_DROP_LOCAL_COPY = text(
    "SELECT truncate_local_data_after_distributing_table(CAST(CAST(:table AS text) AS regclass))"
)

_NO_CODE = "XX000"
_TRANSIENT_MESSAGE = re.compile(
    r"canceling (statement|the transaction)|deadlock detected|could not serialize"
    r"|(terminating|could not establish any) connection|connection (to the remote node|not open)"
    r"|server closed the connection|the database system is|sorry, too many clients"
    r"|out of (shared )?memory|could not extend file|cannot execute .* in a read-only transaction"
)


def hides_transient_error(sqlstate: str, error: Exception) -> bool:
    """Citus passes on an error from one part of a statement without its code, but with its text."""
    message = str(getattr(error, "orig", error))
    return sqlstate == _NO_CODE and _TRANSIENT_MESSAGE.match(message) is not None


async def distribute(connection: AsyncConnection, *, asked: bool) -> None:
    """Distribute the tables that are not yet, if `asked` to or if the others already are."""
    if not await connection.scalar(_INSTALLED):
        if asked:
            raise SetupError(
                "This database has no Citus. Run CREATE EXTENSION citus in it on every node, and "
                "add the workers with citus_add_node."
            )
        return
    done = set(await connection.scalars(_DISTRIBUTED))
    if not asked and sessions.name not in done:
        return
    # Foreign keys need the sessions first, and need one connection to each node.
    await connection.execute(text("SET LOCAL citus.multi_shard_modify_mode = 'sequential'"))
    tables = sorted(metadata.sorted_tables, key=lambda table: table is not sessions)
    waiting = [table for table in tables if table.name not in done]
    for table in waiting:
        await _distribute(connection, table)
    # The rows were copied to the shards. Left here as well, they would outlive their erasure.
    for table in waiting:
        await connection.execute(_DROP_LOCAL_COPY, {"table": table.name})


async def _distribute(connection: AsyncConnection, table: Table) -> None:
    if table is keys:
        await connection.execute(_REPLICATE, {"table": table.name})
        return
    column = table.primary_key.columns[0].name
    companion = "none" if table is sessions else sessions.name
    parameters = {"table": table.name, "column": column, "companion": companion}
    await connection.execute(_DISTRIBUTE, parameters)
