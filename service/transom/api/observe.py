"""Gives each request an id, a line in the log and a place in the metrics."""

import logging
import re
from http import HTTPMethod
from os import urandom
from time import perf_counter
from typing import Any

import structlog
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from transom import logs
from transom.api import headers, metrics

_ACCEPTABLE_ID = re.compile(rb"[A-Za-z0-9._:=/+-]{1,128}")
_METHODS = frozenset(method.value for method in HTTPMethod)
_POLLED = ("/healthz", "/readyz", "/metrics")


def note(scope: Scope, **fields: Any) -> None:
    """Add fields to the request's line in the log."""
    scope["state"]["logged"].update(fields)


def method_and_route(scope: Scope) -> tuple[str, str | None]:
    """The route is its template and not the path, since a path may hold what a user wrote."""
    method = str(scope.get("method"))
    return method if method in _METHODS else "OTHER", scope.get("path_template") or None


def observed(app: ASGIApp) -> ASGIApp:
    """Wraps the router itself, because Litestar's middleware never sees an unknown route."""
    log = structlog.get_logger().bind()

    async def observe(scope: Scope, receive: Receive, send: Send) -> None:
        start, status, request_id = perf_counter(), 500, _request_id(scope)
        ids = {"request_id": request_id.decode()}
        if traceparent := headers.traceparent(scope["headers"]):
            ids["traceparent"] = traceparent
        token = structlog.contextvars.bind_contextvars(**ids)
        scope["state"]["logged"] = {}

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                given = list(message.get("headers", ()))
                # A proxied answer keeps the provider's id, which its support will ask for.
                if not any(name == b"x-request-id" for name, _ in given):
                    given.append((b"x-request-id", request_id))
                message["headers"] = given
            await send(message)

        try:
            await app(scope, receive, send_with_id)
        except Exception as error:
            status = 500
            log.error("request_failed", **logs.describe(error.__cause__ or error))
            # The server must still cut the connection, but would log the exception's text.
            raise RuntimeError("The answer broke off.") from None
        finally:
            _record(log, scope, status, perf_counter() - start)
            structlog.contextvars.reset_contextvars(**token)

    return observe


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _ACCEPTABLE_ID.fullmatch(value):
            return value
    return urandom(12).hex().encode()


def _record(log: Any, scope: Scope, status: int, seconds: float) -> None:
    method, template = method_and_route(scope)
    route = template or "none"
    metrics.count_request(method, route, status, seconds)
    quiet = status < 400 and route in _POLLED
    log.log(
        logging.WARNING if status >= 500 else logging.DEBUG if quiet else logging.INFO,
        "request",
        method=method,
        route=route,
        status=status,
        ms=round(seconds * 1000, 2),
        **scope["state"]["logged"],
    )
