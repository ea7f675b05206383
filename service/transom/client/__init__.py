"""The Python client for a Transom server. Importing it loads no server library or tokenizer.

Start with `clients.py`, which sends requests. The methods are in `operations/`, their arguments are
in `options.py`, and their results are in `answers.py`. `read_history.py` is a tool for models.
`history.py`, `langchain/`, `openai_agents/` and `pydantic_ai/` adapt the client to frameworks.
"""

from transom.client.clients import AsyncClient, Client
from transom.client.history import MessageHistory
from transom.client.read_history import read_history_tool
from transom.errors import ContextLimitError, TransomError

__all__ = [
    "AsyncClient",
    "Client",
    "ContextLimitError",
    "MessageHistory",
    "TransomError",
    "read_history_tool",
]
