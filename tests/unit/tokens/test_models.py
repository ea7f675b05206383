import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from transom.errors import SetupError
from transom.tokens.models import Models


@pytest.mark.parametrize(
    ("name", "provider", "limit"),
    [
        ("gpt-4o-2024-08-06", "openai", 128_000),
        ("openrouter/openai/GPT-4o", "openai", 128_000),
        ("ft:gpt-4o-mini-2024-07-18:acme::a1", "openai", 128_000),
        ("azure/gpt-35-turbo", "openai", 16_385),
        ("gpt-4-0613", "openai", 8_192),
        ("gpt-5", "openai", 272_000),
        ("gpt-5-chat-latest", "openai", 128_000),
        ("o3-2025-04-16", "openai", 200_000),
        ("anthropic/claude-sonnet-4.5", "anthropic", 200_000),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "anthropic", 200_000),
        ("claude-3-5-sonnet-v2@20241022", "anthropic", 200_000),
        ("gemini/gemini-2.5-flash", "other", 1_048_576),
    ],
)
def test_a_model_is_known_under_any_of_its_names(models, name, provider, limit):
    model = models.get(name)
    assert (model.name, model.known) == (name, True)
    assert (model.provider, model.input_limit) == (provider, limit)


@pytest.mark.parametrize("name", ["my-model", "gpt-4o-ish", "claude-instant-1", "", "x" * 10**4])
def test_an_unknown_model_has_no_limit(models, name):
    model = models.get(name)
    assert (model.known, model.input_limit, model.tokenizer) == (False, None, "estimate")


@pytest.mark.parametrize(
    ("name", "usual"),
    [
        ("anthropic/claude-4.5-sonnet", "claude-sonnet-4-5"),
        ("heroku:claude-4-5-haiku", "claude-haiku-4-5"),
        ("claude-4.1-opus-20250805", "claude-opus-4-1-20250805"),
        ("claude-sonnet-3.5", "claude-3-5-sonnet"),
        ("databricks-gpt-5-6-sol", "gpt-5.6-sol"),
        ("databricks-gemini-2-5-flash", "gemini-2.5-flash"),
        ("gpt-4-1-mini", "gpt-4.1-mini"),
        ("bedrock:us.anthropic.claude-opus-4-7", "claude-opus-4-7"),
        ("bedrock_converse:anthropic.claude-opus-4-7-v1:0", "claude-opus-4-7"),
        ("my-aws2:us-gov.anthropic.claude-opus-4-7", "claude-opus-4-7"),
        ("bedrock:arn:aws:bedrock:us-east-1:1:inference-profile/anthropic.claude-v2", "claude-v2"),
        ("bedrock:us.amazon.nova-pro-v1:0", "us.amazon.nova-pro-v1:0"),
        ("google_genai:gemini-2.5-flash", "gemini-2.5-flash"),
        ("google-gla:models/gemini-2.5-flash", "gemini-2.5-flash"),
        ("gateway/google-vertex:gemini-2.5-flash", "gemini-2.5-flash"),
        ("openai:ft:gpt-4o-mini:acme::a1", "gpt-4o-mini"),
        ("azure_openai:gpt-35-turbo", "gpt-3.5-turbo"),
        ("openrouter:anthropic/claude-3.7-sonnet:thinking", "claude-3-7-sonnet"),
        ("groq:qwen/qwen3-32b", "groq/qwen/qwen3-32b"),
        ("deepseek:deepseek-chat", "deepseek-chat"),
        ("mistralai:codestral-2508", "codestral-2508"),
        ("xai:grok-3", "grok-3"),
    ],
)
def test_another_spelling_is_the_same_model(models, name, usual):
    model, same = models.get(name), models.get(usual)
    assert same.known_limit
    assert replace(model, name=usual, dialect=same.dialect) == same


@pytest.mark.parametrize(
    ("name", "counted_as"),
    [
        ("llama3.1:8b", "llama3.1"),
        ("ollama:llama3.1:8b", "llama3.1"),
        ("mistral:7b-instruct-q4_0", "mistral"),
        ("mistral:latest", "mistral"),
        ("mistral-small:24b", "mistral-small"),
        ("mistral-nemo:free", "mistral-nemo"),
        ("deepseek-coder:6.7b", "deepseek-coder"),
        ("house-model:my-tag", "house-model"),
        ("us.meta.llama3-1-8b-instruct-v1:0", "us.meta.llama3-1-8b-instruct"),
        ("gpt-4-1106-preview", "gpt-4-1106-preview"),
        ("ft:open-mistral-7b:587a6b29:20240514:7e773925", "open-mistral-7b"),
    ],
)
def test_a_tag_or_a_version_is_not_taken_for_the_model(models, name, counted_as):
    assert models.get(name).counted_as == counted_as


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("claude-opus-5-6", 200_000),
        ("claude-mythos-5", 200_000),
        ("bedrock:eu.anthropic.claude-sonnet-9-v1:0", 200_000),
        ("gemini-3-pro-preview", 128_000),
        ("gpt-9.1-mini", 128_000),
        ("o9", 128_000),
        ("xai:grok-9", 128_000),
        ("us.amazon.nova-9-pro-v1:0", 128_000),
        ("deepseek-v9", 64_000),
        ("mistral:mistral-large-latest", 32_000),
        ("meta-llama/Llama-9-70B-Instruct:free", 32_000),
        ("gemini-9-flash-tts", None),
        ("llama-3-8b-house", None),
        ("qwen9:8b", None),
        ("ollama:qwen9", None),
    ],
)
def test_a_new_member_of_a_family_gets_a_cautious_limit_and_says_so(models, name, limit):
    model = models.get(name)
    assert (model.input_limit, model.input_limit_guessed) == (limit, limit is not None)


def test_the_models_file_replaces_a_guess_under_any_spelling(tmp_path):
    path = tmp_path / "models.toml"
    names = ("claude-opus-5-6", "claude-4-5-sonnet", "qwen9:8b")
    path.write_text("".join(f'[models."{name}"]\ninput_limit = 5\n' for name in names))
    models = Models(models_file=path, offline=True)
    for name in ("anthropic:claude-5.6-opus", "anthropic/claude-4.5-sonnet", "ollama:qwen9:8b"):
        assert models.get(name).known_limit == 5


@pytest.mark.parametrize(
    ("name", "keeps", "binds", "system"),
    [
        ("gpt-5.5", False, False, True),
        ("gpt-5.6-sol", True, False, True),
        ("claude-sonnet-4-20250514", False, False, False),
        ("claude-haiku-4-5", False, False, False),
        ("claude-opus-4-5", True, False, False),
        ("claude-sonnet-4-6", True, False, False),
        ("claude-opus-4-8", True, False, True),
        ("claude-fable-5", True, False, True),
        ("claude-fable-5-1", True, True, True),
        ("claude-haiku-5-5", True, True, True),
    ],
)
def test_rules_follow_the_generation(models, name, keeps, binds, system):
    model = models.get(name)
    rules = (model.keeps_old_reasoning, model.binds_thinking, model.system_in_messages)
    assert rules == (keeps, binds, system)


@given(st.sampled_from(["", "gpt-", "claude-", "ft:", "o3-", "a/"]), st.text())
def test_any_name_gets_a_counter(models, start, rest):
    counter = models.counter(start + rest, "anthropic")
    assert counter.text("Hi") >= 1
    assert counter.stamp != 0
    assert -(2**31) <= counter.stamp < 2**31


def test_stamps_are_equal_only_for_models_that_count_alike(models):
    def stamp(name):
        return models.counter(name, "openai_chat").stamp

    assert stamp("gpt-4o") == stamp("openai/gpt-4o-2024-08-06") == stamp("gpt-4.1")
    assert stamp("claude-sonnet-4-5") == stamp("claude-opus-4-1")
    distinct = ["gpt-4o", "gpt-4o-mini", "gpt-5", "claude-opus-4-1", "claude-opus-4-7", "x"]
    assert len(set(map(stamp, distinct))) == len(distinct)


def test_a_stamp_is_the_same_in_another_process(claude):
    code = (
        "from transom.tokens.models import default_models as d;"
        "print(d().counter('claude-sonnet-4-5', 'anthropic').stamp)"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) == claude.stamp


def test_the_models_file_adds_and_overrides(tmp_path, gpt4o):
    path = tmp_path / "models.toml"
    path.write_text(
        '[models."gpt-4.1"]\ninput_limit = 5\n'
        '[models.Prod]\nlike = "gpt-4o"\n'
        "[models.local]\ninput_limit = 7\nbinds_thinking = true\n"
    )
    models = Models(models_file=path, offline=True)
    assert models.get("openai/gpt-4.1-2025-04-14").input_limit == 5
    assert models.get("azure/prod").input_limit == 128_000
    assert models.counter("prod", "openai_chat").stamp == gpt4o.stamp
    local = models.get("local")
    assert (local.known, local.input_limit, local.binds_thinking) == (True, 7, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[models", "cannot be used"),
        ("[model.a]", "unknown field `model`"),
        ("[models.a]\ninput_limt = 1", "input_limt"),
        ("[models.a]\ninput_limit = 0", "input_limit"),
        ("[models.gpt-4.1]", "needs quotes"),
        ('[models.a]\nlike = "b"', "not a known model"),
        ('[models.a]\nchat_template = "t"', "need a `tokenizer`"),
    ],
)
def test_a_bad_models_file_names_its_fault(tmp_path, content, cause):
    path = tmp_path / "models.toml"
    path.write_text(content)
    with pytest.raises(SetupError, match=cause):
        Models(models_file=path)
