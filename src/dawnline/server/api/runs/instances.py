"""Instances, and the logs of their attempts."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.common.requests import InstanceRequest, WorkflowSlotRequest
from dawnline.actions.common.responses import Page
from dawnline.actions.queries.instances import listing, logs, why
from dawnline.actions.runs import kill
from dawnline.server.api.context import BytesResponse, PathId, Running

router = APIRouter(tags=["instances"])


@router.get("/instances")
def list_instances(app: Running, query: Annotated[listing.InstanceQuery, Query()]) -> Page[listing.InstanceView]:
    """In the order of their slots."""
    return listing.list_instances(app, query)


@router.get("/instance")
def show_instance(app: Running, request: Annotated[InstanceRequest, Query()]) -> listing.InstanceDetail:
    """One instance, with its tasks and their attempts."""
    return listing.show_instance(app, request)


@router.post("/instances/kill")
def kill_instances(app: Running, request: kill.KillRequest) -> kill.AffectedInstances:
    """Answers once the request is on disk. A running task is cancelled when its processes are gone."""
    return kill.kill_instances(app, request)


@router.post("/instances/release")
def release_instances(app: Running, request: kill.ReleaseRequest) -> kill.AffectedInstances:
    """Let frozen instances go on while their workflow stays frozen."""
    return kill.release_instances(app, request)


@router.post("/instances/delete")
def delete_instances(app: Running, request: kill.DeleteRequest) -> kill.AffectedInstances:
    """They then count as never having run, and the timer does not make them again."""
    return kill.delete_instances(app, request)


@router.get("/why")
def find_causes(app: Running, occasion: Annotated[WorkflowSlotRequest, Query()]) -> why.RootCauses:
    """The root causes for which an instance has not succeeded. With no date, the latest that is due."""
    return why.find_causes(app, occasion)


@router.get("/attempts/{attempt}/log", response_class=BytesResponse)
def read_log(
    app: Running,
    attempt: PathId,
    offset: Annotated[int, Query(description="A negative one counts from the end.")] = 0,
    limit: Annotated[int, Query(ge=1, le=logs.MAX_LOG_PAGE)] = logs.MAX_LOG_PAGE,
) -> BytesResponse:
    """A page of a log, as the bytes that were written.

    The headers `Log-Next-Offset`, `Log-Size` and `Log-Ended` say where the next page starts, how long the log is and
    whether the attempt has ended.
    """
    page, ended = logs.read_log(app, attempt, offset, limit)
    headers = {"Log-Next-Offset": page.next_offset, "Log-Size": page.size, "Log-Ended": ended}
    return BytesResponse(page.data, headers={name: str(value).lower() for name, value in headers.items()})
