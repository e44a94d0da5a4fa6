"""Following and steering runs, backfills and the like."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.common.responses import Page
from dawnline.actions.queries.instances import operations
from dawnline.server.api.context import PathId, Running

router = APIRouter(tags=["operations"])


@router.get("/operations")
def list_operations(
    app: Running, query: Annotated[operations.OperationQuery, Query()]
) -> Page[operations.OperationSummary]:
    """The newest first."""
    return operations.list_operations(app, query)


@router.get("/operations/{operation}")
def show_operation(
    app: Running,
    operation: PathId,
    wait: Annotated[float, Query(ge=0, le=2, description="Wait up to this many seconds for it to end.")] = 0,
    space: Annotated[str | None, Query(description="Where the commands in its causes will be typed.")] = None,
) -> operations.OperationDetail:
    return operations.show_operation(app, operation, wait, space)


@router.get("/operations/{operation}/items")
def list_items(
    app: Running, operation: PathId, query: Annotated[operations.ItemQuery, Query()]
) -> Page[operations.ListedItem]:
    """The instances of its plan, and what has become of each."""
    return operations.list_items(app, operation, query)


@router.post("/operations/{operation}/kill")
def kill_operation(app: Running, operation: PathId) -> operations.OperationDetail:
    """Kill its running instances, and leave those that it has not reached as they are."""
    return operations.steer_operation(app, operation, "kill")


@router.post("/operations/{operation}/pause")
def pause_operation(app: Running, operation: PathId) -> operations.OperationDetail:
    """Let its running instances finish, and start no more."""
    return operations.steer_operation(app, operation, "pause")


@router.post("/operations/{operation}/resume")
def resume_operation(app: Running, operation: PathId) -> operations.OperationDetail:
    """Let a paused one go on, or try again whatever an ended one did not achieve."""
    return operations.steer_operation(app, operation, "resume")
