"""The histories of runs and of attempts, and each user's choice of columns."""

from dawnline.actions.queries.instances import history
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.runs import ATTEMPTS, RUNS

router = ActionRouter(tags=["history"])
router.add_list(RUNS, history.list_runs)
router.add_list(ATTEMPTS, history.list_attempts)
router.add_get("/me/columns", history.show_layout, "Get the caller's table columns.", name="show_columns")
router.add_post("/me/columns", history.save_layout, "Save the caller's table columns.", name="save_columns")
