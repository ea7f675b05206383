"""The Python client for a Transom server. Importing it loads no server library or tokenizer.

Start with `clients.py`, which sends requests. The methods are in `operations/`, their arguments are
in `options.py`, and their results are in `answers.py`. `history.py`, `langchain/` and
`openai_agents/` adapt the client to frameworks.
"""

from transom.client.clients import AsyncClient, Client
from transom.client.history import MessageHistory
from transom.errors import ContextLimitError, TransomError

__all__ = ["AsyncClient", "Client", "ContextLimitError", "MessageHistory", "TransomError"]
