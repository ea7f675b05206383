"""The errors that only the proxy gives."""

from transom.errors import TransomError


class UpstreamUnreachableError(TransomError):
    status = 502
    code = "upstream_unreachable"


class UpstreamTimeoutError(TransomError):
    status = 504
    code = "upstream_timeout"


class UpgradeRefusedError(TransomError):
    """Clients that try a WebSocket first take this status to mean "use HTTP"."""

    status = 426
    code = "upgrade_refused"


class HistoryElsewhereError(TransomError):
    """The request leans on messages that the provider keeps, so it cannot be fitted."""

    code = "history_elsewhere"
