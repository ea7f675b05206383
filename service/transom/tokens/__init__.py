"""What a message costs.

A window's count is additive: the request, each message and each batch of parallel calls, less
reasoning that the model no longer sees. So a message is counted once, whatever surrounds it.
"""

from transom.tokens.plain_text import (
    Truncation,
    count_tokens,
    count_words,
    estimate_tokens,
    fits_budget,
    tokens_from_words,
    truncate_text,
)

__all__ = [
    "Truncation",
    "count_tokens",
    "count_words",
    "estimate_tokens",
    "fits_budget",
    "tokens_from_words",
    "truncate_text",
]
