"""Routes for the console's editors."""

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from dawnline.actions.editor import (
    checks,
    create_space,
    draft_text,
    files,
    previews,
    publish_drafts,
    revisions,
    schedules,
)
from dawnline.actions.runs.requests import SubmitResult
from dawnline.project.editing.schemas import FormFields, shapes
from dawnline.server.api.context import CurrentApp
from dawnline.server.api.project import sql
from dawnline.server.api.routing import ActionRouter

router = ActionRouter(tags=["editing"])
router.add_post("/spaces/create", create_space.create_space, "Create a space.")
router.add_get("/drafts/tree", checks.list_resources, "List the files of a space for the editor's tree.")
router.add_get("/draft/text", draft_text.read_text, "Get a draft as text.")
router.add_post("/draft/text", draft_text.save_text, "Save a draft from text or values. A conflict gives 409.")
router.add_get("/draft/check", checks.check_draft, "Check a draft, and list its problems.")
router.add_post(
    "/draft/move", files.move, "Move a file or folder, with its history, grants and references.", name="move_draft"
)
router.add_post("/draft/copy", files.copy, "Copy a draft.", name="copy_draft")
router.add_post("/draft/remove", files.remove, "Remove a draft, unless it is online or in use.", name="remove_draft")
router.add_get("/draft/revisions", revisions.list_revisions, "List the revisions of a draft.")
router.add_post("/draft/revisions", revisions.commit, "Save a draft as a new revision.", name="commit_draft")
router.add_get("/draft/revisions/diff", revisions.diff_revisions, "Compare two revisions of a draft.")
router.add_post("/draft/revert", revisions.revert, "Restore an earlier revision of a draft.", name="revert_draft")
router.add_get("/draft/script", previews.preview_script, "Preview a script with its values.")
router.add_get("/drafts/changes", publish_drafts.list_changes, "List the drafts that are not published.")
router.add_get("/drafts/diff", publish_drafts.diff_draft, "Compare a draft with its published version.")
router.add_get("/drafts/upstreams", schedules.list_upstreams, "Search the workflows that a draft can depend on.")
router.add_post("/previews/schedule", schedules.preview_schedule, "Preview the slots of a schedule.")
router.add_post("/previews/dependency", schedules.preview_dependency, "Preview what a dependency selects.")
router.add_get("/workflows/schedule", schedules.read_schedule, "Get the online schedule.", name="read_online_schedule")
router.add_post("/workflows/schedule", schedules.reschedule, "Change only the online schedule. No draft is published.")


@router.get("/forms")
def read_forms() -> FormFields:
    """Get the keys of each kind of file and of each task type."""
    return shapes()


@router.post("/drafts/test")
def try_draft(app: CurrentApp, request: publish_drafts.TestRunRequest) -> SubmitResult:
    """Run a workflow's drafts as an ad hoc instance, which satisfies no dependency and sends no alert."""
    return publish_drafts.try_draft(app, request)


@router.post("/previews/columns")
async def preview_columns(app: CurrentApp, request: previews.ColumnQuery, http: Request) -> list[str]:
    """Get the column names of a table or query."""
    query = await run_in_threadpool(previews.column_query, app, request)
    return (await sql.query(app, query, http)).columns
