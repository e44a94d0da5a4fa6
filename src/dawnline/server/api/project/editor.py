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
def create_space(runtime: Running, request: founding.NewSpace) -> PublishResult:
    return founding.create_space(runtime, request)


@router.get("/drafts/tree")
def list_resources(runtime: Running, query: Annotated[SpaceFilter, Query()]) -> checks.ProjectFiles:
    return checks.list_resources(runtime, query)


@router.get("/draft/text")
def read_text(runtime: Running, query: Annotated[DraftQuery, Query()]) -> draft_text.DraftText:
    return draft_text.read_text(runtime, query)


@router.post("/draft/text")
def save_text(runtime: Running, edit: draft_text.TextEdit) -> draft_text.DraftText:
    """Save a draft as text, or as the values that it is to hold. Another's edit in between is answered with 409."""
    return draft_text.save_text(runtime, edit)


@router.get("/draft/check")
def check_draft(runtime: Running, query: Annotated[DraftQuery, Query()]) -> checks.DraftCheck:
    return checks.check_draft(runtime, query)


@router.post("/draft/move")
def move_draft(runtime: Running, request: files.MoveRequest) -> files.ChangedFiles:
    """Rename or move a file or a folder. History, grants and references follow."""
    return files.move(runtime, request)


@router.post("/draft/copy")
def copy_draft(runtime: Running, request: files.MoveRequest) -> files.ChangedFiles:
    return files.copy(runtime, request)


@router.post("/draft/remove")
def remove_draft(runtime: Running, request: files.RemoveRequest) -> files.ChangedFiles:
    """It is refused for what is online or in use."""
    return files.remove(runtime, request)


@router.get("/draft/revisions")
def list_revisions(
    runtime: Running, query: Annotated[revisions.RevisionListing, Query()]
) -> Page[revisions.RevisionView]:
    return revisions.list_revisions(runtime, query)


@router.post("/draft/revisions")
def commit_draft(runtime: Running, request: revisions.CommitRequest) -> revisions.RevisionView:
    return revisions.commit(runtime, request)


@router.get("/draft/revisions/diff")
def diff_revisions(runtime: Running, query: Annotated[revisions.RevisionQuery, Query()]) -> revisions.RevisionDiff:
    return revisions.diff_revisions(runtime, query)


@router.post("/draft/revert")
def revert_draft(runtime: Running, request: revisions.RevertRequest) -> draft_text.DraftText:
    return revisions.revert(runtime, request)


@router.get("/draft/script")
def preview_script(
    runtime: Running, query: Annotated[script_preview.ScriptQuery, Query()]
) -> script_preview.ScriptPreview:
    return script_preview.preview_script(runtime, query)


@router.get("/drafts/changes")
def list_changes(runtime: Running, query: Annotated[SpaceFilter, Query()]) -> list[publish_drafts.DraftChange]:
    return publish_drafts.list_changes(runtime, query)


@router.get("/drafts/diff")
def diff_draft(
    runtime: Running, query: Annotated[publish_drafts.DraftWorkflowQuery, Query()]
) -> publish_drafts.DraftDiff:
    return publish_drafts.diff_draft(runtime, query)


@router.get("/drafts/upstreams")
def list_upstreams(
    runtime: Running, query: Annotated[upstreams.UpstreamQuery, Query()]
) -> list[upstreams.UpstreamView]:
    return upstreams.list_upstreams(runtime, query)


@router.post("/drafts/test", response_model=SubmitResult)
def try_draft(runtime: Running, request: test_runs.TestRunRequest) -> Response:
    """Run a workflow's drafts as an ad hoc instance, which satisfies no dependency and sends no alert."""
    return Response(test_runs.try_draft(runtime, request), media_type="application/json")


@router.post("/previews/schedule")
def preview_schedule(runtime: Running, request: schedule_preview.ScheduleValues) -> schedule_preview.SchedulePreview:
    return schedule_preview.preview_schedule(runtime, request)


@router.post("/previews/dependency")
def preview_dependency(
    runtime: Running, request: schedule_preview.DependencyValues
) -> schedule_preview.DependencyPreview:
    return schedule_preview.preview_dependency(runtime, request)


@router.post("/previews/columns")
async def preview_columns(runtime: Running, request: columns.ColumnQuery, http: Request) -> list[str]:
    query = await run_in_threadpool(columns.column_query, runtime, request)
    return (await sql.query(runtime, query, http)).columns


@router.get("/workflows/schedule")
def read_online_schedule(runtime: Running, query: Annotated[VersionQuery, Query()]) -> online_schedule.OnlineSchedule:
    return online_schedule.read_schedule(runtime, query)


@router.post("/workflows/schedule")
def reschedule(runtime: Running, request: online_schedule.RescheduleRequest) -> PublishResult:
    """Put a version online that differs from the online one in its schedule alone. No draft is published."""
    return online_schedule.reschedule(runtime, request)
