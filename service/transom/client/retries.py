"""Decides when to send a request again. Any may be, since every write has an idempotency key."""

import random
import time
from email.utils import mktime_tz, parsedate_tz

import httpx

from transom.errors import InvalidRequestError, UnavailableError

_TRANSIENT_STATUSES = frozenset({408, 429, 502, 503, 504})
_FIRST_PAUSE = 0.25
_MAX_PAUSE = 8.0
_MAX_RETRY_AFTER = 60.0


class Retries:
    """Counts the retries of one request, and says how long to wait before each."""

    def __init__(self, request: httpx.Request, max_retries: int) -> None:
        self._request = request
        self._max_retries = max_retries
        self._made = 0

    def after_answer(self, response: httpx.Response) -> float | None:
        """The seconds to wait before the next attempt, or None if this answer stands."""
        if response.status_code not in _TRANSIENT_STATUSES or self._made >= self._max_retries:
            return None
        asked = _retry_after(response.headers.get("retry-after", ""))
        return None if asked > _MAX_RETRY_AFTER else asked + self._pause()

    def after_failure(self, error: httpx.RequestError) -> float:
        """The seconds to wait before the next attempt. Raises if there will be none."""
        if isinstance(error, httpx.LocalProtocolError):
            # Its text would quote the header, which may be the API key.
            raise InvalidRequestError("A key or an ETag has a character that HTTP bars.") from None
        if self._made < self._max_retries:
            return self._pause()
        raise UnavailableError(
            f"No answer from Transom at {self._request.url.netloc.decode()} ({error!r}). "
            "Is it running, and is `base_url` or TRANSOM_URL right?",
            idempotency_key=self._request.headers.get("idempotency-key"),
        ) from error

    def _pause(self) -> float:
        """Count a retry, and return an exponential back-off with jitter."""
        self._made += 1
        longest = min(_FIRST_PAUSE * 2.0 ** min(self._made - 1, 16), _MAX_PAUSE)
        return random.uniform(longest / 2, longest)


def _retry_after(header: str) -> float:
    if header.isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
