"""Turns Pydantic AI's messages into envelopes in the `openai_chat` format.

A request may hold system text, several results and a prompt, which a window treats differently. So
it is stored in pieces, one for each of those. A piece's chat message is what Transom counts,
compares and searches, and its `original` is the native message with only that piece's parts.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

from pydantic_ai import messages as native
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelRequest

from transom.client.options import Json

# The parts that each begin a piece. Any other part of a request goes with its neighbour.
MAIN_PARTS = (
    native.SystemPromptPart,
    native.UserPromptPart,
    native.ToolReturnPart,
    native.RetryFeedbackPart,
)
# A window leaves out an empty message, so one that has no text is stored with this.
NO_TEXT = "[no text]"


@dataclass(frozen=True)
class Piece:
    """Some parts of a native message, which are stored as one chat message."""

    external_id: str
    message: ModelMessage
    parts: Sequence[Any]
    is_first: bool
    """Whether it begins its message."""
    chat: Json

    @property
    def envelope(self) -> Json:
        [dump] = ModelMessagesTypeAdapter.dump_python(
            [with_parts(self.message, self.parts)], mode="json", fallback=repr
        )
        original = {"pydantic_ai": dump, "is_first": self.is_first}
        envelope = {"message": self.chat, "external_id": self.external_id, "original": original}
        is_passing = any(getattr(part, "scope", None) == "request" for part in self.parts)
        is_aside = is_passing or self.chat["role"] == "developer"
        return envelope | {"pinned": False} if is_aside else envelope

    @property
    def is_prompt(self) -> bool:
        """Whether it is system text at the start of the history."""
        return self.external_id.startswith("prompt.")


def split(messages: Sequence[ModelMessage], first_run: str) -> list[Piece]:
    """Native messages have no ids, so each piece is named by its run and its place in that run.

    A message that names no run belongs to the one before it, or else to `first_run`. Every run that
    has no history brings the system prompt anew, so that belongs to no run.
    """
    pieces, counts, run = list[Piece](), Counter[str](), _name(first_run)
    for message in messages:
        run, is_first = _name(message.run_id) if message.run_id else run, True
        for parts in _groups(message):
            opens = len(pieces) == counts["prompt"]
            chat = to_chat(message, parts, opens=opens)
            series = "prompt" if opens and chat["role"] == "system" else run
            counts[series] += 1
            pieces.append(Piece(f"{series}.{counts[series]}", message, parts, is_first, chat))
            is_first = False
    return pieces


def to_chat(message: ModelMessage, parts: Sequence[Any], *, opens: bool = False) -> Json:
    """With `opens`, nothing but system text comes before these parts.

    What the framework says by itself is the developer's. As the user's it would begin a new turn,
    and a window could then drop the task.
    """
    if not isinstance(message, ModelRequest):
        return _reply(parts)
    content = _content([block for part in parts for block in _blocks(part)])
    match next((part for part in parts if isinstance(part, MAIN_PARTS)), None):
        case native.ToolReturnPart(tool_call_id=call_id):
            return {"role": "tool", "tool_call_id": call_id, "content": content}
        case native.SystemPromptPart():
            return {"role": "system", "content": content}
        case native.UserPromptPart():
            return {"role": "user", "content": content}
    return {"role": "user" if opens else "developer", "content": content}


def with_parts(message: Any, parts: Sequence[Any]) -> ModelMessage:
    copy: ModelMessage = replace(message, parts=parts)
    return copy


def _name(run_id: str) -> str:
    """A caller may choose a run's id, and an external id takes fewer characters."""
    return blake2b(run_id.encode(errors="replace"), digest_size=12).hexdigest()


def _groups(message: ModelMessage) -> list[list[Any]]:
    if not isinstance(message, ModelRequest):
        return [list(message.parts)]
    groups: list[list[Any]] = [[]]
    for part in message.parts:
        has_main = any(isinstance(earlier, MAIN_PARTS) for earlier in groups[-1])
        if has_main and isinstance(part, MAIN_PARTS):
            groups.append([])
        groups[-1].append(part)
    return groups


def _reply(parts: Sequence[Any]) -> Json:
    calls = [_call(part) for part in parts if isinstance(part, native.ToolCallPart)]
    blocks = [block for part in parts for block in _blocks(part)]
    content = _content(blocks) if blocks or not calls else None
    return {"role": "assistant", "content": content, **({"tool_calls": calls} if calls else {})}


def _call(part: native.ToolCallPart) -> Json:
    function = {"name": part.tool_name, "arguments": part.args_as_json_str()}
    return {"id": part.tool_call_id, "type": "function", "function": function}


def _content(blocks: Sequence[Json]) -> Any:
    said = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    if len(said) == 1 and said[0]["type"] == "text":
        return said[0]["text"]
    return said or NO_TEXT


def _blocks(part: Any) -> Iterator[Json]:
    match part:
        case native.SystemPromptPart(content=text) | native.TextPart(content=text):
            yield _text(text)
        case native.UserPromptPart(content=content):
            yield from _items(content)
        case native.ToolReturnPart():
            yield from _items([part.model_response_str(wrap_if_error=False), *part.files])
        case native.RetryFeedbackPart():
            yield _text(part.model_response())
        case _ if other := _other_text(part):
            # Transom counts such a block by an estimate that errs high, and never shortens it.
            yield {"type": "non_standard", "value": {"type": part.part_kind, "text": other}}


def _other_text(part: Any) -> str | None:
    """What the model may read of a part that Chat Completions has no place for."""
    match part:
        case native.ThinkingPart():  # The newest models hide its text, and still read it.
            return part.content or part.signature or NO_TEXT
        case native.CompactionPart() | native.InstructionDeltaPart():
            return part.content
        case native.NativeToolCallPart():
            return part.args_as_json_str()
        case native.NativeToolReturnPart():
            return part.model_response_str()
        case native.CapabilityPart():
            return "".join(block.get("text", "") for block in _items(part.model_content()))
        case native.SpeechPart():
            return part.transcript
    return None


def _items(content: Any) -> Iterator[Json]:
    for item in [content] if isinstance(content, str) else content:
        match item:
            case str(text) | native.TextContent(content=text):
                yield _text(text)
            case native.ImageUrl(url=url):
                yield {"type": "image_url", "image_url": {"url": url}}
            case native.BinaryContent():
                yield _binary(item)
            case native.FileUrl(url=reference) | native.UploadedFile(file_id=reference):
                yield {"type": "file", "file": {"file_id": reference}}


def _binary(item: native.BinaryContent) -> Json:
    if item.is_image:
        return {"type": "image_url", "image_url": {"url": item.data_uri}}
    if item.is_audio:
        audio = {"data": item.base64, "format": item.media_type.removeprefix("audio/")}
        return {"type": "input_audio", "input_audio": audio}
    return {"type": "file", "file": {"file_data": item.data_uri}}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
