"""`transom window`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from msgspec import Raw

from transom.cli.remote import json_option, path_of, with_client
from transom.cli.terminal import count, json_line, warn

if TYPE_CHECKING:
    from transom.client import Client
    from transom.messages.content import FormatName

FORMAT = click.Choice(["openai_chat", "openai_responses", "anthropic"])

# Spelled out, since reading them from the policy's class would load the tokenizers for --help.
_OPTIONS: dict[str, tuple[Any, str]] = {
    "strategy": (str, "Which messages to prefer, such as middle_out."),
    "max-tokens": (int, "The budget."),
    "reserve-tokens": (int, "Room for the reply, if the budget is the model's limit."),
    "max-messages": (int, "The most messages."),
    "window-size": (int, "A bound on the unpinned messages, in the unit of --window-mode."),
    "window-mode": (click.Choice(["messages", "tokens"]), "The unit of --window-size."),
    "start-on": (click.Choice(["any", "user"]), "What may come first after the pinned messages."),
    "system-position": (click.Choice(["in_place", "first"]), "Where system messages go."),
    "on-overflow": (click.Choice(["truncate", "drop", "error"]), "If the newest step is too big."),
    "stride": (float, "The share of the budget by which the cut moves."),
    "pin-first-user": (bool, "Always keep the first user message."),
    "thinking": (click.Choice(["auto", "keep", "strip"]), "What to do with old reasoning."),
    "keep-tool-results": (int, "Clear all tool results but the newest so many."),
    "max-result-tokens": (int, "Shorten each tool result to this."),
    "context-share": (float, "The most of the room that sections may take."),
    "model": (str, "Count for this model, not the session's."),
    "output-format": (FORMAT, "Convert to this format."),
    "until": (str, "The window as of this message: an id or an index."),
}


def _window_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, (kind, text) in reversed(_OPTIONS.items()):
        flags = f"--{name}/--no-{name}" if kind is bool else f"--{name}"
        command = click.option(flags, type=kind, default=None, help=text)(command)
    return command


@click.command()
@click.argument("session_id", metavar="ID")
@_window_options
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
        _print(answer, query["output_format"] or client.get_session(session_id).format)


def _print(answer: Raw, format: "FormatName") -> None:
    from transom.cli.message_display import paragraph
    from transom.messages import jsontext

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
