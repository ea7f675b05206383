"""Clears results and cuts the middle out of texts. Arguments, signatures and media are spared."""

from transom.compose.drafts import Draft, DraftNotice
from transom.compose.target import Target
from transom.messages.content import Result, Text
from transom.window.sizes import Edit, longest_fitting

CLEARED = "[result cleared]"


def apply(edit: Edit, draft: Draft, target: Target, notices: list[DraftNotice]) -> None:
    for result in target.source.read(draft.body).results:
        if edit.clear_results and clear(result):
            draft.mark("cleared")
        elif edit.result_tokens is not None:
            _cut(_texts(result), _length_for(result, edit.result_tokens, target), draft)
    if edit.text_length is not None:
        _cut(target.source.read(draft.body).texts, edit.text_length, draft)
    if "shortened" in draft.changes:
        notices.append(
            DraftNotice("truncated", "The middle of a long text was cut out.", draft.seq)
        )


def clear(result: Result) -> bool:
    """Replace a result's content by a marker, in its JSON. False if its format cannot say that."""
    if result.content_slot is not None:
        result.content_slot.set(CLEARED)
    return result.content_slot is not None


def cut_middle(text: str, length: int) -> str:
    """Keep `length` characters, half from each end, around a marker. A short text is unchanged."""
    marker = f"\n[... {len(text) - length} characters truncated ...]\n"
    if len(text) <= length + len(marker):
        return text
    return text[: length - length // 2] + marker + text[len(text) - length // 2 :]


def _texts(result: Result) -> list[Text]:
    return [part for part in result.parts if isinstance(part, Text)]


def _cut(texts: list[Text], length: int, draft: Draft) -> None:
    for part in texts:
        if part.slot is not None and (shorter := cut_middle(part.text, length)) is not part.text:
            part.slot.set(shorter)
            draft.mark("shortened")


def _length_for(result: Result, tokens: int, target: Target) -> int:
    """How long each text of a result may be for all of them to come to at most `tokens`."""
    texts = [part.text for part in _texts(result)]
    longest = max(map(len, texts), default=0)

    def fits(length: int) -> bool:
        return sum(target.counter.text(cut_middle(text, length)) for text in texts) <= tokens

    return target.remembered(
        ("length", tokens, longest, *map(hash, texts)),
        lambda: longest if fits(longest) else longest_fitting(fits, guess=4 * tokens),
    )
