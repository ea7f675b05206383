"""`transom window`: prints a session's window, with an option for each field of the policy."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
import msgspec.inspect
from msgspec import Raw

from transom.cli.message_display import paragraph
from transom.cli.remote import json_option, path_of, with_client
from transom.cli.terminal import count, json_line, warn
from transom.messages import FORMATS, FormatName, jsontext
from transom.window.policy import declared_fields

if TYPE_CHECKING:
    from transom.client import Client

FORMAT = click.Choice(list(FORMATS))

_NOT_FOR_A_PREVIEW = ("auto_summary", "record")
_SIMPLE_TYPES = {
    msgspec.inspect.BoolType: bool,
    msgspec.inspect.IntType: int,
    msgspec.inspect.FloatType: float,
    msgspec.inspect.StrType: str,
}


def _policy_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, (kind, description) in reversed(declared_fields().items()):
        if name not in _NOT_FOR_A_PREVIEW:
            flag, option_type = name.replace("_", "-"), _option_type(kind)
            flags = f"--{flag}/--no-{flag}" if option_type is bool else f"--{flag}"
            command = click.option(flags, type=option_type, default=None, help=description)(command)
    return command


def _option_type(kind: Any) -> Any:
    """Bounds are left to the server, which explains them."""
    info = msgspec.inspect.type_info(kind)
    if isinstance(info, msgspec.inspect.UnionType):
        info = info.types[0]  # The other is None.
    if isinstance(info, msgspec.inspect.LiteralType):
        return click.Choice(info.values)
    return _SIMPLE_TYPES[type(info)]


@click.command()
@click.argument("session_id", metavar="ID")
@_policy_options
@click.option("--model", help="Count for this model, not the session's.")
@click.option("--output-format", type=FORMAT, help="Convert to this format.")
@click.option("--until", help="The window as of this message: an id or an index.")
@click.option("--recall-query", help="What to recall for, if not the newest turn's opener.")
@json_option
@with_client
def window(client: "Client", session_id: str, as_json: bool, **query: Any) -> None:
    """Print what would be sent to the model now.

    Options override the session's policy for this window alone.
    """
    answer = client.request("GET", path_of(session_id, "/window"), query=query, answer=Raw)
    if as_json:
        click.echo(json_line(answer))
    else:
        print_window(answer, query["output_format"] or client.get_session(session_id).format)


def print_window(answer: Raw, format: FormatName) -> None:
    found = jsontext.decode(answer)
    system = [{"role": "system", "content": found["system"]}] if found.get("system") else []
    for message in [*system, *found["messages"]]:
        click.echo(paragraph(message, format))
    click.echo(_totals(found))
    for warning in found["warnings"]:
        warn(f"{warning['code']}: {warning['detail']}")


def _totals(found: dict[str, Any]) -> str:
    budget = "" if found["max_tokens"] is None else f" of {found['max_tokens']:,}"
    tokens = f"{'' if found['exact'] else 'about '}{found['token_count']:,}{budget} tokens"
    dropped = count(found["dropped"]["messages"], "message")
    return f"{count(len(found['messages']), 'message')}, {tokens}. Dropped {dropped}."
