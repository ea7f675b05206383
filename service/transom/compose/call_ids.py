"""Replaces the call ids that the provider would refuse, in the same way on every request."""

import re
from hashlib import blake2b

from transom.compose.drafts import Exchange
from transom.compose.target import Target
from transom.messages.dialects import SHORT_ID
from transom.messages.facts import link

_ILLEGAL = re.compile(r"[^a-zA-Z0-9_-]")


def must_be_unique(target: Target) -> bool:
    return target.converts or target.output.unique_ids or target.dialect.unique_ids == "window"


def rename(exchanges: list[Exchange], target: Target, taken: frozenset[int | str]) -> None:
    """Rename the calls whose ids are illegal, or `taken` by earlier steps, and their results."""
    used = set(taken)
    unique = must_be_unique(target) or target.dialect.unique_ids == "step"
    renamed = set()
    for exchange in exchanges:
        for place, (call, draft) in enumerate(exchange.calls):
            reused = unique and link(call.id) in used
            # Calls that pair by name need no ids of their own, so another format gets new ones.
            reused = target.converts if call.by_name else reused
            used.add(link(call.id))
            if call.id_slot is None and not target.converts:
                continue  # The id is the provider's own, so its result must keep it too.
            if reused or not _is_legal(call.id, target):
                call.id = _alias(call.id, f"{draft.seq}.{place}" if reused else "", target)
                renamed.add(id(call))
                if call.id_slot is not None:
                    call.id_slot.set(call.id)
                    draft.mark("repaired")
        for answer in (answer for answer in exchange.answers if id(answer.call) in renamed):
            if (slot := target.source.read(answer.result.body).results[0].id_slot) is not None:
                slot.set(answer.call.id)
                answer.result.mark("repaired")


def _is_legal(call_id: str, target: Target) -> bool:
    if (own := target.dialect.call_id) and not own.fullmatch(call_id):
        return False
    # Other providers use OpenAI's formats without its limit on an id's length, and some keep a
    # signature in a long id. Their ids are left alone.
    borrowed = not target.converts and not target.output.unique_ids
    if borrowed and target.counter.model.provider != "openai":
        return True
    return target.output.legal_id.fullmatch(call_id) is not None


def _alias(call_id: str, place: str, target: Target) -> str:
    digest = blake2b(f"{place}:{call_id}".encode(), digest_size=6).hexdigest()
    if target.dialect.call_id is SHORT_ID:
        return digest[:9]
    return f"{_ILLEGAL.sub('_', call_id[:27])}_{digest}"
