"""Each provider's usage, as its own SDK dumps it, gives the same figures and a price."""

import pytest
from anthropic.types import Usage as AnthropicUsage
from google.genai.types import GenerateContentResponseUsageMetadata as GeminiUsage
from openai.types import CompletionUsage
from openai.types.responses import ResponseUsage

from transom.errors import InvalidRequestError
from transom.tokens.prices import cost_usd, listed_name
from transom.tokens.usage import Usage, read_usage

GEMINI = GeminiUsage(
    prompt_token_count=1000,
    cached_content_token_count=600,
    candidates_token_count=20,
    thoughts_token_count=30,
)
REPORTS = {
    "chat": CompletionUsage(
        prompt_tokens=1000,
        completion_tokens=50,
        total_tokens=1050,
        prompt_tokens_details={"cached_tokens": 600},
        completion_tokens_details={"reasoning_tokens": 30},
    ).model_dump(),
    "deepseek": {"prompt_tokens": 1000, "prompt_cache_hit_tokens": 600, "completion_tokens": 50},
    "a gateway's chat with anthropic's fields": {
        "prompt_tokens": 1000,
        "cache_read_input_tokens": 600,
        "completion_tokens": 50,
    },
    "responses": ResponseUsage.model_construct(
        input_tokens=1000, input_tokens_details={"cached_tokens": 600}, output_tokens=50
    ).model_dump(),
    "anthropic": AnthropicUsage(
        input_tokens=100,
        cache_creation_input_tokens=300,
        cache_read_input_tokens=600,
        output_tokens=50,
    ).model_dump(),
    "gemini": GEMINI.model_dump(),
    "gemini on the wire": GEMINI.model_dump(by_alias=True, exclude_none=True),
    "converse": {
        "inputTokens": 100,
        "cacheWriteInputTokens": 300,
        "cacheReadInputTokens": 600,
        "outputTokens": 50,
        "totalTokens": 1050,
    },
    "ai sdk": {
        "inputTokens": 1000,
        "inputTokenDetails": {"noCacheTokens": 400, "cacheReadTokens": 600},
        "cachedInputTokens": 600,
        "outputTokens": 50,
    },
    "an ai sdk provider": {
        "inputTokens": {"total": 1000, "cacheRead": 600},
        "outputTokens": {"total": 50},
    },
    "langchain": {
        "input_tokens": 1000,
        "input_token_details": {"cache_read": 600},
        "output_tokens": 50.0,
    },
    "pydantic ai": {"input_tokens": 1000, "cache_read_tokens": 600, "output_tokens": 50},
}


@pytest.mark.parametrize("name", REPORTS)
def test_input_is_all_of_it_and_output_includes_reasoning(name):
    usage = read_usage(REPORTS[name])
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (1000, 600, 50)
    assert usage.measures_request


@pytest.mark.parametrize(
    "report",
    [
        {"input_tokens": 1000, "server_tool_use": {"web_search_requests": 1}},
        {"input_tokens": 1000, "iterations": [{"type": "compaction"}, {"type": "message"}]},
        {"promptTokenCount": 1000, "toolUsePromptTokenCount": 5},
        {"inputTokens": 400, "cachedInputTokens": 600},
    ],
)
def test_a_figure_that_may_not_be_the_requests_size_says_so(report):
    usage = read_usage(report)
    assert (usage.input_tokens, usage.measures_request) == (1000, False)


@pytest.mark.parametrize("value", [-1, 1.5, "12", True, [1], 2**41])
def test_a_figure_that_is_no_count_is_named(value):
    with pytest.raises(InvalidRequestError, match="`prompt_tokens` must be a whole number"):
        read_usage({"prompt_tokens": value})


def test_an_object_of_another_kind_is_refused():
    with pytest.raises(InvalidRequestError, match="no count of input or output"):
        read_usage({"usage": REPORTS["chat"]})


@pytest.mark.parametrize(
    ("model", "report", "dollars_a_million"),
    [
        ("gpt-4o", "chat", 400 * 2.5 + 600 * 1.25 + 50 * 10),
        ("openai:gpt-4o-2024-08-06", "chat", 400 * 2.5 + 600 * 1.25 + 50 * 10),
        ("claude-sonnet-4-5", "anthropic", 100 * 3 + 300 * 3.75 + 600 * 0.3 + 50 * 15),
        ("anthropic/claude-4.5-sonnet", "anthropic", 100 * 3 + 300 * 3.75 + 600 * 0.3 + 50 * 15),
        (
            "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "converse",
            1.1 * (100 * 3 + 300 * 3.75 + 600 * 0.3 + 50 * 15),
        ),
        ("gemini-2.5-flash", "gemini", 400 * 0.3 + 600 * 0.03 + 50 * 2.5),
    ],
)
def test_cached_and_written_tokens_have_their_own_prices(model, report, dollars_a_million):
    assert cost_usd(model, read_usage(REPORTS[report])) == pytest.approx(dollars_a_million / 1e6)


@pytest.mark.parametrize("model", ["my-own-model", "ollama/mistral:7b", ""])
def test_a_model_that_is_not_listed_has_no_price(model):
    assert (cost_usd(model, Usage(input_tokens=10)), listed_name(model)) == (None, None)


def test_figures_that_contradict_each_other_have_no_price():
    assert cost_usd("claude-sonnet-4-5", Usage(input_tokens=10, cache_write_tokens=20)) is None
