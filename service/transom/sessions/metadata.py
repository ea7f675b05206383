"""Checks and patches callers' metadata, and indexes a session's so that it can be filtered by."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec import DecodeError, Raw

from transom.errors import InvalidRequestError
from transom.messages import jsontext
from transom.sessions.write import Write
from transom.store import labels
from transom.store.hashing import digest
from transom.store.labels import Filter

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
    hashes = [
        digest(write.caller.tenant, name, jsontext.as_text(value))
        for name, value in jsontext.decode(metadata).items()
    ]
    await labels.replace(write.connection, write.session.key, hashes)


def filters(tenant: str, pairs: Iterable[tuple[str, str]]) -> list[Filter]:
    """The filter for each key and value that a caller gave."""
    return [[digest(tenant, name, text) for text in _readings(value)] for name, value in pairs]


def _readings(value: str) -> set[str]:
    """A filter's value may be a string, or JSON, which is indexed with no spaces or escapes."""
    if value.lstrip().startswith(("[", "{")):
        with suppress(DecodeError, RecursionError):
            return {value, jsontext.as_text(jsontext.decode(value))}
    return {value}
