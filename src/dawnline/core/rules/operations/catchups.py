"""A catch-up is a backfill that starts automatically when a workflow goes online."""

from dawnline.core.rules.operations.admission import recheck
from dawnline.core.state.history import Event
from dawnline.core.state.operations import Operation
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.workflows import LiveWorkflow, Version


def request_prefix(workflow_id: int) -> str:
    return f"catchup:{workflow_id}:"


def is_changed(before: LiveWorkflow | None, version: Version) -> bool:
    """Whether putting a version online adds, changes or removes the workflow's catch-up."""
    if before is None or not before.online:
        return version.spec.catchup is not None
    old, new = before.version.spec, version.spec
    return old.catchup != new.catchup or (new.catchup is not None and old.start != new.start)


def under_way(state: SchedulerState, workflow_id: int) -> list[Operation]:
    prefix = request_prefix(workflow_id)
    return [each for each in state.operations.values() if each.request_id.startswith(prefix) and not each.killed]


def stop(state: SchedulerState, operation: Operation, user: str) -> None:
    """Stops a catch-up. Its running instances finish, because the next catch-up runs only slots that never ran."""
    operation.killed = True
    recheck(state, operation)
    state.changes.operations[operation] = None
    state.changes.events.append(Event(state.now, "stop", operation=operation.id, user=user))
