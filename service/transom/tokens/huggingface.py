"""Counts for an open-weight model with its own tokenizer and chat template.

The template is rendered only at start-up, on small conversations, to measure what it adds to each
kind of message. Counts then stay additive, and no caller's data ever runs through a template.
"""

import hashlib
import json
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import structlog

from transom.errors import SetupError
from transom.tokens.estimates import Overheads
from transom.tokens.models_file import ModelEntry
from transom.tokens.tokenizer import Tokenizer

_BOUNDARY_MARGIN = 2
"""A text may tokenize differently beside the template's own characters than it does alone."""

_SYSTEM, _USER, _ASSISTANT = ({"role": r, "content": "x"} for r in ("system", "user", "assistant"))
_FUNCTION = {"name": "f", "description": "x", "parameters": {"type": "object", "properties": {}}}
_TOOLS = [{"type": "function", "function": _FUNCTION}]
_CALL = {"id": "a1b2c3d4e", "type": "function", "function": {"name": "f", "arguments": {}}}
_STEP = [
    {"role": "assistant", "content": "", "tool_calls": [_CALL]},
    {"role": "tool", "tool_call_id": _CALL["id"], "name": "f", "content": "x"},
]

Render = Callable[..., str]


class OpenModel(NamedTuple):
    """What an `EstimateCounter` needs to count for an open-weight model."""

    tokenizer: Tokenizer
    overheads: Overheads


def load_open_model(entry: ModelEntry, base: Path, *, offline: bool) -> OpenModel:
    """Load an entry's tokenizer and measure its template. Relative paths start from `base`."""
    try:
        return _load(entry, base, offline)
    except ImportError as error:
        raise SetupError(
            f"The tokenizer {entry.tokenizer} needs `pip install 'transom[huggingface]'`: {error}."
        ) from None
    except Exception as error:  # The hub, tokenizers and Jinja have no error class in common.
        raise SetupError(f"The tokenizer {entry.tokenizer} cannot be loaded: {error}") from None


def _load(entry: ModelEntry, base: Path, offline: bool) -> OpenModel:
    def read(filename: str) -> str | None:
        return _read(entry, base, filename, offline)

    if (definition := read("tokenizer.json")) is None:
        raise FileNotFoundError("no tokenizer.json was found in a folder, the cache or the hub.")
    encode = _encoder(definition)
    config = json.loads(read("tokenizer_config.json") or "{}")
    if entry.chat_template:
        template = (base / entry.chat_template).read_text("utf-8")
    else:
        template = (
            _default_template(config.get("chat_template")) or read("chat_template.jinja") or ""
        )
    if not template:
        # Offline, the likely cause is that the tokenizer was cached without its template.
        structlog.get_logger().warning(
            "chat_template_missing", tokenizer=entry.tokenizer, offline=offline
        )
    overheads = _measure(_renderer(template, config), encode) if template else Overheads()
    name = hashlib.sha256(definition.encode()).hexdigest()
    return OpenModel(Tokenizer(name, partial(encode, plain=True)), overheads)


def _encoder(definition: str) -> Callable[..., int]:
    import tokenizers

    compiled = tokenizers.Tokenizer.from_str(definition).compile()

    def encode(text: str, *, plain: bool = False) -> int:
        """With `plain`, special tokens are counted as ordinary text, which never costs less."""
        encoding = compiled.encode(
            text.encode(errors="replace").decode(),
            add_special_tokens=False,
            encode_special_tokens=plain,
            padding=None,
            truncation=None,
        )
        return len(encoding.ids)

    return encode


def _read(entry: ModelEntry, base: Path, filename: str, offline: bool) -> str | None:
    """One of the tokenizer's files, from a folder or from the hub.

    None if there is no such file.
    """
    source = entry.tokenizer or ""
    if (folder := base / source).is_dir():
        return (folder / filename).read_text("utf-8") if (folder / filename).exists() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        path = hf_hub_download(source, filename, revision=entry.revision, local_files_only=offline)
    except EntryNotFoundError:
        return None
    return Path(path).read_text("utf-8")


def _default_template(template: Any) -> str | None:
    if isinstance(template, list):
        return next((str(t["template"]) for t in template if t["name"] == "default"), None)
    return str(template) if template else None


def _renderer(source: str, config: dict[str, Any]) -> Render:
    """Render with the settings and names that templates written for transformers expect."""
    from jinja2 import nodes
    from jinja2.ext import Extension
    from jinja2.parser import Parser
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Generation(Extension):
        """`{% generation %}` marks the assistant's text for training, and adds none of its own."""

        tags = {"generation"}  # noqa: RUF012

        def parse(self, parser: Parser) -> nodes.Node:
            next(parser.stream)
            return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))

    def refuse(reason: str) -> NoReturn:
        raise ValueError(reason)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", Generation]
    )
    environment.filters["tojson"] = json.dumps
    names = {
        key: value["content"] if isinstance(value, dict) else value
        for key, value in config.items()
        if key.endswith("_token") and value
    }
    # A fixed date, because a count must not depend on the day that a process started.
    names |= {"raise_exception": refuse, "strftime_now": datetime(2026, 9, 30).strftime}
    return environment.from_string(source, names | {"add_generation_prompt": True}).render


def _measure(render: Render, encode: Callable[[str], int]) -> Overheads:
    """Find the template's overheads by rendering tiny conversations and comparing their sizes."""

    def size(*messages: Any, **extra: Any) -> int:
        return encode(render(messages=list(messages), **extra))

    def growth(*messages: Any, **extra: Any) -> int:
        try:
            return size(*messages, **extra) - alone
        except Exception:  # A template may refuse a role or tools, in any way it likes.
            return 0

    alone, usual = size(_USER), Overheads()
    pair = size(_USER, _ASSISTANT, _USER) - alone - 2 * encode("x")
    later_system = growth(_USER, _ASSISTANT, _SYSTEM, _USER) - pair - 3 * encode("x")
    message = max(pair - pair // 2, later_system) + _BOUNDARY_MARGIN
    request = alone - encode("x") - pair // 2 + _BOUNDARY_MARGIN
    with_system = max(0, request + growth(_SYSTEM, _USER) - message + _BOUNDARY_MARGIN)
    preamble = max(growth(_USER, tools=_TOOLS), usual.preamble[0])
    return usual._replace(
        request=(request, with_system),
        message=message,
        call=max(usual.call, growth(_USER, *_STEP) - usual.result),
        preamble=(preamble, preamble),
    )
