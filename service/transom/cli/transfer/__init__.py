"""`transom import` and `transom export`. The export is all in `exporting.py`.

For the import, start with `importing.py`, which takes each file through these modules:

- `files.py` opens it, or the files in a zip, as text.
- `reading.py` hands its parts to `layouts/`, which has a module for each layout. JSON is read by
  `scanner.py` and `entries.py`, and CSV by `csv_rows.py`.
- A layout collects each conversation in a `Conversation`, whose messages wait on disk in
  `strands.py`. Those of chat apps use `trees.py` and `chat_writer.py`.
- `envelopes.py` converts each message to what the API takes, with `app_fields.py` and `times.py`.
- `plan.py` lists the writes that make a conversation into a session. Those for its messages and
  branches come from `rebuild.py` and `batches.py`.
- `upload.py` sends them, or resumes an import that was interrupted. It then adds the owner's
  sections.
"""

from typing import TYPE_CHECKING

import click

from transom.cli.remote import json_option, with_client
from transom.cli.sessions import metadata_option, owner_option
from transom.cli.terminal import count, json_line
from transom.cli.window import FORMAT

if TYPE_CHECKING:
    from transom.client import Client


def _text_encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise click.BadParameter(f"{name!r} is not a text encoding.") from None
    return name


@click.command("import")
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
@click.option("--id", "session_id", metavar="ID", help="The id, for a file of one conversation.")
@click.option("--model", help="For conversations that name none.")
@click.option("--format", type=FORMAT, help="Likewise. By default it is told from the messages.")
@click.option("--owner", metavar="NAME", help="The owner, for conversations that have none.")
@click.option("--encoding", callback=_text_encoding, help="If it is not UTF-8, -16 or -32.")
@json_option
@with_client
def import_command(
    client: "Client",
    files: tuple[str, ...],
    session_id: str | None,
    model: str | None,
    format: str | None,
    owner: str | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Make sessions from JSON, JSON Lines, CSV or a zip. A FILE of - is standard input.

    It reads the exports of ChatGPT, Claude.ai, Open WebUI, LibreChat and Transom, the transcripts
    of Claude Code and Codex CLI, lists and tables of messages, and the dumps of ShareGPT, LangChain
    and LlamaIndex. Running it again finishes what was interrupted, and overwrites nothing.
    """
    from transom.cli.transfer.importing import Importer

    if session_id is not None and len(files) > 1:
        raise click.UsageError("--id goes with a single file.")
    defaults = {"model": model, "format": format, "owner": owner}
    importer = Importer(client, session_id, defaults, encoding)
    try:
        for name in files:
            importer.read(name)
    finally:
        importer.report_left_out()
        click.echo(json_line(importer.totals) if as_json else str(importer.totals))


@click.command("export")
@click.argument("session_ids", metavar="[ID]...", nargs=-1)
@metadata_option
@owner_option
@click.option("-o", "--output", default="-", metavar="FILE", help="Instead of standard output.")
@click.option("--json", "as_json", is_flag=True, help="One JSON array, instead of JSON Lines.")
@with_client
def export_command(
    client: "Client",
    session_ids: tuple[str, ...],
    filters: dict[str, str],
    owner: str | None,
    output: str,
    as_json: bool,
) -> None:
    """Write sessions, by default all, as JSON Lines that `transom import` reads."""
    from transom.cli.transfer import exporting

    if session_ids and filters:
        raise click.UsageError("Give either ids or --metadata.")
    if owner is not None:
        if session_ids:
            raise click.UsageError("Give either ids or --owner.")
        filters = filters | {"owner": owner}
    with exporting.destination(output) as file:
        written = exporting.export(client, session_ids, filters, file, as_array=as_json)
    click.echo(f"Exported {count(written, 'session')}.", err=True)
