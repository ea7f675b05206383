"""What the providers refuse about server-side tools, compactions and settings.

These are part of `provider_rules`, and share no code with Transom.
"""

from collections import defaultdict
from itertools import chain, pairwise


def of_responses(items):
    kinds = [item.get("type") for item in items]
    if "compaction_trigger" in kinds[:-1]:
        yield "trigger: it is not last"
    if ("configuration_update",) * 2 in pairwise(kinds):
        yield "setting: two in a row"
    order = [kind for kind in kinds if kind in ("configuration_update", "compaction")]
    if "configuration_update" in order and order[-1] == "compaction":
        yield "setting: none follows the compaction"
    yield from _references(items)


def _references(items):
    running, requests = defaultdict(list), set()
    for at, item in enumerate(items):
        kind, program = item.get("type"), (item.get("caller") or {}).get("caller_id")
        if program and not running[program]:
            yield f"orphan: the item at {at} names no running program"
        if kind == "program":
            running[item["call_id"]].append(at)
        elif kind == "program_output" and running[item["call_id"]]:
            running[item["call_id"]].pop()
        elif kind == "program_output":
            yield f"orphan: the program's output at {at}"
        elif kind == "mcp_approval_request":
            requests.add(item["id"])
        elif item.get("approval_request_id") not in (None, *requests):
            yield f"orphan: the item at {at} names no request for approval"
    for at in chain(*running.values()):
        if any(item.get("role") == "user" for item in items[at:]):
            yield f"unanswered: the program at {at}"


def of_anthropic(messages):
    blocks = [(m["role"], block) for m in messages for block in _blocks(m)]
    summaries = [b for _, b in blocks if b["type"] == "compaction" and b.get("content")]
    is_first = bool(summaries) and _blocks(messages[0])[:1] == summaries
    if any(block.get("signature") for block in summaries) and not is_first:
        yield "compaction: a signed block is not first and alone"
    for message in messages:
        if message.get("clear_at") and any("cache_control" in b for b in _blocks(message)):
            yield "mark: on a reminder"
    yield from _server_calls(blocks)


def _server_calls(blocks):
    """A server-side call may stay open only while nothing but results comes from the user."""
    running = set()
    for role, block in blocks:
        kind, program = block["type"], (block.get("caller") or {}).get("tool_id")
        if program and program not in running:
            yield f"orphan: a block names the missing program {program}"
        if kind in ("server_tool_use", "mcp_tool_use"):
            running.add(block["id"])
        elif kind.endswith("_tool_result"):
            if block["tool_use_id"] not in running:
                yield f"orphan: the server's result for {block['tool_use_id']}"
            running.discard(block["tool_use_id"])
        elif role == "user" and kind != "tool_result" and running:
            yield f"unanswered: the server's {sorted(running)}"
            running = set()


def _blocks(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def sets_only_effort(message):
    return bool(message.get("output_config")) and not message.get("content")
