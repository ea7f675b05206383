"""The ids of Responses items: how OpenAI's own begin, and which others it refuses."""

from transom.messages.content import Body
from transom.messages.dialects import PLAIN_NAME

PREFIXES = {
    "message": "msg",
    "reasoning": "rs",
    "compaction": "cmp",
    "configuration_update": "cnfu",
    "additional_tools": "at",
    "function_call": "fc",
    "function_call_output": "fco",
    "custom_tool_call": "ctc",
    "custom_tool_call_output": "ctco",
    "computer_call": "cu",
    "computer_call_output": "cuo",
    "shell_call": "sh",
    "shell_call_output": "sho",
    "local_shell_call": "lsh",
    "local_shell_call_output": "lsho",
    "apply_patch_call": "apc",
    "apply_patch_call_output": "apco",
    "tool_search_call": "tsc",
    "tool_search_output": "tso",
    "program": "cm",
    "program_output": "cmo",
    "file_search_call": "fs",
    "web_search_call": "ws",
    "image_generation_call": "ig",
    "code_interpreter_call": "ci",
    "mcp_list_tools": "mcpl",
    "mcp_approval_request": "mcpr",
    "mcp_approval_response": "mcpa",
    "mcp_call": "mcp",
}
UNKNOWN_PREFIX = "item"
"""Some gateways give it to every type, and version 0.1 gave it to most. OpenAI refuses it."""
PLACEHOLDER = "__fake_id__"
"""The Agents SDK gives this id to every item from a model that has no Responses API."""

# The types for which OpenAI's errors say how an id must begin. A function's output may use `fc`.
_NAMED_IN_ERRORS = (
    *("message", "reasoning", "web_search_call", "tool_search_call"),
    *("function_call", "custom_tool_call", "custom_tool_call_output"),
)
_REQUIRED_START = {kind: PREFIXES[kind] for kind in _NAMED_IN_ERRORS}
_REQUIRED_START["function_call_output"] = "fc"
# The other types that a request may give without an id. The rest keep theirs, whatever it is.
_OPTIONAL = frozenset(
    (
        *("compaction", "configuration_update", "additional_tools", "mcp_approval_response"),
        *("tool_search_call", "tool_search_output", "computer_call_output"),
        *("shell_call", "shell_call_output", "apply_patch_call", "apply_patch_call_output"),
    )
)


def is_illegal(item: Body) -> bool:
    kind, given = item.get("type") or ("message" if "role" in item else ""), item.get("id")
    if given is None or is_for_agents_sdk(item):
        return False
    if kind not in _REQUIRED_START and kind not in _OPTIONAL:
        return False
    return not (
        isinstance(given, str)
        and PLAIN_NAME.fullmatch(given)
        and given.startswith(_REQUIRED_START.get(kind, ""))
        and not given.startswith((f"{UNKNOWN_PREFIX}_", PLACEHOLDER))
    )


def is_needless(item: Body) -> bool:
    """Whether the item's id can be of no use to OpenAI, which takes the item without one."""
    return item.get("type") in _OPTIONAL and is_illegal(item)


def is_for_agents_sdk(item: Body) -> bool:
    """Only that SDK takes `provider_data`. It needs its placeholder id, and never sends it on."""
    return item.get("id") == PLACEHOLDER and "provider_data" in item
