"""Clears results and cuts the middle out of texts. Arguments, signatures and media are spared."""

from collections.abc import Iterator
from typing import NamedTuple

from transom.compose.drafts import Draft, DraftNotice
from transom.compose.result_refs import TOOL, ResultNamer
from transom.compose.target import Target
from transom.messages.content import Result, Text
from transom.messages.plain import result_lines
from transom.window.sizes import Edit, longest_fitting

CLEARED = "[result cleared]"


class Source(NamedTuple):
    """Where the model can read a text: in the result `ref`, from the character `start` on."""

    ref: str
    start: int


def apply(
    edit: Edit, draft: Draft, target: Target, notices: list[DraftNotice], namer: ResultNamer | None
) -> None:
    """With a `namer`, each marker in a result says how to read what it replaces."""
    results = target.source.read(draft.body).results
    refs = [namer.name(result, draft.seq) if namer else None for result in results]
    for result, ref in zip(results, refs, strict=True):
        if edit.clear_results and clear(result, ref):
            draft.mark("cleared")
        elif edit.result_tokens is not None:
            texts = list(_texts(result, ref))
            _cut(texts, _length_for(texts, edit.result_tokens, target), draft)
    if edit.text_length is not None:
        message = target.source.read(draft.body)
        _cut([(p, None) for p in message.parts if isinstance(p, Text)], edit.text_length, draft)
        for result, ref in zip(message.results, refs, strict=True):
            _cut(list(_texts(result, ref)), edit.text_length, draft)
    if "shortened" in draft.changes:
        notices.append(
            DraftNotice("truncated", "The middle of a long text was cut out.", draft.seq)
        )


def clear(result: Result, ref: str | None = None) -> bool:
    """Replace a result's content by a marker, in its JSON. False if its format cannot say that."""
    if result.content_slot is not None:
        marker = f'[result cleared; {TOOL} with call_id "{ref}" reads it]' if ref else CLEARED
        result.content_slot.set(marker)
    return result.content_slot is not None


def cut_middle(text: str, length: int, source: Source | None = None) -> str:
    """Keep `length` characters, half from each end, around a marker. A short text is unchanged."""
    head, advice = length - length // 2, ""
    if source is not None:
        # An escaped tag is three characters longer here than in the stored result.
        offset = source.start + head - 3 * text.count("&lt;", 0, head)
        advice = f'; {TOOL} with call_id "{source.ref}" and offset {offset} reads them'
    marker = f"\n[... {len(text) - length} characters truncated{advice} ...]\n"
    if len(text) <= length + len(marker):
        return text
    return text[:head] + marker + text[len(text) - length // 2 :]


def _texts(result: Result, ref: str | None) -> Iterator[tuple[Text, Source | None]]:
    if ref is None:
        yield from ((part, None) for part in result.parts if isinstance(part, Text))
        return
    start = 0
    for part, line in zip(result.parts, result_lines(result), strict=True):
        if isinstance(part, Text):
            yield part, Source(ref, start)
        start += len(line) - 3 * line.count("&lt;") + 1


def _cut(texts: list[tuple[Text, Source | None]], length: int, draft: Draft) -> None:
    for part, source in texts:
        if (
            part.slot is not None
            and (cut := cut_middle(part.text, length, source)) is not part.text
        ):
            part.slot.set(cut)
            draft.mark("shortened")


def _length_for(texts: list[tuple[Text, Source | None]], tokens: int, target: Target) -> int:
    """How long each text of a result may be for all of them to come to at most `tokens`."""
    pairs = [(part.text, source) for part, source in texts]
    longest = max((len(text) for text, _ in pairs), default=0)

    def fits(length: int) -> bool:
        cuts = (cut_middle(text, length, source) for text, source in pairs)
        return sum(map(target.counter.text, cuts)) <= tokens

    return target.remembered(
        ("length", tokens, longest, *map(hash, pairs)),
        lambda: longest if fits(longest) else longest_fitting(fits, guess=4 * tokens),
    )
