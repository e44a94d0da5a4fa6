"""Purging, and the metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from dawnline.actions.admin import metrics, purge
from dawnline.server.api.context import CurrentApp, CurrentGrant
from dawnline.server.api.routing import ActionRouter

router = ActionRouter(tags=["server"])
root_router = APIRouter(tags=["server"])
router.add_post("/purges", purge.purge, "Remove expired logs and history. The answer comes when that is done.")


class MetricsResponse(Response):
    media_type = CONTENT_TYPE_PLAIN_0_0_4


@root_router.get("/metrics", response_class=MetricsResponse)
def read_metrics(app: CurrentApp, grant: CurrentGrant) -> MetricsResponse:
    """Get this server's metrics in the Prometheus text format."""
    if grant.role != "metrics":  # The metrics name every space and queue.
        app.caller.require_admin("read the metrics; `dawnline token create NAME --metrics` makes a token for them")
    return MetricsResponse(metrics.scrape(app))
