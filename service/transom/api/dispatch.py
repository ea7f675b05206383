"""Turns an endpoint into a Litestar route: admit, parse, call, encode."""

from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import msgspec
from litestar import Request, Response
from litestar.handlers import HTTPRouteHandler
from litestar.response import Stream

from transom.api import body, encoding, metrics
from transom.api.endpoint import Endpoint
from transom.api.observe import note
from transom.api.request import ApiRequest
from transom.api.upload import Upload
from transom.auth.gate import Gate
from transom.compose.result import Notice
from transom.errors import InvalidJSONError
from transom.runtime.caller import Outcome
from transom.runtime.service import Service
from transom.runtime.threads import offload

_INVALID_UNICODE = Notice("invalid_unicode", "Half a surrogate pair was replaced by U+FFFD.")
_JSON = "application/json"


def route(endpoint: Endpoint, service: Service, gate: Gate) -> HTTPRouteHandler:
    is_work = endpoint.path.startswith("/v1/")  # Probes and scrapes must not keep the jobs awake.

    async def handle(request: Request[Any, Any, Any]) -> Response[Any]:
        incoming = ApiRequest(service, gate, endpoint, request.scope)
        if not endpoint.public:
            await incoming.admit()
            note(request.scope, tenant=incoming.tenant, key_id=incoming.grant.key_id)
        if is_work:
            service.pace.note_work()
        arguments: dict[str, Any] = incoming.path_arguments()
        if "id" in arguments:
            note(request.scope, id=arguments["id"][:255])
        query, mended = incoming.query(), False
        if endpoint.query:
            arguments["query"] = query
        with ExitStack() as held:
            if endpoint.decoder:
                arguments["body"], mended = await _read_body(
                    incoming, request, endpoint.decoder, held
                )
            outcome = await incoming.room.run(partial(_call, incoming, arguments))
            return _respond(incoming, outcome, mended)

    path = endpoint.path.replace("}", ":str}")
    return HTTPRouteHandler(
        path.removesuffix(":str}") + ":path}" if endpoint.open_ended else path,
        http_method=["GET", "HEAD"] if endpoint.method == "GET" else endpoint.method,
        status_code=200,
        opt={"endpoint": endpoint},
    )(handle)


async def _read_body(
    incoming: ApiRequest,
    request: Request[Any, Any, Any],
    decoder: msgspec.json.Decoder[Any],
    held: ExitStack,
) -> tuple[Any, bool]:
    settings = incoming.service.settings
    upload = Upload(settings, incoming.service.bodies, request.receive, incoming.headers, held)
    incoming.body = await upload.read()
    if not incoming.body and not incoming.endpoint.body_is_optional:
        raise InvalidJSONError("The body is empty. Send JSON.")
    return await offload(
        lambda: body.parse(incoming.body or b"{}", decoder, settings), len(incoming.body)
    )


async def _call(incoming: ApiRequest, arguments: dict[str, Any]) -> Outcome[Any]:
    incoming.room.reserve(len(incoming.body))  # Most answers repeat what was sent.
    answer = await incoming.endpoint.function(incoming, **arguments)
    return answer if isinstance(answer, Outcome) else Outcome(answer)


def _respond(incoming: ApiRequest, outcome: Outcome[Any], mended: bool) -> Response[Any]:
    value, headers = outcome.value, {"ETag": outcome.etag} if outcome.etag else None
    if isinstance(value, Response):
        return value
    if isinstance(value, AsyncIterator):
        headers = (headers or {}) | {"X-Content-Type-Options": "nosniff"}
        return Stream([] if incoming.is_head else value, media_type="text/plain", headers=headers)
    if mended and hasattr(value, "warnings"):
        value.warnings = [*(value.warnings or ()), _INVALID_UNICODE]
    metrics.count_answer(value)
    if outcome.spent:
        metrics.count_usage(outcome.spent)
    status = 200 if outcome.already_there else incoming.endpoint.status
    parts = encoding.encode(value)
    incoming.room.keep(length := sum(map(len, parts)))
    if len(parts) == 1:
        return Response(parts[0], status_code=status, media_type=_JSON, headers=headers)
    pieces = encoding.in_batches([] if incoming.is_head else parts)
    headers = (headers or {}) | {"Content-Length": str(length)}
    return Stream(pieces, status_code=status, media_type=_JSON, headers=headers)
