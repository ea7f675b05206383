"""Whole conversations for tests: invented ones always, and recorded ones where they are present.

The recordings are third-party data, which is kept outside the repository.
"""

import json
from functools import partial
from pathlib import Path

import pytest

from tests.support.conversations import agent_chats, sound_requests

REPOSITORY = Path(__file__).resolve().parents[2]


def _path_of(name):
    return REPOSITORY.parent / "shared" / "data" / f"{name}.jsonl"


def recorded(name):
    """The rows of a data set, freshly parsed. Skips the test where the data is absent."""
    path = _path_of(name)
    if not path.is_file():
        pytest.skip(f"the recorded data set {name}.jsonl is absent", allow_module_level=True)
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def _each_source(argument, invented, recording):
    """Runs a test once for each source. The argument is a function that returns the rows."""
    sources = {"invented": invented}
    if _path_of(recording).is_file():
        sources["recorded"] = partial(recorded, recording)
    return pytest.mark.parametrize(argument, sources.values(), ids=list(sources))


with_chats = _each_source("load_chats", agent_chats, "airline")
with_requests = _each_source("load_requests", sound_requests, "accepted")
