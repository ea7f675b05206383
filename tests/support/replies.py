"""Replies in the three proxied APIs, whole and as streams. It shares no code with Transom."""

import json
from typing import NamedTuple


class Reply(NamedTuple):
    number: int
    text: str
    thinking: str
    calls: list[tuple[str, str]]
    """Each tool's name, and its arguments as JSON."""
    input_tokens: int

    def call_id(self, index):
        return f"call_{self.number}_{index}"


def event(data, name=None):
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return (f"event: {name}\n" * bool(name) + f"data: {text}\n\n").encode()


def _named(events):
    return [event(each, each["type"]) for each in events]


def _pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def completion(reply):
    message = {"role": "assistant", "content": reply.text, "refusal": None, "annotations": []}
    message |= {"reasoning_content": reply.thinking} if reply.thinking else {}
    for index, (name, arguments) in enumerate(reply.calls):
        function = {"name": name, "arguments": arguments}
        call = {"id": reply.call_id(index), "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(call)
    finish = "tool_calls" if reply.calls else "stop"
    used = reply.input_tokens
    return {
        "id": f"chatcmpl-{reply.number}",
        "object": "chat.completion",
        "created": 0,
        "model": "stand-in",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": used, "completion_tokens": 5, "total_tokens": used + 5},
    }


def completion_events(reply, request):
    """The arguments of parallel calls come interleaved."""
    whole = completion(reply) | {"object": "chat.completion.chunk"}
    [choice], usage = whole.pop("choices"), whole.pop("usage")
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": piece} for piece in _pieces(reply.thinking)]
    deltas += [{"content": piece} for piece in _pieces(reply.text)]
    pieces = []
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        deltas.append({"tool_calls": [opening]})
        pieces += [(n, index, p) for n, p in enumerate(_pieces(call["function"]["arguments"]))]
    for _, index, piece in sorted(pieces):
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    chunks = [whole | {"choices": [each]} for each in choices]
    if request.get("stream_options", {}).get("include_usage"):
        chunks.append(whole | {"choices": [], "usage": usage})
    return [*map(event, chunks), event("[DONE]")]


def response(reply):
    number, done = reply.number, {"status": "completed"}
    summary = [{"type": "summary_text", "text": reply.thinking}]
    reasoning = {"id": f"rs_{number}", "summary": summary, "encrypted_content": "gAAA" * 20}
    output = [{"type": "reasoning", **reasoning}] if reply.thinking else []
    text = {"type": "output_text", "text": reply.text, "annotations": []}
    message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}
    output.append(message | done)
    for index, (name, arguments) in enumerate(reply.calls):
        ids = {"id": f"fc_{number}_{index}", "call_id": reply.call_id(index)}
        output.append({"type": "function_call", **ids, "name": name, "arguments": arguments} | done)
    usage = {"input_tokens": reply.input_tokens, "output_tokens": 5}
    return {"id": f"resp_{number}", "object": "response", "output": output, "usage": usage} | done


def response_events(reply, _request):
    whole = response(reply)
    begun = whole | {"status": "in_progress", "output": [], "usage": None}
    events = [{"type": "response.created", "response": begun}]
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index}
        empty = {key: type(item[key])() for key in item.keys() & {"content", "arguments"}}
        events.append({"type": "response.output_item.added", **at, "item": item | empty})
        of_item = at | {"item_id": item["id"]}
        for part in item.get("content", ()):
            where = of_item | {"content_index": 0}
            added = {"type": "response.content_part.added", "part": part | {"text": ""}}
            delta = {"type": "response.output_text.delta", "logprobs": [], **where}
            events += [added | where, *(delta | {"delta": p} for p in _pieces(part["text"]))]
        delta = {"type": "response.function_call_arguments.delta", **of_item}
        events += [delta | {"delta": piece} for piece in _pieces(item.get("arguments", ""))]
        events.append({"type": "response.output_item.done", **at, "item": item})
    events.append({"type": "response.completed", "response": whole})
    return _named(each | {"sequence_number": n} for n, each in enumerate(events))


def message(reply):
    thinking = {"type": "thinking", "thinking": reply.thinking, "signature": f"sig{reply.number}"}
    blocks = [thinking] if reply.thinking else []
    blocks.append({"type": "text", "text": reply.text})
    for index, (name, arguments) in enumerate(reply.calls):
        call = {"id": reply.call_id(index), "name": name, "input": json.loads(arguments)}
        blocks.append({"type": "tool_use", **call})
    return {
        "id": f"msg_{reply.number}",
        "type": "message",
        "role": "assistant",
        "model": "stand-in",
        "content": blocks,
        "stop_reason": "tool_use" if reply.calls else "end_turn",
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": 5},
    }


def message_events(reply, _request):
    whole = message(reply)
    begun = whole | {"content": [], "stop_reason": None}
    begun["usage"] = whole["usage"] | {"output_tokens": 1}
    events = [{"type": "message_start", "message": begun}, {"type": "ping"}]
    for index, block in enumerate(whole["content"]):
        empty = {
            k: type(block[k])() for k in ("thinking", "signature", "text", "input") if k in block
        }
        events.append(
            {"type": "content_block_start", "index": index, "content_block": block | empty}
        )
        events += [
            {"type": "content_block_delta", "index": index, "delta": d} for d in _deltas(block)
        ]
        events.append({"type": "content_block_stop", "index": index})
    delta = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    events.append({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 5}})
    return _named([*events, {"type": "message_stop"}])


def _deltas(block):
    if (kind := block["type"]) == "tool_use":
        pieces = _pieces(json.dumps(block["input"], ensure_ascii=False))
        return [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *pieces]]
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in _pieces(block[kind])]
    signature = {"type": "signature_delta", "signature": block.get("signature")}
    return [*deltas, signature] if kind == "thinking" else deltas
