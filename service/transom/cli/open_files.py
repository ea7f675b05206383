"""Fits the number of clients' connections to the process's limit on open files."""

import sys
from contextlib import suppress

from transom.errors import SetupError
from transom.settings import Settings

_OTHER_FILES = 100
"""Kept for the event loop, the log, metrics and downloads."""


def allowed_connections(settings: Settings) -> int:
    """Raise the limit on open files as far as is needed and allowed, and say how many then fit.

    Workers inherit the limit. One that reached it could open no connection to the database.
    """
    if sys.platform == "win32":
        return settings.max_connections
    import resource

    import structlog

    others = settings.pool_size + settings.summary_concurrency + _OTHER_FILES
    others += settings.proxy_max_streams if settings.upstreams else 0
    needed = settings.max_connections + others
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (needed if limit == resource.RLIM_INFINITY else limit for limit in limits)
    if soft < (raised := min(needed, hard)):
        with suppress(ValueError, OSError):  # macOS has a ceiling that is below its hard limit.
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, limits[1]))
            soft = raised
    if soft >= needed:
        return settings.max_connections
    if soft <= others:
        raise SetupError(
            f"A worker may open {soft} files, and needs over {others}. "
            "Raise `ulimit -n`, or lower TRANSOM_POOL_SIZE"
            + (" or TRANSOM_PROXY_MAX_STREAMS." if settings.upstreams else ".")
        )
    structlog.get_logger().warning("connections_limited", connections=soft - others, files=soft)
    return soft - others
