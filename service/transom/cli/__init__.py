"""The `transom` command. Start with `main` below, which lists the subcommands.

`serve`, `migrate` and `keys` open the database themselves, through `local.py`. `sessions`,
`window`, `windows`, `import` and `export` talk to a server, through `remote.py`. Slow imports are
made inside functions, so that `--help` stays quick.
"""

import signal
import sys
from typing import Any

import click

from transom.cli.keys import keys_command
from transom.cli.migrate import migrate
from transom.cli.recordings import windows_command
from transom.cli.serve import serve
from transom.cli.sessions import sessions_command
from transom.cli.transfer import export_command, import_command
from transom.cli.window import window
from transom.errors import TransomError


class _Commands(click.Group):
    """Prints Transom's errors as one line, and exits cleanly on SIGTERM."""

    def invoke(self, ctx: click.Context) -> Any:
        # By default SIGTERM ends Python at once. Raising SystemExit instead runs the clean-up that
        # stops the private cluster.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            return super().invoke(ctx)
        except TransomError as error:
            raise click.ClickException(error.detail) from None


@click.group(
    cls=_Commands,
    commands=[
        export_command,
        import_command,
        keys_command,
        migrate,
        serve,
        sessions_command,
        window,
        windows_command,
    ],
)
@click.version_option(package_name="transom")
def main() -> None:
    """Keep agents' conversations in Postgres, and hand back the window to send."""
