"""Answers OPTIONS, and any method that a path does not take, with the methods that it does."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from litestar import HttpMethod, Request, Response
from litestar.exceptions import MethodNotAllowedException
from litestar.handlers import HTTPRouteHandler


def with_other_methods(handlers: Sequence[HTTPRouteHandler]) -> list[HTTPRouteHandler]:
    """The new handlers come first. Otherwise Litestar adds its own, which knows only one method."""
    allowed: defaultdict[str, set[str]] = defaultdict(lambda: {"OPTIONS"})
    for handler in handlers:
        for path in handler.paths:
            allowed[path].update(handler.http_methods)
    return [*(_others(path, methods) for path, methods in allowed.items()), *handlers]


def _others(path: str, allowed: set[str]) -> HTTPRouteHandler:
    headers = {"Allow": ", ".join(sorted(allowed))}

    async def answer(request: Request[Any, Any, Any]) -> Response[bytes]:
        if request.method != "OPTIONS":
            raise MethodNotAllowedException(headers=headers)
        return Response(b"", status_code=204, headers=headers)

    others = [method for method in HttpMethod if method == "OPTIONS" or method not in allowed]
    return HTTPRouteHandler(path, http_method=others, status_code=200)(answer)
