"""The providers that the operator has named. A request can choose among them, and nothing else."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from transom.errors import InvalidRequestError, SetupError

_ENTRY = re.compile(r"([A-Za-z0-9][\w.-]*)=(https?://[!-~]+)", re.ASCII)
_DOT_SEGMENT = re.compile(r"(?:^|[/\\])\s*\.\.\s*(?:[/\\;?#\0]|$)")
_MAX_DECODINGS = 4


class Upstream(NamedTuple):
    name: str
    base: str
    """The URL with no query and no final slash."""
    query: str

    def url_for(self, path: str, query: str) -> str:
        """`path` is empty or begins with a slash. Both are as the client encoded them."""
        _check_stays_inside(path)
        query = "&".join(filter(None, [self.query, query]))
        return self.base + path + (f"?{query}" if query else "")


def parse_upstreams(setting: str) -> dict[str, Upstream]:
    """Read `NAME=URL,NAME=URL`. An error never quotes a URL, which may hold a key."""
    upstreams: dict[str, Upstream] = {}
    for number, entry in enumerate(filter(None, map(str.strip, setting.split(","))), 1):
        if (match := _ENTRY.fullmatch(entry)) is None:
            raise SetupError(
                f"Upstream {number} must be NAME=URL, such as openai=https://api.openai.com/v1. "
                "A name has only letters, digits, `.`, `_` and `-`."
            )
        name, url = match.groups()
        if name in upstreams:
            raise SetupError(f"Two upstreams are named {name}.")
        if not _is_plain(url):
            raise SetupError(
                f"The URL of the upstream {name} needs a host and a valid port, "
                "and may have no user, password or fragment."
            )
        base, _, query = url.partition("?")
        upstreams[name] = Upstream(name, base.rstrip("/"), query)
    return upstreams


def _is_plain(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            bool(parts.hostname) and parts.port != 0 and "@" not in parts.netloc and "#" not in url
        )
    except ValueError:
        return False


def _check_stays_inside(path: str) -> None:
    """The provider's servers may decode a path more than once, and take `\\` for `/`."""
    for _ in range(_MAX_DECODINGS):
        if _DOT_SEGMENT.search(path):
            break
        if path == (path := unquote(path)):
            return
    raise InvalidRequestError("A proxied path may not have a `..` segment, however it is encoded.")
