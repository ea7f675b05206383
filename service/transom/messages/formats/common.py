"""Helpers that the formats share for reading, mending and writing a message's JSON."""

import re
from collections.abc import Callable, Collection
from typing import Any

import msgspec

from transom.messages import jsontext
from transom.messages.content import Body, Call, Media, Opaque, Slot, Text, Tool
from transom.messages.dialects import Dialect, plain_name
from transom.messages.formats.base import Lose, MalformedError

_DATA_URL = re.compile(r"data:([^;,]*)(?:;[^;,]*)*?;base64,")
_DEEPEST_INPUT = 100


def role_of(body: Body, roles: Collection[str]) -> Any:
    role = body.get("role")
    if role is None:
        raise MalformedError("has no `role`")
    if not isinstance(role, str) or role not in roles:
        raise MalformedError(f"has the unknown role {role!r:.60}; use {', '.join(roles)}")
    return role


def foreign(sign: str, owner: str) -> MalformedError:
    """The error for a message that shows a `sign` of being in the format `owner`."""
    return MalformedError(f"has {sign}, which belongs to the {owner} format")


def string(holder: Body, key: str, where: str) -> str:
    value = holder.get(key)
    if not isinstance(value, str):
        raise MalformedError(f"needs a string `{key}` in {where}")
    return value


def optional(holder: Body, key: str) -> str | None:
    value = holder.get(key)
    return value if isinstance(value, str) else None


def mapping(holder: Body, key: str, where: str) -> Body:
    value = holder.get(key)
    if not isinstance(value, dict):
        raise MalformedError(f"needs an object `{key}` in {where}")
    return value


def text_at(holder: Body, key: str, where: str) -> Text:
    return Text(string(holder, key, where), Slot(holder, key))


def content_at(holder: Body, key: str, read_block: Callable[[Body], Any]) -> list[Any]:
    """The parts of a field that holds a string or a list of typed blocks."""
    content = holder.get(key)
    if content is None:
        raise MalformedError(f"lacks `{key}`")
    if isinstance(content, str):
        return [Text(content, Slot(holder, key))]
    if not isinstance(content, list):
        raise MalformedError(f"needs `{key}` to be a string or a list of blocks")
    for block in content:
        if not isinstance(block, dict) or not isinstance(block.get("type"), str):
            raise MalformedError(f"needs each block of `{key}` to be an object with a `type`")
    return [read_from(block, read_block(block)) for block in content]


def read_from(block: Body, part: Any) -> Any:
    """Have a part remember its block, if it is one that a window may have to mend or replace."""
    if isinstance(part, Media):
        part.block = block
    return part


def merged_content(contents: list[Any], text_block: Callable[[str], Body]) -> str | list[Body]:
    """The contents of several messages as one text if all are texts, and otherwise as blocks."""
    contents = [content for content in contents if content]
    if all(isinstance(content, str) for content in contents):
        return "\n\n".join(contents)
    lists = ([text_block(one)] if isinstance(one, str) else one for one in contents)
    return [block for blocks in lists for block in blocks]


def unaliased(holder: Any, key: str) -> Any:
    """Spell `key` as the API does. Python's SDKs add `_` to a keyword, and so do their dumps."""
    if not isinstance(holder, dict) or f"{key}_" not in holder:
        return holder
    value, rest = holder[f"{key}_"], without(holder, f"{key}_")
    return rest if value is None else {**rest, key: value}


def without(body: Body, *keys: str) -> Body:
    """`body` less these keys; `body` itself if it has none of them."""
    if body.keys().isdisjoint(keys):
        return body
    return {key: value for key, value in body.items() if key not in keys}


def with_legal_name(holder: Body, key: str, dialect: Dialect) -> Body:
    """`holder` with a tool's name that the dialect takes; `holder` itself if it has one."""
    if dialect.tool_name is None or dialect.tool_name.fullmatch(holder[key]):
        return holder
    return {**holder, key: plain_name(holder[key])}


def with_each(body: Body, key: str, mend: Callable[[Any], Any]) -> Body:
    """`body` with each item of a list mended, or dropped for None; `body` itself if none is."""
    items = body.get(key)
    if not isinstance(items, list):
        return body
    mended = [mend(item) for item in items]
    if all(new is old for new, old in zip(mended, items, strict=True)):
        return body
    return {**body, key: [item for item in mended if item is not None]}


def located(media: Media, address: str | None) -> Media:
    """Fill in where `media` is, from a URL that may be a `data:` one."""
    if address is not None and (header := _DATA_URL.match(address, 0, 256)):
        media.media_type, media.data = header[1], address[header.end() :]
    else:
        media.url = address
    return media


def inline_file(media: Media, data: str | None) -> Media:
    """Fill in an OpenAI `file_data`, which is a `data:` URL or bare base64."""
    if data is not None and located(media, data).data is None:
        media.url, media.data, media.media_type = None, data, "application/pdf"
    return media


def input_audio(block: Body) -> Media | None:
    """Read OpenAI's `input_audio`, whose fields may be nested or not. None if it has no data."""
    audio = inner if isinstance(inner := block.get("input_audio"), dict) else block
    data = optional(audio, "data")
    return Media("audio", f"audio/{optional(audio, 'format')}", data) if data else None


def address_of(media: Media) -> str | None:
    if media.data is None:
        return media.url
    return f"data:{media.media_type or 'application/octet-stream'};base64,{media.data}"


def filename_of(media: Media) -> str:
    return media.filename or ("file.pdf" if media.media_type == "application/pdf" else "file")


def blocks_of(
    parts: list[Any], lose: Lose, text_type: str, write_media: Callable[[Media], Body | None] | None
) -> list[Body]:
    """Write parts as blocks. `lose` hears of each that is not a text or a supported medium."""
    blocks: list[Body] = []
    for part in parts:
        if isinstance(part, Text):
            blocks.append({"type": text_type, "text": part.text})
        elif write_media and isinstance(part, Media) and (block := write_media(part)):
            blocks.append(block)
        else:
            lose(_name_of(part))
    return blocks


def input_of(call: Call) -> Body:
    """A call's arguments, for a provider that takes them only as a JSON object."""
    return {"input": call.arguments} if call.type == "custom" else as_object(call.arguments)


def as_object(arguments: str) -> Body:
    try:
        value = jsontext.decode(arguments.strip() or "{}")
    except (msgspec.DecodeError, RecursionError):
        value = None
    return value if isinstance(value, dict) and not _too_deep(value) else {"input": arguments}


def _too_deep(arguments: Body) -> bool:
    """Arguments are stored as a text, so the limit on a request's nesting has not seen them."""
    level: list[Any] = [arguments]
    for _ in range(_DEEPEST_INPUT):
        inner = (holder.values() if isinstance(holder, dict) else holder for holder in level)
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
        if not level:
            return False
    return True


def as_blocks(content: str | list[Body]) -> list[Body]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def simplest(blocks: list[Body]) -> str | list[Body]:
    """A single text block as a plain string, and any other content as it is."""
    return blocks[0]["text"] if len(blocks) == 1 and "text" in blocks[0] else blocks


def _name_of(part: object) -> str:
    if isinstance(part, Media):
        return part.kind
    return part.type[:64] if isinstance(part, Opaque) else "reasoning"


def block_types(body: Body) -> set[str]:
    """The types of the blocks in a message that has not been checked yet."""
    blocks = content if isinstance(content := body.get("content"), list) else []
    return {str(block.get("type")) for block in blocks if isinstance(block, dict)}


def tool_from(definition: Body) -> list[Tool]:
    """Read a function's name, description and schema. Without a name it is no function."""
    if "name" not in definition:
        return []
    schema = definition.get("parameters", definition.get("input_schema"))
    examples = definition.get("input_examples")
    return [Tool(definition["name"], definition.get("description"), schema, examples)]


def cache_controls(value: Any) -> list[tuple[Any, str | int]]:
    """The `cache_control` fields of a message, a block or a list of either, in order."""
    if isinstance(value, list):
        return [place for item in value for place in cache_controls(item)]
    if not isinstance(value, dict):
        return []
    own = [(value, "cache_control")] if value.get("cache_control") else []
    return [*cache_controls(value.get("content")), *own]


def add_cache_control(body: Body) -> bool:
    """Put `cache_control` on a message's last block. Thinking and blank text cannot take one."""
    content = body.get("content")
    blocks: Any = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not blocks or blocks[-1]["type"].endswith("thinking") or blocks[-1].get("text") == "":
        return False
    blocks[-1]["cache_control"] = {"type": "ephemeral"}
    body["content"] = blocks
    return True
