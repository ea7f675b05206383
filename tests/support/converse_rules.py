"""What Bedrock's Converse refuses, written from its rules and sharing no code with Transom.

The rules are those for one message and for its calls. botocore judges the types.
"""

import re
from collections import Counter
from functools import cache
from itertools import pairwise

import botocore.session
from botocore.validate import ParamValidator

CALL_ID = re.compile(r"[a-zA-Z0-9_.:-]{1,64}")
TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
DOCUMENT_NAME = re.compile(r"(?!.*\s\s)[a-zA-Z0-9\s()\[\]-]{1,200}", re.DOTALL)


def violations(messages, system=None):
    """Each broken rule, as a text that starts with the rule's short name."""
    found = [f"blank: {block}" for block in system or () if _is_blank(block)]
    found += [f"repeat: the document {name!r}" for name in _repeated_names(messages)]
    waiting, seen = [], set()
    for at, message in enumerate(messages):
        role, blocks = message["role"], message["content"]
        found += _of_one_message(at, role, blocks)
        answered = [result["toolUseId"] for result in _each("toolResult", blocks)]
        if sorted(answered if role == "user" else []) != sorted(waiting):
            found.append(f"pairing: {at} answers {answered}, not {waiting}")
        uses = _each("toolUse", blocks)
        waiting = [use["toolUseId"] for use in uses if use.get("type") != "server_tool_use"]
        for call_id in waiting:
            if call_id in seen or not CALL_ID.fullmatch(call_id):
                found.append(f"id: {call_id!r} is reused or illegal")
            seen.add(call_id)
    return found + [f"pairing: {waiting} at the end"] * bool(waiting)


def _repeated_names(messages):
    blocks = [block for message in messages for block in message["content"]]
    blocks += [block for result in _each("toolResult", blocks) for block in result["content"]]
    names = Counter(document["name"] for document in _each("document", blocks))
    return [name for name, times in names.items() if times > 1]


def _of_one_message(at, role, blocks):
    kinds = [kind for block in blocks for kind in block if kind != "cachePoint"]
    results = _each("toolResult", blocks) if role == "user" else []
    inner = [*blocks, *(block for result in results for block in result["content"])]
    # Bedrock has answered requests with a line break between a document and a cache point.
    spacers = {id(b) for a, b in pairwise(blocks) if "document" in a and b.get("text")}
    broken = {
        "role": role not in ("user", "assistant"),
        "empty": not kinds,
        "blank": any(_is_blank(block) and id(block) not in spacers for block in inner),
        "error": any(r.get("status") == "error" and not r["content"] for r in results),
        "json": not all(isinstance(value, dict) for value in _each("json", inner)),
        "order": kinds[: len(results)] != ["toolResult"] * len(results),
        "reasoning": kinds[-1:] == ["reasoningContent"],
        "media": role != "user" and bool({"image", "document"} & set(kinds)),
        "document": "document" in kinds and "text" not in kinds,
        "title": not all(DOCUMENT_NAME.fullmatch(d["name"]) for d in _each("document", inner)),
        "name": not all(TOOL_NAME.fullmatch(use["name"]) for use in _each("toolUse", blocks)),
        "input": not all(isinstance(use["input"], dict) for use in _each("toolUse", blocks)),
    }
    return [f"{rule}: in the message at {at}" for rule, is_broken in broken.items() if is_broken]


def _each(kind, blocks):
    return [block[kind] for block in blocks if kind in block]


def _is_blank(block):
    return "text" in block and not block["text"].strip()


@cache
def _request_shape():
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    return service.operation_model("Converse").input_shape


def type_errors(messages, system=()):
    """What botocore's validation of parameters rejects. Nothing is sent."""
    request = {"modelId": "any", "messages": messages, "system": system}
    report = ParamValidator().validate(request, _request_shape())
    return [f"type: {report.generate_report()}"] if report.has_errors() else []
