"""A message for people to read."""

from transom.messages import jsontext
from transom.messages.content import Call, Media, Message, Opaque, Part, Result, Text


def as_plain_text(message: Message) -> str:
    """Texts and results as they are, calls as `name(arguments)`, other parts by name."""
    return "\n".join(filter(None, map(_plain, message.parts)))


def result_lines(result: Result) -> list[str]:
    """A text for each part of a result. A block that only its provider knows is given as JSON."""
    return [jsontext.as_text(p.value) if isinstance(p, Opaque) else _plain(p) for p in result.parts]


def _plain(part: Part) -> str:
    match part:
        case Text():
            return part.text
        case Call():
            return f"{part.name}({part.arguments})"
        case Result():
            return "\n".join(map(_plain, part.parts))
        case Media():
            return f"[{part.kind}]"
        case Opaque():
            return f"[{part.type}]"
    return "[reasoning]"
