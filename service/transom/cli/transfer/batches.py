"""Divides a conversation's messages among requests, so that none passes a server's limits.

A request's brackets add to a message's size and depth. So a message that may be near a limit is
sent as it could have been stored in the first place: alone, and with as little around it as can be.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.strands import FileMessage
from transom.messages import jsontext

STAND_IN = {"message": {"role": "system", "content": "This message is being imported."}}
_BATCH_MESSAGES = 1000
_BATCH_BYTES = 2**20
_BATCH_DEPTH = 30
"""The deepest envelope in a batch. The request adds two levels."""


class Batch(NamedTuple):
    messages: tuple[FileMessage, ...]
    alone: bool = False
    """It is one message, which must be sent as `in_parts` says."""


def batches(messages: Iterable[FileMessage]) -> Iterator[Batch]:
    batch: list[FileMessage] = []
    size = 0
    for message in messages:
        alone = len(message.envelope) > _BATCH_BYTES or _is_deep(message.envelope)
        size += len(message.envelope)
        if batch and (alone or len(batch) == _BATCH_MESSAGES or size > _BATCH_BYTES):
            yield Batch(tuple(batch))
            batch, size = [], len(message.envelope)
        if alone:
            yield Batch((message,), alone=True)
            size = 0
        else:
            batch.append(message)
    if batch:
        yield Batch(tuple(batch))


def in_parts(message: FileMessage) -> tuple[Json, Json, Json]:
    """A stand-in to append first, the least that must be sent, and a patch for the rest.

    No patch can set a time or an external id, but a message inherits them from one that it
    replaces. That is what the stand-in is for. It and the patch are empty if they are not needed.

    Only an envelope can give `tokens`, `original`, or metadata with a null in it, so those must
    have fitted.
    """
    envelope, patch = jsontext.decode(message.envelope), {}
    by_default = envelope["message"].get("role") in ("system", "developer")
    pinned = envelope.pop("pinned", by_default)
    labels = {key: envelope.pop(key) for key in ("external_id", "created_at") if key in envelope}
    stand_in = {**STAND_IN, **labels, "pinned": pinned} if labels else {}
    if not stand_in and pinned != by_default:
        patch["pinned"] = pinned
    if metadata := envelope.pop("metadata", None):
        fits_a_patch = jsontext.merge_patch({}, metadata) == metadata
        (patch if fits_a_patch else envelope)["metadata"] = metadata
    return stand_in, envelope if len(envelope) > 1 else envelope["message"], patch


def _is_deep(envelope: bytes) -> bool:
    if envelope.count(b"[") + envelope.count(b"{") <= _BATCH_DEPTH:
        return False
    level: list[Any] = [jsontext.decode(envelope)]
    for _ in range(_BATCH_DEPTH):
        members = (one.values() if isinstance(one, dict) else one for one in level)
        level = [one for group in members for one in group if isinstance(one, dict | list)]
    return bool(level)
