"""`transom keys`."""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from transom.cli.expiry import parse_expiry
from transom.cli.local import (
    data_dir_option,
    describe_database,
    migrated_database,
    read_settings,
    use_database,
)
from transom.cli.terminal import table

if TYPE_CHECKING:
    from transom.store.keys import KeyRow

_HEAD = ("ID", "TENANT", "ACCESS", "CREATED", "REVOKED", "EXPIRES", "NAME")


@click.group("keys")
def keys_command() -> None:
    """Create, list and revoke API keys."""


@keys_command.command()
@click.option("--tenant", default="default", show_default=True, help="Whose sessions it opens.")
@click.option("--read-only", is_flag=True, help="It may read, and ask for windows.")
@click.option("--name", default="", help="A note to show in the list.")
@click.option(
    "--expires",
    type=parse_expiry,
    metavar="WHEN",
    help="A duration such as 30d, or an ISO date or time.",
)
@data_dir_option
def create(
    tenant: str, read_only: bool, name: str, expires: datetime | None, data_dir: Path | None
) -> None:
    """Print a new key. It cannot be shown again.

    From the first key on, the database is served without one only with --no-auth.
    """
    from transom.auth import keys

    settings = read_settings(data_dir=data_dir)
    with migrated_database(settings) as url:
        make = partial(
            keys.create, tenant=tenant, read_only=read_only, name=name, expires_at=expires
        )
        click.echo(use_database(url, make))
    if settings.database_url is None:
        # Name the cluster, because a server with another --data-dir would still ask for no key.
        click.echo(f"The key is for {describe_database(settings)}.", err=True)


@keys_command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@data_dir_option
def list_keys(as_json: bool, data_dir: Path | None) -> None:
    """List the keys, revoked and expired ones included."""
    from transom.auth import keys

    with migrated_database(read_settings(data_dir=data_dir)) as url:
        rows = use_database(url, keys.every)
    click.echo(msgspec.json.encode(rows) if as_json else table([_HEAD, *map(_cells, rows)]))


@keys_command.command()
@click.argument("key", metavar="ID_OR_KEY")
@data_dir_option
def revoke(key: str, data_dir: Path | None) -> None:
    """End a key, on every server within five seconds."""
    from transom.auth import keys

    with migrated_database(read_settings(data_dir=data_dir)) as url:
        row = use_database(url, partial(keys.revoke, id_or_key=key.strip()))
    click.echo(f"Revoked {row.id}, of the tenant {row.tenant}.")


def _cells(row: "KeyRow") -> tuple[str, ...]:
    access = "read-only" if row.read_only else "read-write"
    times = map(_time, (row.created_at, row.revoked_at, row.expires_at))
    return row.id, row.tenant, access, *times, row.name


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}" if moment else "-"
