"""Counts the tokens that text, messages and requests cost with a given model.

Counts add up. A window costs the sum of its request, its messages and its batches of parallel
calls, less any reasoning that the model no longer sees. So a message is counted once, when it is
written, whatever later surrounds it.

Start with `counter.py`, which defines a `Counter`. `models.py` picks one for a model's name: the
one in `openai.py`, or the one in `estimates.py` for every other model. The public functions, which
work on plain text, are in `plain_text.py`.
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
