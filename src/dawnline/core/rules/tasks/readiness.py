"""Lists the upstream instances that an instance, a task or a plan item needs, and finds the unmet needs."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from dawnline.core.state.dependencies import (
    Need,
    NeedStatus,
    dependency_needs,
    need_status,
    previous_needs,
    previous_slots,
)
from dawnline.core.state.instances import Instance, TaskRun
from dawnline.core.state.operations import PlanItem
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Slot


class UnmetNeed(NamedTuple):
    need: Need
    status: NeedStatus

    @property
    def is_under_way(self) -> bool:
        return self.status in (NeedStatus.ACTIVE, NeedStatus.PLANNED)


def workflow_needs(state: SchedulerState, instance: Instance) -> list[Need]:
    version, slot = instance.version, instance.slot
    needs = dependency_needs(version, slot, version.spec.depends_on, state.catalog, state.runs)
    return needs + _previous(state, version, slot, instance.key.scope)


def task_needs(state: SchedulerState, task: TaskRun) -> list[Need]:
    return dependency_needs(
        task.instance.version, task.instance.slot, task.node.spec.depends_on, state.catalog, state.runs
    )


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
    return dependency_needs(version, slot, version.dependencies_of(tasks), state.catalog, state.runs) + _previous(
        state, version, slot, scope
    )


def _previous(state: SchedulerState, version: Version, slot: Slot, scope: str) -> list[Need]:
    earliest = state.catalog.by_id[version.workflow_id].earliest
    return [] if scope else previous_needs(version, slot, earliest, state.outcome)


def first_unmet(state: SchedulerState, needs: list[Need], item: PlanItem | None) -> UnmetNeed | None:
    """Returns the last unmet need. It is usually met last, so the waiter wakes only once."""
    return next(unmet_needs(state, needs[::-1], item), None) if needs else None


def unmet_by(state: SchedulerState, instance: Instance, needs: list[Need]) -> UnmetNeed | None:
    """Like `first_unmet`, for an instance that exists."""
    if not needs:
        return None
    return next(unmet_needs(state, needs[::-1], state.item_for(instance), is_called=instance.key.is_called), None)


def unmet_needs(
    state: SchedulerState, needs: list[Need], item: PlanItem | None, *, is_called: bool = False
) -> Iterator[UnmetNeed]:
    """Yields the unmet needs. `item` is None for a scheduled run."""
    if item is not None and item.operation.terms.ignore_dependencies:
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
