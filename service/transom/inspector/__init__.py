"""Serves the web inspector, a page for reading and editing sessions.

The page is the files in `static/`, starting with `index.html`. It uses the public API as any other
client would, so this module only serves those files.
"""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from litestar import Request, Response, route
from litestar.exceptions import NotFoundException
from litestar.handlers import HTTPRouteHandler
from litestar.response import Redirect

__all__ = ["handlers"]

_STATIC = Path(__file__).with_name("static")
# Not `mimetypes`, whose answer for scripts depends on the machine.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_CONTENT_SECURITY_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class _File(NamedTuple):
    content: bytes
    media_type: str
    etag: str


def handlers() -> list[HTTPRouteHandler]:
    """The inspector's routes. Its files are read here, once, so no request names a path on disk."""
    files = dict(_read_files())

    @route(["/", "/ui", "/ui/{name:path}"], http_method=["GET", "HEAD"])
    async def serve(request: Request[Any, Any, Any]) -> Response[Any]:
        name = request.path_params.get("name", "").strip("/")
        if not name and not request.scope["raw_path"].endswith(b"/ui/"):
            return Redirect("ui/")  # Relative, to keep a proxy's prefix.
        if (file := files.get(name or "index.html")) is None:
            raise NotFoundException
        headers = _HEADERS | {"ETag": file.etag}
        cached = request.headers.getall("if-none-match", [])
        if any(line == "*" or file.etag in line for line in cached):
            return Response(b"", status_code=304, headers=headers)
        return Response(file.content, media_type=file.media_type, headers=headers)

    return [serve]


def _read_files() -> Iterator[tuple[str, _File]]:
    for path in _STATIC.rglob("*"):
        if media_type := _MEDIA_TYPES.get(path.suffix):
            content = path.read_bytes()
            etag = f'"{sha256(content).hexdigest()[:16]}"'
            yield path.relative_to(_STATIC).as_posix(), _File(content, media_type, etag)
