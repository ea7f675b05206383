"""Chooses which messages to send. Pure: no I/O, and no provider's JSON.

Start with `planner`, which opens with the rules that every window keeps. It works on a `history`
of `rows`, grouped into `steps`, and asks one of the `strategies` which steps to keep.

The names exported here are what a strategy plug-in uses.
"""

from transom.window.context import ContextStrategy, ContextWindow
from transom.window.registry import register_strategy
from transom.window.sizes import Size
from transom.window.steps import Step
from transom.window.strategies import MiddleOutStrategy, SlidingWindowStrategy

__all__ = [
    "ContextStrategy",
    "ContextWindow",
    "MiddleOutStrategy",
    "Size",
    "SlidingWindowStrategy",
    "Step",
    "register_strategy",
]
