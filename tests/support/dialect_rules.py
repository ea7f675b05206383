"""What each family of models refuses, on top of `provider_rules`. It shares no code with Transom.

The rules are written from the providers' SDKs, their errors and the models' chat templates.
Mistral's are also put to its own validator.
"""

import base64
import io
import json
import re
from dataclasses import dataclass, field
from itertools import pairwise

from mistral_common.exceptions import MistralCommonException
from mistral_common.protocol.instruct import validator
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from PIL import Image
from pydantic import ValidationError

from tests.support import ai_sdk_rules, converse_rules, gemini_rules, media_rules, provider_rules

ITEM_PREFIXES = {"message": "msg", "reasoning": "rs", "function_call": "fc"}
ITEM_PREFIXES |= {"web_search_call": "ws", "tool_search_call": "tsc"}
GROQ_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id", "function_call"}


@dataclass
class Turn:
    """A message, whatever its format. One that holds results has the role `tool`."""

    role: str
    text: str = ""
    calls: list = field(default_factory=list)
    """Each call's id, name and arguments."""


@dataclass
class Request:
    format: str
    messages: list
    turns: list

    @property
    def roles(self):
        return [turn.role for turn in self.turns]

    @property
    def spoken(self):
        return [turn for turn in self.turns if turn.role not in ("system", "developer")]

    @property
    def calls(self):
        return [call for turn in self.turns for call in turn.calls]


def violations(model, format, messages, *, system=None):
    """Each rule of one of `MODELS` that a request breaks, as in `provider_rules.violations`."""
    excess = [
        *_cache_marks(model, messages, system),
        *media_rules.violations(model, messages, system),
    ]
    if format == "gemini":
        return gemini_rules.violations(messages, system, signed="gemini-3" in model) + excess
    if format == "ai_sdk":
        turns = list(map(_turn_of_ai_sdk, messages))
        found = [text for rule in MODELS[model] for text in rule(Request(format, messages, turns))]
        return ai_sdk_rules.violations(messages) + excess + found
    if format == "bedrock_converse":
        found = converse_rules.violations(messages, system)
        format, messages = "anthropic", list(map(_from_converse, messages))
    else:
        found = provider_rules.violations(format, messages, system=system, model=model)
    if "mistral" in model:
        found = [text for text in found if not text.startswith("empty: a list")]
    if format != "anthropic" and not model.startswith("gpt"):
        found = [text for text in found if not text.startswith(("id:", "name:"))]  # OpenAI's own.
    if "claude" not in model:
        claudes_own = ("system: in the list", "compaction: a signed block")
        found = [text for text in found if not text.startswith(claudes_own)]
    request = Request(format, messages, list(_turns(format, messages)))
    return found + excess + [text for rule in (*_ALL, *MODELS[model]) for text in rule(request)]


def check(model, format, messages, *, system=None):
    if found := violations(model, format, messages, system=system):
        raise provider_rules.Refused("; ".join(found))


def _objects(value):
    """Every JSON object in `value`, however deep."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _objects(inner)


def _from_converse(message):
    """As much of Anthropic's shape as the rules below look at."""

    def typed(block):
        ((kind, value),) = block.items()
        match kind:
            case "text":
                return {"type": "text", "text": value}
            case "toolUse":
                return {"type": "tool_use", "id": value["toolUseId"], "name": value["name"]}
            case "toolResult" if message["role"] == "user":
                return {"type": "tool_result", "content": list(map(typed, value["content"]))}
            case "image" if "bytes" in value["source"]:
                label = f"image/{value['format']}"
                return {"type": "image", "media_type": label, "data": value["source"]["bytes"]}
            case "reasoningContent" if "reasoningText" in value:
                return {"type": "thinking", **value["reasoningText"]}
        return {"type": kind}

    blocks = [typed(block) for block in message["content"] if "cachePoint" not in block]
    return {"role": message["role"], "content": blocks}


def _turn_of_ai_sdk(message):
    content = message["content"]
    parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
    calls = [
        (part["toolCallId"], part["toolName"], json.dumps(part["input"]))
        for part in parts
        if part["type"] == "tool-call" and not part.get("providerExecuted")
    ]
    return Turn(message["role"], "".join(part.get("text", "") for part in parts), calls)


def _cache_marks(model, messages, system):
    """A provider of the AI SDK reads only the options that are under its own name."""
    keys = {"cache_control", "cachePoint" if "us." in model else "cacheControl"}
    marks = sum(bool(holder.keys() & keys) for holder in _objects([system, messages]))
    takes_none = "mistral" in model or model.startswith("us.meta")
    if marks > (0 if takes_none else 4) and (takes_none or re.search(r"claude|^us\.", model)):
        yield f"cache: {marks} marks"


def _turns(format, messages):
    """The items of one reply in Responses are one turn, as a server joins them for its template."""
    last = None
    for message in messages:
        turn = _turn(message)
        is_item = format == "openai_responses" and turn.role == "assistant"
        if is_item and last and last.role == "assistant":
            last.calls += turn.calls
        else:
            last = last if turn.role in ("system", "developer") else turn
            yield turn


def _turn(message):
    content, kind = message.get("content"), message.get("type") or ""
    if kind == "compaction_trigger":  # It asks something of the server, and is no one's turn.
        return Turn("system")
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content or ""}]
    text = "".join(block.get("text", f"<{block['type']}>") for block in blocks)
    if kind.endswith("_output") or any(block["type"] == "tool_result" for block in blocks):
        return Turn("tool", text)
    calls = [
        (call["id"], call["function"]["name"], call["function"]["arguments"])
        for call in message.get("tool_calls") or ()
        if "function" in call
    ]
    calls += [(b["id"], b["name"], "{}") for b in blocks if b["type"] == "tool_use"]
    if kind == "function_call":
        calls.append((message["call_id"], message["name"], message["arguments"]))
    return Turn(message.get("role", "assistant"), text, calls)


def _true_labels(request):
    for holder in _objects(request.messages):
        urls = (re.fullmatch(r"data:(image/\w+);base64,(.*)", str(v)) for v in holder.values())
        images = [url.groups() for url in urls if url]
        if str(holder.get("media_type")).startswith("image/"):
            images.append((holder["media_type"], holder["data"]))
        for label, data in images:
            if Image.open(io.BytesIO(base64.b64decode(data))).get_format_mimetype() != label:
                yield f"label: {label}"


def _no_python_spellings(request):
    if any(holder.keys() & {"async_", "from_"} for holder in _objects(request.messages)):
        yield "field: a name as Python spells it"


def _text_only(request):
    media = ("image_url", "image", "input_image", "file", "input_file", "document", "input_audio")
    if any(holder.get("type") in media for holder in _objects(request.messages)):
        yield "media: the model reads only text"


def _json_arguments(request):
    for _, _, arguments in request.calls:
        try:
            is_object = isinstance(json.loads(arguments), dict)
        except ValueError:
            is_object = False
        if not is_object:
            yield f"arguments: {arguments!r}"


def _calls_like(name, call_id=".+", unique=False):
    def rule(request):
        for call in request.calls:
            if not re.fullmatch(call_id, call[0]):
                yield f"id: {call[0]!r}"
            if not re.fullmatch(name, call[1]):
                yield f"name: {call[1]!r}"
        if unique and len({call[0] for call in request.calls}) < len(request.calls):
            yield "id: one is used twice"

    return rule


def _item_ids(request):
    # An item with `provider_data` is for the Agents SDK, which takes its placeholder id off.
    items = [item for item in request.messages if item.get("id") and "provider_data" not in item]
    for item in items if request.format == "openai_responses" else ():
        if not item["id"].startswith(ITEM_PREFIXES.get(item.get("type", "message"), "")):
            yield f"id: the item {item['id']!r}"
        if sum(other["id"] == item["id"] for other in items) > 1:
            yield f"id: the item {item['id']!r} is there twice"


def _speakers_names(request):
    for message in request.messages if request.format == "openai_chat" else ():
        if re.search(r"[\s<|\\/>]", message.get("name") or ""):
            yield f"name: {message['name']!r}"


def _signed_thinking(request):
    for block in _objects(request.messages if request.format == "anthropic" else []):
        if block.get("type") == "thinking" and not block.get("signature"):
            yield "thinking: no signature"


def _no_documents(request):
    blocks = _objects(request.messages if request.format == "openai_chat" else [])
    if any(block.get("type") == "file" and "video/" not in str(block) for block in blocks):
        yield "media: a document"


def _no_developer(request):
    if "developer" in request.roles:
        yield "role: developer"


def _one_system_first(request):
    if "system" in request.roles[1:]:
        yield "system: not at the beginning"


def _no_system(request):
    if "system" in request.roles:
        yield "system: not supported"


def _has_a_user(request):
    if request.spoken and "user" not in request.roles:
        yield "order: no user query"


def _user_first(request):
    if request.spoken and request.spoken[0].role != "user":
        yield "order: the user does not begin"


def _alternates(request):
    """In Anthropic's format results are the user's. In OpenAI's, each is a message of its own."""
    same = {"tool": "user"} if request.format == "anthropic" else {}
    for first, second in pairwise(same.get(turn.role, turn.role) for turn in request.spoken):
        if first == second != "tool":
            yield f"order: {first} twice"


def _call_follows_input(request):
    for before, turn in pairwise(request.spoken):
        if turn.calls and before.role == "assistant":
            yield "order: a call follows the model's own turn"


def _no_user_after_tool(request):
    if ("tool", "user") in pairwise(turn.role for turn in request.spoken):
        yield "order: user after tool"
    for message in request.messages if request.format == "anthropic" else ():
        kinds = {block["type"] for block in message["content"] if isinstance(block, dict)}
        if "tool_result" in kinds and len(kinds) > 1:
            yield "order: results share their message"


def _single_calls(request):
    if request.format == "openai_chat" and any(len(turn.calls) > 1 for turn in request.turns):
        yield "calls: more than one at once"


def _reasoning_with_calls(request):
    for message in request.messages:
        if message.get("tool_calls") and not isinstance(message.get("reasoning_content"), str):
            yield "reasoning: not passed back"


def _signed_calls(request):
    for message in request.messages if request.format == "openai_chat" else ():
        for call in (message.get("tool_calls") or [])[:1]:
            if not call.get("extra_content", {}).get("google", {}).get("thought_signature"):
                yield "signature: none on a first call"


def _groqs_fields(request):
    for message in request.messages if request.format == "openai_chat" else ():
        known = GROQ_FIELDS | ({"reasoning"} if message["role"] == "assistant" else set())
        nulls = {key for key, value in message.items() if value is None} - {"content"}
        if unsupported := (message.keys() - known) | nulls:
            yield f"field: {sorted(unsupported)}"
        if any("extra_content" in call for call in message.get("tool_calls") or ()):
            yield "field: extra_content in a call"


def _mistral(version):
    """Its tokenizers add two rules to the validator's, and read neighbouring replies as one."""

    def rule(request):
        if request.format != "openai_chat" or not request.spoken:
            return
        replies = [turn for turn in request.turns if turn.role == "assistant"]
        if not all(turn.text or turn.calls for turn in replies):
            yield "empty: a reply"
        if version is validator.MistralRequestValidatorV3:
            yield from _call_follows_input(request)
        # A window that ends on a reply is warned of, and not repaired.
        is_open = request.roles[-1] == "assistant" and not request.messages[-1].get("prefix")
        answer = [{"role": "user", "content": "Go on."}] * is_open
        try:
            whole = ChatCompletionRequest(model="m", messages=request.messages + answer)
            version(validator.ValidationMode.serving).validate_request(whole)
        except (MistralCommonException, ValidationError) as error:
            yield f"mistral: {error}"

    return rule


_ALL = (_true_labels, _no_python_spellings)
_PLAIN = r"[a-zA-Z0-9_-]{1,64}"
_OPENAI = (_calls_like(_PLAIN), _item_ids, _speakers_names)
_CLAUDE = (_json_arguments, _signed_thinking, _calls_like(r"[\w-]{1,128}", r"[\w-]+", unique=True))
_BEDROCK = (_json_arguments, _alternates, _calls_like(_PLAIN, r"[\w.:-]{1,64}", unique=True))
_TEMPLATE = (_json_arguments, _no_developer)
_MISTRAL = (*_TEMPLATE, _calls_like(_PLAIN, r"[a-zA-Z0-9]{9}"), _no_user_after_tool)
_GEMMA = (*_TEMPLATE, _one_system_first, _user_first, _alternates, _no_documents)

MODELS = {
    "gpt-5": _OPENAI,
    "gpt-3.5-turbo": (*_OPENAI, _text_only),
    "claude-sonnet-4-6": _CLAUDE,
    "gemini-2.5-flash": (_json_arguments, _user_first, _call_follows_input),
    "gemini-3-flash-preview": (_json_arguments, _user_first, _call_follows_input, _signed_calls),
    "us.amazon.nova-pro-v1:0": (*_BEDROCK, _user_first),
    "us.writer.palmyra-x5-v1:0": (*_BEDROCK, _user_first),
    "us.anthropic.claude-3-haiku-20240307-v1:0": (*_BEDROCK, *_CLAUDE),
    "us.anthropic.claude-sonnet-4-5-20250929-v1:0": (*_BEDROCK, *_CLAUDE),
    "us.meta.llama4-maverick-17b-instruct-v1:0": (*_BEDROCK, _user_first, _no_user_after_tool),
    "mistral-large-latest": (*_MISTRAL, _mistral(validator.MistralRequestValidatorV13)),
    "open-mistral-nemo": (*_MISTRAL, _text_only, _mistral(validator.MistralRequestValidatorV3)),
    "deepseek-reasoner": (*_TEMPLATE, _text_only, _reasoning_with_calls),
    "deepseek-chat": (*_TEMPLATE, _text_only),
    "groq/meta-llama/llama-4-scout-17b-16e-instruct": (_json_arguments, _groqs_fields),
    "Qwen/Qwen3.5-9B": (*_TEMPLATE, _one_system_first, _has_a_user, _no_documents),
    "google/gemma-3-27b-it": _GEMMA,
    "google/gemma-2-9b-it": (*_GEMMA, _no_system, _text_only),
    "meta-llama/Llama-3.1-8B-Instruct": (*_TEMPLATE, _user_first, _single_calls, _text_only),
    "moonshotai/Kimi-K2-Instruct": (_json_arguments,),
}
"""A model of each dialect, and its rules."""
