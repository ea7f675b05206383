from typing import Literal

from msgspec import Struct

from transom.api.endpoint import Routes
from transom.api.request import ApiRequest

routes = Routes("Health")


class Health(Struct):
    status: Literal["ok"] = "ok"


@routes("GET", "/healthz", public=True)
async def check_health(request: ApiRequest) -> Health:
    """Say that the process lives."""
    return Health()


@routes("GET", "/readyz", public=True)
async def check_readiness(request: ApiRequest) -> Health:
    """Say that the database answers."""
    await request.service.database.ping()
    return Health()
