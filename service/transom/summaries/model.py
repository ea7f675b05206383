"""One call to the operator's OpenAI-compatible endpoint. `answer` reads what comes back."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from transom.settings import Settings
from transom.summaries.answer import summary_in
from transom.summaries.failures import EndpointError, ModelError, oversized

_MAX_BYTES = 2**20
_MAX_RETRY_AFTER = 3600
_PATH = "/chat/completions"
_REQUEST_REFUSED = (400, 413, 422)
"""These statuses are about one request. Any other would be the same for every session."""

_tls = cache(httpx.create_ssl_context)


async def complete(settings: Settings, messages: list[dict[str, str]], max_tokens: int) -> str:
    """The model's finished answer. Raises `ModelError` if there is none."""
    request = {"model": settings.summary_model, "messages": messages}
    url = _completions_url(settings.summary_url or "")
    try:
        async with asyncio.timeout(settings.summary_timeout), _client(settings) as client:
            response, body = await _post(client, url, request | {"max_tokens": max_tokens})
            # OpenAI's reasoning models insist on a newer name, which some other servers ignore.
            if response.status_code == 400 and b"max_completion_tokens" in body:
                request_for_reasoner = request | {"max_completion_tokens": max_tokens}
                response, body = await _post(client, url, request_for_reasoner)
    except TimeoutError:
        detail = f"The summarising model did not answer in {settings.summary_timeout:g} s."
        raise EndpointError("timeout", detail) from None
    except httpx.HTTPError as error:
        detail = f"The summarising model could not be reached ({type(error).__name__})."
        raise EndpointError("unreachable", detail) from None
    _check_status(response)
    return summary_in(body)


def retry_after(headers: httpx.Headers) -> float:
    """The seconds that an answer asks to wait, or 0. OpenAI and Azure also give milliseconds."""
    seconds, text = 0.0, headers.get("retry-after", "")
    with suppress(ValueError, TypeError, OverflowError):
        seconds = (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    with suppress(ValueError):
        seconds = float(text)
    with suppress(ValueError):
        seconds = float(headers.get("retry-after-ms", "")) / 1000
    return min(seconds, _MAX_RETRY_AFTER) if seconds > 0 else 0


def _completions_url(base: str) -> str:
    """Azure's URLs have a query, and its portal shows them with the path already there."""
    address, mark, query = base.partition("?")
    return address.rstrip("/").removesuffix(_PATH) + _PATH + mark + query


def _client(settings: Settings) -> httpx.AsyncClient:
    # Azure OpenAI reads a key from `api-key`. Microsoft's own client sends both headers as well.
    key = settings.summary_api_key
    headers = {"Authorization": f"Bearer {key}", "api-key": key} if key else None
    return httpx.AsyncClient(headers=headers, timeout=None, verify=_tls())


async def _post(client: httpx.AsyncClient, url: str, request: Any) -> tuple[httpx.Response, bytes]:
    body = bytearray()
    async with client.stream("POST", url, json=request) as response:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _MAX_BYTES:
                raise oversized()
    return response, bytes(body)


def _check_status(response: httpx.Response) -> None:
    if response.is_success:
        return
    status = response.status_code
    raise (ModelError if status in _REQUEST_REFUSED else EndpointError)(
        "rate_limited" if status == 429 else "model_error",
        f"The summarising model answered with status {status}.",
        retry_after(response.headers),
    )
