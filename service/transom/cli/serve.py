"""`transom serve`."""

from functools import partial
from typing import Any

import click
from msgspec.structs import replace

from transom.cli.address import Address
from transom.cli.local import (
    data_dir_option,
    describe_database,
    migrated_database,
    read_settings,
    use_database,
)
from transom.cli.workers import run_workers
from transom.proxy.upstreams import parse_upstreams
from transom.settings import Settings


@click.command()
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(1, 65535), metavar="PORT", help="[default: 8000]")
@click.option("--workers", type=click.IntRange(min=1), metavar="N", help="Processes.  [default: 1]")
@data_dir_option
@click.option("--no-auth", is_flag=True, default=None, help="Serve anyone who can connect.")
@click.option(
    "--upstream",
    "upstreams",
    multiple=True,
    metavar="NAME=URL",
    help="Serve /proxy/NAME in place of a provider's base URL. May be repeated.",
)
def serve(upstreams: tuple[str, ...], **options: Any) -> None:
    """Migrate the database, then serve the API.

    Each option is also a variable, such as TRANSOM_PORT.
    """
    settings = read_settings(**options, upstreams=",".join(upstreams) or None)
    proxied = list(parse_upstreams(settings.upstreams))
    address = Address.resolve(settings.host, settings.port)
    with address.reserved(), migrated_database(settings) as url:
        keyed = _has_had_keys(url, settings)
        on_ready = partial(_print_banner, address, settings, proxied, keyed=keyed)
        resolved = replace(settings, database_url=url, host=str(address.ip))
        run_workers(resolved, address, on_ready=on_ready)


def _has_had_keys(url: str, settings: Settings) -> bool:
    from transom.auth import keys

    return use_database(url, partial(keys.ever_any, counting_ours=settings.api_key is not None))


def _print_banner(address: Address, settings: Settings, proxied: list[str], *, keyed: bool) -> None:
    proxies = "".join(f"Proxy: {address.url}/proxy/{name}\n" for name in proxied)
    is_open = settings.no_auth or (address.ip.is_loopback and not keyed)
    key = "" if is_open else '-H "Authorization: Bearer $TRANSOM_API_KEY" '
    click.echo(
        f"Transom is ready at {address.url}\n"
        f"Inspector: {address.url}/ui/\n"
        f"API reference: {address.url}/docs\n"
        f"{proxies}Data: {describe_database(settings)}\n"
        f"Access: {_describe_access(address, settings, keyed=keyed)}\n\n"
        f"  curl {address.url}/v1/sessions {key}-H 'Content-Type: application/json' "
        """-d '{"system_prompt": "Be brief."}'\n"""
    )


def _describe_access(address: Address, settings: Settings, *, keyed: bool) -> str:
    if settings.no_auth:
        return "open to anyone who can connect (--no-auth)"
    if keyed:
        return "a key is required"
    if address.ip.is_loopback:
        return "open to this machine, until `transom keys create` makes the first key"
    return "a key is required, and there is none. Run `transom keys create`, or set TRANSOM_API_KEY"
