"""A ready-made tool with which a model searches its conversation and reads cleared results.

There is no I/O here. The clients' `read_history` method runs a call of the tool.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from transom.client.answers import Hit, ResultText
from transom.client.options import Format, Json
from transom.errors import InvalidRequestError, ResultNotFoundError, SessionNotFoundError

Scope: TypeAlias = Literal["session", "owner"]

NAME = "read_history"
DESCRIPTION = (
    "Read parts of this conversation that you can no longer see. Give `query` to search earlier "
    "messages. Or give `call_id` to read a tool result that was cleared or truncated."
)
PAGE_CHARACTERS = 4000
MAX_HITS = 8
HITS_READ = 4 * MAX_HITS
"""More are read than are shown, since some are copies, or the tool's own calls and answers."""
MISTAKES = (InvalidRequestError, ResultNotFoundError, SessionNotFoundError)
"""The model is told of these errors. That includes a session that was erased during its run."""

_FOUND = "Earlier messages that match:"
_PARAMETERS = {
    "type": "object",
    "properties": {
        "query": {"type": "string", "description": "Words to search for."},
        "call_id": {"type": "string", "description": "As the result's marker gives it."},
        "offset": {"type": "integer", "description": "The character of the result to start at."},
    },
}


def read_history_tool(format: Format = "openai_chat") -> dict[str, Any]:
    """The tool's definition, as one entry of that provider's `tools`."""
    named, schema = {"name": NAME, "description": DESCRIPTION}, parameters()
    match format:
        case "openai_chat":
            return {"type": "function", "function": {**named, "parameters": schema}}
        case "openai_responses":
            return {"type": "function", **named, "parameters": schema, "strict": False}
        case "anthropic":
            return {**named, "input_schema": schema}
        case "gemini":
            return {"functionDeclarations": [{**named, "parametersJsonSchema": schema}]}
        case "bedrock_converse":
            return {"toolSpec": {**named, "inputSchema": {"json": schema}}}
        case "ai_sdk":
            return {"type": "function", **named, "inputSchema": schema}
    raise InvalidRequestError(f"There is no format {format!r:.80}.")


def parameters() -> dict[str, Any]:
    """A copy, since frameworks change the schemas that they are given."""
    return deepcopy(_PARAMETERS)


def checked(scope: Scope | None) -> Scope | None:
    """What an adapter's tool is to search, or None for no tool."""
    if scope not in (None, "session", "owner"):
        raise InvalidRequestError(f'The tool\'s scope is "session" or "owner", not {scope!r:.80}.')
    return scope


class Arguments(Struct):
    """What the model asked for. Models often send null or empty text for what they do not use."""

    query: str | None = None
    call_id: Annotated[str, Meta(max_length=4000)] | None = None
    offset: Annotated[int, Meta(ge=0)] | None = None

    @classmethod
    def of(cls, given: Json | str) -> "Arguments":
        try:
            value = msgspec.json.decode(given) if isinstance(given, str) else dict(given)
            arguments = msgspec.convert(value, cls, strict=False)
        except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
            raise InvalidRequestError(f"The arguments are not valid: {error!s:.200}.") from None
        if not (arguments.query or arguments.call_id):
            raise InvalidRequestError("Give `query` or `call_id`.")
        return arguments

    def search(self, session_id: str, owner: str | None) -> dict[str, Any]:
        """The arguments of the client's `search`."""
        where = {"session_id": session_id} if owner is None else {"owner": owner}
        how = {"order": "relevance", "fields": "snippet", "page_size": HITS_READ}
        text = (self.query or "")[:1000].encode(errors="replace").decode()  # Half an emoji is `?`.
        return {"text": text, **where, **how}

    def page(self) -> dict[str, Any]:
        """The arguments of the client's `get_result`."""
        return {"call_id": self.call_id, "offset": self.offset or 0, "limit": PAGE_CHARACTERS}


def describe_page(page: ResultText) -> str:
    if (end := page.offset + len(page.text)) < page.total:
        return f"{page.text}\n[{page.total - end} characters follow; go on with offset {end}]"
    return page.text or f"[The result has {page.total} characters.]"


def describe_hits(hits: Sequence[Hit]) -> str:
    """One line for each. The tool's own calls and answers match best, and are left out."""
    others = [hit for hit in hits if not hit.snippet.startswith((NAME, _FOUND))]
    dates = {" ".join(hit.snippet.split()): f"{hit.created_at:%Y-%m-%d}" for hit in others}
    lines = [f"[{date}] {snippet}" for snippet, date in dates.items()]
    return "\n".join([_FOUND, *lines[:MAX_HITS]]) if lines else f"{_FOUND} none."
