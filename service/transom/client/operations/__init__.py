"""Every operation of the HTTP API, defined once for both clients.

Each module has the methods for one group of routes, and `Operations` below joins them. A method
only describes its request. `binding.py` explains how that comes to be sent.
"""

from typing import Any, Unpack

from transom.client.answers import Access, Health, Model
from transom.client.binding import operation
from transom.client.operations.branches import BranchOperations
from transom.client.operations.context import ContextOperations
from transom.client.operations.graphs import GraphOperations
from transom.client.operations.messages import MessageOperations
from transom.client.operations.owners import OwnerOperations
from transom.client.operations.sessions import SessionOperations
from transom.client.operations.windows import WindowOperations
from transom.client.options import Guards, Json
from transom.client.wire import Request, path_segment, write
from transom.errors import InvalidRequestError


class Operations(
    SessionOperations,
    MessageOperations,
    BranchOperations,
    WindowOperations,
    ContextOperations,
    OwnerOperations,
    GraphOperations,
):
    @operation
    def health(self) -> Request[Health]:
        """Check that the server's process lives."""
        return Request("GET", "/healthz", Health)

    @operation
    def ready(self) -> Request[Health]:
        """Check that the server's database answers."""
        return Request("GET", "/readyz", Health)

    @operation
    def access(self) -> Request[Access]:
        """The tenant whose sessions this client sees, and whether it may change them."""
        return Request("GET", "/v1/access", Access)

    @operation
    def metrics(self) -> Request[str]:
        """The server's metrics, in Prometheus's text format."""
        return Request("GET", "/metrics", str)

    @operation
    def get_model(self, name: str) -> Request[Model]:
        """What Transom assumes about a model."""
        return Request(
            "GET", "/v1/models/" + path_segment("A model's name", name, slashes=True), Model
        )

    @operation
    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Json | None = None,
        answer: Any = Any,
        **guards: Unpack[Guards],
    ) -> Request[Any]:
        """Any request, with the same retries and errors. `path` must be escaped already.

        The answer is plain JSON, or decoded as the type `answer`: `str` gives its text.
        """
        if not path.startswith("/") or path.startswith("//"):
            raise InvalidRequestError("`path` must start with one `/`.")
        return write(method, path, answer, guards, body, query)
