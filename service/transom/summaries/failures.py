"""The ways in which a call to the summarising model fails.

An error never quotes the endpoint or its answer. Tenants can read errors, and an answer may hold
another tenant's text.
"""

CUT_OFF = "cut_off"


class ModelError(Exception):
    """A failure of one request, which says nothing about the requests of other sessions."""

    def __init__(self, code: str, detail: str, retry_after: float = 0) -> None:
        self.code = code
        self.detail = detail
        self.retry_after = retry_after


class EndpointError(ModelError):
    """The endpoint is down, overloaded or wrongly set up, so any request would probably fail."""


def oversized() -> ModelError:
    return ModelError("oversized_answer", "The summarising model wrote far more than it was asked.")
