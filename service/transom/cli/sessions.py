"""`transom sessions`."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import click
from msgspec import Raw

from transom.cli.remote import json_option, path_of, raw_items, with_client
from transom.cli.terminal import count, json_line, print_json_array, table

if TYPE_CHECKING:
    from transom.client import Client

_COLUMNS = ("id", "model", "format", "message_count", "token_count", "updated_at")
_HEADINGS = ("ID", "MODEL", "FORMAT", "MESSAGES", "TOKENS", "UPDATED")


def _filters(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    filters = dict(f"metadata.{pair}".split("=", 1) for pair in pairs if "=" in pair)
    if len(filters) < len(pairs):
        raise click.BadParameter("Write each as KEY=VALUE, and give a key only once.")
    return filters


metadata_option = click.option(
    "--metadata",
    "filters",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_filters,
    help="Only sessions with this metadata. May be repeated.",
)
owner_option = click.option("--owner", metavar="NAME", help="Only this owner's sessions.")


@click.group("sessions")
def sessions_command() -> None:
    """List and show a server's sessions."""


@sessions_command.command("list")
@metadata_option
@owner_option
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most this many.")
@click.option(
    "--order",
    type=click.Choice(["updated", "created", "last_message"]),
    help="The time by which to sort. By default, that of the last write.",
)
@json_option
@with_client
def list_sessions(
    client: "Client",
    filters: dict[str, str],
    owner: str | None,
    limit: int | None,
    order: str | None,
    as_json: bool,
) -> None:
    """List sessions, newest first."""
    page_size = min(limit or 1000, 1000)
    found = islice(
        raw_items(client, "/v1/sessions", limit=page_size, order=order, owner=owner, **filters),
        limit,
    )
    if as_json:
        print_json_array(found)
    else:
        rows = ([_cell(session[name]) for name in _COLUMNS] for session in map(_parse, found))
        click.echo(table([_HEADINGS, *rows]))


@sessions_command.command()
@click.argument("session_id", metavar="ID")
@click.option("--last", type=click.IntRange(0), metavar="N", help="Only the newest N messages.")
@json_option
@with_client
def show(client: "Client", session_id: str, last: int | None, as_json: bool) -> None:
    """Show a session's settings and its stored messages."""
    session = client.request("GET", path_of(session_id), answer=Raw)
    path = path_of(session_id, "/messages")
    records = raw_items(client, path)
    if last is not None:
        newest = raw_items(client, path, order="desc", limit=min(last or 1, 1000))
        records = reversed(list(islice(newest, last)))
    if as_json:
        print_json_array(records, json_line(session)[:-1] + b',"messages":', b"}")
        return
    settings = _parse(session)
    click.echo(table([(name, _cell(value)) for name, value in settings.items()]) + "\n")
    for record in map(_parse, records):
        click.echo(_paragraph(record, settings))


def _paragraph(record: dict[str, Any], session: dict[str, Any]) -> str:
    from transom.cli.message_display import paragraph

    notes = [record["id"], count(record["tokens"], "token"), *["pinned"] * record["pinned"]]
    return paragraph(record["message"], session["format"], notes)


def _parse(raw: Raw) -> dict[str, Any]:
    from transom.messages import jsontext

    return dict(jsontext.decode(raw))


def _cell(value: Any) -> str:
    return "-" if value is None else value if isinstance(value, str) else json_line(value).decode()
