"""The base class of the counters, which add up a message's parts and its provider's framing.

Framing is the tokens that a provider puts around content, such as a message's role.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from math import ceil
from typing import Any

from msgspec import Struct

from transom.messages.content import Call, Media, Message, Opaque, Part, Reasoning, Result, Text
from transom.tokens import media
from transom.tokens.catalog import Model
from transom.tokens.definitions import Definitions, as_json, read_definitions
from transom.tokens.images import ImagePrice
from transom.tokens.opaque import take_apart
from transom.tokens.tokenizer import Tokenizer

FORMULA_VERSION = 1
"""Raise this when a message's count changes for a reason that no formula's fields show."""

_OPAQUE_FRAMING = 20


class Count(Struct, frozen=True):
    """A number of tokens. Unless it is `exact`, it is an estimate that errs high."""

    tokens: int
    exact: bool
    reasoning: int = 0
    """The part of `tokens` that is free in an old turn, unless the model keeps old reasoning."""


class Counter(ABC):
    """Counts tokens for one model. It is safe to share between threads.

    `formula` is whatever else decides a message's count in a subclass. It goes into `stamp`.
    """

    def __init__(
        self, model: Model, tokenizer: Tokenizer, images: ImagePrice, formula: object
    ) -> None:
        self.model = model
        self.stamp = _stamp(FORMULA_VERSION, tokenizer.name, images, formula)
        """A hash of all that decides a message's count.

        It is stored with each count, so that any process can tell whether the count still holds.
        """
        self.has_vocabulary = tokenizer.has_vocabulary
        self.text_exact = False
        """Whether `text` gives the provider's own count rather than an estimate."""
        self.text = tokenizer.count
        """A function that counts plain text."""
        self._images = images

    @abstractmethod
    def message(self, message: Message) -> Count:
        """What one message costs. This does not depend on the messages around it."""

    @abstractmethod
    def batch(self, calls: int, results: Iterable[Result]) -> int:
        """What a step of parallel calls costs beyond its messages."""

    def request(
        self,
        *,
        has_system: bool,
        tools: Any = None,
        tool_choice: Any = None,
        response_format: Any = None,
    ) -> Count:
        """What a request costs beyond its messages. Definitions may be in any provider's shape."""
        return self._request(has_system, read_definitions(tools, tool_choice, response_format))

    @abstractmethod
    def _request(self, has_system: bool, definitions: Definitions) -> Count: ...

    @abstractmethod
    def _call(self, call: Call) -> int: ...

    @abstractmethod
    def _result(self, result: Result) -> int: ...

    @abstractmethod
    def _reasoning(self, reasoning: Reasoning) -> int: ...

    def _sum_parts(self, message: Message, framing: int, *, exact: bool = False) -> Count:
        tokens, reasoning = framing, 0
        if message.name:
            tokens += 1 + self.text(message.name)
        for part in message.parts:
            cost = self._part(part)
            tokens += cost
            if isinstance(part, Reasoning):
                reasoning += cost
        return Count(tokens, exact, reasoning)

    def _part(self, part: Part) -> int:
        match part:
            case Text():
                return self.text(part.text)
            case Call():
                return self._call(part)
            case Result():
                return self._result(part) + sum(map(self._part, part.parts))
            case Reasoning():
                return self._reasoning(part)
            case Media():
                return media.price(part, self._images, self.text)
            case Opaque():
                return self._opaque(part)

    def _opaque(self, part: Opaque) -> int:
        """Estimate a block of unknown type from its JSON and from the base64 inside it."""
        rest, attachments, sealed = take_apart(part.value)
        # Four characters of base64 hold three bytes, and a token is seldom shorter than that.
        hidden = ceil(sealed / 4) + sum(map(self._part, attachments))
        return _OPAQUE_FRAMING + self.text(as_json(rest)) + hidden


def _stamp(*facts: object) -> int:
    """Hash the facts to 32 bits that are never all zero.

    The hash is of their reprs, so renaming a class or a field among them changes the stamp, and
    every stored message is then counted again.
    """
    digest = hashlib.blake2b(repr(facts).encode(), digest_size=4).digest()
    return int.from_bytes(digest, signed=True) or 1
