"""What a reply cost, by the list prices that genai-prices bundles."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from transom.tokens import catalog, model_names
from transom.tokens.usage import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo
    from genai_prices.types import Provider as Vendor

_FINE_TUNED = re.compile(r"(?:^|[/:])(ft:.*|[^/:]*\.ft-.*)")
"""OpenAI's and Azure's names for such a model, after any gateway's prefix."""


def cost_usd(model: str, usage: Usage) -> float | None:
    """None if the model has no known price, or if the figures contradict each other."""
    from genai_prices import Usage as Units  # Slow to import; see `catalog.vendors`.

    if (listing := _listing(model)) is None:
        return None
    vendor, listed = listing
    units = {
        "input_tokens": usage.input_tokens,
        "cache_read_tokens": usage.cached_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
        "cache_write_1h_tokens": usage.cache_write_1h_tokens,
        "output_tokens": usage.output_tokens,
        "web_searches": usage.web_searches,
    }
    try:
        price = listed.calc_price(Units(**{k: n for k, n in units.items() if n}), vendor)
    except ValueError:
        return None
    return float(price.total_price)


def listed_name(model: str) -> str | None:
    """The name under which the price list has a model. A caller cannot make up new ones."""
    return listing[1].id if (listing := _listing(model)) else None


@lru_cache(512)
def _listing(name: str) -> "tuple[Vendor, ModelInfo] | None":
    """The entry of the host that the name mentions, or else of the model's own maker."""
    if model_names.is_ollamas(name):
        return None
    vendors, bare = catalog.vendors(), model_names.bare(name)
    prefix, _, rest = model_names.as_path(name).partition("/")
    hosts = [vendors[prefix]] if rest and prefix in vendors else []
    makers = [v for v in vendors.values() if v.model_match and v.model_match.is_match(bare)]
    places = [
        *((host, rest) for host in hosts),
        *([(vendors["aws"], rest or prefix)] if not bare.startswith(rest or prefix) else []),
        *((maker, spelling) for maker in makers for spelling in (bare, model_names.undated(bare))),
    ]
    if tuned := _FINE_TUNED.search(name.lower()):  # It costs more than its base model.
        places = [(maker, tuned[1]) for maker in makers]
    for vendor, spelling in places:
        if (listed := vendor.find_model(spelling)) is not None:
            return vendor, listed
    return None
