from msgspec import Struct

from transom.api.endpoint import Routes
from transom.api.request import ApiRequest

routes = Routes("Access")


class Access(Struct):
    tenant: str
    read_only: bool
    key_required: bool


@routes("GET", "/v1/access")
async def read_access(request: ApiRequest) -> Access:
    """Say whose sessions this caller sees, and whether it may change them."""
    return Access(request.tenant, request.grant.read_only, await request.requires_key())
