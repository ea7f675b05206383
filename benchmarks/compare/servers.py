"""Servers from several checkouts, on one Postgres and each with a database of its own."""

import argparse
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.data import REPOSITORY
from tests.support.postgres import running_postgres, scratch_database
from tests.support.server import Server


def argument_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=_checkout, help="the other version's folder")
    parser.add_argument("file", type=Path, help="conversations in Chat Completions format")
    return parser


def code_of(checkout: Path = REPOSITORY) -> dict[str, str]:
    """The environment in which a server runs that checkout's code."""
    return {"PYTHONPATH": str(checkout / "service"), "TRANSOM_OFFLINE": "1"}


@contextmanager
def serving(*environments: dict[str, str]) -> Iterator[list[tuple[str, Server]]]:
    """Yield a database's URL and its server for each environment."""
    with ExitStack() as stack:
        postgres = stack.enter_context(running_postgres(os.getenv("TRANSOM_TEST_DATABASE_URL")))
        urls = [stack.enter_context(scratch_database(postgres)) for _ in environments]
        yield [
            (url, stack.enter_context(Server(url, env=environment)))
            for url, environment in zip(urls, environments, strict=True)
        ]


def _checkout(text: str) -> Path:
    # Without this check, Python would fall back on the installed code and compare it with itself.
    if not Path(text, "service", "transom", "__main__.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a checkout of Transom")
    return Path(text).resolve()
