"""Shares a token budget out among named sections."""

from collections.abc import Mapping
from fractions import Fraction
from math import inf

from transom.errors import InvalidRequestError


class BudgetAllocation:
    """Hands out shares of `total` tokens to named sections. They never add up to more."""

    def __init__(self, total: int) -> None:
        self.total = not_negative("A budget's total", total)
        self._shares: dict[str, int] = {}
        self._granted = 0

    @property
    def remaining(self) -> int:
        return self.total - self._granted

    @property
    def allocations(self) -> dict[str, int]:
        return dict(self._shares)

    def allocate(self, section: str, requested: int) -> int:
        """Grant `requested` tokens, or all that remain if that is less, and return the amount.

        This replaces any earlier share of the section's.
        """
        not_negative(f"The request for {section!r:.80}", requested)
        earlier = self._shares.get(section, 0)
        granted = self._shares[section] = min(requested, self.remaining + earlier)
        self._granted += granted - earlier
        return granted

    def allocate_proportionally(self, weights: Mapping[str, float]) -> dict[str, int]:
        """Divide all that remains by weight, replacing any earlier shares of these sections."""
        exact = _exact(weights)
        for section in exact:
            self.allocate(section, 0)
        shares = _apportion(self.remaining, exact)
        return {section: self.allocate(section, share) for section, share in shares.items()}


def not_negative(what: str, tokens: int) -> int:
    if tokens < 0:
        raise InvalidRequestError(f"{what} cannot be negative, and is {tokens}.")
    return tokens


def _exact(weights: Mapping[str, float]) -> dict[str, Fraction]:
    for section, weight in weights.items():
        if not 0 <= weight < inf:
            raise InvalidRequestError(
                f"The weight of {section!r:.80} must be finite and not negative, and is {weight}."
            )
    if not any(weights.values()):
        raise InvalidRequestError("The weights sum to zero. At least one must be positive.")
    return {section: Fraction(weight) for section, weight in weights.items()}


def _apportion(tokens: int, weights: dict[str, Fraction]) -> dict[str, int]:
    """Round each share down, then give the spare tokens to the largest remainders.

    Of equal remainders, the earlier section's wins.
    """
    whole = sum(weights.values())
    quotas = {section: tokens * weight / whole for section, weight in weights.items()}
    shares = {section: int(quota) for section, quota in quotas.items()}
    by_remainder = sorted(quotas, key=lambda section: shares[section] - quotas[section])
    for section in by_remainder[: tokens - sum(shares.values())]:
        shares[section] += 1
    return shares
