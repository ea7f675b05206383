"""Works out a request's budget, and learns a lower one when the provider says "too long"."""

import json
import re
from typing import Any, NamedTuple, Self

import msgspec
from msgspec import Struct

from transom.proxy.apis.base import Request
from transom.tokens.catalog import Model, has_own_room_for_reply
from transom.window.policy import DEFAULT_STRIDE, Policy, default_reserve, least

_MAX_REMEMBERED = 8
_SHRINKING = (0.75, 0.5)
"""The share of a refused window to try next, if nothing better is known: at first, and then."""
_MARGIN = 0.95
"""For a limit that has been scaled to Transom's count, as other text will scale differently."""

_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size_error|maximum context length|prompt is too long"
    r"|exceeds? (the )?context (limit|window)|input token count .{0,20}exceeds"
)
_LIMIT = re.compile(
    r'(?:maximum context length is|configured limit of|"n_ctx":|tokens >|\+ \d+ >) (\d{3,9})\b'
    r"|tokens allowed \(?(\d{3,9})\b"
)
_PROMPT = re.compile(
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
        return cls(_number(_LIMIT, text), _number(_PROMPT, text))


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    match = pattern.search(text)
    return int(match[match.lastindex or 0]) if match else None


class Limit(Struct, frozen=True, omit_defaults=True):
    """What refusals have shown about one model. Both figures are by Transom's own count."""

    context: int | None = None
    """The most tokens in a prompt and its reply together."""
    budget: int | None = None
    """The most tokens in a prompt."""


class Budget:
    """The limits on one request. `stored` is what its session remembers, for each model."""

    def __init__(
        self, request: Request, model: Model, upstream: str, policy: Policy, stored: bytes | None
    ) -> None:
        self._request, self._model, self._policy = request, model, policy
        self._limits = msgspec.json.decode(stored or b"{}", type=dict[str, Limit])
        self._name = f"{upstream} {model.name} {request.context_limit or ''}".strip()
        self._refusals = 0

    def encoded(self) -> bytes:
        return msgspec.json.encode(dict(list(self._limits.items())[-_MAX_REMEMBERED:]))

    def fields(self) -> dict[str, Any]:
        """The policy fields that keep a window within these limits."""
        chosen, learned = self._policy.chosen(), self._limits.get(self._name, Limit())
        context = learned.context or self._request.context_limit
        budget = least(context and context - self._reserve(context), learned.budget)
        if budget is None:
            limit = self._model.input_limit
            shares_room = limit and not has_own_room_for_reply(self._model)
            return {"reserve_tokens": self._reserve(limit or 0)} if shares_room else {}
        fields: dict[str, Any] = {"max_tokens": least(max(1, budget), chosen.get("max_tokens"))}
        if not self._policy.has_limit:
            fields["stride"] = chosen.get("stride", DEFAULT_STRIDE)
        return fields

    def learn(self, overflow: Overflow, refused_tokens: int) -> None:
        """Lower the limit, so that the next window is smaller than the one that was refused."""
        limit = self._limits.pop(self._name, Limit())
        context, budget = limit.context, limit.budget
        if overflow.limit is not None:
            undercount = refused_tokens / (overflow.prompt_tokens or refused_tokens or 1)
            context = int(
                overflow.limit * undercount * _MARGIN if undercount < 1 else overflow.limit
            )
        if not context or context - self._reserve(context) >= refused_tokens or not overflow.limit:
            budget = int(refused_tokens * _SHRINKING[min(self._refusals, 1)])
        self._limits[self._name] = Limit(context or None, budget)
        self._refusals += 1

    def _reserve(self, context: int) -> int:
        """Clients often ask for more than a small model has, so a reply is left at most half."""
        if (given := self._policy.chosen().get("reserve_tokens")) is not None:
            return int(given)
        if (wanted := self._request.reply_limit) is not None and wanted > 0:
            return min(wanted, context // 2)
        return default_reserve(context)
