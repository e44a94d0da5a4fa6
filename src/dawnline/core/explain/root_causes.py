"""Finds why an instance has not succeeded, by following its dependencies across tasks, workflows and spaces."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import dropwhile, islice
from typing import NamedTuple

from dawnline.core.rules.operations.admission import is_waiting_to_begin
from dawnline.core.rules.tasks.datasets import is_held
from dawnline.core.rules.tasks.readiness import all_needs, task_needs, unmet_needs, workflow_needs
from dawnline.core.state.dependencies import Need, selects_nothing
from dawnline.core.state.history import DatasetUpdates
from dawnline.core.state.instances import Instance, InstanceKey, TaskRun
from dawnline.core.state.operations import Operation, PlanItem
from dawnline.core.state.queues import Work
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import LOCAL, Cause, Freeze, Halt, InstanceState, ItemState, Limit, LimitKind, TaskState
from dawnline.core.state.task_subsets import never_asked_for, with_preceding
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.model.dates.slots import Slot

MAX_VISITED = 5000
"""Limits the search, which runs on the engine thread."""
_FIRST_STEPS_EXAMINED = 20


class ReasonKind(StrEnum):
    FAILED = "failed"
    SUSPENDED = "suspended"
    CANCELLED = "cancelled"
    FROZEN = "frozen"
    HELD = "held"
    OFFLINE = "offline"
    MISSING = "missing"
    NOT_RUN = "not_run"
    INCOMPLETE = "incomplete"
    EARLY = "early"
    OTHER_PERIOD = "other_period"
    NOTHING_SELECTED = "nothing_selected"
    CALENDAR = "calendar"
    DATASETS = "datasets"
    STALE = "stale"
    NO_SERVER = "no_server"
    DISK_FULL = "disk_full"
    TOO_DEEP = "too_deep"
    # NOT_DUE and all kinds after it end without an operator, or an operator chose them.
    NOT_DUE = "not_due"
    AWAITING = "awaiting"
    PAUSED = "paused"
    PLANNED = "planned"
    LIMIT = "limit"
    NO_WORKER = "no_worker"
    UNCLAIMED = "unclaimed"
    RETRYING = "retrying"
    RUNNING = "running"


_TEMPORARY = frozenset(dropwhile(lambda kind: kind is not ReasonKind.NOT_DUE, ReasonKind))


@dataclass(frozen=True, slots=True)
class Reason:
    kind: ReasonKind
    workflow: LiveWorkflow
    slot: Slot
    task: str | None = None
    instance: Instance | None = None
    operation: Operation | None = None
    limit: Limit | None = None
    holders: tuple[Instance, ...] = ()
    datasets: tuple[str, ...] = ()
    is_diverted: bool = False
    """The task names no queue, but goes to one because several servers share the database."""

    @property
    def needs_operator(self) -> bool:
        return self.kind not in _TEMPORARY


class WhyTarget(NamedTuple):
    """An instance, or one task of it by key."""

    key: InstanceKey
    slot: Slot
    task: str | None = None


_Step = Iterator[Reason | WhyTarget | PlanItem]
"""Yields the root causes of one subject, and the subjects to examine next."""


Trail = dict[Reason | WhyTarget | PlanItem, WhyTarget | PlanItem | None]
"""For each subject and cause, the subject from which the search first reached it."""


def why(state: SchedulerState, *subjects: WhyTarget, trail: Trail | None = None) -> list[Reason]:
    """Returns the root causes; none if the subjects have succeeded and are not stale. Fills the empty `trail`."""
    trail = {} if trail is None else trail
    if reasons := _roots(state, iter(subjects), trail):
        return reasons
    trail.clear()
    return _first_stale(state, [subject.key for subject in subjects], trail)


def why_nearby(state: SchedulerState, subject: WhyTarget, stops_at: Callable[[WhyTarget], bool]) -> list[Reason]:
    """Like `why`, but does not search past the instances for which `stops_at` is true."""
    return _roots(state, iter([subject]), {}, lambda each: each != subject and stops_at(each))


def _first_stale(state: SchedulerState, pending: list[InstanceKey], trail: Trail) -> list[Reason]:
    """Searches upstream for the stale instances that have no stale input themselves."""
    reasons, seen = [], set(pending)
    readers: dict[InstanceKey, WhyTarget] = {}
    while pending:
        if (instance := state.find(pending.pop())) and instance.stale:
            subject = WhyTarget(instance.key, instance.slot)
            trail[subject] = readers.get(instance.key)
            reads = {read for task in instance.tasks.values() if task.stale for read in task.inputs}
            stale = {read.upstream for read in reads if (it := state.outcome(read.upstream, read.task)) and it.stale}
            if not stale or len(seen) >= MAX_VISITED:
                reasons.append(Reason(ReasonKind.STALE, instance.workflow, instance.slot, instance=instance))
                trail[reasons[-1]] = subject
            else:
                readers |= dict.fromkeys(stale - seen, subject)
                pending += sorted(stale - seen)
                seen |= stale
    return reasons


def why_operation(state: SchedulerState, operation: Operation) -> list[Reason]:
    """Returns the root causes that hold up the first steps of the plan."""
    return _roots(state, front_of(operation), {})


def front_of(operation: Operation) -> Iterator[PlanItem]:
    return islice((item for item in operation.live.values() if not item.ahead), _FIRST_STEPS_EXAMINED)


def _roots(
    state: SchedulerState, start: _Step, trail: Trail, stops_at: Callable[[WhyTarget], bool] | None = None
) -> list[Reason]:
    reasons: dict[Reason, None] = {}
    pending: list[tuple[WhyTarget | PlanItem | None, _Step]] = [(None, start)]
    while pending:
        source, step = pending[-1]
        each = next(step, None)
        if each is None:
            pending.pop()
        elif isinstance(each, Reason):
            reasons[each] = None
            trail.setdefault(each, source)
        elif len(trail) - len(reasons) >= MAX_VISITED and isinstance(each, WhyTarget):
            return [*reasons, Reason(ReasonKind.TOO_DEEP, state.catalog.by_id[each.key.workflow], each.slot)]
        elif each not in trail:
            trail[each] = source
            if isinstance(each, PlanItem):
                pending.append((each, _explain_item(state, each)))
            elif not (stops_at and stops_at(each)):
                pending.append((each, _explain_subject(state, each)))
    return list(reasons)


def _explain_subject(state: SchedulerState, subject: WhyTarget) -> _Step:
    key, slot, task = subject
    workflow, instance = state.catalog.by_id[key.workflow], state.find(key)
    is_other = instance is not None and workflow.online and instance.is_of_other_period
    is_success = instance is not None and instance.state is InstanceState.SUCCESS and instance.early_for is None
    if instance is not None and not instance.over:
        # A task that is done and does not count runs again only after the whole run.
        is_done = all(each.is_done for each in _relevant(instance, task))
        yield from _explain_active(state, instance, None if is_done else task)
    elif (step := next(state.pending_steps(key), None)) and (is_other or not is_success):
        operation, ordinal = step
        yield operation.live.get(ordinal) or _in_plan(operation, workflow, slot)
        if ordinal not in operation.live and not is_waiting_to_begin(state, operation):
            yield from front_of(operation)
    elif instance is None:
        yield from _explain_absent(state, workflow, slot)
    elif is_other:
        yield _explain_timer(state, workflow, slot, ReasonKind.OTHER_PERIOD)
    else:
        yield from _explain_ended(state, instance, task)


def _upstream(state: SchedulerState, needs: list[Need], item: PlanItem | None) -> list[WhyTarget]:
    return [WhyTarget(need.key, need.slot, need.task) for need, _ in unmet_needs(state, needs, item)]


def _explain_absent(state: SchedulerState, workflow: LiveWorkflow, slot: Slot) -> _Step:
    """An instance that never ran is a root cause only if its own dependencies are met."""
    if not workflow.online:
        yield Reason(ReasonKind.OFFLINE, workflow, slot)
        return
    if workflow.version.timetable.unbounded.by_key(slot.key) is None:
        yield Reason(ReasonKind.CALENDAR, workflow, slot)
        return
    upstream = _upstream(state, all_needs(state, workflow.version, slot), None)
    yield from upstream
    if workflow.frozen:
        yield Reason(ReasonKind.FROZEN, workflow, slot)
    elif selects_nothing(workflow.version, slot, state.catalog):
        yield Reason(ReasonKind.NOTHING_SELECTED, workflow, slot)
    elif not upstream:
        key = InstanceKey(workflow.id, slot.key)
        reason = Reason(ReasonKind.MISSING, workflow, slot)
        reason = reason if state.history.was_deleted(key) else _explain_timer(state, workflow, slot, ReasonKind.MISSING)
        if reason.kind is ReasonKind.MISSING and (operation_id := state.history.left_unrun_by(key)):
            reason = Reason(ReasonKind.NOT_RUN, workflow, slot, operation=state.history.operation(operation_id))
        if reason.kind is ReasonKind.MISSING and (wanted := workflow.version.spec.on_datasets):
            updates = state.updates.get(key, DatasetUpdates())
            lacking = updates.unchecked or set(wanted.datasets) - updates.written
            reason = Reason(ReasonKind.DATASETS, workflow, slot, datasets=tuple(sorted(lacking)))
        yield reason


def _explain_timer(state: SchedulerState, workflow: LiveWorkflow, slot: Slot, otherwise: ReasonKind) -> Reason:
    """Returns NOT_DUE or NO_SERVER if the timer has still to run the slot, and else `otherwise`."""
    is_due = slot.at.timestamp() <= state.now
    if not workflow.fires or slot.key <= workflow.fired or (is_due and not state.timer_has_run):
        return Reason(otherwise, workflow, slot)
    return Reason(ReasonKind.NO_SERVER if is_due and state.timer_since is None else ReasonKind.NOT_DUE, workflow, slot)


def _relevant(instance: Instance, key: str | None) -> list[TaskRun]:
    """Returns the tasks that a downstream instance waits for: task `key` and those before it, or all."""
    task = None if key is None else instance.task(key)
    if task is None:
        return list(instance.tasks.values())
    names = with_preceding(instance.version, [task.node.name])
    return [each for name, each in instance.tasks.items() if name in names]


def _explain_ended(state: SchedulerState, instance: Instance, key: str | None) -> _Step:
    workflow, slot = instance.workflow, instance.slot
    tasks = _relevant(instance, None if instance.halt is Halt.TERMINATED else key)
    stopped = [task for task in tasks if not task.is_done]
    failed = [task for task in stopped if task.state is TaskState.FAILED]
    if instance.halt is Halt.NOTHING_SELECTED:
        yield Reason(ReasonKind.NOTHING_SELECTED, workflow, slot, instance=instance)
    elif instance.early_for is not None and (not stopped or workflow.fires):
        yield _explain_timer(state, workflow, slot, ReasonKind.EARLY)
    elif stopped and not (workflow.online or instance.version.is_draft):
        yield Reason(ReasonKind.OFFLINE, workflow, slot, instance=instance)
    elif failed:
        yield from (Reason(ReasonKind.FAILED, workflow, slot, task.node.name, instance) for task in failed)
    elif any(task.state is TaskState.CANCELLED for task in stopped):
        yield Reason(ReasonKind.CANCELLED, workflow, slot, instance=instance)
    elif any(task.cause is not Cause.UNSELECTED for task in stopped):  # Blocked by another instance.
        upstream = _upstream(state, all_needs(state, instance.version, slot, instance.key.scope), None)
        yield from upstream
        if not upstream:
            yield Reason(ReasonKind.FAILED, workflow, slot, stopped[0].node.name, instance)
    elif stopped or (key is not None and not ((task := instance.task(key)) and task.succeeded)):
        name = workflow.version.task_names.get(key or "") or min(never_asked_for(instance), default=None)
        yield Reason(ReasonKind.INCOMPLETE, workflow, slot, name, instance)


def _explain_active(state: SchedulerState, instance: Instance, key: str | None) -> _Step:
    workflow, slot, item = instance.workflow, instance.slot, state.item_for(instance)
    if instance.halt is Halt.SUSPENDED:
        failed = instance.failed_tasks()
        yield from (Reason(ReasonKind.SUSPENDED, workflow, slot, task.node.name, instance) for task in failed)
        return
    if instance.is_frozen:
        kind = ReasonKind.HELD if instance.freeze is Freeze.HELD else ReasonKind.FROZEN
        yield Reason(kind, workflow, slot, instance=instance)
    if not instance.begun and is_held(state, instance):
        yield Reason(ReasonKind.DATASETS, workflow, slot, datasets=tuple(sorted(state.updates[instance.key].unchecked)))
    if not instance.begun:
        yield from _upstream(state, workflow_needs(state, instance), item)
    frozen = [] if instance.is_frozen else instance.frozen_tasks()
    for task in _relevant(instance, key):
        name = task.node.name
        if task.state is TaskState.WAITING:
            yield from _upstream(state, task_needs(state, task), item)
        if task in frozen:
            yield Reason(ReasonKind.FROZEN, workflow, slot, name, instance)
        elif task.state is TaskState.QUEUED:
            yield from _explain_capacity(state, workflow, slot, task, instance)
        elif task.state is TaskState.RUNNING and task.node.is_call:
            yield WhyTarget(task.called, slot)
        elif task.state is TaskState.WAITING and task.is_between_polls:
            yield Reason(ReasonKind.AWAITING, workflow, slot, name, instance)
        elif task.attempt and task.attempt.is_unclaimed:
            limit = Limit(LimitKind.WORKERS, task.attempt.queue)
            yield Reason(ReasonKind.UNCLAIMED, workflow, slot, name, instance, limit=limit)
        elif task.state in (TaskState.RUNNING, TaskState.RETRYING, TaskState.FAILED) and not task.tolerated:
            yield Reason(ReasonKind(task.state), workflow, slot, name, instance)


def _explain_capacity(
    state: SchedulerState, workflow: LiveWorkflow, slot: Slot, work: Work, instance: Instance | None
) -> _Step:
    limit = work.held_by
    attempts = (each for each in state.attempts.values() if limit and each.counts_against(limit))
    holders = tuple(dict.fromkeys(each.task.instance for each in attempts))
    if limit is None or limit.kind is LimitKind.WORKERS:
        node = work.node if isinstance(work, TaskRun) else work.first_node
        space = state.spaces[workflow.version.name.space]
        is_diverted = node is not None and state.queue_of(node, space.name) != (space.queue or node.spec.queue or LOCAL)
        yield Reason(ReasonKind.NO_WORKER, workflow, slot, None, instance, None, limit, holders, (), is_diverted)
        return
    holders = holders or tuple(each for each in state.active.values() if each.permit == limit)
    if holders and not any(holder.busy for holder in holders):  # The holders of the permits are waiting too.
        yield from (WhyTarget(holder.key, holder.slot) for holder in holders)
    else:
        yield Reason(ReasonKind.LIMIT, workflow, slot, instance=instance, limit=limit, holders=holders)


def _explain_item(state: SchedulerState, item: PlanItem) -> _Step:
    key, operation = item.step.key, item.operation
    workflow, instance = state.catalog.by_id[key.workflow], state.find(key)
    version = instance.version if instance and operation.options.own_version else workflow.version
    slot = version.timetable.by_key(key.period) or (instance.slot if instance else None)
    slot = slot or version.timetable.unbounded.latest(key.period)  # The schedule has changed since planning.
    if item.ahead and not is_waiting_to_begin(state, operation):
        yield from filter(None, (operation.live.get(ordinal) for ordinal, _ in item.step.after))
    elif slot is None:
        return
    elif item.state is ItemState.RUNNING:
        yield WhyTarget(key, slot)
    elif is_waiting_to_begin(state, operation):
        yield _in_plan(operation, workflow, slot)
    elif item.ticket is not None:
        yield from _explain_capacity(state, workflow, slot, item, None)
    elif workflow.frozen:
        yield Reason(ReasonKind.FROZEN, workflow, slot)
    else:
        yield from _upstream(state, all_needs(state, version, slot, key.scope), item) or [WhyTarget(key, slot)]


def _in_plan(operation: Operation, workflow: LiveWorkflow, slot: Slot) -> Reason:
    return Reason(ReasonKind.PAUSED if operation.paused else ReasonKind.PLANNED, workflow, slot, operation=operation)
