"""An adapter for Pydantic AI.

`capability.py` has its hooks, and `run.py` makes their requests. `storing.py` turns its messages
into what a session stores, and `restoring.py` turns them back.
"""

from transom.client.extras import require

require("pydantic_ai", extra="pydantic-ai")

from transom.client.pydantic_ai.capability import TransomCapability  # noqa: E402

__all__ = ["TransomCapability"]
