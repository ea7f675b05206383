"""Messages, histories and policies for tests, in each of the three formats."""

import json

from hypothesis import strategies as st

from tests.support import effects

FORMATS = ("openai_chat", "openai_responses", "anthropic")
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)


def say(role, text):
    return {"role": role, "content": text}


def calls(format, *ids, text=None):
    """The messages in which the assistant makes these calls at once."""
    arguments = {"z": 1, "a": 2}
    if format == "anthropic":
        blocks = [{"type": "text", "text": text}] if text else []
        blocks += [{"type": "tool_use", "id": i, "name": "look", "input": arguments} for i in ids]
        return [say("assistant", blocks)]
    function = {"name": "look", "arguments": json.dumps(arguments)}
    if format == "openai_responses":
        return [{"type": "function_call", "call_id": i, **function} for i in ids]
    made = [{"id": i, "type": "function", "function": function} for i in ids]
    return [{**say("assistant", text), "tool_calls": made}]


def results(format, *ids, text="found"):
    if format == "anthropic":
        blocks = [{"type": "tool_result", "tool_use_id": i, "content": text} for i in ids]
        return [say("user", blocks)]
    if format == "openai_responses":
        return [{"type": "function_call_output", "call_id": i, "output": text} for i in ids]
    return [{"role": "tool", "tool_call_id": i, "content": text} for i in ids]


def tool_step(format, *ids, text="found"):
    return calls(format, *ids) + results(format, *ids, text=text)


def reasoning(name="rs_1"):
    return {"type": "reasoning", "id": name, "summary": [], "encrypted_content": "x" * 1000}


def thinking(*blocks):
    thought = {"type": "thinking", "thinking": "Let me see.", "signature": "c2lnbmVk"}
    return say("assistant", [thought, *blocks])


def image(format):
    url = f"data:image/png;base64,{PIXEL}"
    source = {"type": "base64", "media_type": "image/png", "data": PIXEL}
    return {
        "openai_chat": {"type": "image_url", "image_url": {"url": url}},
        "openai_responses": {"type": "input_image", "image_url": url, "detail": "auto"},
        "anthropic": {"type": "image", "source": source},
    }[format]


def spelled(names, format="openai_chat"):
    """A history from names such as "S U1 C1 R1 A1", each of which is its message's text."""
    roles = {"S": "system", "D": "developer", "U": "user", "A": "assistant"}
    history = []
    for name in names.split():
        if name[0] == "C":
            history += calls(format, f"call_{name[1:]}")
        elif name[0] == "R":
            history += results(format, f"call_{name[1:]}", text=name)
        else:
            history.append(say(roles[name[0]], name))
    return history


def oddities(format):
    """Runs of messages that are legal to store, but that few conversations have."""
    common = [
        [say("user", [image(format)])],
        [say("developer", "Mind the gap.")],
        [say("assistant", "")],
        [say("assistant", "trailing ")],
        [say("user", " ")],
        tool_step(format, "fc|" + "long." * 20),
        tool_step(format, "a", "a"),
        tool_step(format, "b", text=""),
        calls(format, "a", "b", "c"),
        results(format, "b", "a"),
        results(format, "c", "nobody"),
    ]
    return common + _ODDITIES[format]


def _reply_item(text):
    block = {"type": "output_text", "text": text, "annotations": []}
    return {"type": "message", "id": "msg_1", "status": "completed", **say("assistant", [block])}


_SEARCH = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
_SERVER_USE = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
_SERVER_RESULT = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
_CUSTOM = {"name": "run", "input": "print(1)"}
_BUILT_IN_CALLS = {
    "computer_call": {"action": {"type": "screenshot"}, "pending_safety_checks": []},
    "shell_call": {"action": {"commands": ["ls"]}},
    "local_shell_call": {"action": {"type": "exec", "command": ["ls"], "env": {}}},
    "apply_patch_call": {"operation": {"type": "delete_file", "path": "a"}},
    "tool_search_call": {"execution": "client", "arguments": {}},
}
_TEXT_FILES = [f"data:text/plain;base64,{data}" for data in ("SGk=", "/w==")]
_ODDITIES = {
    "openai_chat": [
        *([say("user", [{"type": "file", "file": {"file_data": data}}])] for data in _TEXT_FILES),
        [{**say("assistant", "So."), "reasoning_content": "Hmm.", "audio": {"id": "audio_1"}}],
        [{**say("assistant", "Done."), "tool_calls": [], "parsed": None}],
        [{**say("assistant", None), "refusal": "No."}],
        [{**say("user", "Hello"), "name": "ada"}],
        [{**say("assistant", None), "function_call": {"name": "old", "arguments": "{}"}}],
        [{**say("function", "old news"), "name": "old"}],
        [
            {
                **say("assistant", None),
                "tool_calls": [{"id": "a", "type": "custom", "custom": _CUSTOM}],
            }
        ],
        calls("openai_chat", "a", text="Looking. " * 30),
    ],
    "openai_responses": [
        [reasoning()],
        [{"type": "item_reference", "id": "msg_2"}],
        *(
            [{"type": kind, "id": "x_1", "call_id": "x", "status": "completed", **fields}]
            for kind, fields in _BUILT_IN_CALLS.items()
        ),
        [reasoning(), _reply_item("So it is. " * 30)],
        [_reply_item("Plainly.")],
        [reasoning(), {**_SEARCH, "action": {"type": "search", "query": "q"}}],
        [{"type": "custom_tool_call", "call_id": "k", **_CUSTOM}],
        [{"type": "custom_tool_call_output", "call_id": "k", "output": "1"}],
        [{"type": "novel_call", "call_id": "n"}, {"type": "novel_call_output", "call_id": "n"}],
        [{"type": "novel_note", "note": "Something new."}],
        results("openai_responses", "a", text=[image("openai_responses")]),
    ],
    "anthropic": [
        [thinking()],
        [say("assistant", None)],
        [
            *calls("anthropic", "a"),
            say("user", [{"type": "tool_result", "tool_use_id": "a", "is_error": True}]),
        ],
        [thinking(*calls("anthropic", "a", text="Looking. " * 30)[0]["content"])],
        [say("assistant", [_SERVER_USE, _SERVER_RESULT, {"type": "text", "text": "Nothing."}])],
        [say("user", [{"type": "text", "text": "Also"}, *results("anthropic", "a")[0]["content"]])],
        [say("system", [{"type": "text", "text": "In blocks."}])],
        results("anthropic", "a", text=[image("anthropic")]),
    ],
}

_ids = st.sampled_from("abc")
_texts = st.builds(
    lambda word, times: " ".join([word] * times),
    st.sampled_from(["word", "naïve", "漢字🙂", 'say "x"\n.']),
    st.sampled_from([1, 1, 2, 5, 20, 150]),
)


def runs(format, odd=True):
    """A few neighbouring messages. Ids repeat, so results come late, twice or never."""
    roles = st.sampled_from(["user"] * 3 + ["assistant"] * 2 + ["system"])
    plain = st.builds(lambda role, text: [say(role, text)], roles, _texts)
    step = st.builds(
        lambda ids, text: tool_step(format, *ids, text=text),
        st.lists(_ids, min_size=1, max_size=3, unique=True),
        _texts,
    )
    half = st.builds(lambda make, i: make(format, i), st.sampled_from([calls, results]), _ids)
    thought = {
        "openai_chat": step,
        "openai_responses": (step | _texts.map(lambda text: [say("assistant", text)])).map(
            lambda run: [reasoning(), *run]
        ),
        "anthropic": _texts.map(lambda text: [thinking({"type": "text", "text": text})]),
    }[format]
    kinds = [plain, plain, plain, step, step, half, thought]
    kinds += [st.sampled_from(oddities(format))] * 3 if odd else []
    kinds += [st.sampled_from(tied)] * 3 if odd and (tied := effects.runs(format)) else []
    return st.sampled_from(kinds).flatmap(lambda kind: kind)


def _with_own_id(message, at):
    if "id" not in message or message["type"] == "mcp_approval_request":  # Others name its id.
        return message
    return {**message, "id": f"{message['id']}_{at}"}


@st.composite
def histories(draw, format, *, odd=True, own_tokens=False, most=12):
    """Envelopes, a few of them pinned or unpinned."""
    size = draw(st.integers(0, most))
    drawn = draw(st.lists(runs(format, odd), min_size=size, max_size=size))
    messages = (message for run in drawn for message in run)
    history = [{"message": _with_own_id(message, at)} for at, message in enumerate(messages)]
    for at, pinned in draw(st.lists(st.tuples(st.integers(0, 40), st.booleans()), max_size=3)):
        if at < len(history):
            history[at]["pinned"] = pinned
    if own_tokens:
        for envelope in history:
            envelope["tokens"] = draw(st.integers(1, 30))
    return history


def limits(most_tokens):
    """The policy fields that choose steps."""
    return st.fixed_dictionaries(
        {"strategy": st.sampled_from(["sliding_window", "middle_out"])},
        optional={
            "max_tokens": st.sampled_from(range(most_tokens, -1, -1)),
            "max_messages": st.sampled_from(range(16, -1, -1)),
            "start_on": st.sampled_from(["any", "user"]),
            "pin_first_user": st.booleans(),
            "stride": st.sampled_from([0, 0.25, 0.5]),
        },
    )


def window_sizes(most_tokens):
    in_tokens = {"window_mode": st.just("tokens"), "window_size": st.integers(1, most_tokens)}
    in_messages = {"window_size": st.integers(1, 16)}
    return st.one_of(
        st.just({}), st.just({}), *map(st.fixed_dictionaries, (in_tokens, in_messages))
    )


def policies(most_tokens=900):
    edits = st.fixed_dictionaries(
        {},
        optional={
            "preset": st.sampled_from(["chat", "agent"]),
            "cache_marks": st.sampled_from(["keep", "auto", "strip"]),
            "system_position": st.just("first"),
            "record": st.booleans(),
            "recall_tokens": st.sampled_from([0, 100]),
            "on_overflow": st.sampled_from(["truncate", "drop", "error"]),
            "thinking": st.sampled_from(["keep", "strip"]),
            "keep_tool_results": st.integers(0, 3),
            "max_result_tokens": st.sampled_from([0, 1, 30]),
        },
    )
    return st.builds(
        lambda a, b, c: a | b | c, limits(most_tokens), window_sizes(most_tokens), edits
    )
