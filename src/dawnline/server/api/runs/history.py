"""The histories of runs and of attempts, and each user's choice of columns."""

from dawnline.actions.queries.instances import history
from dawnline.actions.queries.reports import column_layouts
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.runs import ATTEMPTS, RUNS

router = ActionRouter(tags=["history"])
router.add_list(RUNS, history.list_runs)
router.add_list(ATTEMPTS, history.list_attempts)
router.add_get(
    "/me/columns", column_layouts.show_layout, "Get the columns that the caller shows in a table.", name="show_columns"
)
router.add_post(
    "/me/columns", column_layouts.save_layout, "Save the columns that the caller shows in a table.", name="save_columns"
)
