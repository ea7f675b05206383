"""Messages that bear on others: server-side tools, async calls, compactions and settings."""

SUMMARY = "They spoke of foxes."
TRIGGER = {"type": "compaction_trigger"}
COMPACTION_ITEM = {"type": "compaction", "id": "cmp_1", "encrypted_content": "gAAAA"}


def reply(*blocks):
    typed = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    return {"role": "assistant", "content": typed}


def server_use(call_id="srvtoolu_1", name="web_search"):
    return {"type": "server_tool_use", "id": call_id, "name": name, "input": {}}


def server_result(call_id="srvtoolu_1"):
    return {"type": "web_search_tool_result", "tool_use_id": call_id, "content": []}


MCP_USE = {"type": "mcp_tool_use", "id": "mcp_1", "name": "ask", "server_name": "s", "input": {}}
MCP_RESULT = {"type": "mcp_tool_result", "tool_use_id": "mcp_1", "content": "Yes."}


def tool_use(call_id, **fields):
    return {"type": "tool_use", "id": call_id, "name": "look", "input": {}, **fields}


def tool_result(call_id, text="found"):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": text}
    return {"role": "user", "content": [block]}


def compaction(**fields):
    return {"type": "compaction", "content": SUMMARY, **fields}


def reminder(text="Be quick."):
    return {"role": "system", "content": text, "clear_at": "next_user_message"}


def tool_change(kind, name="look", text=None):
    blocks = [{"type": f"tool_{kind}", "tool": {"type": "tool_reference", "name": name}}]
    return {"role": "system", "content": [{"type": "text", "text": text}] * bool(text) + blocks}


def effort(level):
    return {"role": "system", "content": [], "output_config": {"effort": level}}


def update(level=None, **settings):
    reasoning = {"reasoning": {"effort": level}} if level else {}
    return {"type": "configuration_update", **reasoning, **settings}


def function_call(call_id, **fields):
    return {"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}", **fields}


def async_call(call_id):
    return function_call(call_id, **{"async": True})


def output(call_id, text="done", **fields):
    return {"type": "function_call_output", "call_id": call_id, "output": text, **fields}


def _claudes_program():
    caller = {"type": "code_execution_20260120", "tool_id": "srvtoolu_p"}
    error = {"type": "code_execution_tool_result_error", "error_code": "unavailable"}
    return [
        reply(server_use("srvtoolu_p", "code_execution"), tool_use("p1", caller=caller)),
        tool_result("p1"),
        reply(tool_use("p2", caller=caller)),
        tool_result("p2"),
        reply(
            {"type": "code_execution_tool_result", "tool_use_id": "srvtoolu_p", "content": error},
            "It ran.",
        ),
    ]


def _openais_program():
    caller = {"caller": {"type": "program", "caller_id": "p"}}
    ending = {"call_id": "p", "result": "2", "status": "completed"}
    return [
        {"type": "program", "id": "prog_1", "call_id": "p", "code": "f()", "fingerprint": "x"},
        function_call("p1", **caller),
        output("p1", **caller),
        function_call("p2", **caller),
        output("p2", **caller),
        {"type": "program_output", "id": "progo_1", **ending},
    ]


_MCP = {"name": "ask", "server_label": "s", "arguments": "{}"}
PAUSED = [reply("Searching.", server_use()), reply(server_result(), "Found.")]
BESIDE_A_CALL = [reply(MCP_USE, tool_use("t")), tool_result("t"), reply(MCP_RESULT, "So.")]
PROGRAMS = {"anthropic": _claudes_program(), "openai_responses": _openais_program()}
APPROVED = [
    {"type": "mcp_approval_request", "id": "mcpr_1", **_MCP},
    {"type": "mcp_approval_response", "approval_request_id": "mcpr_1", "approve": True},
    {"type": "mcp_call", "id": "mcp_1", "approval_request_id": "mcpr_1", "output": "Yes.", **_MCP},
]
RUNNING = [function_call("r"), output("r", "started", status="in_progress"), output("r")]
TIED = {
    "anthropic": [PAUSED, BESIDE_A_CALL, PROGRAMS["anthropic"]],
    "openai_responses": [PROGRAMS["openai_responses"], APPROVED, RUNNING],
}
"""Runs that are whole, and are each one step."""

_DIRECTIVES = {
    "anthropic": [
        reply(compaction()),
        reply(compaction(), tool_use("a")),
        reply(compaction(signature="c2ln"), "Go on."),
        reply(compaction(content=None), "Go on."),
        reminder(),
        tool_change("addition"),
        tool_change("removal", text="It is gone."),
        effort("low"),
        effort("high"),
        {"role": "system", "output_config": {"effort": "max"}},
    ],
    "openai_responses": [
        async_call("a"),
        output("a", "started", status="in_progress"),
        COMPACTION_ITEM,
        TRIGGER,
        update("low"),
        update("high"),
        update(text={"format": {"type": "text"}}),
        update(tools={"replace": []}),
    ],
}


def runs(format):
    """The tied runs, each also cut in two at every place, and the messages that have an effect."""
    whole = TIED.get(format, [])
    halves = [half for run in whole for at in range(1, len(run)) for half in (run[:at], run[at:])]
    return whole * 3 + halves + [[message] for message in _DIRECTIVES.get(format, ())] * 3
