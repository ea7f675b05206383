"""Lets one definition of a method serve both `Client` and `AsyncClient`.

A method marked `@operation` only returns a `Request`. Called on a `Blocking` client, it sends that
request and returns the answer. On an `Awaiting` client it is a coroutine function that does the
same. The overloads let type checkers follow both.
"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from transom.client.answers import Page
from transom.client.wire import Request

P = ParamSpec("P")
T = TypeVar("T")


class Blocking(ABC):
    """A client whose operations return their answers."""

    @abstractmethod
    def _send(self, request: Request[T]) -> T: ...


class Awaiting(ABC):
    """A client whose operations are awaited."""

    @abstractmethod
    async def _send(self, request: Request[T]) -> T: ...


class operation(Generic[P, T]):
    """Turns a method that returns a `Request` into one that sends it."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Request[T]]) -> None:
        self._describe = describe

    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Any, owner: type) -> Callable[..., Any]:
        if client is None:
            return self._describe
        describe = self._describe.__get__(client)

        def call(*args: Any, **kwargs: Any) -> Any:
            return client._send(describe(*args, **kwargs))

        async def acall(*args: Any, **kwargs: Any) -> Any:
            return await call(*args, **kwargs)

        return wraps(describe)(acall if isinstance(client, Awaiting) else call)


class listing(Generic[P, T]):
    """An operation whose answer is paged. It yields the items, fetching each page when needed."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Request[Page[T]]]) -> None:
        self._describe = describe

    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, client: Any, owner: type) -> Callable[..., Any]:
        if client is None:
            return self._describe
        describe = self._describe.__get__(client)
        items = _aitems if isinstance(client, Awaiting) else _items
        return wraps(describe)(lambda *args, **kwargs: items(client, describe(*args, **kwargs)))


def _items(client: Blocking, request: Request[Page[T]] | None) -> Iterator[T]:
    while request is not None:
        page = client._send(request)
        yield from page.data
        request = _next_page(request, page)


async def _aitems(client: Awaiting, request: Request[Page[T]] | None) -> AsyncIterator[T]:
    while request is not None:
        page = await client._send(request)
        for item in page.data:
            yield item
        request = _next_page(request, page)


def _next_page(request: Request[Page[T]], page: Page[T]) -> Request[Page[T]] | None:
    return replace(request, query={**request.query, "after": page.next}) if page.has_more else None
