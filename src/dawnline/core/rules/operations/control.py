"""Submits, pauses, resumes and kills operations, stops catch-ups, and kills and deletes instances."""

from collections import Counter
from collections.abc import Iterable, Sequence

from dawnline.core.rules.operations.admission import read_again, recheck, withdraw
from dawnline.core.rules.operations.reset_selection import reset_request_for
from dawnline.core.rules.tasks.progress import cancel, halt, kill_instance, settle_instance
from dawnline.core.rules.tasks.reset import refuse_if_running, reset
from dawnline.core.rules.tasks.staleness import note_deletion
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.history import Event
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.operations import Operation, PlanItem, PlanStep
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import ENDED, Halt, ItemState
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.errors import InputError
from dawnline.messages import Message, join


def reserve(state: SchedulerState) -> int:
    """Reserves an operation id, so that a large plan can be stored in pieces before it is submitted."""
    state.counters.operation += 1
    state.changes.reserved = True
    return state.counters.operation


def check_steps(state: SchedulerState, operation: Operation, steps: Sequence[PlanStep]) -> None:
    """Refuses a rerun, a resume or a mark of tasks that are running."""
    for step in steps if operation.edits_instances else ():
        if instance := state.active.get(step.key):
            try:
                request = reset_request_for(state, instance, operation, step)
                refuse_if_running(instance, request.version, request.tasks)
            except InputError as error:
                name = describe_instance(instance.workflow.version, instance.slot)
                raise InputError(join(": ", [name, error])) from None


def submit(state: SchedulerState, operation: Operation, steps: Sequence[PlanStep]) -> None:
    """Starts an operation. If its id is reserved, its steps are already stored and `steps` is empty."""
    check_steps(state, operation, steps)
    if not operation.id:
        operation.id = reserve(state)
        operation.measure(steps)
    state.counters.success += 1  # Every task that started earlier now has a lower `seen`.
    operation.created, operation.since, state.changes.reserved = state.now, state.counters.success, True
    state.changes.plans[operation] = steps
    adopt(state, operation)
    _record(state, "submit", operation, operation.user)


def adopt(state: SchedulerState, operation: Operation) -> None:
    """Makes an operation active, and sets the alarm for its start time."""
    state.operations[operation.id] = operation
    if operation.options.start_at is not None:
        state.alarms.set(operation, operation.options.start_at)


def apply_verb(state: SchedulerState, verb: str, operation_id: int, user: str) -> None:
    """Pauses, resumes or kills an operation.

    - Pause: its running instances finish, and no more start.
    - Resume: continues a paused operation, or retries the unsuccessful steps of an operation that has ended.
    - Kill: kills its running instances. If the operation has ended, drops its blocked steps.
    """
    operation = find_for_verb(state, verb, operation_id)
    if verb == "pause":
        operation.paused = True
    elif verb == "kill":
        operation.killed = True
    else:
        if not operation.paused or operation.ended is not None:
            if operation.counts[ItemState.SUCCESS] == operation.counts.total():
                return  # It has already continued automatically.
            _reopen(state, operation)
        operation.paused, operation.resumed = False, "request"
    recheck(state, operation)
    for item in operation.live.values() if verb == "kill" else ():
        if item.state is ItemState.RUNNING and (instance := state.active.get(item.step.key)):
            kill_instance(state, instance, user, by=operation.id)
    _record(state, verb, operation, user)


def find_for_verb(state: SchedulerState, verb: str, operation_id: int) -> Operation:
    """Returns the operation to pause, resume or kill, or refuses if its state does not allow that."""
    if verb == "kill" and operation_id not in state.operations and state.history.has_blocked_steps(operation_id):
        return _find(state, operation_id)
    if verb != "resume":
        if operation_id not in state.operations:
            raise InputError(Message(f"scheduler.ended_before_{verb}", id=operation_id))
        return state.operations[operation_id]
    operation = _find(state, operation_id)
    is_live, has_succeeded = operation.ended is None, operation.counts[ItemState.SUCCESS] == operation.counts.total()
    if is_live and (operation.killed or not (operation.paused or operation.resumed == "fix")):
        code = "scheduler.still_being_killed" if operation.killed else "scheduler.not_paused"
        raise InputError(Message(code, id=operation_id))
    if not operation.paused or not is_live:
        if operation.edits_instances:  # Those ask which version is meant, and this would not.
            kind = Message(f"scheduler.kind_{operation.kind}")
            raise InputError(Message("scheduler.resume_instances_instead", id=operation_id, kind=kind))
        if has_succeeded and operation.resumed != "fix":
            raise InputError(Message("scheduler.nothing_to_resume", id=operation_id))
    return operation


def _find(state: SchedulerState, operation_id: int) -> Operation:
    """Also finds an operation that ended in this batch, for which the store is not yet up to date."""
    ended = (each for each in state.changes.operations if each.id == operation_id)
    operation = state.operations.get(operation_id) or next(ended, None) or state.history.operation(operation_id)
    if operation is None:
        raise InputError(Message("scheduler.no_operation", id=operation_id))
    return operation


def _reopen(state: SchedulerState, operation: Operation) -> None:
    kept = (ItemState.SUCCESS, ItemState.RUNNING)
    changes, counts = state.changes, Counter({each: operation.counts[each] for each in kept})
    counts[ItemState.PENDING] = operation.counts.total() - counts.total()
    for item in [item for item in changes.items if item.operation is operation and item.state not in kept]:
        del changes.items[item]  # It is written after the statement that makes the stored ones pending.
        changes.blocked.pop(item, None)
        changes.items[PlanItem(operation, item.step)] = None
    operation.counts, operation.killed = counts, False
    changes.reopened.append(operation)
    _continue(state, operation)


def release(state: SchedulerState) -> None:
    """Continues the blocked steps of one operation, because their cause is fixed. Retries no failed step.

    This runs first in a batch, while memory and the store agree. An operation that is loading its plan waits.
    """
    found = state.history.next_release([id_ for id_, each in state.operations.items() if each.admitted < each.steps])
    if found is None:
        state.may_release = False
        return
    operation_id, count = found
    operation = _find(state, operation_id)
    operation.counts.update({ItemState.NOT_RUN: -count, ItemState.PENDING: count})
    operation.resumed = "fix"
    state.changes.released.append(operation)
    _continue(state, operation)
    _record(state, "resume", operation, None)


def _continue(state: SchedulerState, operation: Operation) -> None:
    if operation.ended is not None:
        operation.ended, operation.paused = None, False
        adopt(state, operation)
    read_again(state, operation)


def _record(state: SchedulerState, kind: str, operation: Operation, user: str | None) -> None:
    state.changes.operations[operation] = None
    state.changes.events.append(Event(state.now, kind, operation=operation.id, user=user))


def catchup_prefix(workflow_id: int) -> str:
    """Starts the request id of a catch-up, the backfill that starts automatically when a workflow goes online."""
    return f"catchup:{workflow_id}:"


def changes_catchup(before: LiveWorkflow | None, version: Version) -> bool:
    """Whether putting a version online adds, changes or removes the workflow's catch-up."""
    if before is None or not before.online:
        return version.spec.catchup is not None
    old, new = before.version.spec, version.spec
    return old.catchup != new.catchup or (new.catchup is not None and old.start != new.start)


def running_catchups(state: SchedulerState, workflow_id: int) -> list[Operation]:
    prefix = catchup_prefix(workflow_id)
    return [each for each in state.operations.values() if each.request_id.startswith(prefix) and not each.killed]


def stop_catchup(state: SchedulerState, operation: Operation, user: str) -> None:
    """Stops a catch-up. Its running instances finish, because the next catch-up runs only slots that never ran."""
    operation.killed = True
    recheck(state, operation)
    _record(state, "stop", operation, user)


def kill_instances(
    state: SchedulerState, keys: Iterable[InstanceKey], task_key: str | None, user: str
) -> list[InstanceKey]:
    """Kills the unfinished instances, or one task in each. Returns the keys of the instances that changed.

    A future scheduled instance is stored as cancelled, so the timer skips it. An instance that is only pending
    in a plan does not change, and the plan skips it.
    """
    killed = []
    for key in keys:
        instance = state.active.get(key)
        if task_key is not None:
            task = instance.task(task_key) if instance else None
            if task is not None and task.state not in ENDED:
                state.record("kill", task.instance, user, tasks=[task.node.name])
                cancel(state, task)
                killed.append(key)
        elif instance := instance or _cancel_in_advance(state, key):
            kill_instance(state, instance, user)
            killed.append(key)
        elif steps := list(state.pending_steps(key)):
            for operation, ordinal in steps:
                state.changes.events.append(Event(state.now, "kill", *key[:2], user=user, detail={"by": operation.id}))
                withdraw(state, operation, ordinal)
            killed.append(key)
    return killed


def _cancel_in_advance(state: SchedulerState, key: InstanceKey) -> Instance | None:
    workflow = state.catalog.by_id[key.workflow]
    slot = workflow.version.timetable.by_key(key.period)  # The schedule may have been edited since the request.
    if key.scope or not (slot and workflow.online and workflow.fires and slot.key > workflow.fired):
        return None
    outcome = state.outcome(key, None)
    if outcome is not None and outcome.early_for is None:
        return None
    instance = reset(state, workflow.version, slot)
    instance.early_for = None
    return instance


def check_deletable(state: SchedulerState, keys: Iterable[InstanceKey]) -> None:
    for key in keys:
        if (instance := state.active.get(key)) and instance.running:
            name = describe_instance(instance.workflow.version, instance.slot)
            raise InputError(Message("scheduler.instance_running", instance=name))


def delete_instance(state: SchedulerState, key: InstanceKey, user: str) -> None:
    """Deletes an instance that is not running. It then counts as never run."""
    instance = state.find(key)
    if instance is None:
        return
    if state.is_active(instance):
        # Close it now. Otherwise a waiting step could reopen it while the agenda is processed.
        halt(state, instance, Halt.KILLED)
        settle_instance(state, instance)
        del state.unsettled[instance]
    note_deletion(state, instance)
    state.record("delete", instance, user)
    state.inactive[key] = None
    state.changes.forget(instance)
    if key == InstanceKey(key.workflow, instance.workflow.earliest or 0):
        instance.workflow.earliest = _earliest_after(state, key)
    state.notify_all()  # Wake all waiters: a deletion can change which slot is `previous`.


def _earliest_after(state: SchedulerState, key: InstanceKey) -> int | None:
    """Finds the next period with an instance, including the instances that this batch made or deleted."""
    stored = state.history.next_period(key.workflow, key.period)
    while stored is not None and state.inactive.get(InstanceKey(key.workflow, stored), ...) is None:
        stored = state.history.next_period(key.workflow, stored)
    made = (each.key for each in state.changes.instances if each.key.workflow == key.workflow)
    periods = [each.period for each in made if not each.scope]
    return min(periods if stored is None else [stored, *periods], default=None)
