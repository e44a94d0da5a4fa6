"""Following, pausing, resuming and killing operations, such as runs and backfills."""

from typing import Annotated

from fastapi import Query

from dawnline.actions.queries.instances import operations
from dawnline.server.api.context import CurrentApp, PathId
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.runs import OPERATIONS

router = ActionRouter(tags=["operations"])
router.add_list(OPERATIONS, operations.list_operations)
router.add_get("/operations/{operation}/items", operations.list_items, "List an operation's instances and states.")


@router.get("/operations/{operation}")
def show_operation(
    app: CurrentApp,
    operation: PathId,
    wait: Annotated[float, Query(ge=0, le=2, description="Wait up to this many seconds for it to end.")] = 0,
    space: Annotated[str | None, Query(description="The space in which suggested commands will be run.")] = None,
) -> operations.OperationDetail:
    """Get an operation and its progress."""
    return operations.show_operation(app, operation, wait, space)


@router.post("/operations/{operation}/kill")
def kill_operation(app: CurrentApp, operation: PathId) -> operations.OperationDetail:
    """Kill an operation's running instances. Instances that it has not reached stay as they are."""
    return operations.steer_operation(app, operation, "kill")


@router.post("/operations/{operation}/pause")
def pause_operation(app: CurrentApp, operation: PathId) -> operations.OperationDetail:
    """Pause an operation. Its running instances finish, and no more start."""
    return operations.steer_operation(app, operation, "pause")


@router.post("/operations/{operation}/resume")
def resume_operation(app: CurrentApp, operation: PathId) -> operations.OperationDetail:
    """Resume a paused operation, or retry the unsuccessful instances of an operation that has ended."""
    return operations.steer_operation(app, operation, "resume")
