"""What Vercel's AI SDK refuses, written from its rules and sharing no code with Transom."""

PARTS = {
    "user": {"text", "image", "file"},
    "assistant": {"text", "file", "reasoning", "tool-call", "tool-result", "tool-approval-request"},
    "tool": {"tool-result", "tool-approval-response"},
}
STRINGS = {
    "text": ("text",),
    "reasoning": ("text",),
    "image": ("image",),
    "file": ("data", "mediaType"),
    "tool-call": ("toolCallId", "toolName"),
    "tool-result": ("toolCallId", "toolName"),
    "tool-approval-request": ("approvalId", "toolCallId"),
    "tool-approval-response": ("approvalId",),
}


def violations(messages):
    """Each broken rule, as a text that starts with the rule's short name."""
    return [*_types(messages), *_pairing(messages), *_provider_executed(messages)]


def _parts(message):
    return [] if isinstance(message["content"], str) else message["content"]


def _types(messages):
    for at, message in enumerate(messages):
        role, parts = message["role"], _parts(message)
        if not message["content"]:
            yield f"empty: the message at {at}"
        if any(holder.get("providerOptions", {}) is None for holder in (message, *parts)):
            yield f"null: in the message at {at}"
        for part in parts:
            if part["type"] not in PARTS.get(role, ()):
                yield f"part: {part['type']} in the {role} message at {at}"
            elif not all(isinstance(part.get(key), str) for key in STRINGS[part["type"]]):
                yield f"field: in {part}"


def _provider_executed(messages):
    """The provider's result, or a request for approval, may come in a later reply than its call."""
    made = set()
    for part in (p for m in messages if m["role"] == "assistant" for p in _parts(m)):
        if part["type"] == "tool-call":
            made.add(part["toolCallId"])
        elif "toolCallId" in part and part["toolCallId"] not in made:
            yield f"orphan: {part} is about no call"


def _pairing(messages):
    waiting, answerable, requests, decided = [], set(), {}, []
    for at, message in enumerate(messages):
        decided = []
        if message["role"] != "tool":
            if waiting:
                yield f"unanswered: {waiting} before {at}"
            waiting, answerable, requests = [], set(), {}
        for part in _parts(message):
            match part["type"], message["role"]:
                case "tool-call", _:
                    answerable.add(part["toolCallId"])
                    waiting += [] if part.get("providerExecuted") else [part["toolCallId"]]
                case "tool-approval-request", _:
                    requests[part["approvalId"]] = part["toolCallId"]
                case "tool-approval-response", _:
                    decided.append(requests.get(part["approvalId"]))
                    if decided[-1] not in answerable:
                        yield f"approval: the response at {at} is about no call"
                case "tool-result", "tool" if part["toolCallId"] in waiting:
                    waiting.remove(part["toolCallId"])
                case "tool-result", "tool" if part["toolCallId"] not in answerable:
                    yield f"orphan: a result at {at}"
    # The SDK itself runs or denies the calls that the last message decides.
    if set(waiting) - set(decided):
        yield f"unanswered: {waiting} at the end"
