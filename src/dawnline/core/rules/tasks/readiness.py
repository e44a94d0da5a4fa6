"""What an instance, a task or a plan item needs from other instances, and which of that it lacks now."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from dawnline.core.state.dependencies import (
    Need,
    NeedStatus,
    dependency_needs,
    previous_needs,
    previous_slots,
    standing,
)
from dawnline.core.state.instances import Instance, TaskRun
from dawnline.core.state.operations import PlanItem
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Slot


class UnmetNeed(NamedTuple):
    need: Need
    standing: NeedStatus

    @property
    def is_under_way(self) -> bool:
        return self.standing in (NeedStatus.ACTIVE, NeedStatus.PLANNED)


def workflow_needs(state: SchedulerState, instance: Instance) -> list[Need]:
    version, slot = instance.version, instance.slot
    needs = dependency_needs(version, slot, version.spec.depends_on, state.catalog, state.runs)
    return needs + _previous(state, version, slot, instance.key.scope)


def task_needs(state: SchedulerState, task: TaskRun) -> list[Need]:
    return dependency_needs(
        task.instance.version, task.instance.slot, task.node.spec.depends_on, state.catalog, state.runs
    )


def read_by(state: SchedulerState, task: TaskRun) -> list[Need]:
    """What the workflow as a whole needs is read by its tasks without edges. The others follow those."""
    needs, instance = task_needs(state, task) if task.node.spec.depends_on else [], task.instance
    if task.node.spec.after:
        return needs
    version, slot = instance.version, instance.slot
    shared = dependency_needs(version, slot, version.spec.depends_on, state.catalog, state.runs)
    if version.spec.previous == "success" and not instance.key.scope:
        # Also those that it did not wait for: it is stale once one of them has run.
        shared += (need for need, _ in previous_slots(version, slot, instance.workflow.earliest, state.outcome))
    return shared + needs


def all_needs(
    state: SchedulerState, version: Version, slot: Slot, scope: str = "", tasks: Collection[str] | None = None
) -> list[Need]:
    """Those of the workflow and of its tasks: all, or the ones named."""
    return dependency_needs(version, slot, version.dependencies_of(tasks), state.catalog, state.runs) + _previous(
        state, version, slot, scope
    )


def _previous(state: SchedulerState, version: Version, slot: Slot, scope: str) -> list[Need]:
    earliest = state.catalog.by_id[version.workflow_id].earliest
    return [] if scope else previous_needs(version, slot, earliest, state.outcome)


def first_unmet(state: SchedulerState, needs: list[Need], item: PlanItem | None) -> UnmetNeed | None:
    """The need to wait for. The last of a window is as a rule the last to be met, so a reader wakes only once."""
    return next(unmet_needs(state, needs[::-1], item), None) if needs else None


def unmet_by(state: SchedulerState, instance: Instance, needs: list[Need]) -> UnmetNeed | None:
    """The same, for an instance that has been opened."""
    if not needs:
        return None
    return next(unmet_needs(state, needs[::-1], state.item_for(instance), is_called=instance.key.is_called), None)


def unmet_needs(
    state: SchedulerState, needs: list[Need], item: PlanItem | None, *, is_called: bool = False
) -> Iterator[UnmetNeed]:
    """`item` is the plan item that asks, if it is not the timer."""
    if item is not None and item.operation.terms.ignore_dependencies:
        return
    for need in needs:
        outcome = state.outcome(need.key, need.task)
        status = standing(need, outcome, item.operation.id if item else None)
        if status is NeedStatus.MET:
            continue
        other = state.planned_by(need.key) if item and status is not NeedStatus.ACTIVE else None
        # Only an earlier one is waited for, so that two operations cannot wait for each other. A plan does not
        # order what a sub-workflow needs, so that also waits for its own plan.
        if item and other and other.id < item.operation.id + is_called:
            status = NeedStatus.PLANNED
        yield UnmetNeed(need, status)
