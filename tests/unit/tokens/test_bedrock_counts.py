"""Counts for the models other than Claude that are asked through Converse."""

import pytest

from tests.support.converse import FORMAT, NOVA
from transom.tokens.tokenizer import Tokenizer, Weights

QWEN, UNKNOWN = "qwen.qwen3-32b-v1:0", "us.writer.palmyra-x5-v1:0"
TOOLS = [{"toolSpec": {"name": "look", "inputSchema": {"json": {"type": "object"}}}}]
OUTPUT = {"type": "json_schema", "json_schema": {"name": "answer", "schema": {"type": "object"}}}


def request_tokens(models, name, **definitions):
    return models.counter(name, FORMAT).request(has_system=False, **definitions).tokens


@pytest.mark.parametrize(
    ("name", "framing", "tool_prompt"),
    [
        (NOVA, 10, 400),
        ("us.amazon.nova-2-lite-v1:0", 60, 850),
        ("openai.gpt-oss-120b-1:0", 80, 60),
        ("us.meta.llama4-maverick-17b-instruct-v1:0", 35, 80),
        ("us.meta.llama3-3-70b-instruct-v1:0", 40, 350),
        ("moonshot.kimi-k2-thinking", 20, 20),
        ("deepseek.v3.2", 15, 350),
        ("qwen.qwen3-coder-next", 20, 250),
        (QWEN, 20, 120),
        ("zai.glm-4.7", 20, 140),
        ("nvidia.nemotron-nano-3-30b", 40, 220),
        ("us.mistral.pixtral-large-2502-v1:0", 10, 20),
        (UNKNOWN, 40, 350),
    ],
)
def test_a_name_on_bedrock_finds_its_familys_template(models, name, framing, tool_prompt):
    assert request_tokens(models, name) == framing
    one, two = (request_tokens(models, name, tools=TOOLS * n) for n in (1, 2))
    assert one - (two - one) == framing + tool_prompt


@pytest.mark.parametrize(
    ("name", "is_in_prompt"),
    [
        (QWEN, False),
        (UNKNOWN, False),
        ("openai.gpt-oss-120b-1:0", True),
        ("us.amazon.nova-2-lite-v1:0", True),
        ("us.anthropic.claude-sonnet-4-6", True),
    ],
)
def test_an_output_schema_is_counted_only_where_the_model_reads_it(models, name, is_in_prompt):
    added = request_tokens(models, name, response_format=OUTPUT) - request_tokens(models, name)
    assert added > 135 if is_in_prompt else added == 0


def test_a_large_vocabulary_costs_less_for_words_but_still_a_token_for_each_digit(models):
    large, small = models.counter(QWEN, FORMAT), models.counter(UNKNOWN, FORMAT)
    assert large.text("NOTE THIS WELL. " * 20) < small.text("NOTE THIS WELL. " * 20)
    assert large.text("1234567890" * 30) >= 300


def test_a_charge_for_digits_renames_only_the_tokenizers_that_have_one():
    base, weights = Tokenizer("words", lambda text: len(text.split())), Weights(1, 0, 0, 0)
    assert weights.scale(base).name == "words (1, 0, 0, 0)"
    charging = weights._replace(digit=2).scale(base)
    assert (charging.name, charging.count("AB 12")) == ("words (1, 0, 0, 0, 2)", 6)
