import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.graphs import texts
from transom.errors import InvalidRequestError
from transom.tokens import (
    Truncation,
    count_tokens,
    count_words,
    estimate_tokens,
    fits_budget,
    tokens_from_words,
    truncate_text,
)
from transom.tokens.tokenizer import PIECE

MODELS = st.sampled_from([None, "gpt-4", "claude-sonnet-4-5", "unheard-of"])


def test_rough_figures_round_down():
    assert [estimate_tokens(text) for text in ("", "abc", "abcdefg", "退款退")] == [0, 0, 1, 2]
    assert [tokens_from_words(words) for words in (0, 3, 10, 90)] == [0, 3, 13, 117]


@given(texts, st.integers(-8, 8), st.sampled_from("x "))
def test_words_are_counted_once_wherever_a_long_text_is_divided(text, shift, filler):
    text = filler * (PIECE + shift) + text
    assert count_words(text) == len(text.split())


def test_text_fits_a_budget_of_exactly_its_count():
    assert count_tokens("Hello, world!") == 4
    assert fits_budget("Hello, world!", 4)
    assert not fits_budget("Hello, world!", 3)
    with pytest.raises(InvalidRequestError, match="negative"):
        fits_budget("", -1)


@given(texts, st.integers(-2, 80), MODELS)
def test_a_truncation_is_a_start_of_the_text_and_within_budget(text, budget, model):
    cut = truncate_text(text, budget, model)
    assert cut.token_count == count_tokens(cut.text, model) <= max(budget, 0)
    assert cut.truncated == (cut.text != text)
    assert cut.truncated == (count_tokens(text, model) > max(budget, 0))
    if cut.truncated and cut.text:
        assert cut.text.endswith("...")
        assert text.startswith(cut.text[:-3])


def test_a_cut_falls_after_the_last_whole_word_that_fits():
    text = "Refunds are paid unbelievably quickly to everyone"
    assert truncate_text(text, 5) == Truncation("Refunds are paid...", 5, True)
    assert truncate_text(text, 0) == truncate_text(text, -5) == Truncation("", 0, True)


CHARACTERS = {
    "family": "👨‍👩‍👧",
    "flag": "🇫🇷",
    "skin tone": "👍🏽",
    "accent": "e\u0301",
    "Chinese": "退",
    "Hangul": "\u1112\u1161\u11ab",
    "Devanagari vowel": "कि",
    "Devanagari conjunct": "क्षि",
    "Devanagari conjunct of three": "स्त्री",
    "Thai vowel": "ลำ",
    "Thai tone and vowel": "ค่ำ",
    "Burmese vowel": "ကား",
    "Sinhala conjunct": "ක්\u200dර",
}


@pytest.mark.parametrize("character", CHARACTERS.values(), ids=CHARACTERS)
def test_a_cut_never_falls_inside_a_character(character):
    for budget in range(1, 40):
        kept = truncate_text(character * 200, budget).text.removesuffix("...")
        assert kept == character * (len(kept) // len(character))
    assert kept


@pytest.mark.parametrize("lead", ["", "x"])
def test_flags_stay_whole_however_long_their_run(lead):
    for budget in range(20_000, 20_004):
        kept = truncate_text(lead + "🇫🇷" * 500_000, budget).text.removesuffix("...")
        assert kept.endswith("🇫🇷")


@pytest.mark.parametrize("unit", ["word ", "x", "退款", " ", "\u0301"])
@pytest.mark.parametrize("budget", [50, 5000])
def test_a_long_text_is_cut_close_to_its_budget(unit, budget):
    cut = truncate_text(unit * 1_000_000, budget)
    assert budget - 3 <= cut.token_count == count_tokens(cut.text) <= budget
