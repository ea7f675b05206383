"""Reduces a word to the spelling that people type when they search for it.

Unicode's decompositions take the accent off `é`, but not the stroke off `ł`. Its character names
do say what such a letter is made from, and a name never changes once it is published.

Marks that make another word are kept, such as the vowels of Devanagari or Thaana.
"""

import unicodedata
from functools import cache

import regex

_OPTIONAL = regex.compile(
    # Vowel points and cantillation, in the scripts that are usually written without them.
    r"[\p{Mn}&&[\p{scx=Arabic}\p{scx=Hebrew}\p{scx=Syriac}\p{scx=Samaritan}\p{scx=Mandaic}]]"
    r"|\N{ARABIC TATWEEL}"
    # Rarer accents, which `words` leaves in place, and signs such as the Hawaiian okina.
    r"|[\p{M}&&[\p{scx=Cyrillic}\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f]]"
    r"|[\p{Lm}&&\p{Block=Spacing_Modifier_Letters}]",
    regex.VERSION1,
)
_MAY_CHANGE = regex.compile(
    rf"{_OPTIONAL.pattern}|[\p{{Nd}}\p{{Latin}}\p{{Cyrillic}}\p{{Arabic}}]", regex.VERSION1
)
_LATIN_NAME = regex.compile(
    r"LATIN (?:SMALL |CAPITAL )?(?:LETTER|LIGATURE) (?:SMALL CAPITAL |DOTLESS |BARRED |OPEN )?"
    r"(?<letters>[A-Z]|AE|OE)(?: BAR)?"
)
_LAST_CHARACTER = 0x1FFFF
"""Beyond this there are only ideographs, tags and private use."""

# Letters whose names do not say how they are typed.
_CUSTOMARY = {
    "LATIN SMALL LETTER ETH": "d",
    "LATIN SMALL LETTER THORN": "th",
    "LATIN SMALL LETTER ENG": "n",
    "LATIN SMALL LETTER SCHWA": "e",
    "LATIN SMALL LETTER TURNED E": "e",
    "ARABIC LETTER ALEF WASLA": "\N{ARABIC LETTER ALEF}",
    # Persian and Arabic keyboards give different characters for these two.
    "ARABIC LETTER FARSI YEH": "\N{ARABIC LETTER YEH}",
    "ARABIC LETTER KEHEH": "\N{ARABIC LETTER KAF}",
}


def simplified(word: str) -> str:
    """`word` must be in lower case and in NFC. One that would vanish stays as it is."""
    return word.translate(_replacements()) or word


@cache
def _replacements() -> dict[int, str]:
    characters = _MAY_CHANGE.findall("".join(map(chr, range(_LAST_CHARACTER + 1))))
    return {ord(character): _replacement(character) for character in characters}


def _replacement(character: str) -> str:
    return "".join(map(_base, unicodedata.normalize("NFKD", character)))


def _base(character: str) -> str:
    if _OPTIONAL.match(character):
        return ""
    if character.isdecimal():
        return str(int(character))
    name = unicodedata.name(character, "")
    if name.startswith("ARABIC"):  # Its dots and rings make other letters.
        return _CUSTOMARY.get(name, character)
    bare = name.partition(" WITH ")[0]
    if latin := _LATIN_NAME.fullmatch(bare):
        return latin["letters"].lower()
    if bare == name or bare in _CUSTOMARY:
        return _CUSTOMARY.get(bare, character)
    try:
        return _replacement(unicodedata.lookup(bare))
    except KeyError:
        return character
