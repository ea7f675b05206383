import base64
import json
import random
import tracemalloc

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st
from tiktoken_ext import openai_public

from transom.messages.content import Message, Text
from transom.tokens import tokenizer, vocabulary

CHINESE = "请帮我查询明天从北京飞往上海的航班，并告诉我行李限额。"
CODE = "def mean(xs: list[float]) -> float:\n    return sum(xs) / len(xs) if xs else 0.0\n\n"
JSON = json.dumps([{"id": f"HAT{n:03}", "price": n * 17.5, "open": True} for n in range(9)])
ENGLISH = "The flight was late, so we waited by the window and didn't say much. "
BASE64 = base64.b64encode(random.Random(0).randbytes(600)).decode()
LETTERS = "".join(random.Random(0).choices("abcdefghijklmnopqrstuvwxyz", k=600))
SAMPLES = [CHINESE, CODE, JSON, ENGLISH, BASE64, LETTERS, "नमस्ते दुनिया ", "🧮🦀 ", "1 2 3 "]


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    """tiktoken's own encodings, loaded by its own code from a cache that is filled here."""
    cache = tmp_path_factory.mktemp("tiktoken")
    for wanted in vocabulary.VOCABULARIES.values():
        (cache / wanted.cache_key).write_bytes(vocabulary.find(wanted, None, offline=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIKTOKEN_CACHE_DIR", str(cache))
        patch.setattr("tiktoken.load.read_file", lambda url: pytest.fail(f"not cached: {url}"))
        specs = {"gpt-4o": openai_public.o200k_base(), "gpt-4": openai_public.cl100k_base()}
    for spec in specs.values():
        assert spec["pat_str"] == vocabulary.VOCABULARIES[spec["name"]].pattern
    return {model: tiktoken.Encoding(**spec).encode_ordinary for model, spec in specs.items()}


@pytest.mark.parametrize("model", ["gpt-4o", "gpt-4"])
@pytest.mark.parametrize("sample", [CHINESE, CODE, JSON.replace(" ", ""), ENGLISH, BASE64])
def test_a_text_of_many_pieces_counts_as_tiktoken_does(models, references, model, sample):
    long = sample * (4 * tokenizer.PIECE // len(sample))
    assert models.counter(model, "openai_chat").text(long) == len(references[model](long))


@given(st.text("ab'sZé中1 \n\t\",./+，。\u0301\x1c", min_size=20))
def test_a_cut_at_a_seam_never_changes_the_count(references, sample):
    if seam := tokenizer._LAST_SEAM.match(sample):
        for encode in references.values():
            assert encode(sample[: seam.end()]) + encode(sample[seam.end() :]) == encode(sample)


@pytest.mark.parametrize("odd", ["<|endoftext|>", "a\0b", "\ud800", ""])
def test_special_tokens_and_odd_characters_are_plain_text(gpt4o, claude, references, odd):
    assert claude.text(odd) >= gpt4o.text(odd) == len(references["gpt-4o"](odd))


@pytest.mark.parametrize("character", [" ", "a", "\n", "中"])
def test_a_million_of_one_character_is_counted_a_little_high_and_flagged(
    gpt4o, references, character
):
    expected = 100 * len(references["gpt-4o"](character * 10_240))
    count = gpt4o.message(Message("user", [Text(character * 1_024_000)]))
    assert expected <= count.tokens <= 1.02 * expected
    assert not count.exact


def test_a_long_text_is_counted_in_little_memory(claude):
    long = "".join(f"{n}: {ENGLISH}" for n in range(25_000))
    tracemalloc.start()
    claude.text(long)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(long) / 4


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_estimate_without_a_vocabulary_errs_high(references, sample):
    for encode in references.values():
        assert tokenizer.NO_VOCABULARY.count(sample * 3) >= len(encode(sample * 3))


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "claude-opus-4-8", "unheard-of"])
@pytest.mark.parametrize("sample", [CHINESE, CODE, JSON])
def test_estimates_leave_room_for_chinese_code_and_json(models, references, model, sample):
    estimate = models.counter(model, "anthropic").text(sample)
    assert estimate >= 1.4 * len(references["gpt-4o"](sample))
    assert estimate >= len(references["gpt-4"](sample))
