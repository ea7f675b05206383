"""Adapters for LangChain.

`middleware.py` stores an agent's messages and fits its model calls. It finds a run's session with
`placing.py`, and writes to it through `runs/`. `history.py` is a chat message history. Both convert
messages with `messages.py`.
"""

from transom.client.extras import require

require("langchain", extra="langchain")

from transom.client.langchain.history import TransomChatMessageHistory  # noqa: E402
from transom.client.langchain.middleware import TransomMiddleware  # noqa: E402

__all__ = ["TransomChatMessageHistory", "TransomMiddleware"]
