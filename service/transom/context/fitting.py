"""Chooses which blocks of text fit in a token budget. Start with `fit`.

A block is one entity, relationship or document. Blocks of a kind form a group, and each group gets
a share of the budget by its weight. What one group cannot use goes to the others.
"""

from collections.abc import Callable, Iterator, Sequence

from transom.context.formatting import GAP
from transom.tokens import truncate_text
from transom.tokens.counter import Counter
from transom.tokens.plain_text import count_within

MAX_TOKEN_BYTES = 128
"""The most bytes that one token holds in any of tiktoken's vocabularies."""

_MAX_MISSES = 200
"""A group stops looking once this many of its blocks in a row were too large."""
_MIN_EXCERPT_TOKENS = 8
"""The fewest tokens of a document, beyond its heading, that are worth showing."""


class BlockGroup:
    """Blocks of one kind, the most wanted first. `write` gives the text of the block with an id."""

    def __init__(
        self,
        ids: Sequence[str],
        write: Callable[[str], str],
        *,
        weight: int,
        heading: str = "",
        separator: str = GAP,
        can_shorten: bool = False,
    ) -> None:
        self.ids = ids
        self.write = write
        self.weight = weight
        self.heading = heading
        self.separator = separator
        self.can_shorten = can_shorten
        """Whether a block may be cut short. Its first line, the heading, is always kept."""


class GroupChoice:
    """The blocks taken so far from one group, and the tokens that they cost."""

    def __init__(self, group: BlockGroup, budget: int, counter: Counter) -> None:
        self.group = group
        self.blocks: dict[str, str] = {}
        self.shortened: str | None = None
        self.spent = 0
        self._budget = budget
        self._counter = counter
        self._heading = counter.text(group.heading)
        self._prices: dict[str, int | None] = {}

    @property
    def text(self) -> str:
        blocks = [self.blocks[id] for id in self.group.ids if id in self.blocks]
        return self.group.heading + self.group.separator.join(blocks) if blocks else ""

    def need(self) -> int:
        """The tokens that the group could use, up to the whole budget."""
        total = self._heading
        for id in self.group.ids:
            price = self._price(id)
            total += self._budget * self.group.can_shorten if price is None else price
            if total >= self._budget:
                return self._budget
        return total if total > self._heading else 0

    def first_price(self) -> int:
        """The cost of the first block that fits in the whole budget, or 0 if there is none."""
        return next(filter(None, map(self._price, self.group.ids[:_MAX_MISSES])), 0)

    def fill(self, room: int) -> None:
        """Take whole blocks while the group stays within `room`, skipping any that do not fit."""
        misses = 0
        for id in self._not_taken():
            price, before = self._price(id), self.spent or self._heading
            if price is not None and before + price <= room:
                self.blocks[id], self.spent, misses = self.group.write(id), before + price, 0
            elif price is not None and (misses := misses + 1) == _MAX_MISSES:
                return

    def add_excerpt(self, room: int) -> None:
        """Spend the rest of `room` on the start of the first block that was passed over."""
        if (id := next(self._not_taken(), None)) is None:
            return
        title, _, body = self.group.write(id).partition("\n")
        left = room - self.spent - self._counter.text(title + "\n") - 1
        if left >= _MIN_EXCERPT_TOKENS:
            block = f"{title}\n{truncate_text(body, left, self._counter).text}"
            self.blocks[id], self.shortened = block, None if block.endswith(body) else id
            self.spent += self._counter.text(block + GAP)

    def _not_taken(self) -> Iterator[str]:
        return (id for id in self.group.ids if id not in self.blocks)

    def _price(self, id: str) -> int | None:
        """A block's tokens, or None if they are more than the whole budget."""
        if id not in self._prices:
            block = self.group.write(id) + self.group.separator
            self._prices[id] = count_within(block, self._budget, self._counter)
        return self._prices[id]


def fit(
    groups: Sequence[BlockGroup], max_tokens: int, counter: Counter
) -> tuple[str, int, list[GroupChoice]]:
    """Return the text, its token count, and what it holds of each group.

    Blocks are priced one by one, and may cost more once joined. If they do, the choice is made
    again with a smaller budget.
    """
    cut = 0
    choices = _all_if_they_fit(groups, max_tokens, counter) or _choose(groups, max_tokens, counter)
    while True:
        content = _joined(choices)
        tokens = counter.text(content)
        if tokens <= max_tokens or not content:
            return content, tokens, choices
        cut = 2 * cut + tokens - max_tokens
        choices = _choose(groups, max(0, max_tokens - cut), counter)


def _joined(choices: Sequence[GroupChoice]) -> str:
    return GAP.join(filter(None, (choice.text for choice in choices)))


def _all_if_they_fit(
    groups: Sequence[BlockGroup], max_tokens: int, counter: Counter
) -> list[GroupChoice] | None:
    """Take every block if the joined text fits. It may fit even if the blocks' prices do not."""
    if sum(len(group.ids) for group in groups) > max_tokens:
        return None
    choices, characters = [GroupChoice(group, max_tokens, counter) for group in groups], 0
    for choice in choices:
        for id in choice.group.ids:
            choice.blocks[id] = choice.group.write(id)
            characters += len(choice.blocks[id])
            if characters > MAX_TOKEN_BYTES * max_tokens:
                return None
    return None if count_within(_joined(choices), max_tokens, counter) is None else choices


def _choose(groups: Sequence[BlockGroup], budget: int, counter: Counter) -> list[GroupChoice]:
    """Fill the groups of whole blocks up to their shares, then hand out what is left.

    Groups that can be shortened are served first from that, since they can use all of it.
    """
    choices = [GroupChoice(group, budget, counter) for group in groups]

    def room_for(choice: GroupChoice) -> int:
        return budget - sum(other.spent for other in choices if other is not choice)

    # The first group's first block is the one most wanted, so it may exceed the group's share.
    shares = _shares(choices, budget)
    shares[0] = max(shares[0], choices[0].first_price())
    for choice, share in zip(choices, shares, strict=True):
        if not choice.group.can_shorten:
            choice.fill(min(share, room_for(choice)))
    for choice in sorted(choices, key=lambda choice: not choice.group.can_shorten):
        choice.fill(room_for(choice))
        if choice.group.can_shorten:
            choice.add_excerpt(room_for(choice))
    return choices


def _shares(choices: Sequence[GroupChoice], budget: int) -> list[int]:
    """Divide the budget by weight, and pass what one group does not need to the others."""
    needs, weights = [c.need() for c in choices], [c.group.weight for c in choices]
    shares, weight_left = [0] * len(choices), sum(weights)
    for index in sorted(range(len(choices)), key=lambda index: needs[index] / weights[index]):
        shares[index] = min(needs[index], budget * weights[index] // weight_left)
        budget, weight_left = budget - shares[index], weight_left - weights[index]
    return shares
