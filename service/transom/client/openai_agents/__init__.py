"""Adapters for the OpenAI Agents SDK.

`session.py` stores a run's items, and `input_filter.py` fits each model call to a budget. The
filter's work is in `fitting.py`, and `run.py` is what the two share during a run.
"""

from transom.client.extras import require

require("agents", extra="openai-agents")

from transom.client.openai_agents.input_filter import TransomInputFilter  # noqa: E402
from transom.client.openai_agents.session import TransomSession  # noqa: E402

__all__ = ["TransomInputFilter", "TransomSession"]
