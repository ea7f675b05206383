"""Makes a step one that the model's dialect accepts. `traits_of` finds the steps that may not be.

What can be told from the neutral parts is mended in the stored format, before any conversion. The
rest is left to the output format's `adapt`.
"""

from typing import Any

import msgspec

from transom.compose import repair
from transom.compose.drafts import Draft, DraftNotice
from transom.compose.media import Measure, corrected_type, is_refused_by_some, leave_out, takes_type
from transom.compose.target import Target
from transom.messages import jsontext
from transom.messages.content import Body, Call, Media, Message, Reasoning
from transom.messages.dialects import PLAIN_NAME, SHORT_ID, Dialect, plain_name
from transom.messages.facts import FOLLOWER, FREE_FORM_ID, HAS_MEDIA, IRREGULAR, THINKING
from transom.messages.formats.base import Format
from transom.window.history import require_bodies
from transom.window.steps import Step

_JSON_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])


def traits_of(message: Message) -> int:
    """The traits that dialects go by, as far as they show in the neutral parts."""
    calls, media = message.calls, message.media
    ids = [call.id for call in calls]
    irregular = (
        not all(map(PLAIN_NAME.fullmatch, [*ids, *(call.name for call in calls)]))
        or any(map(_has_bad_arguments, calls))
        or any(map(corrected_type, media))
        or any(map(is_refused_by_some, media))
    )
    return (
        (HAS_MEDIA if media else 0)
        | (IRREGULAR if irregular else 0)
        | (0 if all(map(SHORT_ID.fullmatch, ids)) else FREE_FORM_ID)
    )


def mend_parts(drafts: list[Draft], target: Target, notices: list[DraftNotice]) -> None:
    """Mend the media, and the names and arguments of calls, in the stored format."""
    if not target.dialect.repairs:
        return
    reads_all = target.takes_media and target.takes_documents
    suspect = IRREGULAR | (0 if reads_all else HAS_MEDIA)
    for draft in (draft for draft in drafts if draft.sources[0].traits & suspect):
        message = target.source.read(draft.body)
        for call in message.calls:
            _mend_call(call, target.dialect, draft)
        for media in message.media:
            _mend_media(media, target, draft, notices)
        if "part_left_out" in draft.changes:
            draft.replace_body(target.source.tidy(draft.body), "repaired")


def item_ids(step: Step, format: Format) -> list[str]:
    """The ids that the provider gave to a step's items."""
    items = [entry for entry in step.entries if entry.traits & FOLLOWER and not step.unsendable]
    require_bodies([item for item in items if not item.cleared_body])
    ids = (format.item_id(item.body or item.cleared_body or b"") for item in items)
    return [item_id for item_id in ids if item_id is not None]


def without_refused_item_ids(
    drafts: list[Draft], taken: frozenset[int | str], format: Format, notices: list[DraftNotice]
) -> list[Draft]:
    """Remove the ids that are illegal or `taken`. Reasoning is tied to them, so it goes too."""

    def is_refused(draft: Draft) -> bool:
        return format.has_illegal_item_id(draft.body) or bool(
            taken
            and draft.sources[0].traits & FOLLOWER
            and format.item_id(jsontext.encode(draft.body)) in taken
        )

    if not any(map(is_refused, drafts)):
        return drafts
    if any(draft.sources[0].traits & THINKING for draft in drafts):
        drafts = repair.without_thinking(drafts, format, notices)
    kept = []
    for draft in drafts:
        body = format.without_item_id(draft.body) if is_refused(draft) else draft.body
        if draft.replace_body(body, "repaired"):
            kept.append(draft)
        elif format.has_illegal_item_id(draft.body):
            detail = "An item was left out, as it needs an id and the provider refuses its own."
            notices.append(DraftNotice("not_convertible", detail, draft.seq))
        else:
            detail = "An item was left out, as its id was used before."
            notices.append(DraftNotice("duplicate_item", detail, draft.seq))
    return kept


def adapted(drafts: list[Draft], target: Target, notices: list[DraftNotice]) -> list[Draft]:
    """Messages of the output, as the dialect takes them. One may become two, or none."""
    if not target.dialect.repairs:
        return drafts
    return [new for draft in drafts for new in _adapted(draft, target, notices)]


def in_sequence(drafts: list[Draft], format: Format) -> list[Draft]:
    """An exchange with its parallel calls made one after another, each followed by its result."""
    if not drafts or len(bodies := format.one_call_each(drafts[0].body)) == 1:
        return drafts
    answers: dict[str | None, list[Draft]] = {}
    for draft in drafts[1:]:
        results = format.read(draft.body).results
        answers.setdefault(results[0].call_id if results else None, []).append(draft)
    ordered = []
    for body in bodies:
        ordered.append(_changed(drafts[0], body))
        ordered += [answers[call.id].pop(0) for call in format.read(body).calls]
    return ordered + answers.get(None, [])


def as_json_object(arguments: str) -> str:
    """Bad arguments are wrapped. Closing their brackets would show a call that was never made."""
    if _is_json_object(arguments):
        return arguments
    return jsontext.as_text({"input": arguments} if arguments.strip() else {})


def _adapted(draft: Draft, target: Target, notices: list[DraftNotice]) -> list[Draft]:
    output = target.output
    bodies = output.adapt(draft.body, target.dialect)
    if not bodies:
        notices.append(DraftNotice("empty_message", "An empty message was left out.", draft.seq))
        return []
    if bodies[0] is draft.body:
        return [draft]
    drafts = [_changed(draft, body) for body in bodies]
    if _thoughts(bodies[0], output) < _thoughts(draft.body, output):
        drafts[0].mark("thinking_removed")
        detail = "Thinking that the model would refuse was left out."
        notices.append(DraftNotice("thinking_removed", detail, draft.seq))
    before, after = output.read(draft.body), output.read(bodies[0])
    if any(part.text for part in before.texts) and not after.texts:
        drafts[0].mark("part_left_out")
        detail = "A text was left out, as the model takes none beside a call."
        notices.append(DraftNotice("part_refused", detail, draft.seq))
    return drafts


def _changed(draft: Draft, body: Body) -> Draft:
    changed = Draft.combining([draft], body)
    changed.mark("repaired")
    return changed


def _thoughts(body: Body, format: Format) -> int:
    blocks = sum(isinstance(part, Reasoning) for part in format.read(body).parts)
    return blocks + bool(format.traits(body) & THINKING)


def _mend_call(call: Call, dialect: Dialect, draft: Draft) -> None:
    if call.name_slot and dialect.tool_name and not dialect.tool_name.fullmatch(call.name):
        call.name_slot.set(plain_name(call.name))
        draft.mark("repaired")
    if call.arguments_slot and dialect.json_arguments and _has_bad_arguments(call):
        call.arguments_slot.set(as_json_object(call.arguments))
        draft.mark("repaired")


def _has_bad_arguments(call: Call) -> bool:
    return call.arguments_slot is not None and not _is_json_object(call.arguments)


def _is_json_object(text: str) -> bool:
    try:
        _JSON_OBJECT.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _mend_media(media: Media, target: Target, draft: Draft, notices: list[DraftNotice]) -> None:
    if media.block is None:
        return
    if reason := _why_refused(media, target):
        leave_out(media, target.source)
        draft.mark("part_left_out")
        notices.append(DraftNotice("part_refused", f"Media were left out, as {reason}.", draft.seq))
    elif (true_type := corrected_type(media)) and _relabel(media.block, media, true_type):
        draft.mark("repaired")


def _why_refused(media: Media, target: Target) -> str | None:
    measure, limits = Measure.of(media), target.dialect.media
    if not target.reads(measure.is_document):
        return f"the model takes {'no documents' if target.takes_media else 'only text'}"
    if measure.exceeds(limits):
        return "they are too large for the provider"
    return None if takes_type(limits, media) else "the provider does not read their type"


def _relabel(holder: dict[str, Any], media: Media, true_type: str) -> bool:
    """Find a block's label and correct it. It is a media type, a subtype or a `data:` URL."""
    label = media.media_type or ""
    for key, value in holder.items():
        if isinstance(value, dict) and _relabel(value, media, true_type):
            return True
        if not isinstance(value, str) or key == "type":
            continue
        if value.startswith(f"data:{label};"):
            holder[key] = f"data:{true_type};base64,{media.data}"
            return True
        if label in (value, f"image/{value}"):
            holder[key] = true_type if value == label else true_type.removeprefix("image/")
            return True
    return False
