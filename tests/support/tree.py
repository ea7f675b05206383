"""A session as a plain tree in memory, written from the manual alone. It has no tool steps."""

from dataclasses import dataclass, field, replace
from itertools import count

_clock = count()


@dataclass(eq=False)
class Node:
    message: dict
    external_id: str | None = None
    pinned: bool = False
    evicted: bool = False
    id: str | None = None
    """The server's id. The test fills it in when it first sees the message."""
    place: int = field(default_factory=lambda: next(_clock))

    @property
    def envelope(self):
        named = {"external_id": self.external_id} if self.external_id else {}
        return {"message": self.message, **named}


@dataclass(eq=False)
class Branch:
    after: Node | None
    nodes: list[Node]


@dataclass
class Summary:
    text: str
    through: int
    is_last_copy: bool = False


@dataclass
class Tree:
    max_branches: int
    cap: int | None = None
    line: list[Node] = field(default_factory=list)
    """The conversation as its caller knows it, with the messages that the cap has evicted."""
    branches: list[Branch] = field(default_factory=list)
    summary: Summary | None = None

    @property
    def history(self):
        return [node for node in self.line if not node.evicted]

    def append(self, nodes):
        if nodes:
            self.line += nodes
            self._keep_to_cap()

    def rewind_to(self, node, *, keep_branch):
        self._cut(node.place + 1, keep_branch=keep_branch)
        self._prune()

    def rewind_from(self, node, *, keep_branch, syncs=False):
        self._cut(node.place, keep_branch=keep_branch, syncs=syncs)
        self._prune()

    def sync(self, nodes, *, start=0, others_stay=False, keep_branch=True):
        """Compare from the index `start` of the line on. Return the nodes that are new."""
        waiting = list(nodes)
        for stored in self.line[start:]:
            if waiting and waiting[0].message == stored.message:
                waiting.pop(0)
            elif not (others_stay and stored.external_id is None):
                self.rewind_from(stored, keep_branch=keep_branch, syncs=True)
                break
        new = [Node(node.message, node.external_id) for node in waiting]
        self.append(new)
        return new

    def activate(self, branch):
        self.branches.remove(branch)
        self._cut(branch.after.place + 1 if branch.after else 0, keep_branch=True)
        self.line += branch.nodes
        self._prune()
        self._keep_to_cap()

    def erase(self, branch):
        self.branches.remove(branch)
        self._prune()

    def edit(self, node, message):
        node.message = message
        self._drop_summary_of(node.place)

    def remove(self, node):
        self.line.remove(node)
        self._drop_summary_of(node.place)
        self._prune()

    def summarise(self, text, node):
        evicted = any(each.evicted and each.place <= node.place for each in self.line)
        self.summary = Summary(text, node.place, evicted)

    def fork(self, until):
        line = [replace(node, id=None) for node in self.line[: self.line.index(until) + 1]]
        inside = self.summary and self.summary.through <= until.place
        return Tree(
            self.max_branches, self.cap, line, [], replace(self.summary) if inside else None
        )

    def _cut(self, place, *, keep_branch, syncs=False):
        gone = [node for node in self.line if node.place >= place]
        self.line = [node for node in self.line if node.place < place]
        if not (syncs and self.summary and self.summary.is_last_copy):
            self._drop_summary_of(place)
        if keep_branch and (stored := [node for node in gone if not node.evicted]):
            self.branches.append(Branch((self.history or [None])[-1], stored))

    def _keep_to_cap(self):
        history = self.history
        excess = len(history) - (self.cap or len(history))
        for node in [node for node in history[:-1] if not node.pinned][: max(excess, 0)]:
            node.evicted = True
            if self.summary and node.place <= self.summary.through:
                self.summary.is_last_copy = True
        self._prune()

    def _drop_summary_of(self, place):
        if self.summary and place <= self.summary.through:
            self.summary = None

    def _prune(self):
        while True:
            aside = [node for branch in self.branches for node in branch.nodes]
            stored = [None, *self.history, *aside]
            doomed = [branch for branch in self.branches if branch.after not in stored]
            if not (doomed := doomed or self.branches[: -self.max_branches][:1]):
                return
            self.branches.remove(doomed[0])
