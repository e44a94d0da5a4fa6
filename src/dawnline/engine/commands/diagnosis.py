"""Queries that find out why work is waiting."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from dawnline.core.explain.fixes import Explanation, explain
from dawnline.core.explain.root_causes import Reason, ReasonKind, Trail, WhyTarget, front_of, why, why_operation
from dawnline.core.state.instances import InstanceKey, TaskRun
from dawnline.core.state.operations import Operation, PlanItem
from dawnline.core.state.states import ItemState, Limit, LimitKind
from dawnline.core.state.workflows import Version
from dawnline.engine.loop.batch import BatchView, EngineQuery
from dawnline.model.dates.slots import Slot


class ChainLink(NamedTuple):
    """An instance on the way to a root cause. A step of a plan has only a key."""

    target: WhyTarget | InstanceKey
    previous: "ChainLink | None"


class FoundCause(NamedTuple):
    """A root cause, with all that is needed to decide whether a user may see it."""

    version: Version
    slot: Slot
    explanation: Explanation
    operation: Operation | None
    limit: Limit | None
    holders: list[Version]
    chain: ChainLink | None


class FindRootCauses(EngineQuery[list[FoundCause]]):
    targets: Sequence[WhyTarget]
    space: str | None
    with_chains: bool = False

    def read(self, view: BatchView) -> list[FoundCause]:
        trail: Trail = {}
        reasons = why(view.state, *self.targets, trail=trail if self.with_chains else None)
        links: dict[object, ChainLink | None] = {}
        for node, source in trail.items():  # A node is always entered after its source.
            if isinstance(node, Reason):
                links[node] = links.get(source)
            else:
                links[node] = ChainLink(node.step.key if isinstance(node, PlanItem) else node, links.get(source))
        return [_copy_cause(view, reason, self.space, links.get(reason)) for reason in reasons]


class OperationProgress(NamedTuple):
    running: Sequence[tuple[Version, Slot, str]] = ()
    """The running tasks, by name."""
    causes: Sequence[FoundCause] = ()
    """Why nothing runs."""
    waiting: tuple[Version, Slot] | None = None
    """The first instance that waits for those causes."""
    needs_operator: bool = False


class ReadOperationProgress(EngineQuery[OperationProgress]):
    operation_id: int
    space: str | None
    limit: int

    def read(self, view: BatchView) -> OperationProgress:
        state = view.state
        if (operation := state.operations.get(self.operation_id)) is None:
            return OperationProgress()
        keys = {item.step.key for item in operation.live.values() if item.state is ItemState.RUNNING}
        if tasks := [each.task for each in state.attempts.values() if each.task.instance.outermost.key in keys]:
            shown = tasks[: self.limit]
            return OperationProgress([(it.instance.workflow.version, it.instance.slot, it.node.name) for it in shown])
        # If the engine has work to do, the operation may have only `noop` tasks, or its plan has not been read yet.
        if view.has_work_now() or not (reasons := why_operation(state, operation)):
            return OperationProgress()
        waiting = reasons[0].workflow.version, reasons[0].slot
        for item in operation.live.values():
            version = state.catalog.by_id[item.step.key.workflow].version
            if item.step.runs and (slot := version.timetable.unbounded.by_key(item.step.key.period)):
                waiting = version, slot
                break
        causes = [_copy_cause(view, reason, self.space) for reason in reasons[: self.limit]]
        return OperationProgress((), causes, waiting, all(reason.needs_operator for reason in reasons))


def _copy_cause(view: BatchView, reason: Reason, space: str | None, chain: ChainLink | None = None) -> FoundCause:
    if view.disk_problem and reason.limit and reason.limit.kind is LimitKind.WORKERS:
        reason = replace(reason, kind=ReasonKind.DISK_FULL, limit=None)
    explanation, operation = explain(reason, space or "default"), reason.operation and reason.operation.copy()
    holders = [each.workflow.version for each in reason.holders]
    return FoundCause(reason.workflow.version, reason.slot, explanation, operation, reason.limit, holders, chain)


class EngineSnapshot(NamedTuple):
    """The waiting work that is not visible in the database."""

    unserved: dict[str, list[InstanceKey]]
    """The instances that wait in each queue that has no worker."""
    operations: list[tuple[Operation, list[InstanceKey]]]
    """Copies of the operations that have not ended, each with the instances that it opens next."""
    is_disk_full: bool


class ReadWaitingWork(EngineQuery[EngineSnapshot]):
    max_instances: int
    max_operations: int

    def read(self, view: BatchView) -> EngineSnapshot:
        state, unserved = view.state, {}
        for limit in state.ready.limits(LimitKind.WORKERS):
            if not state.workers.get(str(limit.scope)):
                parked = islice(state.ready.parked_at(limit), self.max_instances)
                keys = [each.instance.outermost.key if isinstance(each, TaskRun) else each.step.key for each in parked]
                unserved[str(limit.scope)] = keys
        chosen = sorted(state.operations.values(), key=lambda each: (not each.paused, not each.is_bulk))
        operations = [
            (each.copy(), [it.step.key for it in front_of(each) if it.state is ItemState.PENDING and it.step.runs])
            for each in chosen[: self.max_operations]
            if not each.killed
        ]
        return EngineSnapshot(unserved, operations, view.disk_problem is not None)
