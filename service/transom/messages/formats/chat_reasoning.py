"""The fields in which the hosts of Chat Completions carry a reply's reasoning back to the model."""

from collections.abc import Iterator
from typing import Any

from transom.messages.content import Body, Opaque
from transom.messages.formats import common
from transom.messages.formats.wrapped_media import WRAPPER

FIELDS = (
    "reasoning_content",  # DeepSeek, SGLang, llama.cpp and LiteLLM.
    "reasoning",  # vLLM, Groq, Cerebras and OpenRouter.
    "reasoning_details",  # OpenRouter and MiniMax.
    "thinking_blocks",  # LiteLLM, for Claude.
    "reasoning_items",  # LiteLLM, for OpenAI.
    "reasoning_text",  # GitHub Copilot, as is the next.
    "reasoning_opaque",
    "thinking",  # Ollama.
    "tool_plan",  # Cohere.
)
_FIELDS = frozenset(FIELDS)
_TEXT_KEYS = ("text", "thinking", "summary")


def read(reply: Body) -> list[Opaque]:
    """A reply's reasoning. Gateways repeat one text in two fields, and the model sees it once.

    The parts are not `Reasoning`, which is free in old turns. Each host has its own rule for that,
    so these are always counted.
    """
    if _FIELDS.isdisjoint(reply):
        return []
    parts: list[Opaque] = []
    for field in FIELDS:
        for value in filter(None, _contents(reply.get(field))):
            if all(value != part.value for part in parts):
                parts.append(Opaque(field, value))
    return parts


def without_unsigned(reply: Body) -> Body:
    """Without the `thinking_blocks` that Claude would refuse; `reply` itself if it has none."""

    def if_signed(block: Any) -> Any:
        is_thinking = isinstance(block, dict) and block.get("type") == "thinking"
        return None if is_thinking and not block.get("signature") else block

    return common.with_each(reply, "thinking_blocks", if_signed)


def is_block(block: Any) -> bool:
    """Whether a block of a reply's content is reasoning. The adapters wrap other providers'."""
    while isinstance(block, dict) and block.get("type") == WRAPPER:
        block = block.get("value")
    match block:
        case {"type": "thinking" | "redacted_thinking" | "reasoning_content"}:
            return True
        # With no signature it may be OpenAI's, whose reply is refused without it.
        case {"type": "reasoning", "extras": {"signature": _}}:
            return True
    return False


def _contents(value: Any) -> Iterator[Any]:
    """A list of blocks gives their text, and then those that have none, which are encrypted.

    A streamed reply may have a block for every word, so counting their JSON would be far too high.
    """
    if not isinstance(value, list):
        yield value
        return
    texts = [_text_of(block) for block in value]
    yield "".join(texts)
    yield [block for block, text in zip(value, texts, strict=True) if not text]


def _text_of(block: Any) -> str:
    texts = map(block.get, _TEXT_KEYS) if isinstance(block, dict) else ()
    return "".join(text for text in texts if isinstance(text, str))
