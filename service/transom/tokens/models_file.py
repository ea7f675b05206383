"""The operator's TOML file, which adds models or overrides what is assumed of them."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec

from transom.errors import SetupError
from transom.messages.dialects import DialectName
from transom.tokens.catalog import Model, describe

_FACTS = (
    "input_limit",
    "keeps_old_reasoning",
    "binds_thinking",
    "system_in_messages",
    "dialect",
    "takes_prefill",
    "takes_media",
)


class ModelEntry(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One `[models.NAME]` table of the file."""

    like: str | None = None
    input_limit: Annotated[int, msgspec.Meta(gt=0, lt=2**31)] | None = None
    keeps_old_reasoning: bool | None = None
    binds_thinking: bool | None = None
    system_in_messages: bool | None = None
    dialect: DialectName | None = None
    takes_prefill: bool | None = None
    takes_media: bool | None = None
    tokenizer: str | None = None
    revision: str | None = None
    chat_template: str | None = None

    def model(self, name: str) -> Model:
        """The catalog's facts for `like`, or else for `name`, with this entry's overrides."""
        facts = {fact: value for fact in _FACTS if (value := getattr(self, fact)) is not None}
        if self.input_limit:
            facts["input_limit_guessed"] = False
        if self.tokenizer:
            facts["tokenizer"] = self.tokenizer
        return msgspec.structs.replace(describe(self.like or name), name=name, known=True, **facts)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    models: dict[str, object] = {}


def read_entries(path: Path) -> dict[str, ModelEntry]:
    """The file's entries, by lower-case name."""
    try:
        tables = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _File).models
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise SetupError(f"The models file {path} cannot be used: {error}.") from None
    return {
        name.lower(): _entry(table, f"{path}, model {name!r}") for name, table in tables.items()
    }


def _entry(table: object, place: str) -> ModelEntry:
    try:
        entry = msgspec.convert(table, ModelEntry)
    except msgspec.ValidationError as error:
        raise SetupError(f"{place}: {error}. A name with a dot in it needs quotes.") from None
    if entry.like and not describe(entry.like).known:
        raise SetupError(f"{place}: `like` names {entry.like!r}, which is not a known model.")
    if (entry.revision or entry.chat_template) and not entry.tokenizer:
        raise SetupError(f"{place}: `revision` and `chat_template` need a `tokenizer`.")
    return entry
