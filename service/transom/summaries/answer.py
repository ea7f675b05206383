"""Finds the summary in a chat completion. Unfinished text must never replace a good summary."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from transom.messages import jsontext
from transom.summaries.failures import CUT_OFF, EndpointError, ModelError

# Values of `finish_reason`, in lower case. Only a normal stop gives a summary. These are the names
# that providers and compatible servers have for one. Some servers give no reason at all.
_FINISHED = ("", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed")
# The other reasons are told apart only to choose the error. Gateways pass on each provider's own.
_OUT_OF_TOKENS = re.compile(r"length|max_\w*tokens|context_window")
_FILTERED = re.compile(r"filter|safety|recitation|refusal|prohibited|blocklist|spii|guardrail")
_INTERRUPTED = ("error", "abort", "insufficient_system_resource")

_OPENS_THINKING = re.compile(r"\s*[<\[](think|thinking|thought|reasoning)[>\]]", re.IGNORECASE)
# Some chat templates put the opening tag in the prompt, so that the answer has only this one. It
# then begins a line or directly follows a sentence. Within a sentence it is part of the summary.
_ENDS_THINKING = re.compile(r"(?:^|(?<=[.!?\u3002]))</think>(?![ ,.;:]+\S)", re.MULTILINE)


class _Block(Struct):
    type: str = "text"
    text: Any = None


class _Message(Struct):
    content: str | list[_Block | str] | None = None
    refusal: Any = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]


def summary_in(body: bytes) -> str:
    """The answer's text without its thinking. Raises `ModelError` unless the model finished it."""
    try:
        choices = msgspec.json.decode(jsontext.mend_surrogates(body), type=_Completion).choices
    except (msgspec.DecodeError, UnicodeDecodeError):
        detail = "The summarising model's answer is not a chat completion."
        raise EndpointError("model_error", detail) from None
    choice = choices[0] if choices else _Choice()
    message, reason = choice.message or _Message(), (choice.finish_reason or "").lower()
    if _FILTERED.search(reason) or message.refusal:
        raise ModelError("content_filter", "The summarising model refused, or was filtered.")
    if reason in _INTERRUPTED:
        raise EndpointError("model_error", "The summarising model failed while it was answering.")
    text = _after_thinking(_text_of(message))
    if text is None or _OUT_OF_TOKENS.search(reason):
        raise ModelError(CUT_OFF, "The summarising model stopped before it had finished.")
    if reason not in _FINISHED:
        raise ModelError("model_error", "The summarising model did not come to a normal stop.")
    if not (text := text.strip()):
        raise ModelError("empty_answer", "The summarising model wrote nothing.")
    return text


def _text_of(message: _Message) -> str:
    blocks = message.content if isinstance(message.content, list) else [message.content or ""]
    texts = (b if isinstance(b, str) else b.text if b.type == "text" else None for b in blocks)
    return "".join(text for text in texts if isinstance(text, str))


def _after_thinking(text: str) -> str | None:
    """What follows the thinking with which `text` may begin, or None if that never ends."""
    if opening := _OPENS_THINKING.match(text):
        closing = re.search(rf"[<\[]/{opening[1]}[>\]]", text, re.IGNORECASE)
        return text[closing.end() :] if closing else None
    closing = _ENDS_THINKING.search(text)
    if closing is None or "<think>" in text[: closing.start()]:  # A pair of tags is a quotation.
        return text
    return text[closing.end() :]
