"""Marks successes as stale. A success is stale if an input has a newer success or is stale, if another run may
have overwritten its data, or if a wrong clock started it before its slot.

Only this module sets the flag. Only the task's next run clears it, because fixing an input makes that input newer.
"""

from collections.abc import Iterable

from dawnline.core.state.dependencies import Need, UpstreamState
from dawnline.core.state.history import LateRead, LateWrite
from dawnline.core.state.instances import WRONG_CLOCK, Input, Instance, InstanceKey, TaskRun
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import ENDED, Cause, TaskState
from dawnline.core.state.workflows import Version
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.script_mentions import may_use_data

SWEEPS_PER_BATCH = 500
_COUNTS_AS_SUCCESS = (TaskState.SUCCESS, TaskState.SKIPPED)  # So that staleness passes through a disabled task.
_OVERWRITTEN = -1
"""The value of `seen` for a running task whose data may have been overwritten."""


def record_inputs(state: SchedulerState, task: TaskRun, needs: Iterable[Need]) -> None:
    """Records the inputs of a task that starts now."""
    task.seen = state.counters.success
    before = task.edges if task.open_edges else ()
    task.unread = tuple(name for name in before if task.instance.tasks[name].state not in ENDED)
    read = {(need.key, need.task): state.outcome(need.key, need.task) for need in needs}
    inputs = tuple(Input(*source, outcome.success if outcome else 0) for source, outcome in read.items())
    if inputs != task.inputs:
        task.inputs = inputs
        state.changes.inputs[task] = None


def add_inputs(state: SchedulerState, task: TaskRun, inputs: Iterable[Input]) -> None:
    """Adds a sub-workflow's inputs to its caller. Of two reads of the same input, the older counts."""
    newest_first = sorted({*task.inputs, *inputs}, key=lambda read: -read.success)
    task.inputs = tuple({read[:2]: read for read in newest_first}.values())
    state.changes.inputs[task] = None


def mark_whole(state: SchedulerState, instance: Instance) -> None:
    for task in instance.tasks.values():
        _mark(state, task)


def mark_overwritten(state: SchedulerState, task: TaskRun) -> None:
    """Marks a task whose data may have been overwritten. If the task is running, its success will be stale."""
    if task.state is TaskState.RUNNING:
        task.seen = _OVERWRITTEN
        state.changes.tasks[task] = None
    _mark(state, task)


def task_succeeded(state: SchedulerState, task: TaskRun, *, is_new: bool) -> None:
    """Records a success. `is_new` is false if an operator only accepts existing data, which makes nothing stale."""
    instance = task.instance
    if is_new:
        schedule_sweep(state, instance.key)  # Even a first success: a reader may have gone ahead without it.
        state.counters.success += 1
        task.success = state.counters.success
        for child in _readers_within(task):
            _mark(state, child)
    for read in task.inputs if not instance.key.scope else ():
        state.new_readers.setdefault(read.upstream, []).append((instance.key, read))
    parents = (instance.tasks[name] for name in task.node.spec.after if _reads(task, name))
    if (
        task.seen == _OVERWRITTEN
        or (instance.early_for == WRONG_CLOCK and task.cause is not Cause.MARKED)
        or any(parent.stale or parent.success > task.seen for parent in parents)
        or any(_is_outdated(state, instance.key, read) for read in task.inputs)
    ):
        _mark(state, task)


def instance_succeeded(state: SchedulerState, instance: Instance) -> None:
    instance.success = max(task.success for task in instance.tasks.values())
    if instance.key.workflow in state.once_upstreams and not instance.key.scope:
        for period in state.runs(instance.key.workflow):  # Readers have read, or failed on, another date.
            schedule_sweep(state, other := InstanceKey(instance.key.workflow, period))
            state.note_success(other)


def schedule_sweep(state: SchedulerState, key: InstanceKey) -> None:
    if key not in state.sweeps and not key.scope:
        state.sweeps[key] = None
        if state.changes.sweeps.pop(key, None) is None:  # Otherwise it was swept in this batch, and its row stays.
            state.changes.sweeps[key] = True


def sweep(state: SchedulerState) -> None:
    """Marks the readers of changed instances as stale. Work beyond the batch's limit is stored for the next batch."""
    left = SWEEPS_PER_BATCH
    while upstreams := [state.sweeps.popitem()[0] for _ in range(min(left, len(state.sweeps)))]:
        left -= len(upstreams)
        readers = list(state.history.fresh_readers(*upstreams))
        for upstream in upstreams:
            readers += state.new_readers.get(upstream, ())
            if not state.changes.sweeps.pop(upstream, False):
                state.changes.sweeps[upstream] = False
        for key, read in readers:
            if _is_outdated(state, key, read) and (reader := state.find(key)):
                for task in reader.tasks.values():
                    if read in task.inputs:
                        _mark(state, task)


def is_current(state: SchedulerState, instance: Instance) -> bool:
    """Whether all inputs of the instance are unchanged. Also sees changes that no sweep has reached yet."""
    inputs = (read for task in instance.tasks.values() for read in task.inputs)
    return not instance.stale and not any(_is_outdated(state, instance.key, read) for read in inputs)


def has_newer_input(state: SchedulerState, task: TaskRun) -> bool:
    """Whether the task would read a newer input if it ran again now."""
    parents = (task.instance.tasks[name] for name in task.node.spec.after if _reads(task, name))
    outcomes = ((read, _outcome_now(state, task.instance.key, read)) for read in task.inputs)
    has_newer_parent = any(parent.success > task.seen for parent in parents)
    return has_newer_parent or any(outcome and outcome.success > read.success for read, outcome in outcomes)


def _outcome_now(state: SchedulerState, reader: InstanceKey, read: Input) -> UpstreamState | None:
    """Returns the current state of an input. For a dependency with `once`, that is the newest success."""
    workflow = read.upstream.workflow
    is_read_once = workflow in state.once_upstreams
    if is_read_once and workflow not in state.catalog.by_id[reader.workflow].version.dated_upstream_ids:
        for period in state.runs(workflow):
            if (outcome := state.outcome(InstanceKey(workflow, period), read.task)) and outcome.succeeded:
                return outcome
    return state.outcome(read.upstream, read.task)


def _is_outdated(state: SchedulerState, reader: InstanceKey, read: Input) -> bool:
    outcome = _outcome_now(state, reader, read)
    return outcome is not None and (outcome.stale or outcome.success > read.success)


def _reads(task: TaskRun, parent: str) -> bool:
    return task.node.spec.after[parent] != "failure" and parent not in task.unread


def _readers_within(task: TaskRun) -> list[TaskRun]:
    children = (task.instance.tasks[name] for name, _ in task.node.children)
    return [child for child in children if child.state in _COUNTS_AS_SUCCESS and _reads(child, task.node.name)]


def _mark(state: SchedulerState, first: TaskRun) -> None:
    pending = [first]
    while pending:
        task = pending.pop()
        if task.stale or task.state not in _COUNTS_AS_SUCCESS:
            continue
        if not task.instance.stale and not task.instance.key.scope:
            state.record("stale", task.instance)
        task.stale = task.instance.stale = True
        state.changes.tasks[task] = None
        state.changes.instances[task.instance] = None
        schedule_sweep(state, task.instance.key)
        pending += _readers_within(task)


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
    overwrite = operation.options.overwrites.get(str(workflow)) if operation else None
    is_planned = overwrite is not None and key in overwrite["tasks"]
    if not (is_planned or (has_ended and may_use_data(task.node.spec))):
        return
    # Look it up now: a later date may have run since the plan was made.
    latest = state.history.last_success(workflow, key)
    if latest is None or latest == period or (latest < period and not outermost.key.scope):
        return
    write = LateWrite(workflow, key, state.counters.success)
    if is_planned:
        mark_latest_replaced(state, write)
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
    if operation and operation.options.ignore_dependencies:
        return
    # An earlier date may have run in between if dates run in parallel, or if the operation was resumed.
    may_be_mixed = spec.after and (version.spec.max_parallel > 1 or (operation and operation.resumed))
    sources = version.dated_upstream_ids - (set() if spec.after else {workflow})
    if may_be_mixed or any(state.history.next_period(source, period) is not None for source in sources):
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


def mark_latest_replaced(state: SchedulerState, write: LateWrite) -> None:
    """Marks the latest date stale after an older date replaced its table, unless it has run again since."""
    period = state.history.last_success(write.workflow, write.task)
    instance = None if period is None else state.find(InstanceKey(write.workflow, period))
    if (latest := instance and instance.task(write.task)) and latest.seen <= write.seen:
        mark_overwritten(state, latest)
