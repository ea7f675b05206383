"""Chooses which blocks of text go into a budget."""

from collections.abc import Callable, Iterator, Sequence

from transom.context.formatting import GAP
from transom.tokens import truncate_text
from transom.tokens.counter import Counter
from transom.tokens.plain_text import count_within

LONGEST_TOKEN = 128
"""In bytes, in the vocabularies that tiktoken has."""

_PATIENCE = 200
"""A part stops looking once this many of its blocks in a row were too large."""
_LEAST_EXCERPT = 8
"""Tokens of a document, beyond its heading, that are worth showing."""


class Part:
    """Blocks of one kind, the most wanted first. Each is written and priced only when needed."""

    def __init__(
        self,
        ids: Sequence[str],
        write: Callable[[str], str],
        *,
        weight: int,
        heading: str = "",
        separator: str = GAP,
        divisible: bool = False,
    ) -> None:
        self.ids = ids
        self.write = write
        self.weight = weight
        self.heading = heading
        self.separator = separator
        self.divisible = divisible
        """A block may be cut short, below its first line."""


class Choice:
    """What has been taken from one part."""

    def __init__(self, part: Part, budget: int, counter: Counter) -> None:
        self.part = part
        self.blocks: dict[str, str] = {}
        self.shortened: str | None = None
        self.spent = 0
        self._budget = budget
        self._counter = counter
        self._heading = counter.text(part.heading)
        self._prices: dict[str, int | None] = {}

    @property
    def text(self) -> str:
        blocks = [self.blocks[id] for id in self.part.ids if id in self.blocks]
        return self.part.heading + self.part.separator.join(blocks) if blocks else ""

    def need(self) -> int:
        """What the part could use, up to the whole budget."""
        total = self._heading
        for id in self.part.ids:
            price = self._price(id)
            total += self._budget * self.part.divisible if price is None else price
            if total >= self._budget:
                return self._budget
        return total if total > self._heading else 0

    def first_price(self) -> int:
        return next(filter(None, map(self._price, self.part.ids[:_PATIENCE])), 0)

    def fill(self, room: int) -> None:
        """Take whole blocks while the part stays within `room`, passing over the too large."""
        misses = 0
        for id in self._left():
            price, before = self._price(id), self.spent or self._heading
            if price is not None and before + price <= room:
                self.blocks[id], self.spent, misses = self.part.write(id), before + price, 0
            elif price is not None and (misses := misses + 1) == _PATIENCE:
                return

    def add_excerpt(self, room: int) -> None:
        """Spend the rest of `room` on the start of the first block that was passed over."""
        if (id := next(self._left(), None)) is None:
            return
        title, _, body = self.part.write(id).partition("\n")
        left = room - self.spent - self._counter.text(title + "\n") - 1
        if left >= _LEAST_EXCERPT:
            block = f"{title}\n{truncate_text(body, left, self._counter).text}"
            self.blocks[id], self.shortened = block, None if block.endswith(body) else id
            self.spent += self._counter.text(block + GAP)

    def _left(self) -> Iterator[str]:
        return (id for id in self.part.ids if id not in self.blocks)

    def _price(self, id: str) -> int | None:
        """None if it is more than the whole budget."""
        if id not in self._prices:
            block = self.part.write(id) + self.part.separator
            self._prices[id] = count_within(block, self._budget, self._counter)
        return self._prices[id]


def fit(parts: Sequence[Part], max_tokens: int, counter: Counter) -> tuple[str, int, list[Choice]]:
    """The text, its real count, and what it holds of each part."""
    cut = 0
    choices = _everything(parts, max_tokens, counter) or _choose(parts, max_tokens, counter)
    while True:
        content = _joined(choices)
        tokens = counter.text(content)
        if tokens <= max_tokens or not content:
            return content, tokens, choices
        cut = 2 * cut + tokens - max_tokens
        choices = _choose(parts, max(0, max_tokens - cut), counter)


def _joined(choices: Sequence[Choice]) -> str:
    return GAP.join(filter(None, (choice.text for choice in choices)))


def _everything(parts: Sequence[Part], max_tokens: int, counter: Counter) -> list[Choice] | None:
    """All blocks, if they fit once joined, which can cost less than their prices add up to."""
    if sum(len(part.ids) for part in parts) > max_tokens:
        return None
    choices, characters = [Choice(part, max_tokens, counter) for part in parts], 0
    for choice in choices:
        for id in choice.part.ids:
            choice.blocks[id] = choice.part.write(id)
            characters += len(choice.blocks[id])
            if characters > LONGEST_TOKEN * max_tokens:
                return None
    return None if count_within(_joined(choices), max_tokens, counter) is None else choices


def _choose(parts: Sequence[Part], budget: int, counter: Counter) -> list[Choice]:
    choices = [Choice(part, budget, counter) for part in parts]

    def room_for(choice: Choice) -> int:
        return budget - sum(other.spent for other in choices if other is not choice)

    # The very first block is the one most wanted, so no share keeps it out.
    shares = _shares(choices, budget)
    shares[0] = max(shares[0], choices[0].first_price())
    for choice, share in zip(choices, shares, strict=True):
        if not choice.part.divisible:
            choice.fill(min(share, room_for(choice)))
    for choice in sorted(choices, key=lambda choice: not choice.part.divisible):
        choice.fill(room_for(choice))
        if choice.part.divisible:
            choice.add_excerpt(room_for(choice))
    return choices


def _shares(choices: Sequence[Choice], budget: int) -> list[int]:
    """By weight, except that what one part has no use for goes to the others."""
    needs, weights = [c.need() for c in choices], [c.part.weight for c in choices]
    shares, weight_left = [0] * len(choices), sum(weights)
    for index in sorted(range(len(choices)), key=lambda index: needs[index] / weights[index]):
        shares[index] = min(needs[index], budget * weights[index] // weight_left)
        budget, weight_left = budget - shares[index], weight_left - weights[index]
    return shares
