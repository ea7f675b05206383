"""Stores an agent's messages, and gives its model the session's window.

Each model call syncs the run's messages, so nothing is stored twice. A run that is given a history
makes the session match it. One that is given none continues the session, and its first message
records that, since its `all_messages()` is then only the session's tail.
"""

from asyncio import to_thread
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import replace
from typing import Any, Literal, Self, Unpack
from uuid import uuid4

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, WrapRunHandler
from pydantic_ai.messages import InstructionPart, ModelMessage
from pydantic_ai.models import ModelRequestContext

from transom.client.adapters import check_window, logger
from transom.client.answers import Window
from transom.client.clients import Client
from transom.client.options import Json, Policy, SessionFields
from transom.client.pydantic_ai.restoring import from_records, from_window
from transom.client.pydantic_ai.storing import Piece, split
from transom.errors import InvalidRequestError, MessageNotFoundError, SessionNotFoundError

_CONTINUES = "transom_continues_session"
# What one request may hold by default, less room for the system prompt.
_MOST_PIECES = 9_000
# The sessions of the runs that this code is inside of, outermost first.
_running: ContextVar[tuple[str, ...]] = ContextVar("transom_running", default=())


class TransomCapability(AbstractCapability[Any]):
    """For an agent's or a run's `capabilities`. Keywords are a policy, such as `max_tokens`.

    The session is `session_id`, or else each run's `conversation_id`. If it is missing, it is made
    with `create`. Counts are for the agent's model, unless `model` names another.
    """

    def __init__(
        self,
        session_id: str | None = None,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        model: str | None = None,
        create: SessionFields | None = None,
        client: Client | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        self._session_id = session_id
        self._client = client or Client(base_url, api_key)
        self._model = model
        self._create: SessionFields = {**(create or {}), "format": "openai_chat"}
        self._policy = policy
        self._run: _Run

    async def get_messages(self, session_id: str | None = None) -> list[ModelMessage]:
        """The session's whole history, which can be a run's `message_history`."""
        if (chosen := session_id or self._session_id) is None:
            raise InvalidRequestError("Give `get_messages` the id of a session.")
        records = self._client.list_messages(chosen, page_size=1000)
        try:
            return await to_thread(from_records, records)
        except SessionNotFoundError:
            return []

    @classmethod
    def get_serialization_name(cls) -> None:
        """It holds a client, so an agent's spec cannot name it."""

    def get_ordering(self) -> CapabilityOrdering:
        """It goes last, to count what other capabilities have done to the request."""
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy(self)

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: WrapRunHandler
    ) -> AgentRunResult[Any]:
        self._run = self._begin(ctx)
        token = _running.set((*_running.get(), self._run.session_id))
        try:
            result = await handler()
        except Exception:
            await to_thread(self._run.take_back)
            raise
        finally:
            _running.reset(token)
        await to_thread(self._run.store, result.all_messages())
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        options = {
            **self._policy,
            "model": self._model or request_context.model.model_name,
            **_counted(request_context),
        }
        messages = await to_thread(self._run.fit, request_context.messages, options)
        if self._run.continues and ctx.messages:
            ctx.messages[0].metadata = {**(ctx.messages[0].metadata or {}), _CONTINUES: True}
        return replace(request_context, messages=messages)

    def _begin(self, ctx: RunContext[Any]) -> "_Run":
        """An agent that a tool runs gets a session of its own, whose metadata names the parent."""
        session_id, create = self._session_id or str(ctx.conversation_id), self._create
        if running := _running.get():
            metadata = {**(create.get("metadata") or {}), "parent": running[-1]}
            create = {**create, "metadata": metadata}
            if session_id in running:
                session_id = uuid4().hex
        return _Run(self._client, session_id, create, ctx.messages)


class _Run:
    """One run's requests to Transom."""

    def __init__(
        self,
        client: Client,
        session_id: str,
        create: SessionFields,
        history: Sequence[ModelMessage],
    ) -> None:
        self.session_id = session_id
        self.continues = bool(history and (history[0].metadata or {}).get(_CONTINUES))
        """Whether the session has messages before the run's."""
        self._client, self._create = client, create
        self._has_history = bool(history)
        self._first_id: str | None = None
        self._has_written = False

    def fit(self, messages: Sequence[ModelMessage], options: dict[str, Any]) -> list[ModelMessage]:
        pieces = split(messages)
        try:
            window = self._ask(pieces, options)
        except SessionNotFoundError:
            window = self._fit_alone(pieces, options)
        check_window(window, self.session_id)
        return from_window(window, pieces, options["instructions"], is_whole=self._is_whole)

    def store(self, messages: Sequence[ModelMessage]) -> None:
        envelopes, sync = self._sendable(split(messages))
        try:
            self._client.append(self.session_id, envelopes, sync=sync, create=self._creation)
        except SessionNotFoundError:
            logger.warning("Session %r is gone, so the reply is not stored.", self.session_id)

    def take_back(self) -> None:
        """Set a failed run aside as a branch, or trying it again would ask the question twice.

        A run that has a history needs none of this, since the next one's history wins.
        """
        if self._first_id is not None and not self._has_history:
            with suppress(SessionNotFoundError, MessageNotFoundError):
                start = f"ext:{self._first_id}"
                self._client.append(self.session_id, [], rewind_from=start, keep_branch=True)

    @property
    def _is_whole(self) -> bool:
        """Whether the run's messages are the whole conversation."""
        return self._has_history and not self.continues

    @property
    def _creation(self) -> SessionFields | Literal[False]:
        """Only the first write makes a session, so one that is erased meanwhile stays erased."""
        return not self._has_written and self._create

    def _ask(self, pieces: Sequence[Piece], options: dict[str, Any]) -> Window:
        envelopes, sync = self._sendable(pieces)
        window = self._client.window(
            self.session_id,
            append=envelopes,
            sync=sync,
            create=self._creation,
            include="originals",
            **options,
        )
        if not self._has_written:
            self._has_written = True
            self._first_id = next((p.external_id for p in pieces if not p.is_prompt), None)
            self.continues |= not (self._has_history or window.created)
        return window

    def _fit_alone(self, pieces: Sequence[Piece], options: dict[str, Any]) -> Window:
        """Finish a run whose session is gone, and store nothing."""
        options = {**(self._create.get("policy") or {}), **options}
        envelopes, _ = self._sendable(pieces)
        window = self._client.fit(envelopes, include="records", **options)
        for record in window.records:
            record.message_ids = [envelopes[n]["external_id"] for n in record.positions or ()]
            record.id = record.external_id = next(iter(record.message_ids), None)
        return window

    def _sendable(self, pieces: Sequence[Piece]) -> tuple[list[Json], Literal["all", "tail"]]:
        """Of a history that is too long for one request, only the prompt and the end are synced."""
        older, newer = pieces[:-_MOST_PIECES], pieces[-_MOST_PIECES:]
        envelopes = [piece.envelope for piece in (*(p for p in older if p.is_prompt), *newer)]
        return envelopes, "all" if self._is_whole and not older else "tail"


def _counted(request: ModelRequestContext) -> dict[str, Any]:
    """What the model is sent beside the messages.

    Pydantic AI chooses between output tools and a response format only later, so both are counted.
    """
    parameters = request.model_request_parameters
    tools = [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters_json_schema,
            },
        }
        for tool in (*parameters.function_tools, *parameters.output_tools)
    ]
    instructions = InstructionPart.join(parameters.instruction_parts or [])
    counted = {"instructions": instructions, "tools": tools}
    if (output := parameters.output_object) is None:
        return counted
    schema = {"name": "result", "description": output.description, "schema": output.json_schema}
    return {**counted, "response_format": {"type": "json_schema", "json_schema": schema}}
