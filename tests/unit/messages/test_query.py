"""Words, phrases and snippets, and the agreement of the index with the matcher."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transom.text.query import Query
from transom.text.words import MOST_WORD_BYTES, lexemes_of


def found(query, text):
    """As a search decides it: by the index, by the quick look, and by the text."""
    parsed = Query(query)
    if not parsed.lexemes or parsed.snippet(text) is None:
        return False
    assert set(parsed.lexemes) <= set(lexemes_of(text).split(" "))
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
        assert 0 < len(lexemes) <= MOST_WORD_BYTES
        assert max(map(len, lexemes.split())) < 2046
