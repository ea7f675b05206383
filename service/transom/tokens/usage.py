"""Reads the `usage` that a provider reports with a reply.

The APIs and their SDKs name the same few figures in different ways. Keys are compared without case
or underscores, so that `promptTokenCount` and `prompt_token_count` are one name.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from transom.errors import InvalidRequestError

_MAX_TOKENS = 2**40

_WHOLE_INPUT = ("prompt_tokens", "promptTokenCount", "inputTokens.total")
# Anthropic and Bedrock report these two beside `input_tokens`, which then leaves them out.
_READ_APART = ("cache_read_input_tokens",)
_WRITTEN_APART = ("cache_creation_input_tokens", "cacheWriteInputTokens")
_READ = (
    *_READ_APART,
    "prompt_tokens_details.cached_tokens",  # Chat Completions
    "prompt_cache_hit_tokens",  # DeepSeek
    "input_tokens_details.cached_tokens",  # Responses
    "cachedContentTokenCount",  # Gemini
    "inputTokenDetails.cacheReadTokens",  # The AI SDK
    "inputTokens.cacheRead",
    "cachedInputTokens",
    "input_token_details.cache_read",  # LangChain
    "cache_read_tokens",  # Pydantic AI
)
_WRITTEN = (
    *_WRITTEN_APART,
    "prompt_tokens_details.cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
    "inputTokenDetails.cacheWriteTokens",
    "inputTokens.cacheWrite",
    "input_token_details.cache_creation",
    "cache_write_tokens",
)
_WRITTEN_FOR_AN_HOUR = (
    "cache_creation.ephemeral_1h_input_tokens",
    "input_token_details.ephemeral_1h_input_tokens",
    "cache_write_1h_tokens",
)
_OUTPUT = ("completion_tokens", "candidatesTokenCount", "outputTokens.total", "output_tokens")
_SEARCHES = "server_tool_use.web_search_requests"
_WORK_OF_TOOLS = (_SEARCHES, "server_tool_use.web_fetch_requests", "toolUsePromptTokenCount")

# A report that has no counts is known by their names, or by what an SDK writes beside them.
_IN_BLANK_REPORTS = (*_WHOLE_INPUT, "input_tokens", *_OUTPUT, "inputTokenDetails", "trafficType")


class Usage(Struct, frozen=True, kw_only=True):
    input_tokens: int
    """All of the input, cached or not."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    output_tokens: int = 0
    """Reasoning included."""
    web_searches: int = 0
    measures_request: bool = True
    """Whether `input_tokens` is the size of the request, as far as the report itself shows."""


def read_usage(report: Mapping[str, Any]) -> Usage | None:
    """None for an SDK's object that the provider left blank.

    Raises `InvalidRequestError` if `report` is not in a shape that is known.
    """
    figures = _Figures(report)
    whole, rest = figures.first(*_WHOLE_INPUT), figures.first("input_tokens")
    output, cached = figures.first(*_OUTPUT), figures.count(*_READ)
    if whole is None and rest is None and output is None:
        if any(map(figures.has, _IN_BLANK_REPORTS)):
            return None
        raise InvalidRequestError(
            "`usage` has no count of input or output tokens. Give the provider's own object, such "
            "as a completion's `usage` or Gemini's `usageMetadata`."
        )
    if whole is None:
        whole = (rest or 0) + figures.count(*_READ_APART) + figures.count(*_WRITTEN_APART)
    # In version 5 of the AI SDK, the input includes its cached part for only some providers.
    is_ambiguous = figures.count("cachedInputTokens") and not figures.at("inputTokenDetails")
    # Anthropic lists an iteration for each time that the model ran.
    ran_again = isinstance(iterations := figures.at("iterations"), list) and len(iterations) > 1
    return Usage(
        input_tokens=whole + cached if cached > whole else whole,
        cached_tokens=cached,
        cache_write_tokens=figures.count(*_WRITTEN),
        cache_write_1h_tokens=figures.count(*_WRITTEN_FOR_AN_HOUR) or _hour_in_details(figures),
        output_tokens=(output or 0) + figures.count("thoughtsTokenCount"),
        web_searches=figures.count(_SEARCHES),
        measures_request=not (is_ambiguous or ran_again or any(map(figures.count, _WORK_OF_TOOLS))),
    )


class _Figures:
    """Looks up dotted paths in a report. A null counts as absent."""

    def __init__(self, report: Mapping[str, Any]) -> None:
        self._values: dict[str, Any] = {}
        for key, value in report.items():
            self._values[_plain(key)] = value
            if isinstance(value, dict):
                self._values |= {_plain(f"{key}.{name}"): inner for name, inner in value.items()}

    def has(self, path: str) -> bool:
        """Whether it is there, even as null."""
        return _plain(path) in self._values

    def at(self, path: str) -> Any:
        return self._values.get(_plain(path))

    def count(self, *paths: str) -> int:
        return self.first(*paths) or 0

    def first(self, *paths: str) -> int | None:
        """The count at the first of these paths that has one."""
        for path in paths:
            if (value := self.at(path)) is None or isinstance(value, dict):
                continue
            if type(value) not in (int, float) or not 0 <= value <= _MAX_TOKENS or value % 1:
                raise InvalidRequestError(
                    f"In `usage`, `{path}` must be a whole number from 0 to {_MAX_TOKENS}."
                )
            return int(value)
        return None


def _hour_in_details(figures: _Figures) -> int:
    """Converse lists what was written to the cache for each length of time."""
    details = listed if isinstance(listed := figures.at("cacheDetails"), list) else []
    hourly = (each for each in details if isinstance(each, dict) and each.get("ttl") == "1h")
    return _Figures(next(hourly, {})).count("inputTokens")


def _plain(path: str) -> str:
    return path.replace("_", "").lower()
