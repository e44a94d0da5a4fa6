"""Workflows and their versions."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.exceptions import RequestValidationError
from pydantic import SkipValidation, ValidationError

from dawnline.actions.common.responses import NamedPage, Page
from dawnline.actions.publishing import lifecycle
from dawnline.actions.publishing import publish as publishing
from dawnline.actions.queries.workflows import events, listing, versions
from dawnline.gc_tuning import lasting
from dawnline.server.api.context import Running

router = APIRouter(tags=["workflows"])


@router.get("/workflows")
def list_workflows(app: Running, query: Annotated[listing.WorkflowQuery, Query()]) -> NamedPage[listing.WorkflowView]:
    return listing.list_workflows(app, query)


@router.get("/inventory")
def take_inventory(app: Running, space: str) -> listing.SpaceInventory:
    """The digests of what is published in a space, to compare a project with."""
    return listing.take_inventory(app, space)


@router.post("/publications")
def publish(app: Running, publication: Annotated[publishing.Publication, SkipValidation]) -> publishing.PublishResult:
    """Publish workflows and put them online: all of them, or none."""
    body: object = publication
    uploads = body.get("workflows") if isinstance(body, dict) else None
    with lasting(len(uploads) if isinstance(uploads, dict) else 0):
        return publishing.publish(app, _validated(body))


def _validated(body: object) -> publishing.Publication:
    """FastAPI would do this in the event loop, where thousands of workflows keep every other request waiting."""
    try:
        return publishing.Publication.model_validate(body)
    except ValidationError as failure:
        raise RequestValidationError([{**each, "loc": ("body", *each["loc"])} for each in failure.errors()]) from None


@router.post("/workflows/online")
def put_online(app: Running, request: lifecycle.OnlineRequest) -> lifecycle.LifecycleResult:
    """Put a published version online. Nothing from the past fires, unless `catchup` asks for it."""
    return lifecycle.put_online(app, request)


@router.post("/workflows/offline")
def take_offline(app: Running, request: lifecycle.OfflineRequest) -> lifecycle.LifecycleResult:
    """Stop new instances, cancel waiting ones and let running ones finish."""
    return lifecycle.take_offline(app, request)


@router.post("/workflows/freeze")
def freeze(app: Running, request: lifecycle.WorkflowsRequest) -> lifecycle.FreezeResult:
    """Hold every task that has not started, of each `WORKFLOW` or `WORKFLOW:TASK`."""
    return lifecycle.freeze(app, request)


@router.post("/workflows/unfreeze")
def unfreeze(app: Running, request: lifecycle.UnfreezeRequest) -> lifecycle.FreezeResult:
    return lifecycle.unfreeze(app, request)


@router.post("/workflows/timer")
def switch_timer(app: Running, request: lifecycle.TimerRequest) -> list[lifecycle.TimerView]:
    """It holds over the versions' `timer`. Switching it on fires nothing from the past."""
    return lifecycle.switch_timer(app, request)


@router.get("/versions")
def list_versions(app: Running, query: Annotated[versions.VersionQuery, Query()]) -> list[versions.VersionView]:
    return versions.list_versions(app, query)


@router.get("/diff")
def diff_versions(app: Running, query: Annotated[versions.DiffQuery, Query()]) -> versions.VersionDiff:
    return versions.diff_versions(app, query)


@router.get("/events")
def list_events(app: Running, query: Annotated[events.EventQuery, Query()]) -> Page[events.EventView]:
    """The operation log of a workflow or of an instance, the newest first."""
    return events.list_events(app, query)


@router.get("/schedule")
def schedule_plan(app: Running, query: Annotated[events.ScheduleQuery, Query()]) -> events.SchedulePlan:
    """A workflow's past and coming instances, and its backfills."""
    return events.schedule_plan(app, query)
