import asyncio

from litestar import Response

from transom.api import metrics
from transom.api.endpoint import Routes
from transom.api.request import ApiRequest

routes = Routes("Health")


@routes("GET", "/metrics")
async def read_metrics(request: ApiRequest) -> Response[bytes]:
    """Get this server's metrics, in Prometheus's text format."""
    await metrics.sample_pool(request.service)
    return Response(await asyncio.to_thread(metrics.exposition), media_type=metrics.MEDIA_TYPE)
