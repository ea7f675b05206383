"""Making, listing and revoking API keys.

A key holds 192 random bits, so a fast hash keeps it as safe as a slow one would.
"""

import re
import secrets
from datetime import datetime

from transom.errors import InvalidRequestError, NotFoundError
from transom.store import keys
from transom.store.database import Database
from transom.store.hashing import digest
from transom.store.keys import Grant, KeyRow

DEFAULT_TENANT = "default"
PREFIX = "transom_"

_MAX_LABEL_LENGTH = 255
_ID = re.compile(rf"{PREFIX}[0-9a-f]{{12}}")


async def create(
    database: Database,
    tenant: str,
    *,
    read_only: bool,
    name: str = "",
    expires_at: datetime | None = None,
) -> str:
    """The key begins with its id, so that one found in the wild can be told from the others."""
    # Version 0.1 took a name of spaces, and such a tenant may still need a new key.
    if not tenant or (
        tenant.isspace() and all(key.tenant != tenant for key in await every(database))
    ):
        raise InvalidRequestError("A tenant's name cannot be empty, or only spaces.")
    if any(len(label) > _MAX_LABEL_LENGTH or not label.isprintable() for label in (tenant, name)):
        raise InvalidRequestError(f"A name may have {_MAX_LABEL_LENGTH} characters, all printable.")
    key_id = PREFIX + secrets.token_hex(6)
    key = f"{key_id}_{secrets.token_hex(24)}"
    async with database.connect() as connection:
        await keys.add(connection, digest(key), Grant(tenant, read_only, key_id, expires_at), name)
    return key


async def every(database: Database) -> list[KeyRow]:
    async with database.connect() as connection:
        return await keys.every(connection)


async def revoke(database: Database, id_or_key: str) -> KeyRow:
    # Anything but an id may be a secret, which should not reach the database's log.
    key_id = id_or_key if _ID.fullmatch(id_or_key) else ""
    async with database.connect() as connection:
        row = await keys.revoke(connection, key_id, digest(id_or_key))
    if row is None:
        raise NotFoundError(
            "There is no such key: `transom keys list` shows their ids. "
            "To end a TRANSOM_API_KEY, change the variable and restart."
        )
    return row


async def ever_any(database: Database, *, counting_ours: bool) -> bool:
    """Whether the database has ever had a key.

    `counting_ours` says that this server has one in TRANSOM_API_KEY, which is then recorded.
    """
    async with database.connect() as connection:
        if counting_ours:
            await keys.mark_as_keyed(connection)
        return await keys.ever_any(connection)
