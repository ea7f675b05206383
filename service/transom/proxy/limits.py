"""Works out a request's budget, and learns a lower one when the provider says "too long"."""

import json
import re
from typing import Any, NamedTuple, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from transom.proxy.apis.base import Request
from transom.tokens.catalog import Model, has_own_room_for_reply
from transom.window.policy import DEFAULT_STRIDE, Policy, default_reserve, least

_MAX_MODELS_REMEMBERED = 8
_SHARES_TO_RETRY = (0.75, 0.5)
"""The share of a refused history to try, if no limit is named: at the first retry, and later."""
_MARGIN = 0.95
"""Taken off a limit that was scaled to Transom's count, since other text scales differently."""

_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size_error|maximum context length|prompt is too long"
    r"|exceeds? (the )?context (limit|window)|input token count .{0,20}exceeds"
)
_LIMIT_IN_ERROR = re.compile(
    r'(?:maximum context length is|configured limit of|"n_ctx":|tokens >|\+ \d+ >) (\d{3,9})\b'
    r"|tokens allowed \(?(\d{3,9})\b"
)
_PROMPT_TOKENS_IN_ERROR = re.compile(
    r'(?:resulted in|request has|"n_prompt_tokens":|too long:|context limit:) (\d{1,9})\b'
    r"|(\d{1,9}) in the messages|token count \((\d{1,9})\)"
)


class Overflow(NamedTuple):
    """A provider's refusal of a long prompt, with whichever of its own figures it gave."""

    limit: int | None
    prompt_tokens: int | None

    @classmethod
    def in_error(cls, error: Any) -> Self | None:
        text = json.dumps(error)
        if not _TOO_LONG.search(text):
            return None
        return cls(_number(_LIMIT_IN_ERROR, text), _number(_PROMPT_TOKENS_IN_ERROR, text))


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    match = pattern.search(text)
    return int(match[match.lastindex or 0]) if match else None


class LearnedLimit(Struct, frozen=True, omit_defaults=True):
    """What refusals have shown about one model, by Transom's own count."""

    context: int | None = None
    """The most tokens in a prompt and its reply together, if an error has named that."""
    budget: int | None = None
    """A smaller prompt that was tried, when `context` was unknown or did not explain a refusal."""
    reply: int = 0
    """The reply's limit when `budget` was learned. A request that asks less gets the difference."""


class Budget:
    """The limits on one request. `stored` is what its session remembers, for each model."""

    def __init__(
        self, request: Request, model: Model, upstream: str, policy: Policy, stored: bytes | None
    ) -> None:
        self._model, self._policy = model, policy
        self._reply_limit, self._raised_limit = request.reply_limit, request.context_limit
        self._limits = msgspec.json.decode(stored or b"{}", type=dict[str, LearnedLimit])
        self._key = f"{upstream} {model.name} {request.context_limit or ''}".strip()
        self._refusals = 0

    def encoded(self) -> bytes:
        return msgspec.json.encode(dict(list(self._limits.items())[-_MAX_MODELS_REMEMBERED:]))

    def fields(self) -> dict[str, Any]:
        """The policy fields that keep a window within these limits."""
        chosen, budget = self._policy.chosen(), self._learned_budget()
        if budget is None:  # The policy and the model's own limit decide.
            limit = self._model.input_limit
            return {"reserve_tokens": self._reserve(limit)} if limit else {}
        max_tokens = least(max(1, budget), chosen.get("max_tokens"))
        fields: dict[str, Any] = {"max_tokens": max_tokens}
        if not self._policy.has_limit:
            fields["stride"] = chosen.get("stride", DEFAULT_STRIDE)
        return fields

    def learn(self, overflow: Overflow, refused_tokens: int, fixed_tokens: int) -> bool:
        """Lower the limit below a window that was refused. False if no window could be accepted.

        `fixed_tokens` is the part of it that every window has: the pinned messages and the tools.
        """
        # It is taken out and put back, so that `encoded` keeps the models that were refused last.
        learned = self._limits.pop(self._key, LearnedLimit())
        named, budget = overflow.limit, None
        if named is not None:
            learned = replace(learned, context=_by_own_count(named, overflow, refused_tokens))
        self._limits[self._key] = learned
        if named is not None and 0 < (overflow.prompt_tokens or 0) < named:
            # The prompt fits by itself, so this provider counts all of the reply's limit.
            budget = _by_own_count(named - self._reply_limit, overflow, refused_tokens)
            if budget <= 0:
                return False
        lowest = least(budget, self._learned_budget())
        if not lowest or lowest >= refused_tokens:  # The error's figures do not explain it.
            share = _SHARES_TO_RETRY[min(self._refusals, 1)]
            budget = fixed_tokens + int(share * (refused_tokens - fixed_tokens))
        if budget is not None:
            self._limits[self._key] = LearnedLimit(learned.context, budget, self._reply_limit)
        self._refusals += 1
        return True

    def _learned_budget(self) -> int | None:
        """The budget that follows from refusals, or from the request's context limit, if any."""
        learned = self._limits.get(self._key, LearnedLimit())
        tried = learned.budget
        if tried is not None:
            tried += max(0, learned.reply - self._reply_limit)
        context = learned.context or self._raised_limit
        if context is None and tried is not None:
            context = self._model.known_limit
        return least(context and context - self._reserve(context), tried)

    def _reserve(self, context: int) -> int:
        """The room for the reply. It is at most half, as clients often ask for more than exists."""
        if (given := self._policy.chosen().get("reserve_tokens")) is not None:
            return int(given)
        if self._reply_limit and not has_own_room_for_reply(self._model):
            return min(self._reply_limit, context // 2)
        return default_reserve(context)


def _by_own_count(tokens: int, overflow: Overflow, refused_tokens: int) -> int:
    """Lower a figure of the provider's, if it counted the refused prompt higher than Transom."""
    ratio = refused_tokens / overflow.prompt_tokens if overflow.prompt_tokens else 1
    return int(tokens * ratio * _MARGIN) if ratio < 1 else tokens
