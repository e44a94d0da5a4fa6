"""Decides whether work may start: from the upstream instances that it needs, and from a task's edges."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from dawnline.core.state.dependencies import Need, NeedStatus, dependency_needs, need_status, previous_slots
from dawnline.core.state.instances import Instance, TaskRun
from dawnline.core.state.operations import PlanItem
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import ENDED, TaskState
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import Edge


class UnmetNeed(NamedTuple):
    need: Need
    status: NeedStatus

    @property
    def is_in_progress(self) -> bool:
        return self.status in (NeedStatus.ACTIVE, NeedStatus.PLANNED)


def workflow_needs(state: SchedulerState, instance: Instance) -> list[Need]:
    version, slot = instance.version, instance.slot
    needs = dependency_needs(version, slot, version.spec.depends_on, state.catalog, state.runs)
    return needs + state.previous_needs(version, slot, instance.key.scope)


def task_needs(state: SchedulerState, task: TaskRun) -> list[Need]:
    instance = task.instance
    return dependency_needs(instance.version, instance.slot, task.node.spec.depends_on, state.catalog, state.runs)


def read_by(state: SchedulerState, task: TaskRun) -> list[Need]:
    """Returns a task's inputs. Only tasks without edges read the workflow's own dependencies."""
    needs, instance = task_needs(state, task) if task.node.spec.depends_on else [], task.instance
    if task.node.spec.after:
        return needs
    version, slot = instance.version, instance.slot
    shared = dependency_needs(version, slot, version.spec.depends_on, state.catalog, state.runs)
    if version.spec.previous == "success" and not instance.key.scope:
        # Include the missed slots that it did not wait for: it becomes stale if one of them runs.
        shared += (need for need, _ in previous_slots(version, slot, instance.workflow.earliest, state.outcome))
    return shared + needs


def all_needs(
    state: SchedulerState, version: Version, slot: Slot, scope: str = "", tasks: Collection[str] | None = None
) -> list[Need]:
    """Returns the needs of the workflow and of `tasks`, by default all tasks."""
    needs = dependency_needs(version, slot, version.dependencies_of(tasks), state.catalog, state.runs)
    return needs + state.previous_needs(version, slot, scope)


def unmet_by(state: SchedulerState, instance: Instance, needs: list[Need]) -> UnmetNeed | None:
    """Returns the last unmet need. It is usually met last, so the waiter wakes only once."""
    if not needs:
        return None
    return next(unmet_needs(state, needs[::-1], state.item_for(instance), is_called=instance.key.is_called), None)


def unmet_by_item(state: SchedulerState, item: PlanItem, needs: list[Need]) -> UnmetNeed | None:
    return next(unmet_needs(state, needs[::-1], item), None) if needs else None


def unmet_needs(
    state: SchedulerState, needs: list[Need], item: PlanItem | None, *, is_called: bool = False
) -> Iterator[UnmetNeed]:
    """Yields the unmet needs. `item` is None for a scheduled run."""
    if item is not None and item.operation.options.ignore_dependencies:
        return
    for need in needs:
        outcome = state.outcome(need.key, need.task)
        status = need_status(need, outcome, item.operation.id if item else None)
        if status is NeedStatus.MET:
            continue
        other = state.planned_by(need.key) if item and status is not NeedStatus.ACTIVE else None
        # Wait only for an earlier operation, so that two operations cannot wait for each other. A plan does not
        # order a sub-workflow's dependencies, so a sub-workflow also waits for its own plan.
        if item and other and other.id < item.operation.id + is_called:
            status = NeedStatus.PLANNED
        yield UnmetNeed(need, status)


def edge_state(task: TaskRun) -> TaskState:
    """Returns `queued` if the task may start, `waiting` if that is undecided, or the state in which it ends unrun.

    A task ends unrun only after all tasks before it have ended. So its final state never depends on
    timing, and a clean-up task with a `finished` edge never starts while those tasks still run.
    """
    tasks = task.instance.tasks
    edges = [(tasks[name], edge) for name, edge in task.edges.items()]
    if not edges or _may_start(task, edges):
        return TaskState.QUEUED
    if task.open_edges:
        return TaskState.WAITING
    rejoins = task.node.spec.join == "none_failed"
    blocking = [parent for parent, edge in edges if not _holds(parent, "success" if rejoins else edge)]
    if any(parent.state is TaskState.CANCELLED for parent in blocking):
        return TaskState.CANCELLED
    has_failed = any(each.state in (TaskState.BLOCKED, TaskState.FAILED) and not each.tolerated for each in blocking)
    return TaskState.BLOCKED if has_failed else TaskState.NOT_TAKEN


def _may_start(task: TaskRun, edges: list[tuple[TaskRun, Edge]]) -> bool:
    if any(edge == "trigger" and parent.state is TaskState.SUCCESS for parent, edge in edges):
        return True
    match task.node.spec.join:
        case "all":
            return not task.open_edges and all(_holds(parent, edge) for parent, edge in edges)
        case "any":
            return any(_holds(parent, edge) and parent.state is not TaskState.SKIPPED for parent, edge in edges)
        case "none_failed":
            taken = [parent for parent, _ in edges if parent.state not in (TaskState.SKIPPED, TaskState.NOT_TAKEN)]
            return bool(taken) and all(_holds(parent, "success") for parent in taken)


def _holds(parent: TaskRun, edge: Edge) -> bool:
    match edge:
        case "success":
            return parent.succeeded or _continues_after(parent)
        case "trigger":
            return parent.state is TaskState.SUCCESS or _continues_after(parent)
        case "failure":
            return parent.state is TaskState.FAILED
        case "finished":
            return parent.state in ENDED and parent.state is not TaskState.CANCELLED


def _continues_after(parent: TaskRun) -> bool:
    return parent.state is TaskState.FAILED and parent.instance.version.spec.on_failure == "continue"
