"""Remembers what was worked out from a message's JSON, since callers send it turn after turn."""

from collections.abc import Callable, Hashable
from functools import wraps
from hashlib import sha256
from typing import Concatenate, ParamSpec, TypeAlias, TypeVar

from msgspec import Raw

P = ParamSpec("P")
T = TypeVar("T")
_OfText: TypeAlias = Callable[Concatenate[bytes | Raw, P], T]

_MAX_VALUES = 32_768


def cached_by_hash(work: _OfText[P, T]) -> _OfText[P, T]:
    """Like `lru_cache`, but it keeps no text, which would then outlive its erasure.

    So the values must hold no text either. The other arguments must be hashable.
    """
    known: dict[Hashable, T] = {}

    @wraps(work)
    def cached(text: bytes | Raw, /, *arguments: P.args, **options: P.kwargs) -> T:
        key = sha256(text).digest(), *arguments, *options.items()
        if (value := known.get(key)) is None:
            if len(known) >= _MAX_VALUES:
                known.clear()
            value = known[key] = work(text, *arguments, **options)
        return value

    return cached
