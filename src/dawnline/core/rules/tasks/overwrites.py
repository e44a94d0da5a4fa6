"""Tracks runs that overwrite another instance's data: ad hoc runs, and tasks that replace a whole table."""

from dawnline.core.rules.tasks.staleness import mark_overwritten
from dawnline.core.state.history import LateRead, LateWrite
from dawnline.core.state.instances import Instance, InstanceKey, TaskRun
from dawnline.core.state.operations import Operation, PlanStep
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import TaskState
from dawnline.core.state.task_subsets import names_of
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.script_mentions import may_use_data


def note_attempt(state: SchedulerState, task: TaskRun) -> None:
    """Marks the data that an attempt may overwrite, at its start and its end. A failed attempt may have written."""
    if task.node.only_reads:
        return
    outermost = task.instance.outermost
    if outermost.key.scope:
        _mark_same_date(state, task)
    has_ended = task.attempt is None
    while task.instance.caller is not None:
        task = task.instance.caller
    operation, (workflow, period, _), key = state.operation_of(outermost), outermost.key, task.node.key
    overwrite = operation.terms.overwrites.get(str(workflow)) if operation else None
    is_planned = overwrite is not None and key in overwrite["tasks"]
    if not (is_planned or (has_ended and may_use_data(task.node.spec))):
        return
    # Look it up now: a later date may have run since the plan was made.
    latest = state.history.last_success(workflow, key)
    if latest is None or latest == period or (latest < period and not outermost.key.scope):
        return
    write = LateWrite(workflow, key, state.counters.success)
    if is_planned:
        mark_set_back(state, write)
    else:  # Only lineage can tell whether it replaces a table, and that is not read on the engine's thread.
        state.changes.late_writes.append(write)


def note_deletion(state: SchedulerState, instance: Instance) -> None:
    """Records a late write: a one-date table keeps the deleted rows, while an earlier date is now the latest."""
    workflow, period, scope = instance.key
    for task in () if scope else instance.tasks.values():
        if task.attempts and not task.node.only_reads and may_use_data(task.node.spec):
            latest = state.history.last_success(workflow, task.node.key)
            if latest is not None and latest <= period:
                state.changes.late_writes.append(LateWrite(workflow, task.node.key, state.counters.success))


def note_read(state: SchedulerState, task: TaskRun) -> None:
    """Records a success that may have read another date's rows. Lineage decides that later."""
    instance, spec = task.instance, task.node.spec
    (workflow, period, scope), version = instance.key, instance.version
    if scope or not may_use_data(spec):
        return
    operation = state.operation_of(instance)
    if operation and operation.terms.ignore_dependencies:
        return
    # An earlier date may have run in between if dates run in parallel, or if the operation was resumed.
    is_in_doubt = spec.after and (version.spec.max_parallel > 1 or (operation and operation.resumed))
    sources = version.dated_upstream_ids - (set() if spec.after else {workflow})
    if is_in_doubt or any(state.history.next_period(source, period) is not None for source in sources):
        state.changes.late_reads.append(LateRead(workflow, period, task.node.key, task.success, state.counters.attempt))


def mark_misread(state: SchedulerState, read: LateRead) -> None:
    """Marks a task stale that has read another date's rows, unless the task has run again since."""
    instance = state.find(InstanceKey(read.workflow, read.period))
    task = instance and instance.task(read.task)
    if task and task.state is TaskState.SUCCESS and task.success == read.success:
        mark_overwritten(state, task)


def same_date(version: Version, online: Version, slot: Slot) -> list[InstanceKey]:
    """Returns the scheduled instances whose data an ad hoc run writes. A draft may have another schedule."""
    keys, timetable = {slot.key}, online.timetable
    is_rescheduled = version.spec.timing != online.spec.timing
    if is_rescheduled and not ((own := timetable.by_key(slot.key)) and timetable.is_period_of(own, slot.seconds)):
        keys.update(each.key for each in timetable.within(timetable.overlapping(slot.start, slot.end)))
    return [InstanceKey(online.workflow_id, key) for key in sorted(keys)]


def _mark_same_date(state: SchedulerState, task: TaskRun | None) -> None:
    while task is not None:
        adhoc = task.instance
        workflow, keys = adhoc.key.workflow, same_date(adhoc.version, adhoc.workflow.version, adhoc.slot)
        if workflow in state.once_upstreams:  # Its table has no dates.
            keys += (InstanceKey(workflow, period) for period in state.runs(workflow)[:1])
        for instance in filter(None, map(state.find, keys)):
            same = instance.task(task.node.key)
            # Other code may write what any of the instance's tasks wrote.
            for each in [same] if same and same.node.spec == task.node.spec else instance.tasks.values():
                mark_overwritten(state, each)
        task = adhoc.caller


def mark_set_back(state: SchedulerState, write: LateWrite) -> None:
    """Marks the latest date stale after an older date replaced its table, unless it has run again since."""
    period = state.history.last_success(write.workflow, write.task)
    instance = None if period is None else state.find(InstanceKey(write.workflow, period))
    if (latest := instance and instance.task(write.task)) and latest.seen <= write.seen:
        mark_overwritten(state, latest)


def restores(operation: Operation, step: PlanStep) -> bool:
    """Whether the step restores the latest date in its workflow's tables."""
    overwrite = operation.terms.overwrites.get(str(step.key.workflow))
    return overwrite is not None and overwrite["last"] == step.key.period and not step.key.scope


def only_restores(operation: Operation, step: PlanStep) -> bool:
    """Whether the step is in the plan only to restore the latest date."""
    return restores(operation, step) and operation.terms.overwrites[str(step.key.workflow)]["added"]


def tasks_to_restore(operation: Operation, instance: Instance | None, version: Version) -> set[str]:
    """Returns all the tasks that fill the tables if any is outdated. One task alone might append to old rows."""
    keys = operation.terms.overwrites[str(version.workflow_id)]["tasks"]
    tasks = filter(None, map(instance.task, keys)) if instance else ()
    return names_of(version, keys) if any(task.stale or not task.is_done for task in tasks) else set()
