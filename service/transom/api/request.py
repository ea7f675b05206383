"""One request, as a route sees it."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, unquote

import msgspec
from litestar.types import HTTPScope

from transom.api import headers
from transom.api.delivery import room_of
from transom.api.endpoint import Endpoint
from transom.auth.gate import Gate
from transom.errors import ForbiddenError, InvalidRequestError, NotFoundError
from transom.runtime.caller import Attempt, Caller
from transom.runtime.service import Service
from transom.store.hashing import digest
from transom.store.keys import Grant
from transom.store.receipts import IdempotencyKey

_FILTER = "metadata."
_MAX_FILTERS = 64
_MAX_IDEMPOTENCY_KEY_LENGTH = 255


class ApiRequest:
    grant: Grant
    """Set by `admit`. A public endpoint has none, and so cannot reach anyone's data."""

    def __init__(self, service: Service, gate: Gate, endpoint: Endpoint, scope: HTTPScope) -> None:
        self.service = service
        self.endpoint = endpoint
        self.headers = headers.combine(scope["headers"])
        self.is_head = scope["method"] == "HEAD"
        self.body = b""
        self.room = room_of(scope)
        self.filters: list[tuple[str, str]] = []
        self._gate = gate
        self._scope = scope
        self._peer = (scope.get("client") or ("",))[0]

    async def admit(self) -> None:
        self.grant = await self._gate.admit(self.headers, self._peer)
        if self.endpoint.writes:
            self._check_may_write()

    async def requires_key(self) -> bool:
        return await self._gate.requires_key(self._peer)

    @property
    def tenant(self) -> str:
        return self.grant.tenant

    @property
    def reader(self) -> Caller:
        """A caller for a use case that writes nothing."""
        return Caller(self.service, self.tenant, room=self.room)

    def writer(
        self,
        identity: Sequence[str | bytes] | None = None,
        attempt: Attempt | None = None,
        *,
        keep_summary: bool = False,
    ) -> Caller:
        """A caller with the request's conditions and idempotency key.

        A retry must repeat `identity`, which is by default the whole request.
        """
        self._check_may_write()
        return Caller(
            self.service,
            self.tenant,
            self._idempotency_key(identity),
            if_match=headers.entity_tags(self.headers.get("if-match")),
            if_none_match=headers.entity_tags(self.headers.get("if-none-match")),
            attempt=attempt,
            room=self.room,
            keep_summary=keep_summary,
        )

    def path_arguments(self) -> dict[str, str]:
        """The path's parameters, read from the path as it was sent.

        The router would decode them twice, and would ignore `//`. With an empty id, that would turn
        a request about one message into one about all of them.
        """
        path = self._scope["raw_path"].decode(errors="replace").partition("?")[0]
        if self.endpoint.method in ("GET", "POST"):
            path = path.removesuffix("/")
        segments = self.endpoint.segments
        given = path[1:].split("/", len(segments) - 1 if self.endpoint.open_ended else -1)
        if len(given) != len(segments):
            raise NotFoundError("There is no such route. An id may not be empty or hold `/`.")
        pairs = zip(segments, given, strict=True)
        return {name[1:-1]: unquote(value) for name, value in pairs if name.startswith("{")}

    def query(self) -> Any:
        values: dict[str, Any] = {}
        for name, value in self._pairs():
            if self.endpoint.filters and name.startswith(_FILTER):
                self.filters.append((name.removeprefix(_FILTER), value))
            elif field := self.endpoint.list_fields.get(name.removesuffix("[]")):
                values.setdefault(field, []).append(value)
            elif values.setdefault(name, value) != value:
                raise InvalidRequestError(f"The query gives {name!r:.80} twice.")
        if len(self.filters) > _MAX_FILTERS:
            raise InvalidRequestError(f"A query may have {_MAX_FILTERS} metadata filters.")
        try:
            return msgspec.convert(values, self.endpoint.query or _NoQuery, strict=False)
        except msgspec.ValidationError as error:
            raise InvalidRequestError(f"The query is not valid: {error!s:.400}.") from None

    def _check_may_write(self) -> None:
        if self.grant.read_only:
            raise ForbiddenError("This key is read-only. Writing needs another.")

    def _pairs(self) -> list[tuple[str, str]]:
        query = self._scope["query_string"]
        return parse_qsl(query.decode(errors="replace"), keep_blank_values=True) if query else []

    def _idempotency_key(self, identity: Sequence[str | bytes] | None) -> IdempotencyKey | None:
        if (sent := self.headers.get("idempotency-key")) is None:
            return None
        if not 1 <= len(key := headers.unquoted(sent)) <= _MAX_IDEMPOTENCY_KEY_LENGTH:
            raise InvalidRequestError("An Idempotency-Key has 1 to 255 characters.")
        if identity is None:
            identity = (repr(sorted(self._pairs())), self.body)
        request = digest(self.endpoint.method, self._scope["path"], *identity)
        return IdempotencyKey(digest(key), request, None if key == sent else digest(sent))


class _NoQuery(msgspec.Struct, forbid_unknown_fields=True):
    pass
