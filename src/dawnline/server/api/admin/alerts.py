"""What has been sent, and trying the rules."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.common.responses import Page
from dawnline.actions.settings import alerts
from dawnline.server.api.context import Running

router = APIRouter(tags=["alerts"])


@router.get("/alerts")
def list_alerts(app: Running, query: Annotated[alerts.AlertQuery, Query()]) -> Page[alerts.AlertView]:
    """The newest first."""
    return alerts.list_alerts(app, query)


@router.post("/alerts/test")
def test_alerts(app: Running, trial: alerts.AlertTestRequest) -> list[alerts.AlertTestResult]:
    """Sends one message to each channel, and waits for the results."""
    return alerts.try_alerts(app, trial)
