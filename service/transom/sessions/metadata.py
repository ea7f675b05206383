"""Checks and patches callers' metadata, and indexes a session's so that it can be filtered by."""

from collections.abc import Iterable
from uuid import UUID

from msgspec import Raw

from transom.errors import InvalidRequestError
from transom.messages import jsontext
from transom.sessions.write import Write
from transom.store import sessions
from transom.store.hashing import digest

_PATCH_ALLOWANCE = 4


def checked(given: Raw) -> bytes:
    """The JSON of an object; `{}` if it is absent or null."""
    text = bytes(given)
    if text in (b"", b"null"):
        return b"{}"
    if not text.startswith(b"{"):
        raise InvalidRequestError("`metadata` must be an object.")
    return text


def patched(current: bytes, patch: Raw, limit: int) -> bytes:
    """Apply a merge patch to metadata that may have `limit` bytes.

    The patch itself may be longer than that, since it also names the keys to remove.
    """
    if not patch:
        return current
    if len(patch) > _PATCH_ALLOWANCE * limit:
        raise InvalidRequestError(f"`metadata` may have {limit} bytes.")
    if bytes(patch) == b"null":
        return b"{}"
    before = jsontext.decode(current)
    after = jsontext.merge_patch(before, jsontext.decode(checked(patch)))
    encoded = jsontext.encode(after)
    return current if encoded == jsontext.encode(before) else encoded


async def set_on_session(write: Write, metadata: bytes) -> None:
    if metadata == write.session.metadata:
        return
    if len(metadata) > (limit := write.caller.service.settings.max_session_metadata_bytes):
        raise InvalidRequestError(f"A session's `metadata` may have {limit} bytes.")
    if b"\\u0000" in metadata.replace(b"\\\\", b""):
        raise InvalidRequestError("A session's `metadata` may not hold NUL.")
    write.session.metadata = metadata
    pairs = ((name, jsontext.as_text(value)) for name, value in jsontext.decode(metadata).items())
    await sessions.relabel(write.connection, write.session.key, labels(write.caller.tenant, pairs))


def labels(tenant: str, pairs: Iterable[tuple[str, str]]) -> list[UUID]:
    """The hashes under which these pairs of metadata are indexed."""
    return [digest(tenant, name, value) for name, value in pairs]
