"""Forecasts and reports. Each covers only the workflows that the caller may see."""

from dawnline.actions.queries import dashboard, forecasts
from dawnline.actions.queries.instances import attention
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.runs import CALENDAR, SLOTS_OF_DAY

router = ActionRouter(tags=["reports"])
router.add_get("/attention", attention.needs_attention, "List problems by root cause, the most serious first.")
router.add_get("/forecast", forecasts.forecast, "Forecast when today's instances end. It can take seconds.")
router.add_get("/reports/totals", dashboard.totals, "Count workflows, tasks and instances.")
router.add_get(
    "/reports/results", dashboard.results_by_day, "Count instances by state and business date, by default for 14 dates."
)
router.add_get(
    "/reports/tasks", dashboard.task_reports, "Get each task's recent durations, queue times and rows, with backfills."
)
router.add_list(CALENDAR, dashboard.calendar)
router.add_list(SLOTS_OF_DAY, dashboard.slots_of_day)
