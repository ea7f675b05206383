"""The effects and ties of Anthropic's messages: server-side tools, compaction and settings."""

from collections.abc import Collection

from transom.messages import effects
from transom.messages.content import SYSTEM_ROLES, Body
from transom.messages.effects import Tie
from transom.messages.formats import common
from transom.messages.formats.common import optional

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
_TOOL_CHANGES = ("tool_addition", "tool_removal")


def effect(body: Body) -> int:
    if body["role"] in ("user", "assistant"):
        summary = next(filter(is_compaction, reversed(_blocks(body))), None)
        if summary is None:
            return 0
        return effects.SIGNED_COMPACTION if summary.get("signature") else effects.COMPACTION
    if config := output_config(body):
        only_effort = config.keys() == {"effort"} and not body.get("content")
        return effects.EFFORT if only_effort else effects.SETTING
    if any(block["type"] in _TOOL_CHANGES for block in _blocks(body)):
        return effects.SETTING
    return effects.REMINDER if body.get("clear_at") == "next_user_message" else 0


def output_config(body: Body) -> Body:
    """The settings that a system message gives, without the nulls of an SDK's dump."""
    config = body.get("output_config") if body["role"] in SYSTEM_ROLES else None
    return {k: v for k, v in config.items() if v is not None} if isinstance(config, dict) else {}


def without_settings(body: Body) -> Body | None:
    body = common.with_each(body, "content", lambda b: None if b["type"] in _TOOL_CHANGES else b)
    return common.without(body, "output_config") if body.get("content") else None


def is_compaction(block: Body) -> bool:
    """A block with no content stands for a compaction that failed, and has no effect."""
    return block["type"] == "compaction" and bool(optional(block, "content"))


def split_at_compaction(body: Body) -> list[Body]:
    blocks = _blocks(body)
    end = 1 + max(index for index, block in enumerate(blocks) if is_compaction(block))
    halves = [blocks[:end], blocks[end:]]
    return [{**body, "content": half} for half in halves] if halves[1] else [body]


def ties(body: Body) -> list[Tie]:
    """What a reply leaves running, and what it continues or ends of an earlier reply's."""
    found: list[Tie] = []
    running: dict[str, None] = {}
    for block in _blocks(body) if body["role"] == "assistant" else ():
        if (program := _program_of(block)) and program not in running:
            found.append(Tie(effects.JOINS, program))
        if call := _call_made_by(block):
            running[call] = None
        elif (call := _call_ended_by(block)) in running:
            del running[call]
        elif call:
            found.append(Tie(effects.CLOSES, call))
    return found + [Tie(effects.AWAITS, call) for call in running]


def without_ties(body: Body, ids: Collection[str]) -> Body:
    def mended(block: Body) -> Body | None:
        if (_call_made_by(block) or _call_ended_by(block)) in ids:
            return None
        return common.without(block, "caller") if _program_of(block) in ids else block

    return common.with_each(body, "content", mended)


def _blocks(body: Body) -> list[Body]:
    return content if isinstance(content := body.get("content"), list) else []


def _call_made_by(block: Body) -> str:
    return (block["type"] in _SERVER_CALLS and optional(block, "id")) or ""


def _call_ended_by(block: Body) -> str:
    return (block["type"].endswith("_tool_result") and optional(block, "tool_use_id")) or ""


def _program_of(block: Body) -> str | None:
    return optional(caller, "tool_id") if isinstance(caller := block.get("caller"), dict) else None
