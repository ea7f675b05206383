"""Windows from the pure core, each checked against the promises that every window makes."""

import json
import re
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from functools import wraps
from itertools import groupby

import msgspec

from tests.support import provider_rules
from transom.compose.composer import Composer, Extras
from transom.compose.intake import CALLERS_STAMP, read_all
from transom.compose.target import Target
from transom.errors import ContextLimitError
from transom.messages import FORMATS
from transom.messages.content import Message, Text
from transom.messages.effects import REMINDER, TRIGGER
from transom.messages.facts import CALL, FOLLOWER, RESULT, SYSTEM, THINKING, USER
from transom.tokens.models import default_models
from transom.window import rows as loaded
from transom.window.history import History, NeedRows
from transom.window.policy import Policy

MODELS = {"openai_chat": "gpt-4o", "openai_responses": "gpt-5", "anthropic": "claude-sonnet-4-5"}


def target_for(format="openai_chat", output=None, model=None):
    output = output or format
    counter = default_models().counter(model or MODELS[output], output)
    return Target(FORMATS[format], FORMATS[output], counter)


def stored(messages, format="openai_chat", model=None):
    target = target_for(format, model=model)
    return read_all([json.dumps(m).encode() for m in messages], target.source, target.counter)


@dataclass
class Checked:
    """A window as its caller would decode it. A message's id is its position."""

    fields: dict

    def __getattr__(self, name):
        return self.fields[name]

    @property
    def kept(self):
        return [int(position) for position in self.message_ids]

    @property
    def ranges(self):
        """Each dropped run as its first position, its last, and the reason."""
        runs = self.dropped["ranges"]
        return [(int(run["from"]), int(run["through"]), run["reason"]) for run in runs]

    @property
    def codes(self):
        return [warning["code"] for warning in self.warnings]


def window(messages, format="openai_chat", **options):
    return window_of(stored(messages, format), format, **options)


def window_of(
    entries,
    format="openai_chat",
    *,
    output=None,
    model=None,
    extras=None,
    supplements=(),
    rows=None,
    edited_through=None,
    types=False,
    accepted=True,
    **policy,
):
    """With `rows`, the history is read from that table as the window asks for it."""
    target, extras = target_for(format, output, model), Extras(**extras or {})
    composer = Composer(msgspec.convert(policy, Policy), target, extras, records=True)
    composer.supplements = list(supplements)

    def compose(history):
        return composer.compose(history, lambda seq: str(seq - 1), edited_through)

    made = rows.answer(compose) if rows else compose(History.whole(list(entries)))
    checked = Checked(json.loads(msgspec.json.encode(made)))
    _check_the_account(checked, entries, composer.rules, merges=target.dialect.limits_order)
    if all(entry.stamp != CALLERS_STAMP for entry in entries):
        _check_the_count(checked, entries, target, extras)
    if accepted:
        system, model = checked.fields.get("system"), target.counter.model.name
        provider_rules.check(
            target.output.name, checked.messages, system=system, model=model, types=types
        )
    return checked


_outcomes = Counter()


def outcome(entries, format, **options):
    """A window, or the facts of its refusal, so that two can be compared.

    Mark a property test that calls this with `mostly_served`.
    """
    try:
        made = window_of(entries, format, **options)
    except ContextLimitError as error:
        _outcomes["refused"] += 1
        return error.extra
    _outcomes["served"] += 1
    return made


def mostly_served(test):
    """Fails a test unless most of its `outcome` calls gave a window, as a refusal checks little.

    It goes above `@given`, so that it counts over all the examples.
    """

    @wraps(test)
    def counted(*args, **kwargs):
        _outcomes.clear()
        test(*args, **kwargs)
        assert _outcomes["served"] > _outcomes["refused"], f"Too few were served: {_outcomes}"

    return counted


def _check_the_account(made, entries, rules, *, merges):
    """With `merges`, one record may stand for both pinned messages and others."""
    kept = set(made.kept)
    dropped = [entry for entry in entries if entry.seq - 1 not in kept]
    assert len(kept) == len(made.kept)
    assert made.dropped["messages"] == len(dropped)
    assert made.dropped["tokens"] == sum(entry.tokens for entry in dropped)
    _check_the_ranges(made.dropped["ranges"], [entry.seq - 1 for entry in entries], kept)
    assert len(made.records) == len(made.messages)
    if not {"not_convertible", "empty_message"} & set(made.codes):
        lost = [entry for entry in dropped if entry.pinned and entry.kind in (SYSTEM, USER)]
        assert all(entry.effect in (REMINDER, TRIGGER) for entry in lost)
    unmixed = [one for one in made.records if not (merges and _is_mixed(one, entries, rules))]
    pinned = [record for record in unmixed if record["reason"] == "pinned"]
    assert not any({"shortened", "cleared"} & set(record["changes"]) for record in pinned)
    if rules.pinned_only:
        assert not any(record["reason"] in ("kept", "opener") for record in made.records)
        return
    assert made.max_tokens is None or made.token_count <= made.max_tokens
    free = [record for record in made.records if record["reason"] in ("kept", "opener")]
    if rules.window_tokens:
        assert sum(record["tokens"] for record in free if record in unmixed) <= rules.window_tokens
    if rules.message_limit and "over_message_limit" not in made.codes:
        assert len(free) <= rules.message_limit


def _is_mixed(record, entries, rules):
    """Whether a record may merge a pinned message with another. A pin holds its whole step."""
    sources = [entry for entry in entries if str(entry.seq - 1) in record["message_ids"]]
    if len(sources) < 2 or "repaired" not in record["changes"] or all(e.pinned for e in sources):
        return False
    pins = (entry for entry in entries if entry.pinned)
    return rules.pin_first_user or any(pin in sources or pin.kind in (CALL, RESULT) for pin in pins)


def _check_the_ranges(ranges, positions, kept):
    """They hold each dropped message once, in order, and begin and end on messages."""
    listed = []
    for run in ranges:
        first, last = (positions.index(int(run[end])) for end in ("from", "through"))
        assert run["messages"] in (None, last - first + 1)
        listed += positions[first : last + 1]
    assert listed == [position for position in positions if position not in kept]


def _check_the_count(made, entries, target, extras):
    """The count is that of the output, but for a few cases in which it knowingly errs high."""
    counter, system = target.counter, made.fields.get("system")
    bodies = [{"role": "system", "content": system}] * bool(system) + made.messages
    messages = [target.output.read(body) for body in bodies]
    counts = [counter.message(message) for message in messages]
    # These calls wait for no result, so they are charged as a batch only with those beside them.
    unhurried = [body.get("async") or body.get("type") == "program" for body in bodies]
    batched = [message for message, skip in zip(messages, unhurried, strict=True) if not skip]
    total = sum(count.tokens for count in counts) + _batches(batched, counter)
    reasoning = sum(count.reasoning for count in counts)
    if bodies or extras.tools:
        has_system = bool(extras.instructions) or any(e.pinned and not e.kind for e in entries)
        total += counter.request(has_system=has_system, tools=extras.tools).tokens
    openers = [at for at, message in enumerate(messages) if message.role == "user"]
    if openers and not counter.model.keeps_old_reasoning:
        total -= sum(count.reasoning for count in counts[: openers[-1]])
    kept = set(made.kept)
    systems = sum(e.kind == SYSTEM and e.seq - 1 in kept for e in entries) + bool(
        extras.instructions
    )
    mended = any("repaired" in record["changes"] for record in made.records)
    joined = target.output.has_system_field and systems > 1
    joined |= mended and any(f.one_result_message for f in (target.source, target.output))
    spare = reasoning + _split_batches(made, target) + _repeated_items(made, entries, target)
    spare += _merged_framing(made, target, extras) + sum(map(bool, unhurried)) * counter.batch(
        2, []
    )
    assert total <= made.token_count
    assert joined or made.token_count <= total + spare


def _merged_framing(made, target, extras):
    """Neighbours are merged after the plan is made, and each is still charged as a message."""
    if not target.dialect.limits_order:
        return 0
    spare = 0
    for record, message in zip(made.records, made.messages, strict=True):
        if "repaired" in record["changes"]:
            inserts = len(re.findall(r"</(?:context|conversation_summary)>", json.dumps(message)))
            inserts += bool(extras.instructions) and extras.instructions in json.dumps(message)
            empty = Message("user", [Text("")], message.get("name"))
            framing = target.counter.message(empty).tokens + 1  # Each estimate was rounded up.
            spare += framing * max(0, len(record["message_ids"]) + inserts - 1)
    return spare


def _repeated_items(made, entries, target):
    """An item whose id was used is removed after the plan is made.

    Its step's reasoning goes with it, and so do its answer and other items' references to it.
    """
    if target.converts or not target.dialect.checks_item_ids:
        return 0
    items = [str(json.loads(entry.body)["id"]) for entry in entries if entry.traits & FOLLOWER]
    if len(set(items)) == len(items):
        return 0
    sent = {record["id"]: record["tokens"] for record in made.records}
    affected = [e for e in entries if e.traits & (FOLLOWER | THINKING) or e.kind == RESULT]
    return sum(max(0, entry.tokens - sent.get(str(entry.seq - 1), 0)) for entry in affected)


def _split_batches(made, target):
    """One Anthropic message can answer two, whose calls are then charged as one batch."""
    return 40 * len(made.messages) if target.converts and target.source.one_result_message else 0


def _batches(messages, counter):
    tokens, calls = 0, 0
    for answers, run in groupby(messages, key=lambda message: message.role == "tool"):
        if answers:
            tokens += counter.batch(calls, [r for message in run for r in message.results])
        else:
            *earlier, last = (message.calls for message in run)
            # A reply whose calls the provider runs waits for no result, so it joins no batch.
            waiting = (each for each in earlier if any("provider" not in c.type for c in each))
            calls = len(last) + sum(map(len, waiting))
    return tokens


class Rows:
    """Stands where the database would, and counts the rows that it is asked for."""

    def __init__(self, entries, *, without_bodies=False, page=None):
        self.entries = entries
        self.read = 0
        self.bodies_read = set()
        self._page = page
        self._without_bodies = without_bodies
        self._seqs = [entry.seq for entry in entries]

    def answer(self, work):
        whole = History.whole(self.entries)
        if not self.entries:
            return work(whole)
        return self.answer_from_rows(lambda rows: work(History(whole.totals, rows)))

    def answer_from_rows(self, work):
        whole = History.whole(self.entries)
        pins = tuple(map(self._row, loaded.pins_among(self.entries)))
        rows = loaded.Rows((), pins, self._row(whole.first_opener))
        for _ in range(1000):
            try:
                return work(rows)
            except NeedRows as need:
                rows = rows.adding(self._walk(scan, whole.totals) for scan in need.scans)
                rows = rows.replacing({seq: self._full_row(seq) for seq in need.bodies})
        raise AssertionError("The core keeps asking for rows.")

    def _full_row(self, seq):
        self.bodies_read.add(seq)
        return self.entries[bisect_left(self._seqs, seq)]

    def _row(self, entry):
        if not (entry and self._without_bodies):
            return entry
        metadata = entry.metadata if entry.cleared_body else None
        return msgspec.structs.replace(entry, body=None, metadata=metadata)

    def _walk(self, walk, totals):
        walk = msgspec.structs.replace(walk, count=self._page or walk.count)
        start = bisect_left(self._seqs, walk.start + (not walk.forward))
        if walk.forward:
            found = self.entries[start : start + walk.count]
            low, high = walk.start, found[-1].seq if len(found) == walk.count else totals.last_seq
        else:
            found = self.entries[max(0, start - walk.count) : start]
            low, high = found[0].seq if len(found) == walk.count else totals.first_seq, walk.start
        self.read += len(found)
        before = (self.entries[at] for at in reversed(range(bisect_left(self._seqs, low))))
        opener = next((entry for entry in before if entry.kind == USER), None)
        return loaded.Stretch(low, high, tuple(map(self._row, found)), self._row(opener))
