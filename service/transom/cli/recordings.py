"""`transom windows`: lists and shows a session's recorded windows."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

import click
from msgspec import Raw

from transom.cli.remote import json_option, path_of, raw_items, with_client
from transom.cli.terminal import count, json_line, print_json_array, table, warn
from transom.cli.window import print_window
from transom.messages import jsontext

if TYPE_CHECKING:
    from transom.client import Client

_HEADINGS = ("ID", "CREATED", "MODEL", "TOKENS", "DROPPED", "INPUT", "CACHED", "OUTPUT", "USD")
_REPORTED = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")


def _time(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    try:
        return None if text is None else datetime.fromisoformat(text).astimezone().isoformat()
    except (ValueError, OverflowError):
        raise click.BadParameter("Write it like 2026-03-01 or 2026-03-01T14:30Z.") from None


@click.group("windows")
def windows_command() -> None:
    """List and show the windows that a session has recorded."""


@windows_command.command("list")
@click.argument("session_id", metavar="ID")
@click.option("--since", metavar="TIME", callback=_time, help="Only from this time on.")
@click.option("--before", metavar="TIME", callback=_time, help="Only before this time.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most this many.")
@json_option
@with_client
def list_windows(
    client: "Client", session_id: str, limit: int | None, as_json: bool, **times: str | None
) -> None:
    """List a session's recorded windows, newest first. A time with no zone is a local one."""
    path, page_size = path_of(session_id, "/windows"), min(limit or 1000, 1000)
    found = islice(raw_items(client, path, limit=page_size, **times), limit)
    if as_json:
        print_json_array(found)
    else:
        click.echo(
            table([_HEADINGS, *(list(_cells(jsontext.decode_plain(each))) for each in found)])
        )


@windows_command.command()
@click.argument("session_id", metavar="ID")
@click.argument("window_id", metavar="WINDOW")
@json_option
@with_client
def show(client: "Client", session_id: str, window_id: str, as_json: bool) -> None:
    """Print what the model was sent."""
    from transom.client.wire import path_segment  # Imported here to keep --help quick.

    path = path_of(session_id, "/windows/" + path_segment("A window's id", window_id))
    answer = client.request("GET", path, answer=Raw)
    if as_json:
        click.echo(json_line(answer))
        return
    recording = jsontext.decode_plain(answer)
    click.echo(table([_HEADINGS, list(_cells(recording))]) + "\n")
    print_window(answer, recording["format"])
    if erased := recording["erased"]:
        warn(f"{count(len(erased), 'message')} erased since, and left out: {' '.join(erased)}")


def _cells(window: dict[str, Any]) -> Iterator[str]:
    yield from (str(window[name]) for name in ("window_id", "created_at", "model", "token_count"))
    yield str(window["dropped"]["messages"])
    for figure in map((window["reported"] or {}).get, _REPORTED):
        yield (
            "-" if figure is None else f"{figure:.4f}" if isinstance(figure, float) else str(figure)
        )
