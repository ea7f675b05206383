"""What Gemini's generateContent refuses. This shares no code with Transom."""

import json
import re

from google.genai import types
from pydantic import ValidationError


def field(part, name):
    """A field by its name in snake case, however it is spelled."""
    camel = re.sub(r"_(.)", lambda found: found[1].upper(), name)
    return part.get(name) if part.get(camel) is None else part[camel]


def _each(content, name):
    return [value for part in content.get("parts") or () if (value := field(part, name))]


def violations(contents, system=None, *, signed=False):
    """The rules that a request breaks. With `signed`, those of Gemini 3 as well."""
    found, contents = [], _with_calls_together(contents)
    if system is not None and not (system["parts"] and all(p.get("text") for p in system["parts"])):
        found.append("the system instruction is not text")
    for before, content, after in zip([{}, *contents], contents, [*contents[1:], {}], strict=False):
        found += _faults_of(content, signed)
        calls, responses = _each(content, "function_call"), _each(content, "function_response")
        if calls and (not before or before.get("role") == "model"):
            found.append("a call follows neither the user nor a response")
        if calls and not _answers(calls, _each(after, "function_response")):
            found.append("the next turn does not answer each call once")
        if responses and not _each(before, "function_call"):
            found.append("a response follows no call")
    return found


def _with_calls_together(contents):
    """Recorded requests show that neighbouring turns of calls are read as one."""
    turns = []
    for content in contents:
        if turns and _each(turns[-1], "function_call") and _each(content, "function_call"):
            turns[-1] = {**content, "parts": turns[-1]["parts"] + content["parts"]}
        else:
            turns.append(content)
    return turns


def _faults_of(content, signed):
    role, parts = content.get("role") or "user", content.get("parts")
    if role not in ("user", "model"):
        yield "an unknown role"
    if not parts:
        yield "no parts"
    if any(all(value is None for value in part.values()) for part in parts or ()):
        yield "an empty part"
    if _each(content, "function_response" if role == "model" else "function_call"):
        yield "a call or a response in the wrong role"
    if not all(isinstance(r.get("response"), dict) for r in _each(content, "function_response")):
        yield "a response that is not an object"
    named = _each(content, "function_call") + _each(content, "function_response")
    if not all(re.fullmatch(r"[\w.:-]{1,128}", each["name"], re.ASCII) for each in named):
        yield "an illegal name"
    calls = [part for part in parts or () if field(part, "function_call")]
    if signed and calls and not field(calls[0], "thought_signature"):
        yield "a first call with no thought signature"


def _answers(calls, responses):
    """Whether the two pair off by name, and by id wherever both have one."""
    if sorted(each["name"] for each in calls) != sorted(each["name"] for each in responses):
        return False
    left = [(call["name"], call.get("id") or None) for call in calls]
    for name, own_id in ((each["name"], each["id"]) for each in responses if each.get("id")):
        match = next((key for key in ((name, own_id), (name, None)) if key in left), None)
        if match is None:
            return False
        left.remove(match)
    return True


def type_errors(contents, system=None):
    """What the types of google-genai refuse. They forbid unknown fields, and decode base64."""
    found = []
    for content in [*contents, *([system] if system else [])]:
        try:
            types.Content.model_validate_json(json.dumps(content))
        except ValidationError as error:
            found.append(str(error))
    return found
