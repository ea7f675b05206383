"""Creating, reading, updating and deleting conversations."""

from typing import Final

from msgspec import Raw

from transom.conversations import references
from transom.conversations.shapes import Conversation, DeletedConversation, NewConversation
from transom.errors import SessionNotFoundError
from transom.messages.formats.openai_responses import OpenAIResponses
from transom.runtime.caller import Attempt, Caller, Outcome
from transom.sessions import ids, lifecycle, metadata
from transom.sessions.lookup import get_session
from transom.sessions.shapes import NewSession
from transom.sessions.write import Write, write_session
from transom.store.sessions import SessionRow

FORMAT: Final = OpenAIResponses.name


async def create(caller: Caller, new: NewConversation) -> Outcome[Conversation]:
    if found := references.among(new.items or []):  # A new conversation has nothing to refer to.
        raise references.unresolved(*min(found.items()))
    session_id = await lifecycle.made_up_id(caller, "conv_")
    wanted = NewSession(id=session_id, format=FORMAT, messages=new.items, metadata=new.metadata)
    made = await lifecycle.create(caller, wanted)
    created_at = int(made.value.created_at.timestamp())
    conversation = Conversation(id=session_id, created_at=created_at, metadata=made.value.metadata)
    return Outcome(conversation, made.etag)


async def read(caller: Caller, session_id: str) -> Outcome[Conversation]:
    return view(checked(await get_session(caller, session_id)))


async def update(caller: Caller, session_id: str, given: Raw) -> Outcome[Conversation]:
    """The metadata is replaced, where a session's PATCH would merge."""

    async def apply(write: Write) -> Outcome[Conversation]:
        if (new := metadata.checked(given)) != checked(write.session).metadata:
            await metadata.set_on_session(write, new)
            write.touch()
        return view(write.session)

    return (
        await write_session(caller, session_id, apply, lambda _: read(caller, session_id))
    ).value


async def delete(caller: Caller, session_id: str, attempt: Attempt | None) -> DeletedConversation:
    async def apply(write: Write) -> None:
        checked(write.session)
        await lifecycle.erase(write)

    try:
        await write_session(caller, session_id, apply)
    except SessionNotFoundError as error:
        # A retry finds nothing if the first attempt succeeded.
        if attempt is None or attempt.number == 0 or "format" in error.extra:
            raise
    return DeletedConversation(id=session_id)


def checked(session: SessionRow) -> SessionRow:
    """Only a session in the Responses format is a conversation."""
    if session.format != FORMAT:
        raise SessionNotFoundError(
            f"The session {session.id!r} is not a conversation: its format is {session.format}, "
            f"not {FORMAT}.",
            format=session.format,
        )
    return session


def view(session: SessionRow) -> Outcome[Conversation]:
    created_at, labels = int(session.created_at.timestamp()), Raw(session.metadata)
    conversation = Conversation(id=session.id, created_at=created_at, metadata=labels)
    return Outcome(conversation, ids.etag(session))
