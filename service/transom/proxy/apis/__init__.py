"""The APIs whose requests are stored and fitted. Each is one module, and one entry here."""

from transom.proxy.apis.base import Api
from transom.proxy.apis.chat import ChatCompletions
from transom.proxy.apis.messages import Messages
from transom.proxy.apis.responses import Responses

APIS: tuple[Api, ...] = (ChatCompletions(), Responses(), Messages())


def api_at(path: str) -> Api | None:
    path = path.removesuffix("/")
    return next((api for api in APIS if path.endswith(api.path)), None)


def error_shape_for(path: str, *, has_anthropic_version: bool) -> Api:
    """The API whose errors a client expects, on any path. Anthropic's SDKs send their version."""
    return api_at(path) or (Messages() if has_anthropic_version else ChatCompletions())
