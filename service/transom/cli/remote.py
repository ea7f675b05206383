"""Options and requests for the commands that talk to a running server."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import click
from msgspec import Raw, Struct

from transom.cli.terminal import one_line
from transom.errors import TransomError, UnavailableError

if TYPE_CHECKING:
    from transom.client import Client

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class _RawPage(Struct):
    data: list[Raw]
    next: str | None


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Add --url and --api-key, and pass a client as the first argument."""

    @click.option(
        "--url",
        envvar="TRANSOM_URL",
        default="http://127.0.0.1:8000",
        metavar="URL",
        show_default=True,
        show_envvar=True,
        help="The server.",
    )
    @click.option("--api-key", envvar="TRANSOM_API_KEY", metavar="KEY", show_envvar=True)
    @wraps(command)
    def connected(url: str, api_key: str | None, **arguments: Any) -> None:
        from transom.client import Client  # Imported here to keep --help quick.

        try:
            with Client(url, api_key) as client:
                command(client, **arguments)
        except TransomError as error:
            raise click.ClickException(one_line(_explain(error, url))) from None

    return connected


def _explain(error: TransomError, url: str) -> str:
    if isinstance(error, UnavailableError) and error.__cause__ is not None:
        address = urlsplit(url).netloc.rpartition("@")[2]
        cause = str(error.__cause__) or type(error.__cause__).__name__
        return f"No answer from Transom at {address} ({cause}). Is it running, and is --url right?"
    return error.detail


def path_of(session_id: str, rest: str = "") -> str:
    """`session_path`, imported late because the client is slow to load for --help."""
    from transom.client.wire import session_path

    return session_path(session_id, rest)


def raw_items(client: "Client", path: str, **query: Any) -> Iterator[Raw]:
    """Every item of a paged list, unparsed, since parsing would change how numbers are spelled."""
    query = {"limit": 1000} | query
    while True:
        page = client.request("GET", path, query=query, answer=_RawPage)
        yield from page.data
        if page.next is None:
            return
        query["after"] = page.next
