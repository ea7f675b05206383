"""Serves `/proxy/NAME`: admits a request, reads its body, and hands it to an `Exchange`.

These paths bypass the router, which would decode and tidy what must reach the provider unchanged.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial

import msgspec
from litestar.enums import ScopeType
from litestar.types import ASGIApp, HTTPScope, Receive, Scope, Send

from transom.api import body, metrics
from transom.api.delivery import room_of
from transom.api.headers import combine
from transom.api.observe import note
from transom.api.upload import Upload
from transom.auth.gate import Gate
from transom.errors import (
    ForbiddenError,
    InvalidRequestError,
    NotFoundError,
    TransomError,
    UnauthorizedError,
    UnavailableError,
)
from transom.proxy import apis, compression
from transom.proxy.apis.base import Api, Fields
from transom.proxy.conversation import Conversation, Sender, find_named_session
from transom.proxy.downstream import Downstream, HungUp
from transom.proxy.errors import UpgradeRefusedError
from transom.proxy.exchange import Exchange
from transom.proxy.headers import Directions, credentials, to_forward
from transom.proxy.provider import Providers
from transom.proxy.upstreams import parse_upstreams
from transom.runtime.caller import Caller, Outcome
from transom.runtime.memory import BodyLimits
from transom.runtime.service import Service
from transom.runtime.threads import offload
from transom.turns.turn import TurnResult

_PREFIX = b"/proxy/"
_FIELDS = msgspec.json.Decoder(Fields)


class _Incoming:
    """One request. Its `path` is the part after the upstream's name, as it was sent."""

    def __init__(self, scope: HTTPScope, receive: Receive, send: Send) -> None:
        self.scope, self.receive, self.send = scope, receive, send
        whole = scope["raw_path"].partition(b"?")[0].removeprefix(_PREFIX).decode("latin-1")
        self.upstream, slash, rest = whole.partition("/")
        self.path, self.query = slash + rest, scope["query_string"].decode("latin-1")
        self.method = str(scope["method"])
        self.api = apis.api_at(self.path) if self.method == "POST" else None
        self.client: Downstream | None = None
        self.body_memory = ExitStack()

    @cached_property
    def headers(self) -> dict[str, str]:
        return combine(self.scope["headers"])

    def free_memory(self) -> None:
        self.body_memory.close()
        room_of(self.scope).keep(0)


class Proxy:
    def __init__(self, service: Service, gate: Gate) -> None:
        self._service, self._gate, self._settings = service, gate, service.settings
        self._upstreams = parse_upstreams(self._settings.upstreams)
        self._providers = Providers(self._settings.proxy_timeout)
        self._bodies = BodyLimits(self._settings.proxy_max_body_bytes)
        self._open = 0

    def before(self, app: ASGIApp) -> ASGIApp:
        """An application that serves the proxy's paths, and leaves all others to `app`."""

        async def route(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] == ScopeType.HTTP and scope["raw_path"].startswith(_PREFIX):
                await self._serve(_Incoming(scope, receive, send))
            else:
                await app(scope, receive, send)

        return route

    async def close(self) -> None:
        await self._providers.close()

    async def _serve(self, incoming: _Incoming) -> None:
        ending = incoming.api.path if incoming.api else "/{path}"
        incoming.scope["path_template"] = "/proxy/{name}" + ending
        try:
            caller = await self._admit(incoming)
            url = self._url_for(incoming)
            with self._slot(), incoming.body_memory:
                await self._exchange(incoming, caller, url)
        except HungUp:
            note(incoming.scope, code="hung_up")
            await _abandon(incoming)
        except TransomError as error:
            note(incoming.scope, code=error.code)
            # An answer that has begun is left unfinished, so that the client sees it break off.
            if not (incoming.client and incoming.client.has_started):
                await _refuse(incoming, error)

    async def _admit(self, incoming: _Incoming) -> Caller | None:
        """None for a request that may be forwarded, but whose tenant the database cannot tell."""
        key = incoming.headers.get("transom-key", "").removeprefix("Bearer ")
        peer = (incoming.scope.get("client") or ("",))[0]
        try:
            presented = incoming.headers | {"authorization": f"Bearer {key}"}
            grant = await self._gate.admit(presented, peer)
        except UnauthorizedError:
            if self._gate.is_key(key):
                raise
            raise UnauthorizedError("Send a valid key of Transom's as Transom-Key.") from None
        except UnavailableError:
            if key or not self._gate.was_open_to(incoming.headers, peer):
                raise
            return None
        note(incoming.scope, tenant=grant.tenant, key_id=grant.key_id)
        if grant.read_only and incoming.method not in ("GET", "HEAD"):
            raise ForbiddenError("This Transom-Key is read-only. Writing needs another.")
        self._service.pace.note_work()
        return Caller(self._service, grant.tenant, room=room_of(incoming.scope))

    def _url_for(self, incoming: _Incoming) -> str:
        if (upstream := self._upstreams.get(incoming.upstream)) is None:
            raise NotFoundError("Transom has no upstream of this name. `--upstream` adds one.")
        note(incoming.scope, upstream=upstream.name)
        if incoming.headers.get("upgrade", "").lower() == "websocket":
            raise UpgradeRefusedError("Transom's proxy speaks HTTP, and no WebSocket.")
        return upstream.url_for(incoming.path, incoming.query)

    @contextmanager
    def _slot(self) -> Iterator[None]:
        if self._open >= (limit := self._settings.proxy_max_streams):
            raise UnavailableError(f"Transom is relaying {limit} answers already. Try again.")
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1

    async def _exchange(self, incoming: _Incoming, caller: Caller | None, url: str) -> None:
        headers, directions = incoming.headers, Directions.of(incoming.headers)
        upload = Upload(
            self._settings, self._bodies, incoming.receive, headers, incoming.body_memory
        )
        exchange = Exchange(
            partial(self._providers.send, incoming.method, url),
            to_forward(list(incoming.scope["headers"]), self._gate.is_key),
            await upload.read(),
            self._bodies.max_bytes,
        )
        incoming.client = Downstream(incoming.receive, incoming.send)
        try:
            if incoming.api is not None and caller is not None:
                keys = credentials(headers, incoming.query)
                sender = Sender(caller, incoming.upstream, keys, directions)
                await self._fit(incoming, incoming.api, sender, upload, exchange)
            elif incoming.api is not None:
                exchange.warning = UnavailableError("The database is unreachable.")
            upload.parsing.resize(0)
            await exchange.run(incoming.client, incoming.free_memory)
        finally:
            incoming.client.close()
            if exchange.warning is not None:
                note(incoming.scope, warning=exchange.warning.code)
                metrics.count_warning(exchange.warning.code)

    async def _fit(
        self, incoming: _Incoming, api: Api, sender: Sender, upload: Upload, exchange: Exchange
    ) -> None:
        def read(text: bytes) -> Conversation:
            fields, _ = body.parse(text, _FIELDS, self._settings)
            return Conversation(sender, api, api.read(fields, incoming.headers), _count)

        text, unreadable = exchange.body, None
        encoding = incoming.headers.get("content-encoding", "").lower()
        try:
            if encoding not in ("", "identity"):
                text = await upload.expand(partial(compression.decoded, text, encoding))
        except InvalidRequestError as error:  # A body that proves too large is refused instead.
            unreadable = error
        with exchange.warning_of_failure():
            named = await find_named_session(sender)
            if unreadable is not None:
                raise unreadable
            conversation = await offload(partial(read, text), len(text))
            await conversation.open(named)
            exchange.follow(conversation)
            note(incoming.scope, id=conversation.session_id)


def _count(outcome: Outcome[TurnResult]) -> None:
    metrics.count_answer(outcome.value.window)
    if outcome.spent:
        metrics.count_usage(outcome.spent)


async def _abandon(incoming: _Incoming) -> None:
    """Nobody reads this answer. It gives the log the status that nginx uses for a hang-up."""
    if incoming.client and not incoming.client.has_started:
        await incoming.client.start(499, [])
        await incoming.client.send(b"", is_last=True)


async def _refuse(incoming: _Incoming, error: TransomError) -> None:
    """Answer with one of Transom's own errors, in the provider's shape."""
    is_anthropics = any(name == b"anthropic-version" for name, _ in incoming.scope["headers"])
    api = apis.error_shape_for(incoming.path, has_anthropic_version=is_anthropics)
    status = 400 if error.status == 422 else error.status
    headers = [(b"content-type", b"application/json")]
    headers += [(b"retry-after", b"1")] if status == 503 else []
    headers += [(b"x-should-retry", b"false")] if status == 409 else []  # The SDKs retry a 409.
    answer = msgspec.json.encode(api.error_body(error, status))
    await incoming.send({"type": "http.response.start", "status": status, "headers": headers})
    await incoming.send({"type": "http.response.body", "body": answer, "more_body": False})
