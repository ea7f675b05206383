"""`transom migrate`."""

from pathlib import Path

import click

from transom.cli.local import data_dir_option, migrated_database, read_settings


@click.command()
@data_dir_option
@click.option("--citus", is_flag=True, default=None, help="Distribute the tables over Citus.")
def migrate(data_dir: Path | None, citus: bool | None) -> None:
    """Bring the database's schema up to date."""
    with migrated_database(read_settings(data_dir=data_dir, citus=citus)):
        click.echo("The schema is up to date.")
