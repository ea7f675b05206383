from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.tokens.catalog import Model

routes = Routes("Models")


@routes("GET", "/v1/models/{name}", open_ended=True)
async def read_model(request: ApiRequest, name: str) -> Model:
    """Say what Transom assumes about a model.

    Any name has an answer; `known` is false where it is a guess. The name may hold `/`.
    """
    return request.service.models.get(name)
