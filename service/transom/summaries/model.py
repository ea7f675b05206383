"""One call to the operator's OpenAI-compatible endpoint.

An error never quotes the endpoint or its answer. Tenants can read errors, and an answer may hold
another tenant's text.
"""

import asyncio
from functools import cache
from typing import Any

import httpx
import msgspec
from msgspec import Struct

from transom.messages import jsontext
from transom.settings import Settings

_MOST_BYTES = 2**20
_LONGEST_RETRY_AFTER = 3600

_tls = cache(httpx.create_ssl_context)


class ModelError(Exception):
    def __init__(self, code: str, detail: str, retry_after: float = 0) -> None:
        self.code = code
        self.detail = detail
        self.retry_after = retry_after


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message


class _Completion(Struct):
    choices: list[_Choice]


async def complete(settings: Settings, messages: list[dict[str, str]], max_tokens: int) -> str:
    request = {"model": settings.summary_model, "messages": messages}
    try:
        async with asyncio.timeout(settings.summary_timeout), _client(settings) as client:
            response, body = await _post(client, request | {"max_tokens": max_tokens})
            # OpenAI's reasoning models insist on a newer name, which some other servers ignore.
            if response.status_code == 400 and b"max_completion_tokens" in body:
                request_for_reasoner = request | {"max_completion_tokens": max_tokens}
                response, body = await _post(client, request_for_reasoner)
    except TimeoutError:
        detail = f"The summarising model did not answer in {settings.summary_timeout:g} s."
        raise ModelError("timeout", detail) from None
    except httpx.HTTPError as error:
        detail = f"The summarising model could not be reached ({type(error).__name__})."
        raise ModelError("unreachable", detail) from None
    _check_status(response)
    return _text_of(body)


def oversized() -> ModelError:
    return ModelError("oversized_answer", "The summarising model wrote far more than it was asked.")


def _client(settings: Settings) -> httpx.AsyncClient:
    key = settings.summary_api_key
    return httpx.AsyncClient(
        base_url=settings.summary_url or "",
        headers={"Authorization": f"Bearer {key}"} if key else None,
        timeout=None,
        verify=_tls(),
    )


async def _post(client: httpx.AsyncClient, request: Any) -> tuple[httpx.Response, bytes]:
    body = bytearray()
    async with client.stream("POST", "chat/completions", json=request) as response:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _MOST_BYTES:
                raise oversized()
    return response, bytes(body)


def _check_status(response: httpx.Response) -> None:
    if response.is_success:
        return
    status, wait = response.status_code, response.headers.get("retry-after", "")
    seconds = min(int(wait[:9]), _LONGEST_RETRY_AFTER) if wait.isdecimal() else 0
    code = "rate_limited" if status == 429 else "model_error"
    raise ModelError(code, f"The summarising model answered with status {status}.", seconds)


def _text_of(body: bytes) -> str:
    try:
        choices = msgspec.json.decode(jsontext.mend_surrogates(body), type=_Completion).choices
    except (msgspec.DecodeError, UnicodeDecodeError):
        detail = "The summarising model's answer is not a chat completion."
        raise ModelError("model_error", detail) from None
    if not (text := (choices[0].message.content or "").strip() if choices else ""):
        raise ModelError("empty_answer", "The summarising model wrote nothing.")
    return text
