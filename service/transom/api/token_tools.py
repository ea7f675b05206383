"""Behind the routes that count text, cut it and share out budgets. They need no database."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from transom import tokens
from transom.context import BudgetAllocation
from transom.runtime.service import Service
from transom.runtime.threads import offload_text
from transom.sessions.shapes import ModelName, Request
from transom.tokens import Truncation
from transom.tokens.counter import Counter
from transom.tokens.tokenizer import is_cut_cleanly
from transom.window.policy import Natural

MAX_SHARES = 1000


class CountRequest(Request):
    text: str
    model: ModelName | None = None
    budget: Natural | None = None


class TextCount(Struct, kw_only=True):
    tokens: int
    exact: bool
    fits: bool | UnsetType = UNSET
    estimate: int
    words: int
    tokens_from_words: int


class TruncateRequest(Request):
    text: str
    max_tokens: int
    model: ModelName | None = None


class BudgetShare(Request):
    """Either `tokens` or `weight`."""

    name: str
    tokens: Natural | None = None
    weight: Annotated[float, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if (self.tokens is None) == (self.weight is None):
            raise ValueError("A section needs `tokens` or `weight`, and not both")


class BudgetRequest(Request):
    total: Natural
    sections: Annotated[list[BudgetShare], Meta(max_length=MAX_SHARES)]


class Allocations(Struct):
    allocations: dict[str, int]
    remaining: int


async def count(service: Service, request: CountRequest) -> TextCount:
    counter = service.text_counter(request.model)
    return await offload_text(lambda: _count(request, counter), len(request.text))


async def truncate(service: Service, request: TruncateRequest) -> Truncation:
    text, counter = request.text, service.text_counter(request.model)
    return await offload_text(
        lambda: tokens.truncate_text(text, request.max_tokens, counter), len(text)
    )


def allocate(request: BudgetRequest) -> Allocations:
    """Fixed shares are served in order, and weights after them."""
    budget = BudgetAllocation(request.total)
    weights: dict[str, float] = {}
    for section in request.sections:
        budget.allocate(section.name, section.tokens or 0)
        weights.pop(section.name, None)
        if section.weight is not None:
            weights[section.name] = section.weight
    if weights:
        budget.allocate_proportionally(weights)
    return Allocations(budget.allocations, budget.remaining)


def _count(request: CountRequest, counter: Counter) -> TextCount:
    total, words = tokens.count_tokens(request.text, counter), tokens.count_words(request.text)
    return TextCount(
        tokens=total,
        exact=counter.text_exact and is_cut_cleanly(request.text),
        fits=UNSET if request.budget is None else total <= request.budget,
        estimate=tokens.estimate_tokens(request.text),
        words=words,
        tokens_from_words=tokens.tokens_from_words(words),
    )
