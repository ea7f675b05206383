"""The OpenAPI document, and the page that shows it.

Swagger UI is served from here. People type their key into that page, so it loads nothing from
elsewhere; it then also works with no internet. Every address in it is relative, so that it works
under a proxy's path prefix.
"""

from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import msgspec
from litestar import Request, Response, route
from litestar.handlers import HTTPRouteHandler
from litestar.response import Redirect

from transom.api import openapi
from transom.api.routes import TABLES

_PAGE = b"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Transom API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
<div id="reference"></div>
<script src="docs/swagger-ui-bundle.js"></script>
<script src="docs/start.js"></script>
"""
_START = b"""const root = new URL(".", location.href).href;
fetch("openapi.json").then((answer) => answer.json()).then((spec) => SwaggerUIBundle({
  spec: {...spec, servers: [{url: root.slice(0, -1)}]},
  dom_id: "#reference",
  deepLinking: true,
}));
"""
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def handlers() -> list[HTTPRouteHandler]:
    swagger = Path(str(distribution("swagger-ui-py").locate_file("swagger_ui/static")))
    return [
        _fixed("/openapi.json", msgspec.json.encode(openapi.document(TABLES)), "application/json"),
        _page,
        _fixed("/docs/start.js", _START, "text/javascript"),
        *(
            _fixed(f"/docs/{name}", (swagger / name).read_bytes(), media_type)
            for name, media_type in [
                ("swagger-ui-bundle.js", "text/javascript"),
                ("swagger-ui.css", "text/css"),
            ]
        ),
    ]


@route("/docs", http_method=["GET", "HEAD"])
async def _page(request: Request[Any, Any, Any]) -> Response[Any]:
    if request.scope["raw_path"].endswith(b"/"):
        return Redirect("../docs")
    return Response(_PAGE, media_type="text/html", headers=_HEADERS)


def _fixed(path: str, content: bytes, media_type: str) -> HTTPRouteHandler:
    @route(path, http_method=["GET", "HEAD"])
    async def answer() -> Response[bytes]:
        return Response(content, media_type=media_type, headers=_HEADERS)

    return answer
