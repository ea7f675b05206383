"""Reads a model's name: what gateways and clouds add to it, and the generation that it names."""

import re
from typing import NamedTuple

_WRAPPING = re.compile(
    r"^(?:[a-z_-]+:(?=gpt|o\d|claude))"  # ft:gpt-4o, openai:gpt-4o
    r"|^(?:[a-z-]+\.)?(?:anthropic|openai)\."  # Bedrock
    r"|^databricks-"
)
_SUFFIX = re.compile(r"(?:(?<!claude)-v\d+)?(?:[:@].*|\.ft-.*|\[1m\])?$")
_DATE = re.compile(r"-(?:latest|\d{8}|\d{4}-\d\d-\d\d)$")
_GPT = re.compile(r"(?:chat)?gpt-(\d)(?:\.(\d))?")
_CLAUDE_VERSION = re.compile(r"(?<!\d)(\d)(?:[-.](\d))?(?!\d)")
_CLAUDE_LINE = re.compile(r"haiku|sonnet|opus|fable|mythos")

Version = tuple[int, int]
NEWEST: Version = (99, 0)


class Claude(NamedTuple):
    """What a Claude model's name says: its line, such as `sonnet`, and its version."""

    line: str
    version: Version


def bare(name: str) -> str:
    """The name without what a cloud or gateway adds: `us.anthropic.claude-x-v1:0` is `claude-x`."""
    name = _WRAPPING.sub("", name.strip().lower().rpartition("/")[2])
    name = _SUFFIX.sub("", name).replace("gpt-35", "gpt-3.5")
    return name.replace(".", "-") if name.startswith("claude") else name


def undated(name: str) -> str:
    return _DATE.sub("", name)


def gpt_version(name: str) -> Version | None:
    match = _GPT.match(name)
    return (int(match[1]), int(match[2] or 0)) if match else None


def is_o_series(name: str) -> bool:
    return re.match(r"o\d(?:-|$)|codex-mini", name) is not None


def claude(name: str) -> Claude:
    """Read a Claude's name. With no version it is taken as the newest, which is the strictest."""
    line, version = _CLAUDE_LINE.search(name), _CLAUDE_VERSION.search(name)
    return Claude(
        line[0] if line else "",
        (int(version[1]), int(version[2] or 0)) if version else NEWEST,
    )
