"""The effects and ties of Responses items: programs, approvals, async calls and settings."""

from collections.abc import Collection
from typing import Any

from transom.messages import effects
from transom.messages.content import Body
from transom.messages.effects import Tie
from transom.messages.formats import common
from transom.messages.formats.common import optional

DIRECTIVES = ("configuration_update", "compaction_trigger")
"""The items that have no role, but are the caller's orders and no part of a reply."""

_INTERIM = ("running", "in_progress")
# The items that open or close a tie, with the field that holds its id.
_ENDS = {
    "program": (effects.AWAITS, "call_id"),
    "program_output": (effects.CLOSES, "call_id"),
    "mcp_approval_request": (effects.OPENS, "id"),
    "mcp_call": (effects.CLOSES, "approval_request_id"),
}


def effect(body: Body) -> int:
    match body.get("type"):
        case "compaction":
            return effects.COMPACTION
        case "compaction_trigger":
            return effects.TRIGGER
        case "configuration_update":
            settings = _given(common.without(body, "type", "id"))
            only_effort = settings.keys() == {"reasoning"}
            only_effort = only_effort and _given(settings["reasoning"]).keys() == {"effort"}
            return effects.EFFORT if only_effort else effects.SETTING
    return 0


def merged_settings(earlier: Body, later: Body) -> Body | None:
    """Two changes of the tools are not merged, since the second may refer to the first."""
    if earlier.get("tools") and later.get("tools"):
        return None
    merged = _given(earlier) | _given(later)
    if "reasoning" in merged:
        merged["reasoning"] = _given(earlier.get("reasoning")) | _given(later.get("reasoning"))
    return common.without(merged, "id")


def ties(body: Body) -> list[Tie]:
    kind = optional(body, "type") or ""
    found = [Tie(effects.JOINS, program)] if (program := _program_of(body)) else []
    if kind in _ENDS and (own := optional(body, _ENDS[kind][1])):
        found.append(Tie(_ENDS[kind][0], own))
    is_interim = kind.endswith("_output") and body.get("status") in _INTERIM
    is_async = kind == "program" or body.get("async") is True or body.get("async_") is True
    if (is_interim or is_async) and optional(body, "call_id"):
        found.append(Tie(effects.ASYNC))
    return found


def without_ties(body: Body, ids: Collection[str]) -> Body | None:
    if body.get("type") == "program" and optional(body, "call_id") in ids:
        return None
    if body.get("type") == "mcp_call" and optional(body, "approval_request_id") in ids:
        body = common.without(body, "approval_request_id")
    return common.without(body, "caller") if _program_of(body) in ids else body


def _program_of(body: Body) -> str | None:
    return optional(caller, "caller_id") if isinstance(caller := body.get("caller"), dict) else None


def _given(fields: Any) -> Body:
    """The fields that are not null, as an SDK's dump has all the others too."""
    return {k: v for k, v in fields.items() if v is not None} if isinstance(fields, dict) else {}
