"""What the proxy must know of a provider's API, beyond the format of its messages."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias

import msgspec
from msgspec import Raw, Struct

from transom.compose.result import Window
from transom.errors import InvalidRequestError, TransomError
from transom.messages import FormatName
from transom.sessions.shapes import ModelName

Fields: TypeAlias = dict[str, Raw]
"""A request's body. Each value keeps its bytes, so that fields which Transom does not know pass."""
Json: TypeAlias = dict[str, Any]

_LIFETIME = re.compile(rb'"ttl"\s*:\s*"\d+[mh]"')


class Request(Struct, kw_only=True):
    fields: Fields
    history: list[Raw]
    """The whole conversation as a session stores it, with any system text first."""
    reply_limit: int
    """The most tokens that it allows the reply, or 0 if it does not say."""
    response_format: Any
    context_limit: int | None = None
    """The model's limit, if the request itself raises it."""

    @property
    def model(self) -> str:
        """Azure names the model in the path, and llama.cpp needs none."""
        name: str = field(self.fields, "model", ModelName) or ""
        return name.strip() or "unknown"

    @property
    def chooses_cache_lifetime(self) -> bool:
        """Whether it has the provider place a cache mark, or gives any mark a lifetime."""
        return "cache_control" in self.fields or any(map(_LIFETIME.search, self.fields.values()))

    @property
    def streams(self) -> bool:
        return self.fields.get("stream") == Raw(b"true")


class Reply(Struct):
    messages: list[Json]
    usage: Json | None


class Text:
    """A text that arrives in pieces. Adding each to a string would copy all that came before."""

    def __init__(self, start: str | None = None) -> None:
        self.pieces = [start or ""]

    def __str__(self) -> str:
        """Two pieces may each hold half of a surrogate pair, which UTF-16 puts together again."""
        return "".join(self.pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def add_text(container: Json, key: str, piece: str) -> None:
    if not isinstance(text := container.get(key), Text):
        text = container[key] = Text(text)
    text.pieces.append(piece)


class Assembler(ABC):
    """Builds a copy of a streamed reply. It may raise on an event that is not as the API says."""

    has_ended = False
    """Whether the stream's last event has been added."""
    error: Any = None
    """What the provider said, if it reported a failure within the stream."""

    @abstractmethod
    def add(self, data: bytes) -> None:
        """Add an event, given its data."""

    @abstractmethod
    def reply(self) -> Reply | None:
        """None unless the reply is complete. Its strings may be `Text`s."""


class Api(ABC):
    path: ClassVar[str]
    """How the paths of its requests end."""
    format: ClassVar[FormatName]
    assembler: ClassVar[type[Assembler]]

    @abstractmethod
    def read(self, fields: Fields, headers: Mapping[str, str]) -> Request:
        """Raises `TransomError` if the request cannot be fitted."""

    @abstractmethod
    def changes(self, request: Request, window: Window) -> Json:
        """The fields that must change for the request to hold `window`. None removes a field."""

    @abstractmethod
    def reply_in(self, answer: Json) -> Reply | None:
        """The reply in an answer that was not streamed."""

    def error_body(self, error: TransomError, status: int) -> Json:
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": error.detail, "type": kind, "param": None, "code": error.code}}


def field(fields: Fields, name: str, kind: Any = Any) -> Any:
    """A field's value, or None if it is absent."""
    try:
        return msgspec.json.decode(fields.get(name, b"null"), type=kind | None)
    except msgspec.DecodeError as error:
        raise InvalidRequestError(f"`{name}` is not valid: {error!s:.200}.") from None


def reply_limit_in(fields: Fields, *names: str) -> int:
    """Some clients write it as a float, or as -1 for no limit."""
    return next((int(n) for name in names if (n := field(fields, name, float) or 0) > 0), 0)


def messages_in(fields: Fields, name: str) -> list[Raw]:
    messages: list[Raw] | None = field(fields, name, list[Raw])
    if not messages:
        raise InvalidRequestError(f"The request has no `{name}`.")
    return messages


def message(role: str, content: Raw) -> Raw:
    return Raw(b'{"role":"%s","content":%s}' % (role.encode(), bytes(content)))
