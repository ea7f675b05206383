"""Every error that Transom raises on purpose. The server and the client share these classes."""

from typing import Any, ClassVar


class TransomError(Exception):
    """The root. `detail` says what to change, and `extra` holds facts for programs."""

    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal_error"

    def __init__(self, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.extra = extra


class SetupError(TransomError):
    """The operator has something to put right before Transom can run."""

    code = "setup_error"


class InvalidJSONError(TransomError):
    status = 400
    code = "invalid_json"


class UnauthorizedError(TransomError):
    status = 401
    code = "unauthorized"


class ForbiddenError(TransomError):
    status = 403
    code = "forbidden"


class NotFoundError(TransomError):
    status = 404
    code = "not_found"


class SessionNotFoundError(NotFoundError):
    code = "session_not_found"


class MessageNotFoundError(NotFoundError):
    code = "message_not_found"


class BranchNotFoundError(NotFoundError):
    code = "branch_not_found"


class ResultNotFoundError(NotFoundError):
    code = "result_not_found"


class WindowNotFoundError(NotFoundError):
    code = "window_not_found"


class RequestTimeoutError(TransomError):
    status = 408
    code = "request_timeout"


class SectionNotFoundError(NotFoundError):
    code = "section_not_found"


class SummaryNotFoundError(NotFoundError):
    code = "summary_not_found"


class GraphNotFoundError(NotFoundError):
    code = "graph_not_found"


class EntityNotFoundError(NotFoundError):
    code = "entity_not_found"


class RelationshipNotFoundError(NotFoundError):
    code = "relationship_not_found"


class DocumentNotFoundError(NotFoundError):
    code = "document_not_found"


class SessionExistsError(TransomError):
    status = 409
    code = "session_exists"


class OwnerMismatchError(TransomError):
    """The request names an owner, and the session has another or none."""

    status = 409
    code = "owner_mismatch"


class DuplicateExternalIdError(TransomError):
    status = 409
    code = "duplicate_external_id"


class BranchUnreachableError(TransomError):
    """The message that a branch follows is in another branch."""

    status = 409
    code = "branch_unreachable"


class UncertainRetryError(TransomError):
    """A retry with no idempotency key may or may not have been carried out already."""

    status = 409
    code = "uncertain_retry"


class VersionConflictError(TransomError):
    status = 412
    code = "version_conflict"


class TooLargeError(TransomError):
    status = 413
    code = "too_large"


class InvalidRequestError(TransomError, ValueError):
    status = 422
    code = "invalid_request"


class BudgetRequiredError(InvalidRequestError):
    code = "budget_required"


class IdempotencyKeyReusedError(InvalidRequestError):
    code = "idempotency_key_reused"


class ContextLimitError(TransomError):
    """What a window must hold does not fit."""

    status = 422
    code = "context_limit"

    @property
    def limit(self) -> str:
        """The limit that was passed: `max_tokens`, `max_messages`, `window_size` or `size`."""
        return str(self.extra["limit"])

    @property
    def required_tokens(self) -> int:
        return int(self.extra["required_tokens"])

    @property
    def max_tokens(self) -> int | None:
        return self.extra.get("max_tokens")


class UnavailableError(TransomError):
    status = 503
    code = "unavailable"
