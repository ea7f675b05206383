"""Encodes requests, and decodes their answers and errors. There is no I/O here."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast
from urllib.parse import quote
from uuid import uuid4

import httpx
import msgspec

from transom import errors
from transom.client.answers import Tagged
from transom.errors import InvalidRequestError, TransomError

T = TypeVar("T")

_GUARDS = {"idempotency_key": "Idempotency-Key", "if_match": "If-Match"}
_ERRORS = [
    kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, TransomError)
]
_BY_CODE = {kind.code: kind for kind in _ERRORS}
_BY_STATUS: dict[int, type[TransomError]] = {
    kind.status: kind for kind in reversed(_ERRORS)
} | dict.fromkeys((429, 502, 504), errors.UnavailableError)


@dataclass(frozen=True)
class Request(Generic[T]):
    """A description of one request. `answer` is the type that its response is decoded as."""

    method: str
    path: str
    answer: type[T]
    body: Any = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    on_answer: Callable[[T], None] | None = None

    def build(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        query = {name: as_text(value) for name, value in self.query.items() if value is not None}
        content = None if self.body is None else encode(self.body)
        return http.build_request(
            self.method, self.path, params=query or None, content=content, headers=self.headers
        )

    def read(self, response: httpx.Response) -> T:
        if not response.is_success:
            raise _error(response)
        if self.answer is type(None) or response.status_code == 204:
            return cast(T, None)
        if self.answer is str:
            return cast(T, response.text)
        answer = _decode(response, self.answer)
        if isinstance(answer, Tagged):
            answer.etag = response.headers.get("etag")
        if self.on_answer is not None:
            self.on_answer(answer)
        return answer


def write(
    method: str,
    path: str,
    answer: type[T],
    options: Mapping[str, Any],
    body: Any = None,
    query: Mapping[str, Any] | None = None,
) -> Request[T]:
    """A request with an idempotency key.

    The guards among `options` become headers, and the other options become fields of the body.
    """
    given = {name: options[name] for name in _GUARDS if options.get(name) is not None}
    guards = {"idempotency_key": uuid4().hex} | given
    headers = {_GUARDS[name]: value for name, value in guards.items()}
    if fields := {name: value for name, value in options.items() if name not in _GUARDS}:
        if not isinstance(body, dict):
            raise TypeError(f"Unexpected keyword argument {next(iter(fields))!r}.")
        body = {**body, **fields}
    return Request(method, path, answer, body, query or {}, headers)


def encoded_body(body: Any) -> msgspec.Raw:
    """Encode a body of the caller's, so that `write` cannot add a mistyped keyword to it."""
    return msgspec.Raw(encode(body))


def path_segment(what: str, name: object, *, slashes: bool = False) -> str:
    """Escape a name for a URL's path. A name that would change the path's meaning is refused."""
    if not isinstance(name, str) or name in ("", ".", "..") or ("/" in name and not slashes):
        rule = "not empty, `.` or `..`" + ("" if slashes else ", with no `/`")
        raise InvalidRequestError(f"{what} must be a string, {rule}. It is {name!r:.80}.")
    return quote(name, safe="", errors="surrogatepass")


def session_path(session_id: str, rest: str = "") -> str:
    return "/v1/sessions/" + path_segment("A session's id", session_id) + rest


def owner_path(owner: str, rest: str = "") -> str:
    return "/v1/owners/" + path_segment("An owner's name", owner) + rest


def section_suffix(name: str) -> str:
    """The path of a section, under that of its session or its owner."""
    return "/context/" + path_segment("A section's name", name)


def as_list(messages: Any) -> list[Any]:
    """One message or many, as a list. A dict or a pydantic model is one, though it is iterable."""
    one = isinstance(messages, Mapping | str | bytes) or hasattr(messages, "model_dump")
    return list(messages) if isinstance(messages, Iterable) and not one else [messages]


def keeping(keep_summary: bool) -> dict[str, Any]:
    """The parameter is sent only when it is true, since an older server would refuse it."""
    return {"keep_summary": keep_summary or None}


def creation(create: bool | Mapping[str, Any]) -> dict[str, Any]:
    """The body's part of `create`. A bare `True` goes in the query instead."""
    return {"create": create} if isinstance(create, Mapping) else {}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else encode(value).decode()


def encode(body: Any) -> bytes:
    try:
        return msgspec.json.encode(body, enc_hook=_plain)
    except UnicodeEncodeError:
        # Half a surrogate pair can travel only as an escape. The server mends it, and warns.
        return json.dumps(body, default=_plain).encode()


def _plain(value: Any) -> Any:
    """Convert a value that the JSON encoder does not know to one that it does."""
    if hasattr(value, "model_dump"):
        # As the SDKs do when they are handed their own objects.
        dump = value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
        # Google's `ModelContent` has its role as a default, which would be left out.
        role = getattr(value, "role", None)
        return dump | {"role": role} if isinstance(role, str) and "role" not in dump else dump
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return "".join(value)
    return msgspec.to_builtins(value)


def _decode(response: httpx.Response, kind: type[T]) -> T:
    try:
        try:
            return msgspec.json.decode(response.content, type=kind)
        except msgspec.ValidationError:
            # A stored message may hold a number, such as 1e999, that only this parser takes.
            return msgspec.convert(json.loads(response.content), kind)
    except (ValueError, msgspec.MsgspecError) as error:
        raise TransomError(
            f"The answer from {response.url.netloc.decode()} is not one of Transom's: {error}. "
            "Check `base_url`."
        ) from error


def _error(response: httpx.Response) -> TransomError:
    """The exception for a failed response.

    Its `extra` always holds `status`. It holds `code` if the response is Transom's, not a proxy's.
    """
    try:
        problem = msgspec.json.decode(response.content, type=dict[str, Any])
    except (ValueError, msgspec.MsgspecError):
        problem = {}
    status = response.status_code
    detail = problem.pop("detail", None) or f"The server answered {status}: {response.text!r:.200}"
    kind = _BY_CODE.get(str(problem.get("code"))) or _BY_STATUS.get(status, TransomError)
    error = kind(str(detail))
    error.extra = {name: problem[name] for name in problem if name not in ("type", "title")}
    error.extra["status"] = status
    if status >= 500:  # The write may have been stored.
        error.extra["idempotency_key"] = response.request.headers.get("idempotency-key")
    return error
