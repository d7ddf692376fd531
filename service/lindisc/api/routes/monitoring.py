"""`/health` and `/metrics`."""

import orjson
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import Response

from lindisc import __version__
from lindisc.api.access import Access
from lindisc.api.routing import Operation, Routes, json_reply
from lindisc.api.service import service_of
from lindisc.schemas.common import Health

routes = Routes("monitoring")


@routes.add(Operation("GET", "/health", "getHealth", Access.OPEN, {200: ("The service is up.", Health)}))
async def get_health(request: Request) -> Response:
    """Check that the service is up."""
    return json_reply(orjson.dumps({"status": "ok", "version": __version__}))


@routes.add(Operation("GET", "/metrics", "getMetrics", Access.READ, {200: ("The metrics.", "text/plain")}))
def get_metrics(request: Request) -> Response:
    """Read the Prometheus metrics of all workers."""
    service = service_of(request)
    return Response(service.metrics.render(service.context.models.count()), media_type=CONTENT_TYPE_LATEST)
