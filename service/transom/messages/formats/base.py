"""The interface that each provider's format implements."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Literal, TypeAlias

from msgspec import Struct

from transom.messages.content import Body, Call, Message, Slot, Tool
from transom.messages.dialects import Dialect
from transom.messages.effects import Tie
from transom.messages.formats import unsupported

Lose: TypeAlias = Callable[[str], None]
"""A callback that is given the name of each thing that a format cannot express."""


class MalformedError(ValueError):
    """A message breaks its format. The text completes the sentence "The message ..."."""


class Format(ABC):
    """All that Transom knows about one provider's JSON.

    A format needs a `name`, a `vendor` and the three abstract methods. The rest has defaults that
    suit a provider whose messages have `role` and `content`, and who has no special rules.
    """

    name: ClassVar[str]
    """What callers pass as `format`."""
    vendor: ClassVar[str]
    """Whose format it is, for error messages."""
    message_keys: ClassVar[tuple[str, ...]] = ("role", "content")
    """Every message has one of these keys, which tells it from an object that holds messages."""
    schema: ClassVar[type[Struct] | None] = None
    """The outline of a message, for the OpenAPI document. Requests are not checked against it."""
    needs_model: ClassVar[bool] = False
    """Whether callers must name a model, because the server's default is another vendor's."""
    start_on: ClassVar[Literal["any", "user"]] = "any"
    """The default of the policy's `start_on` for windows in this format."""
    legal_id: ClassVar[re.Pattern[str]] = re.compile(r".+", re.DOTALL)
    """The call ids that the provider accepts."""
    unique_ids: ClassVar[bool] = False
    """Whether the provider refuses a call id that another step has used."""
    one_result_message: ClassVar[bool] = False
    """Whether all the results of a step travel in one message. See `split` and `join`."""
    results_stand_alone: ClassVar[bool] = False
    """With `one_result_message`, whether what the user says beside them needs its own message."""
    results_in_order: ClassVar[bool] = False
    """Whether the provider may go by the order of results, so that it must be that of the calls."""
    has_system_field: ClassVar[bool] = False
    """Whether system text goes in a field beside the messages. See `system_field`."""
    system_in_messages: ClassVar[bool] = True
    """With `has_system_field`, whether a model that allows it may have some among the messages."""
    host: ClassVar[str | None] = None
    """The cloud that serves models in this format, if it adds framing of its own."""
    itemises_replies: ClassVar[bool] = False
    """Whether a reply's reasoning, text and calls are separate messages."""
    signs_thinking: ClassVar[bool] = False
    """Whether thinking has a signature, by which a model can tie it to what came before it."""
    names_documents: ClassVar[bool] = False
    """Whether no two documents of a request may have one name. See `named_documents`."""
    compaction_leads: ClassVar[bool] = False
    """Whether the model sees nothing that stands before a compaction."""
    readable_compaction: ClassVar[bool] = False
    """Whether a compaction is read as a `Compaction`, so that it can be converted."""

    @abstractmethod
    def read(self, body: Body) -> Message:
        """Read a message into neutral parts, or raise `MalformedError`."""

    @abstractmethod
    def write(self, message: Message, lose: Lose) -> list[Body]:
        """Write neutral parts as messages of this format. The list may be empty."""

    @abstractmethod
    def stand_in(self, call: Call, text: str) -> Body | None:
        """A result for a call that has none, or None if the call may go unanswered."""

    def calls_to_resume(self, bodies: list[Body]) -> set[str]:
        """The calls that the caller's SDK runs by itself if a request ends on these messages.

        `bodies` are a reply and the answers to it. A stand-in would keep those calls from running.
        """
        return set()

    def check_new(self, body: Body) -> None:
        """Raise `MalformedError` for a message that must not be stored.

        This is for rules that are newer than some stored messages. `read` cannot enforce those,
        because it must go on reading whatever any release has accepted.
        """
        if (sign := unsupported.sign_in(body)) and sign.owner != self.name:
            raise MalformedError(f"has {sign.what}, which belongs to {sign.whose}")

    def tidy(self, body: Body) -> Body | None:
        """Mend what the provider would refuse.

        Returns `body` itself if it needs no change, and None if nothing of it can be sent.
        """
        return body

    def tidy_for(self, body: Body, dialect: Dialect) -> Body | None:
        """Like `tidy`, but leaves alone what this dialect is known to take."""
        return self.tidy(body)

    def tidy_final_reply(self, body: Body) -> Body:
        """Like `tidy`, for rules that apply only to an assistant message that ends a request."""
        return body

    def adapt(self, body: Body, dialect: Dialect) -> list[Body]:
        """Mend a tidy message by a dialect's rules. Returns `[body]` if it needs no change.

        `traits` must flag each message that this may change. See `Dialect.suspect_traits`.
        """
        return [body]

    def merge(self, bodies: list[Body]) -> Body | None:
        """Neighbouring messages of one role as one message, or None if they cannot be merged."""
        return self.join(bodies) if self.one_result_message else None

    def one_call_each(self, body: Body) -> list[Body]:
        """Split a message with parallel calls into one for each call, if the format can."""
        return [body]

    def text_block(self, text: str) -> Body:
        """A block of text, to stand in place of a `Media.block`."""
        return {"type": "text", "text": text}

    def named_documents(self, body: Body) -> list[tuple[Body, Slot]]:
        """With `names_documents`, each document's block and the slot of its name, in order."""
        return []

    def item_id(self, body: bytes) -> str | None:
        """The id that the provider gave to a message with the trait `FOLLOWER`."""
        return None

    def has_illegal_item_id(self, body: Body) -> bool:
        return False

    def without_item_id(self, body: Body) -> Body | None:
        """The message without that id; None if it means nothing without."""
        return body

    def system_message(self, content: Any, old: Body | None = None) -> Body:
        """A session's system prompt. In place of an `old` one, it keeps the other fields."""
        return {**(old or {"role": "system"}), "content": content}

    def traits(self, body: Body) -> int:
        """The traits (see `facts`) that show in the JSON but not in the neutral parts."""
        return 0

    def effect(self, body: Body) -> int:
        """What a message does to the rest of the conversation. See `effects`."""
        return 0

    def ties(self, body: Body) -> list[Tie]:
        """What binds a message to others, beyond the calls and results that `read` finds."""
        return []

    def without_ties(self, body: Body, ids: Collection[str]) -> Body | None:
        """The message without what opens, joins or closes these ties; None if that is all of it."""
        return body

    def without_settings(self, body: Body) -> Body | None:
        """The text of a message whose effect is a setting, or None if it has no text."""
        return None

    def merged_settings(self, earlier: Body, later: Body) -> Body | None:
        """One message with the effect of two settings, or None if there can be none."""
        return None

    def split_at_compaction(self, body: Body) -> list[Body]:
        """A message that ends on its compaction, and one for whatever follows that."""
        return [body]

    def without_attribution(self, message: bytes) -> bytes:
        """A message's JSON without any block that only tells the provider which app is asking."""
        return message

    def without_thinking(self, body: Body) -> Body | None:
        """The message without its thinking and whatever refers to it; None if nothing is left."""
        return body

    def split(self, body: Body) -> list[Body]:
        """Split a message that carries results into one for each result, then one for the rest.

        A format must override this if one message can hold a result and anything else.
        """
        if len(self.read(body).parts) > 1:
            raise NotImplementedError(f"The format {self.name} needs `split`.")
        return [body]

    def join(self, bodies: list[Body]) -> Body:
        """The reverse of `split`. Only a format with `one_result_message` needs it."""
        raise NotImplementedError

    def system_field(self, bodies: list[Body], lose: Callable[[int], None]) -> Any:
        """Merge system messages into one value. Only a format with `has_system_field` needs it.

        `lose` is given the index of each message that held something that the field cannot.
        """
        raise NotImplementedError

    def cache_marks(self, value: Any) -> list[tuple[Any, str | int]]:
        """The marks for the prompt cache in a message or a list of tools, in order.

        Each is given as its container and its key there, for `remove_cache_mark`.
        """
        return []

    def remove_cache_mark(self, container: Any, key: str | int) -> None:
        del container[key]

    def add_cache_mark(self, body: Body, dialect: Dialect) -> bool:
        """Mark the end of a message for the prompt cache, in place. False if it cannot be."""
        return False

    def unwrap_tools(self, tools: Any, choice: Any) -> tuple[Any, Any]:
        """`tools` as a list for `read_tool`, and `tool_choice` as Anthropic would spell it.

        What is not in this provider's shape is returned as it is.
        """
        return tools, choice

    def read_tool(self, tool: Body) -> list[Tool]:
        """The functions that one entry of `tools` defines, if it has this provider's shape."""
        return []

    def for_sdk(self, body: Body) -> None:
        """Change a decoded message, in place, where the provider's Python SDK takes no JSON."""
        return

    def recognises(self, body: Body) -> bool:
        """Whether a message of unknown origin can only be in this format. Imports use it."""
        return False
