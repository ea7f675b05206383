"""What a window says about itself: its warnings, a record for each message, its token breakdown."""

from msgspec import UNSET, Raw

from transom.compose.drafts import DraftNotice
from transom.compose.inserts import Insert
from transom.compose.render import Rendered, Renderer, sources_of
from transom.compose.result import IdOf, Notice, Reason, TokenBreakdown, WindowRecord
from transom.compose.target import Target
from transom.messages.facts import RESULT, SYSTEM
from transom.window.planner import Plan
from transom.window.policy import Rules
from transom.window.rows import Entry
from transom.window.sizes import MAX_BYTES, MAX_MESSAGES
from transom.window.steps import Step

_PLAN_WARNINGS = {
    "compaction_dropped": "The provider's compaction of the conversation is not in the window.",
    "newest_dropped": "The newest step does not fit, so only pinned messages were kept.",
    "no_user_message": "The window must start on a user message and the history has none.",
    "over_message_limit": "The newest step alone has more messages than the limit, and was kept.",
    "size_limit": f"A window stops at {MAX_MESSAGES} messages or {MAX_BYTES // 2**20} MiB.",
    "provider_limit": "The window stops at the most bytes that the provider takes in a request.",
}
_NO_VOCABULARY = DraftNotice(
    "no_vocabulary", "No vocabulary is loaded, so tokens are a high estimate."
)
_LIMIT_GUESSED = DraftNotice(
    "input_limit_guessed",
    "This model's input limit is unknown, so the budget is a cautious one for its family. Give "
    "`max_tokens`, or add the model to the models file.",
)


def warnings(
    plan: Plan, notices: list[DraftNotice], target: Target, rules: Rules, id_of: IdOf
) -> list[Notice]:
    notices = [DraftNotice(code, _PLAN_WARNINGS[code]) for code in plan.warnings] + notices
    notices += [] if target.counter.has_vocabulary else [_NO_VOCABULARY]
    if rules.budget_is_the_models and target.counter.model.input_limit_guessed:
        notices.append(_LIMIT_GUESSED)
    return [_with_id(notice, id_of) for notice in dict.fromkeys(notices)]


def records(
    plan: Plan, messages: list[Entry], renderer: Renderer, id_of: IdOf
) -> list[WindowRecord]:
    steps = {entry.seq: step for step in plan.steps for entry in step.entries}

    def record(message: Entry) -> WindowRecord:
        sources = sources_of(message)
        ids = [id_of(entry.seq) for entry in sources] if id_of else []
        step = steps[sources[0].seq] if sources else None
        moved = step is not None and step.moved and message.kind == RESULT
        return WindowRecord(
            id=ids[0] if ids else None,
            tokens=message.tokens - renderer.discount(message),
            metadata=Raw(message.metadata or b"{}"),
            reason=_reason(message, step, plan),
            changes=message.changes
            if isinstance(message, Rendered)
            else ["moved"]
            if moved
            else [],
            message_ids=ids,
            section=message.section or UNSET if isinstance(message, Insert) else UNSET,
            positions=UNSET if id_of else [entry.seq - 1 for entry in sources],
        )

    return [record(message) for message in messages]


def breakdown(messages: list[Entry], request: int, counted: int, corrected: int) -> TokenBreakdown:
    """A correction of the `counted` tokens is shared among the parts, so that they still add up."""
    inserts = [message for message in messages if isinstance(message, Insert)]
    system = sum(message.tokens for message in messages if message.kind == SYSTEM)
    summary = sum(insert.tokens for insert in inserts if insert.reason == "summary")
    context = sum(insert.tokens for insert in inserts if insert.kind != SYSTEM) - summary
    system, summary, context, request = (
        part * corrected // max(1, counted) for part in (system, summary, context, request)
    )
    history = corrected - system - summary - context - request
    return TokenBreakdown(system, summary, context, history, request)


def _reason(message: Entry, step: Step | None, plan: Plan) -> Reason:
    """Why a message is in the window.

    Adapters remove a message whose reason is `instructions`. So one that has been merged with a
    stored message takes that one's reason instead.
    """
    if isinstance(message, Insert) and not (step and message.reason == "instructions"):
        return message.reason
    if step is None:
        return "stand_in"
    if step.seq in plan.pinned:
        return "pinned"
    return "opener" if step.seq in plan.openers else "kept"


def _with_id(notice: DraftNotice, id_of: IdOf) -> Notice:
    call_id = UNSET if notice.call_id is None else notice.call_id
    if notice.seq is None:
        return Notice(notice.code, notice.detail)
    if id_of is None:
        return Notice(notice.code, f"{notice.detail} (Position {notice.seq - 1}.)", None, call_id)
    return Notice(notice.code, notice.detail, id_of(notice.seq), call_id)
