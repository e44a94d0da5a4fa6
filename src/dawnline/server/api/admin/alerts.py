"""Listing alerts, and testing the alert rules."""

from dawnline.actions.settings import alerts
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.admin import ALERTS

router = ActionRouter(tags=["alerts"])
router.add_list(ALERTS, alerts.list_alerts)
router.add_post("/alerts/test", alerts.try_alerts, "Send a test message to each channel.", name="test_alerts")
