"""What the console's editors call."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import Page
from dawnline.actions.editor import (
    checks,
    columns,
    draft_text,
    files,
    online_schedule,
    publish_drafts,
    revisions,
    schedule_preview,
    script_preview,
    test_runs,
    upstreams,
)
from dawnline.actions.editor import create_space as founding
from dawnline.actions.publishing.drafts import DraftQuery
from dawnline.actions.publishing.publish import PublishResult
from dawnline.actions.queries.workflows.versions import VersionQuery
from dawnline.actions.runs.requests import SubmitResult
from dawnline.project.editing.form_fields import FormFields, shapes
from dawnline.server.api.context import Running
from dawnline.server.api.project import sql

router = APIRouter(tags=["editing"])


@router.get("/forms")
def read_forms() -> FormFields:
    """The keys of each kind of file and of each type of task."""
    return shapes()


@router.post("/spaces/create")
def create_space(app: Running, request: founding.NewSpace) -> PublishResult:
    return founding.create_space(app, request)


@router.get("/drafts/tree")
def list_resources(app: Running, query: Annotated[SpaceFilter, Query()]) -> checks.ProjectFiles:
    return checks.list_resources(app, query)


@router.get("/draft/text")
def read_text(app: Running, query: Annotated[DraftQuery, Query()]) -> draft_text.DraftText:
    return draft_text.read_text(app, query)


@router.post("/draft/text")
def save_text(app: Running, edit: draft_text.TextEdit) -> draft_text.DraftText:
    """Save a draft as text, or as the values that it is to hold. Another's edit in between is answered with 409."""
    return draft_text.save_text(app, edit)


@router.get("/draft/check")
def check_draft(app: Running, query: Annotated[DraftQuery, Query()]) -> checks.DraftCheck:
    return checks.check_draft(app, query)


@router.post("/draft/move")
def move_draft(app: Running, request: files.MoveRequest) -> files.ChangedFiles:
    """Rename or move a file or a folder. History, grants and references follow."""
    return files.move(app, request)


@router.post("/draft/copy")
def copy_draft(app: Running, request: files.MoveRequest) -> files.ChangedFiles:
    return files.copy(app, request)


@router.post("/draft/remove")
def remove_draft(app: Running, request: files.RemoveRequest) -> files.ChangedFiles:
    """It is refused for what is online or in use."""
    return files.remove(app, request)


@router.get("/draft/revisions")
def list_revisions(app: Running, query: Annotated[revisions.RevisionListing, Query()]) -> Page[revisions.RevisionView]:
    return revisions.list_revisions(app, query)


@router.post("/draft/revisions")
def commit_draft(app: Running, request: revisions.CommitRequest) -> revisions.RevisionView:
    return revisions.commit(app, request)


@router.get("/draft/revisions/diff")
def diff_revisions(app: Running, query: Annotated[revisions.RevisionQuery, Query()]) -> revisions.RevisionDiff:
    return revisions.diff_revisions(app, query)


@router.post("/draft/revert")
def revert_draft(app: Running, request: revisions.RevertRequest) -> draft_text.DraftText:
    return revisions.revert(app, request)


@router.get("/draft/script")
def preview_script(app: Running, query: Annotated[script_preview.ScriptQuery, Query()]) -> script_preview.ScriptPreview:
    return script_preview.preview_script(app, query)


@router.get("/drafts/changes")
def list_changes(app: Running, query: Annotated[SpaceFilter, Query()]) -> list[publish_drafts.DraftChange]:
    return publish_drafts.list_changes(app, query)


@router.get("/drafts/diff")
def diff_draft(app: Running, query: Annotated[publish_drafts.DraftWorkflowQuery, Query()]) -> publish_drafts.DraftDiff:
    return publish_drafts.diff_draft(app, query)


@router.get("/drafts/upstreams")
def list_upstreams(app: Running, query: Annotated[upstreams.UpstreamQuery, Query()]) -> list[upstreams.UpstreamView]:
    return upstreams.list_upstreams(app, query)


@router.post("/drafts/test", response_model=SubmitResult)
def try_draft(app: Running, request: test_runs.TestRunRequest) -> Response:
    """Run a workflow's drafts as an ad hoc instance, which satisfies no dependency and sends no alert."""
    return Response(test_runs.try_draft(app, request), media_type="application/json")


@router.post("/previews/schedule")
def preview_schedule(app: Running, request: schedule_preview.ScheduleValues) -> schedule_preview.SchedulePreview:
    return schedule_preview.preview_schedule(app, request)


@router.post("/previews/dependency")
def preview_dependency(app: Running, request: schedule_preview.DependencyValues) -> schedule_preview.DependencyPreview:
    return schedule_preview.preview_dependency(app, request)


@router.post("/previews/columns")
async def preview_columns(app: Running, request: columns.ColumnQuery, http: Request) -> list[str]:
    query = await run_in_threadpool(columns.column_query, app, request)
    return (await sql.query(app, query, http)).columns


@router.get("/workflows/schedule")
def read_online_schedule(app: Running, query: Annotated[VersionQuery, Query()]) -> online_schedule.OnlineSchedule:
    return online_schedule.read_schedule(app, query)


@router.post("/workflows/schedule")
def reschedule(app: Running, request: online_schedule.RescheduleRequest) -> PublishResult:
    """Put a version online that differs from the online one in its schedule alone. No draft is published."""
    return online_schedule.reschedule(app, request)
