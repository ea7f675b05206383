"""The one error handler: a failure leaves as RFC 9457 problem details, or in OpenAI's shape."""

from http import HTTPStatus
from typing import Any

import msgspec
import structlog
from litestar import Request, Response
from litestar.exceptions import HTTPException

from transom import logs
from transom.api.observe import note
from transom.errors import TransomError

MEDIA_TYPE = "application/problem+json"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_OPENAI_PATH = "/v1/conversations"
_log = structlog.get_logger()


class Problem(msgspec.Struct):
    """An error. `code` is stable; some codes bring further fields."""

    type: str
    title: str
    status: int
    code: str
    detail: str


class OpenAIError(msgspec.Struct):
    message: str
    type: str
    param: str | None
    code: str


class OpenAIProblem(msgspec.Struct):
    """An error, as OpenAI's SDKs expect it."""

    error: OpenAIError


def speaks_openai(path: str) -> bool:
    return path == _OPENAI_PATH or path.startswith(f"{_OPENAI_PATH}/")


def handle(request: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    if isinstance(error, HTTPException) and error.status_code < 500:
        phrase = HTTPStatus(error.status_code).phrase
        detail = f"{phrase}. The routes are listed at /docs."
        code = phrase.lower().replace(" ", "_")
        return _respond(request, error.status_code, code, detail, {}, error.headers or {})
    if not isinstance(error, TransomError):
        _log.error("request_failed", **logs.describe(error))
        error = TransomError("Something went wrong in Transom. Its log says where.")
    headers = {"ETag": error.extra["etag"]} if "etag" in error.extra else {}
    return _respond(request, error.status, error.code, error.detail, error.extra, headers)


def _respond(
    request: Request[Any, Any, Any],
    status: int,
    code: str,
    detail: str,
    extra: dict[str, Any],
    headers: dict[str, str],
) -> Response[bytes]:
    note(request.scope, code=code)
    if speaks_openai(request.scope["path"]):
        kind = "invalid_request_error" if status < 500 else "server_error"
        body = msgspec.json.encode(
            OpenAIProblem(OpenAIError(detail, kind, extra.get("param"), code))
        )
        media_type = "application/json"
        status = 400 if status == 422 else status
        if request.method not in ("GET", "HEAD") and "idempotency-key" not in request.headers:
            # The SDKs' retry has no key, and after a failure it could pass for a repeat.
            headers = headers | {"x-should-retry": "false"}
    else:
        problem = Problem("about:blank", HTTPStatus(status).phrase, status, code, detail)
        body, media_type = msgspec.json.encode(msgspec.structs.asdict(problem) | extra), MEDIA_TYPE
    headers = _HEADERS.get(status, {}) | headers
    return Response(body, status_code=status, media_type=media_type, headers=headers)
