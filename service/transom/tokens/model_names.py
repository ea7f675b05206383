"""Reads a model's name: what gateways and clouds add to it, and the generation that it names."""

import re
from typing import NamedTuple

# What LangChain, Pydantic AI and the AI SDK's registries put before the colon of `provider:model`.
_PROVIDERS = (
    r"(?:amazon|anthropic|aws|azure|bedrock|github|google|openai|vertex)[a-z_-]*"
    r"|(?:alibaba|baseten|cerebras|cohere|databricks|deepinfra|deepseek|fireworks|gateway|gemini"
    r"|grok|groq|heroku|huggingface|ibm|langsmith|litellm|lmstudio|meta|mistral|moonshot|nebius"
    r"|nvidia|ollama|openrouter|ovhcloud|perplexity|sambanova|together|upstage|vercel|vllm|x|z)"
    r"(?:[_-]?ai|_chat)?"
)
# Ollama writes `name:tag`, and some of its names begin like a provider's: `mistral:7b`.
_TAG = r"(?:latest|instruct|text|chat|base|lite|cloud|v?\d|q\d|fp\d)[^/]*$"
_BEDROCK = r"(?:[a-z-]+\.)?(?:anthropic|openai)\."
_CLOSED_MODEL = rf"gpt|o\d|claude|gemini|{_BEDROCK}"
_PROVIDER = re.compile(
    rf"(?:gateway/)?((?:{_PROVIDERS})(?=:(?!{_TAG}))|[\w-]+(?=:(?:{_CLOSED_MODEL}))):"
)
_WRAPPING = re.compile(rf"^(?:ft:|[a-z_-]+:(?={_CLOSED_MODEL}))?(?:{_BEDROCK}|databricks-)?")
_ENDS_IN_TAG = re.compile(r":(?:latest|instruct|v\d|[\w.]{0,8}\d[bm])[\w.-]{0,64}$")
_SUFFIX = re.compile(r"(?:(?<!claude)(?<!deepseek)-v\d+)?(?:[:@].*|\.ft-.*|\[1m\])?$")
_DATE = re.compile(r"-(?:latest|\d{8}|\d{4}-\d\d-\d\d)$")
_GPT = re.compile(r"(?:chat)?gpt-(\d)(?:\.(\d))?")
_CLAUDE_VERSION = re.compile(r"(?<!\d)(\d)(?:[-.](\d))?(?!\d)")
_CLAUDE_LINE = re.compile(r"haiku|sonnet|opus|fable|mythos")
_RESPELLINGS = (
    # Anthropic puts the version first up to Claude 3.7, and last from then on. Gateways mix them.
    (re.compile(rf"^claude-([4-9](?:-\d)?)-({_CLAUDE_LINE.pattern})"), r"claude-\2-\1"),
    (re.compile(rf"^claude-({_CLAUDE_LINE.pattern})-(3(?:-\d)?)(?!\d)"), r"claude-\2-\1"),
    # Some hosts allow no dot in a name.
    (re.compile(r"^(gpt|gemini)-(\d)-(\d)(?=-|$)"), r"\1-\2.\3"),
)

Version = tuple[int, int]
NEWEST: Version = (99, 0)


class Claude(NamedTuple):
    """What a Claude model's name says: its line, such as `sonnet`, and its version."""

    line: str
    version: Version


def as_path(name: str) -> str:
    """The name in lower case, with `provider:model` written as `provider/model`."""
    name = name.strip().lower()
    provider = _PROVIDER.match(name)
    return f"{provider[1]}/{name[provider.end() :]}" if provider else name


def unwrapped(name: str) -> str:
    """The name without what a cloud or gateway adds: `us.anthropic.claude-x-v1:0` is `claude-x`."""
    name = _WRAPPING.sub("", as_path(name).rpartition("/")[2])
    name = _SUFFIX.sub("", name).replace("gpt-35", "gpt-3.5")
    return name.replace(".", "-") if name.startswith("claude") else name


def bare(name: str) -> str:
    """The unwrapped name as its vendor spells it: `claude-4.5-sonnet` is `claude-sonnet-4-5`."""
    name = unwrapped(name)
    for spelling, vendors in _RESPELLINGS:
        name = spelling.sub(vendors, name)
    return name


def is_ollamas(name: str) -> bool:
    """Whether the name says that Ollama serves the model, by its provider or by a tag."""
    path = as_path(name)
    return path.startswith("ollama") or _ENDS_IN_TAG.search(path) is not None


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
