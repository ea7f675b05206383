"""Tells which messages version 0.1 counted wrongly, under a stamp that is still in use.

Raising `FORMULA_VERSION` would correct them too, but would have every old message counted again.
"""

from transom.messages.content import Media, Message, Opaque, Part, Result
from transom.messages.formats import anthropic, chat_reasoning, chat_signatures, wrapped_media
from transom.tokens.opaque import take_apart

_UNCOUNTED = {*chat_reasoning.FIELDS, chat_signatures.FIELD, anthropic.DOCUMENT_NOTES}
_UNCOUNTED -= {"reasoning_content"}
_WRAPPER = wrapped_media.WRAPPER.encode()


def was_miscounted(message: Message, text: bytes) -> bool:
    """`text` is the message's JSON. A wrong yes only costs the time to count it again."""

    def affects(part: Part) -> bool:
        match part:
            case Result():
                return any(map(affects, part.parts))
            case Media():
                return part.kind == "audio" or (part.kind == "file" and _WRAPPER in text)
            case Opaque():
                return part.type in _UNCOUNTED or any(
                    media.kind == "audio" for media in take_apart(part.value).attachments
                )
        return False

    return any(map(affects, message.parts))
