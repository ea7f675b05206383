"""Finds the current path in a conversation whose edits and retries have made it a tree."""

from collections.abc import Mapping, Sequence, Sized
from typing import TypeVar

from transom.cli.transfer.faults import FileError

K = TypeVar("K")

OFF_PATH = "messages that were replaced by an edit, a retry or a rewind"
_MAX_NODES = 250_000
"""Each has its id in memory."""


def check_size(line: int, nodes: Sized) -> None:
    if len(nodes) > _MAX_NODES:
        raise FileError(line, f"This conversation has over {_MAX_NODES:,} messages.")


def path_to(leaf: K | None, parents: Mapping[K, K | None], line: int) -> list[K]:
    """The ids from the root to `leaf`. If that is not in the tree, to the leaf that comes last."""
    if leaf not in parents:
        inner = set(parents.values())
        leaf = next((id for id in reversed(list(parents)) if id not in inner), None)
    path: list[K] = []
    while leaf is not None and leaf in parents and len(path) <= len(parents):
        path.append(leaf)
        leaf = parents[leaf]
    if len(path) > len(parents) or (parents and not path):
        raise FileError(line, "The messages of this conversation are each other's parents.")
    return path[::-1]


def path_through(
    links: Sequence[tuple[str | None, str | None]], leaf: str | None, line: int
) -> Sequence[int]:
    """The path as indexes into a list of ids and their parents. If none is linked, it is all."""
    indexes = {id: index for index, (id, _) in enumerate(links) if id is not None}
    parents = {index: indexes.get(parent or "") for index, (_, parent) in enumerate(links)}
    if all(parent is None for parent in parents.values()):
        return range(len(links))
    return path_to(indexes.get(leaf or ""), parents, line)
