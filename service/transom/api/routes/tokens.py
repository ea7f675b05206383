from transom.api import token_tools
from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.api.token_tools import (
    Allocations,
    BudgetRequest,
    CountRequest,
    TextCount,
    TruncateRequest,
)
from transom.tokens import Truncation

routes = Routes("Tokens and budgets")

_TEXT = "Refunds are paid within five working days."
_SECTIONS = [{"name": "prompt", "tokens": 500}, {"name": "entities", "weight": 1}]


@routes("POST", "/v1/tokens/count", writes=False, example={"text": _TEXT, "budget": 100})
async def count_tokens(request: ApiRequest, body: CountRequest) -> TextCount:
    """Count a text's tokens, and say whether it fits a budget."""
    return await token_tools.count(request.service, body)


@routes("POST", "/v1/tokens/truncate", writes=False, example={"text": _TEXT, "max_tokens": 5})
async def truncate_text(request: ApiRequest, body: TruncateRequest) -> Truncation:
    """Cut a text to a budget, at a word boundary where one is near."""
    return await token_tools.truncate(request.service, body)


@routes("POST", "/v1/budgets", writes=False, example={"total": 8000, "sections": _SECTIONS})
async def allocate_budget(request: ApiRequest, body: BudgetRequest) -> Allocations:
    """Share a budget out among sections.

    Those with `tokens` are served in order. Those with a `weight` then share all that remains.
    """
    return token_tools.allocate(body)
