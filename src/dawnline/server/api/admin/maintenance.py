"""Purging, and the metrics."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from dawnline.actions.admin import metrics
from dawnline.actions.admin import purge as purging
from dawnline.server.api.context import Granted, Running

router = APIRouter(tags=["server"])
at_root = APIRouter(tags=["server"])


class MetricsResponse(Response):
    media_type = CONTENT_TYPE_PLAIN_0_0_4


@router.post("/purges")
def purge(app: Running, request: purging.PurgeRequest) -> purging.PurgeResult:
    """Remove the logs and the history that are past their time. It answers when it has finished."""
    return purging.purge(app, request)


@at_root.get("/metrics", response_class=MetricsResponse)
def read_metrics(app: Running, grant: Granted) -> MetricsResponse:
    """This server's own, in Prometheus's text format."""
    if grant.role != "metrics":  # They name every space and queue.
        app.caller.require_admin("read the metrics; `dawnline token create NAME --metrics` makes a token for them")
    return MetricsResponse(metrics.scrape(app))
