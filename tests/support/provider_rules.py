"""What OpenAI and Anthropic refuse, written from their rules and sharing no code with Transom.

`check` raises `Refused` as the provider would answer 400, so it can stand in for a model.
"""

import re
from collections.abc import Iterator
from functools import cache

import anthropic.types.beta
import openai.types.chat
import openai.types.responses
from pydantic import TypeAdapter, ValidationError

from tests.support import effect_rules

FUNCTION_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
CLAUDE_ID = re.compile(r"[A-Za-z0-9_-]+")
THINKING = ("thinking", "redacted_thinking")
TAKES_SYSTEM_MESSAGES = re.compile(r"opus-4[-.]8|(opus|sonnet|fable|mythos)-5")
CLIENT_CALLS = (
    "function_call",
    "custom_tool_call",
    "computer_call",
    "local_shell_call",
    "apply_patch_call",
)


class Refused(AssertionError):
    """The provider would not take this request."""


def check(format, messages, *, system=None, model="", types=True):
    """Raises `Refused` unless the request keeps the rules and, with `types`, the SDK's types."""
    found = violations(format, messages, system=system, model=model)
    if types:
        found += type_errors(format, messages, system=system)
    if found:
        raise Refused("; ".join(found))


def violations(format, messages, *, system=None, model=""):
    """Each broken rule, as a text that starts with the rule's short name."""
    if format == "anthropic":
        return list(_anthropic(messages, system, model))
    return list({"openai_chat": _chat, "openai_responses": _responses}[format](messages))


def _chat(messages):
    waiting = []
    for at, message in enumerate(messages):
        yield from _chat_content(at, message)
        if message.get("role") == "tool":
            if message.get("tool_call_id") in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                yield f"orphan: the tool message at {at} answers no call just before it"
            continue
        if waiting:
            yield f"unanswered: {waiting} before {at}"
        waiting = [call.get("id") for call in message.get("tool_calls") or ()]
        for call in message.get("tool_calls") or ():
            name = (call.get("function") or call.get("custom") or {}).get("name", "")
            yield from _openai_call(at, call.get("id"), name, longest_id=40)
    if waiting:
        yield f"unanswered: {waiting} at the end"


def _chat_content(at, message):
    role, content = message.get("role"), message.get("content")
    if role not in ("system", "developer", "user", "assistant", "tool", "function"):
        yield f"role: {role!r} at {at}"
    if message.get("tool_calls") == [] or content == []:
        yield f"empty: a list at {at}"
    if "parsed" in message:
        yield f"field: parsed at {at}"
    speaks = any(message.get(key) for key in ("tool_calls", "function_call", "audio"))
    if content is None and role != "function" and not (role == "assistant" and speaks):
        yield f"empty: null content at {at}"
    text_only = role in ("tool", "developer", "system") and isinstance(content, list)
    if text_only and any(part.get("type") != "text" for part in content):
        yield f"media: in the {role} message at {at}"


def _openai_call(at, call_id, name, longest_id):
    if not isinstance(call_id, str) or not 0 < len(call_id) <= longest_id:
        yield f"id: {call_id!r} at {at}"
    if not FUNCTION_NAME.fullmatch(name):
        yield f"name: {name!r} at {at}"


def _responses(items):
    yield from effect_rules.of_responses(items)
    waiting, optional, answering = [], [], False
    for at, item in enumerate(items):
        kind = item.get("type", "message")
        is_output = kind.removesuffix("_output") in CLIENT_CALLS and kind.endswith("_output")
        alone = kind == "function_call_output" and item.get("call_id") is None
        is_output &= not alone
        opens = alone or item.get("role") in ("user", "system", "developer")
        if waiting and (opens or (answering and kind in CLIENT_CALLS)):
            yield f"unanswered: {waiting} before {at}"
            waiting = []
        answering = is_output
        if is_output:
            call_id = item.get("call_id", item.get("id"))
            if call_id in waiting:
                waiting.remove(call_id)
            elif call_id not in optional:
                yield f"orphan: the output at {at} answers no call"
            if item.get("status") in ("running", "in_progress"):
                optional.append(call_id)
        elif kind in CLIENT_CALLS:
            (optional if item.get("async") else waiting).append(item.get("call_id"))
            yield from _openai_call(at, item.get("call_id"), item.get("name", "-"), longest_id=64)
        elif "call_id" in item:
            optional.append(item["call_id"])
        elif kind == "reasoning":
            yield from _reasoning(at, item, items[at + 1 : at + 2])
        elif kind == "message" and item.get("content") is None:
            yield f"empty: null content at {at}"
    if waiting:
        yield f"unanswered: {waiting} at the end"


def _reasoning(at, item, following):
    if not isinstance(item.get("summary"), list):
        yield f"reasoning: no summary at {at}"
    if not any(
        follower.get("role", "assistant") == "assistant"
        and not follower.get("type", "").endswith("_call_output")
        for follower in following
    ):
        yield f"reasoning: nothing that it produced follows {at}"


def _anthropic(messages, system, model):
    if isinstance(system, list) and any(not block.get("text", "").strip() for block in system):
        yield "empty: a system block without text"
    for at, message in enumerate(messages):
        yield from _claude_content(at, message, last=at == len(messages) - 1)
        if message.get("role") == "system":
            yield from _claude_system(at, messages, model)
        elif message.get("role") not in ("user", "assistant"):
            yield f"role: {message.get('role')!r} at {at}"
    yield from _claude_pairs(_merged(messages))
    yield from effect_rules.of_anthropic(messages)


def _blocks(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _merged(messages):
    """Anthropic reads neighbours of one role as one message."""
    turns = []
    for message in messages:
        if turns and turns[-1][0] == message.get("role"):
            turns[-1][1].extend(_blocks(message))
        else:
            turns.append((message.get("role"), list(_blocks(message))))
    return turns


def _claude_content(at, message, last):
    blocks = _blocks(message)
    prefill = last and message.get("role") == "assistant"
    if extra := set(message) - {"role", "content", "output_config", "clear_at"}:
        yield f"field: {sorted(extra)} at {at}"
    if not blocks and not prefill and not message.get("output_config"):
        yield f"empty: the message at {at}"
    nested = [b for block in blocks if block["type"] == "tool_result" for b in _listed(block)]
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks + nested):
        yield f"empty: a text block at {at}"
    if prefill and blocks and blocks[-1].get("text", "") != blocks[-1].get("text", "").rstrip():
        yield "prefill: the final text ends in white space"


def _listed(result):
    return result["content"] if isinstance(result.get("content"), list) else []


def _claude_system(at, messages, model):
    before = [m["role"] for m in messages[:at] if m["role"] != "system"][-1:]
    after = [m["role"] for m in messages[at:] if m["role"] != "system"][:1]
    in_place = before == ["user"] and after != ["user"]
    anywhere = effect_rules.sets_only_effort(messages[at])
    if not (TAKES_SYSTEM_MESSAGES.search(model) and (in_place or anywhere)):
        yield f"system: in the list at {at}"


def _claude_pairs(turns):
    waiting, seen = [], set()
    for role, blocks in turns:
        kinds = [block["type"] for block in blocks]
        answers = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if set(waiting) - set(answers):
            yield f"unanswered: {waiting}"
        if set(answers) - set(waiting) or len(answers) != len(set(answers)):
            yield f"orphan: among {answers}"
        if answers and (role != "user" or set(kinds[: len(answers)]) != {"tool_result"}):
            yield f"order: {answers} do not lead a user message"
        if kinds and kinds[-1] in THINKING:
            yield "thinking: a message ends on it"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for call_id in waiting:
            if call_id in seen or not CLAUDE_ID.fullmatch(call_id):
                yield f"id: {call_id!r} is reused or illegal"
            seen.add(call_id)
    if waiting:
        yield f"unanswered: {waiting} at the end"


@cache
def _adapter(name):
    return TypeAdapter(
        {
            "openai_chat": openai.types.chat.ChatCompletionMessageParam,
            "openai_responses": openai.types.responses.ResponseInputItemParam,
            "anthropic": anthropic.types.beta.BetaMessageParam,
            "system": str | list[anthropic.types.beta.BetaTextBlockParam] | None,
        }[name]
    )


def type_errors(format, messages, *, system=None):
    """What the official SDK's request types reject."""
    subjects = [(format, message) for message in messages]
    if format == "anthropic":
        subjects.append(("system", system))
    # The providers take a null for an optional field, though the SDKs' types mostly do not.
    return [
        f"type: {str(subject)[:300]}"
        for name, subject in subjects
        if not (_is_valid(name, subject) or _is_valid(name, _without_nulls(subject)))
    ]


def _is_valid(name, subject):
    try:
        _exhaust(_adapter(name).validate_python(subject))
    except ValidationError:
        return False
    return True


def _without_nulls(value):
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [_without_nulls(inner) for inner in value] if isinstance(value, list) else value


def _exhaust(value):
    """Pydantic checks an `Iterable` field only as it is read."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | Iterator):
        for item in value:
            _exhaust(item)
