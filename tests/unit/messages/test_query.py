"""Words, phrases and snippets, and the agreement of the index with the matcher."""

import json
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transom.errors import InvalidRequestError
from transom.messages.content import Message, Text
from transom.text.extract import searchable_text
from transom.text.normal_forms import composed, decomposed
from transom.text.query import MAX_PHRASES, Query
from transom.text.words import MAX_WORD_BYTES, lexemes_lacking, lexemes_of, words_of


def found(query, text):
    """As a search decides it: by the index, by the quick look, and by the text."""
    parsed = Query(query)
    if not parsed.lexemes or parsed.snippet(text) is None:
        return False
    held = set(lexemes_of(text).split(" "))
    assert not any(map(held.isdisjoint, parsed.lexemes))
    assert all(parsed.may_match(json.dumps(text, ensure_ascii=a).encode()) for a in (True, False))
    return True


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("refund", "A REFUND, please", True),
        ("fund", "A refund, please", False),
        ("please refund", "A refund, please", True),
        ("refund later", "A refund, please", False),
        ('"refund please"', "A refund,\nplease", True),
        ("“please refund”", "A refund, please", False),
        ('"please refund', "A refund, please", True),
        ('"to be or not to be"', "To be, or not to be", True),
        ("reservation", '{"reservation_id":"ZFA04Y"}', True),
        ("zfa04y", '{"reservation_id":"ZFA04Y"}', True),
        ("ada@example.org", "write to <ada@example.org>", True),
        ("ada@example.org", "ada, for example, at org", False),
        ("script", "<script>alert(1)</script>", True),
        ("don't", "I don’t know", True),
        ("cafe", "Le CAFÉ", True),
        ("café", "le cafe\u0301", True),
        ("STRASSE", "Straße", True),
        ("москва", "МОСКВА", True),
        ("किताब", "यह किताब है", True),
        ("कातिब", "यह किताब है", False),
        ("कल", "काला", False),
        ("ปา", "ป่า", False),
        ("かき", "かぎ", False),
        ("بيت", "بنت", False),
        ("بر", "پر", False),
        ("ـــ", "a ـــ b", True),
        ("„lodz tromso“ „x", "x Łódź, Tromsø", True),
        ("退款", "我想申请退款，谢谢", True),
        ("款", "我想申请退款，谢谢", True),
        ("款退", "我想申请退款，谢谢", False),
        ("申请退款", "申请了请退的退款", False),
        ("東京タワー", "昨日東京タワーに行った", True),
        ("ﾀﾜｰ", "昨日東京タワーに行った", True),
        ("iphone", "新しいｉＰｈｏｎｅを買った", True),
        ("iPhoneを", "新しいiPhoneを買った", True),
        ("서울", "서울에서 만나요", True),
        ("ภาษา", "ฉันพูดภาษาไทย", True),
        ("🎉", "done🎉", True),
        ("a\0b", "a\0b", True),
        ("&|!", "&|!", False),
    ],
)
def test_a_text_is_found_by_its_words(query, text, expected):
    assert found(query, text) == expected


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("المدرسة", "المَدْرَسَةِ"),
        ("المدرسة", "المـــدرسة"),
        ("احمد", "أَحْمَد"),
        ("الرحمن", "ٱلرَّحْمَٰنِ"),
        ("كتاب علي", "کتاب علی"),
        ("בראשית", "בְּרֵאשִׁ֖ית"),
        ("ܫܠܡܐ", "ܫܠܳܡܳܐ"),
        ("lodz", "ŁÓDŹ"),
        ("soren", "Søren"),
        ("da nang", "Đà Nẵng"),
        ("hamrun", "Ħamrun"),
        ("kirikkale", "Kırıkkale"),
        ("istanbul", "İSTANBUL"),
        ("aero oeuvre office", "Ærø œuvre oﬃce"),
        ("thordur", "Þórður"),
        ("baki seki", "Bakı Şəki"),
        ("hawaii", "Hawaiʻi"),
        ("2024 2024 2024", "٢٠٢٤ ۲۰۲۴ २०२४"),
    ],
)
def test_a_word_is_found_with_or_without_its_optional_marks(typed, written):
    assert found(f'"{typed}"', f"({written})")
    assert found(f'"{written}"', f"({typed})")


def test_a_search_may_have_any_number_of_words_but_not_of_phrases():
    words = " ".join(f"w{n}" for n in range(10 * MAX_PHRASES))
    phrases = " ".join(f"w.{n}" for n in range(MAX_PHRASES))
    assert found(f"{words} {phrases}", f"{phrases} {words}")
    with pytest.raises(InvalidRequestError, match="256 phrases"):
        Query(f"{phrases} 退款")


def test_a_respelled_word_needs_no_more_respelling():
    words = set(
        words_of(" ".join(f"x{chr(n)}" for n in range(0x20000) if not 0xD800 <= n < 0xE000))
    )
    assert lexemes_lacking(words) == {}


# Marks of many classes, characters that decompose into marks, and some that compose.
TRICKY = (
    "ae\u0301\u0323\u0345\u0f71\u0f72\u0f73\u0f80\u05b0\u0b47\u0b3e\uff9e\u304b\u1100\u1161\u11a8ﷺ "
)
tricky_texts = st.lists(st.tuples(st.text(TRICKY, max_size=4), st.integers(1, 40)), max_size=6).map(
    lambda runs: "".join(pattern * times for pattern, times in runs)
)


@given(st.integers(2030, 2048), tricky_texts)
def test_normalising_in_chunks_gives_what_unicodedata_does(offset, text):
    text = "x" * offset + text
    assert decomposed(text) == unicodedata.normalize("NFKD", text)
    assert composed(decomposed(text)) == unicodedata.normalize("NFKC", text)


@pytest.mark.parametrize(
    "pattern", ["\u0f73", "\u0f72\u0f71", "\u05b1\u200d\u05b0", "\uff9e\u0f71"]
)
def test_unicodedata_is_never_left_to_sort_a_long_run_of_marks(monkeypatch, pattern):
    real, disorder = unicodedata.normalize, []

    def normalize(form, text):
        classes = [unicodedata.combining(mark) for each in text for mark in real("NFKD", each)]
        disorder.append(sum(first > second > 0 for first, second in pairwise(classes)))
        return real(form, text)

    monkeypatch.setattr(unicodedata, "normalize", normalize)
    assert len(words_of(pattern * 2000)) == 1
    assert set(disorder) == {0}


def test_json_inside_json_is_decoded_only_so_deep():
    def text_at(depth):
        text = "needle"
        for _ in range(depth):
            text = '"' + text.replace("\\", "\\u005c").replace('"', "\\u0022") + '\\n"'
        return searchable_text(Message("user", [Text(text)]))

    assert text_at(20).split() == ["needle"]
    assert text_at(21).split() == ['"needle\\n"']


@given(st.lists(st.text(min_size=1, max_size=12), min_size=1, max_size=8), st.data())
def test_any_text_is_found_by_any_of_its_pieces(pieces, data):
    piece = data.draw(st.sampled_from(pieces))
    assert found(piece, " ".join(pieces)) == bool(Query(piece).lexemes)


@pytest.mark.parametrize("filler", ["some, -- words ", "Größe ﬃ … ", "東京。", "\n" * 9 + "x "])
@pytest.mark.parametrize("before", [0, 3, 20_000])
def test_a_snippet_is_short_and_shows_the_match(filler, before):
    snippet = Query("needle").snippet(f"{filler * before} <b>Needle</b> {filler * 500}")
    assert "<b>Needle</b>" in snippet
    assert len(snippet) <= 242


def test_lexemes_stay_within_what_postgres_holds():
    for text in (" ".join(f"w{n}" for n in range(200_000)), "𐐨" * 5000, "ﷺ" * 5000):
        lexemes = lexemes_of(text).encode()
        assert 0 < len(lexemes) <= MAX_WORD_BYTES
        assert max(map(len, lexemes.split())) < 2046
