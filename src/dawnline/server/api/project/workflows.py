"""Workflows and their versions."""

from typing import Annotated

from fastapi.exceptions import RequestValidationError
from pydantic import SkipValidation, ValidationError

from dawnline.actions.publishing import lifecycle
from dawnline.actions.publishing.publish import Publication, PublishResult, publish
from dawnline.actions.queries.instances.listing import task_grid
from dawnline.actions.queries.workflows import details, listing, versions
from dawnline.gc_tuning import creating_definitions
from dawnline.server.api.context import CurrentApp
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.project import EVENTS, VERSIONS, WORKFLOWS

router = ActionRouter(tags=["workflows"])
router.add_list(WORKFLOWS, listing.list_workflows)
router.add_post("/workflows/online", lifecycle.put_online, "Put versions online. Past slots run only with `catchup`.")
router.add_post(
    "/workflows/offline", lifecycle.take_offline, "Take workflows offline, and cancel their waiting instances."
)
router.add_post("/workflows/freeze", lifecycle.freeze, "Freeze each `WORKFLOW` or `WORKFLOW:TASK`.")
router.add_post("/workflows/unfreeze", lifecycle.unfreeze, "Unfreeze workflows or tasks, and release held instances.")
router.add_post("/workflows/timer", lifecycle.switch_timer, "Override the key `timer`. Past slots do not run.")
router.add_list(VERSIONS, versions.list_versions)
router.add_get("/diff", versions.diff_versions, "Compare two versions of a workflow.")
router.add_list(EVENTS, details.list_events)
router.add_get("/schedule", details.schedule_plan, "Get a workflow's past and future instances, and its backfills.")
router.add_get("/workflows/facets", details.workflow_facets, "List the folders, owners and task types to filter by.")
router.add_get("/workflows/detail", details.workflow_detail, "Get a workflow with its tasks and run parameters.")
router.add_get("/workflows/grid", task_grid, "Get the state of each task in the latest instances.")
router.add_get("/workflows/slots", details.slots_of_date, "List the slots of one business date, up to 1,500.")
router.add_get("/workflows/code", versions.version_code, "Get a version's definition, or one of its tasks or files.")
router.add_get("/inventory", listing.take_inventory, "Get the digests of everything published in a space.")


@router.post("/publications", name="publish")
def publish_project(app: CurrentApp, publication: Annotated[Publication, SkipValidation]) -> PublishResult:
    """Publish workflows and put them online: all or none."""
    body: object = publication
    uploads = body.get("workflows") if isinstance(body, dict) else None
    with creating_definitions(len(uploads) if isinstance(uploads, dict) else 0):
        return publish(app, _validated(body))


def _validated(body: object) -> Publication:
    """Validates the body here. FastAPI would do it in the event loop, and a large body would block other requests."""
    try:
        return Publication.model_validate(body)
    except ValidationError as failure:
        raise RequestValidationError([{**each, "loc": ("body", *each["loc"])} for each in failure.errors()]) from None
