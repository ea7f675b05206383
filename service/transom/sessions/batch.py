"""The messages that a request brings."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Raw

from transom.compose.intake import FullEntry, NewEntry, read_all
from transom.errors import InvalidRequestError, TooLargeError
from transom.messages import FORMATS, FormatName
from transom.runtime.service import Service
from transom.runtime.threads import offload_text
from transom.sessions import ids
from transom.sessions.shapes import Messages

_SIGNS_OF_A_MESSAGE = {"message", *(key for f in FORMATS.values() for key in f.message_keys)}
_OPENS_AS_A_MESSAGE = re.compile(rb'{\s*"(?:%s)"' % "|".join(_SIGNS_OF_A_MESSAGE).encode())
_OUTLINE = msgspec.json.Decoder(list[Raw] | dict[str, Raw])


class Batch:
    """Checks and counts messages once, however many attempts their write takes."""

    def __init__(
        self, service: Service, messages: Sequence[bytes | Raw], first_position: int = 0
    ) -> None:
        if len(messages) > (limit := service.settings.max_request_messages):
            raise TooLargeError(f"A request may hold {limit} messages, not {len(messages)}.")
        self.messages = messages
        self._service = service
        self._first_position = first_position
        self._read: dict[tuple[str, FormatName], list[NewEntry] | InvalidRequestError] = {}
        self._endings: dict[int, Batch] = {}

    def ending(self, start: int) -> "Batch":
        """The messages from the position `start` on. A sync counts only those that are new."""
        if start and start not in self._endings:
            self._endings[start] = Batch(self._service, self.messages[start:], start)
        return self._endings.get(start, self)

    async def entries(self, model: str, format: FormatName) -> list[NewEntry]:
        read = await self.prepare(model, format)
        if isinstance(read, InvalidRequestError):
            raise read
        return read

    async def prepare(self, model: str, format: FormatName) -> list[NewEntry] | InvalidRequestError:
        """Like `entries`, but returns an error instead of raising it.

        This is for counting before the lock is taken, when the model and format are not certain.
        """
        if (model, format) not in self._read:
            size = sum(map(len, self.messages))
            try:
                self._read[model, format] = await offload_text(
                    lambda: self._count(model, format), size
                )
            except InvalidRequestError as error:
                self._read[model, format] = error
        return self._read[model, format]

    def _count(self, model: str, format: FormatName) -> list[NewEntry]:
        counter = self._service.models.counter(model, format)
        entries = read_all(self.messages, FORMATS[format], counter, self._first_position)
        for position, entry in enumerate(entries, self._first_position):
            check_labels(self._service, entry, position)
        return entries


def check_labels(service: Service, entry: FullEntry, position: int = 0) -> None:
    """Check a message's metadata and its external id."""
    if entry.metadata and len(entry.metadata) > (
        limit := service.settings.max_message_metadata_bytes
    ):
        raise InvalidRequestError(
            f"The message at position {position} has over {limit} bytes of `metadata`.",
            position=position,
        )
    check_external_id(entry.external_id, position)


def check_external_id(external_id: str | None, position: int) -> None:
    if external_id is not None:
        what = f"The `external_id` at position {position}"
        ids.check_not_blank(what, ids.check_name(what, external_id))


def unpack(body: Raw) -> Messages:
    """Read one message, an array of them, or an object with `messages`."""
    if _OPENS_AS_A_MESSAGE.match(memoryview(body)):  # This saves parsing a large one twice.
        return Messages(messages=[body])
    try:
        outline = _OUTLINE.decode(body)
        if isinstance(outline, list):
            return Messages(messages=outline)
        if not outline or not outline.keys().isdisjoint(_SIGNS_OF_A_MESSAGE):
            return Messages(messages=[body])
        sent = msgspec.json.decode(body, type=Messages)
        if "messages" not in outline and not sent.rewinds:
            raise InvalidRequestError("The body has no `messages`.")
        return sent
    except msgspec.ValidationError as error:
        raise InvalidRequestError(f"The messages are not valid: {error!s:.400}.") from None
