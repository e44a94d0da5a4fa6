"""Advances an instance: its tasks become ready and end, and their states decide the instance's state."""

from typing import NamedTuple

from dawnline.core.rules.tasks import datasets, staleness
from dawnline.core.rules.tasks.readiness import UnmetNeed, all_needs, edge_state, task_needs, unmet_by, workflow_needs
from dawnline.core.rules.tasks.reset import open_scheduled_run
from dawnline.core.state.dependencies import selects_nothing
from dawnline.core.state.instances import Instance, TaskRun, instance_state
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import ACTIVE, ENDED, Cause, Halt, InstanceState, TaskState
from dawnline.core.state.task_subsets import result_of
from dawnline.errors import InputError
from dawnline.messages import Message


class SkipReason(NamedTuple):
    """Why a task that is ready does not run."""

    cause: Cause | None = None
    fails: bool = False
    """Otherwise the task is skipped."""
    message: str = ""


def examine_instance(state: SchedulerState, instance: Instance) -> None:
    """Lets the instance's tasks start if the workflow's own dependencies are met."""
    if instance.cleared or instance.halt is not None or not state.is_active(instance):
        return
    if not instance.begun and not _may_begin(state, instance):
        return
    instance.cleared = True
    state.agenda.extend(task for task in instance.tasks.values() if task.state is TaskState.WAITING)


def _may_begin(state: SchedulerState, instance: Instance) -> bool:
    # If all tasks are done before the instance has begun, an operator has marked them.
    is_marked = not instance.unended and all(task.is_done for task in instance.tasks.values())
    if not is_marked and selects_nothing(instance.version, instance.slot, state.catalog):
        halt(state, instance, Halt.NOTHING_SELECTED)
        return False
    if datasets.is_held(state, instance):
        _return_to_waiting(state, instance)
        return False
    if unmet := unmet_by(state, instance, workflow_needs(state, instance)):
        _return_to_waiting(state, instance)
        if not _wait(state, instance, instance, unmet):
            for task in instance.tasks.values():
                if task.state is TaskState.WAITING:
                    end_task(state, task, TaskState.BLOCKED)
        return False
    if instance.overdue and not instance.is_frozen and is_too_late(state, instance):
        halt(state, instance, Halt.MISSED)
        return False
    return True


def _return_to_waiting(state: SchedulerState, instance: Instance) -> None:
    """Makes a queued instance wait again. It releases its permit, which its previous slot may need."""
    state.release_permit(instance)
    for task in instance.tasks.values():
        if task.state is TaskState.QUEUED:
            state.move(task, TaskState.WAITING)


def is_too_late(state: SchedulerState, instance: Instance) -> bool:
    """Whether the `missed` policy cancels an instance that wakes from `not_triggered` or is unfrozen."""
    policy = instance.version.spec.missed
    is_dropped = policy == "none" or (policy == "latest" and is_superseded(state, instance))
    return is_dropped and not instance.key.is_called


def is_superseded(state: SchedulerState, instance: Instance) -> bool:
    """Whether a later slot is due, of the instance's workflow or of its outermost caller."""
    instance = instance.outermost
    later = next(instance.workflow.version.timetable.following(instance.slot.key), None)
    return later is not None and later.at.timestamp() <= state.now


def examine_task(state: SchedulerState, task: TaskRun) -> None:
    """Queues a waiting task if it is ready, or ends the task if it can never be ready."""
    instance = task.instance
    if task.state is not TaskState.WAITING or not instance.cleared:
        return
    if task.retry_at is not None:  # It is between two polls.
        state.alarms.set(task, task.retry_at)
        return
    new_state = edge_state(task)
    if new_state in ENDED:
        end_task(state, task, new_state)
    elif new_state is TaskState.QUEUED and instance.halt is None and _may_start(state, task):
        state.move(task, TaskState.QUEUED)
        enqueue_task(state, task)


def _may_start(state: SchedulerState, task: TaskRun) -> bool:
    if task.is_frozen:
        state.unsettled[task.instance] = None
        return False
    if not task.node.spec.depends_on or task.is_between_polls:
        return True
    instance = task.instance
    if unmet := unmet_by(state, instance, task_needs(state, task)):
        if not _wait(state, instance, task, unmet):
            end_task(state, task, TaskState.BLOCKED)
    elif instance.state is InstanceState.NOT_TRIGGERED and not instance.begun and is_too_late(state, instance):
        halt(state, instance, Halt.MISSED)
        return False
    return unmet is None


def enqueue_task(state: SchedulerState, task: TaskRun) -> None:
    instance = task.instance.outermost
    operation = state.operation_of(instance)
    is_backfill = operation is not None and operation.is_bulk and not instance.run.scheduled
    order = state.order(instance.version, instance.slot, task.node, is_backfill=is_backfill)
    state.enqueue(task, (*order, 0))


def skip_reason(state: SchedulerState, task: TaskRun) -> SkipReason | None:
    """Returns why a task does not run, if so. A retry or a later poll is never skipped: that would hide a failure."""
    spec = task.node.spec
    if spec.disabled:
        return SkipReason()
    if not (spec.latest_only or spec.precondition) or task.failures or task.is_between_polls:
        return None
    if spec.latest_only and is_superseded(state, task.instance):
        return SkipReason()
    if spec.precondition is None:
        return None
    try:
        unmet = spec.precondition.unmet(task.instance.slot, task.upstream_outputs)
    except InputError as error:
        return SkipReason(Cause.ERROR, fails=True, message=Message("scheduler.precondition_invalid", error=error))
    if not unmet:
        return None
    message = Message("scheduler.precondition_unmet", condition=unmet)
    return SkipReason(Cause.PRECONDITION, spec.precondition.otherwise == "fail", message)


def _wait(state: SchedulerState, instance: Instance, waiter: Instance | TaskRun, unmet: UnmetNeed) -> bool:
    """Waits for a dependency and returns True. A requested run waits only if the upstream is active or planned."""
    if state.item_for(instance):
        if not unmet.is_in_progress:
            return False
    elif not instance.overdue:
        limit = _wait_limit(state, instance)
        if limit <= state.now:
            pass_wait_limit(state, instance)
        else:
            state.alarms.set(instance, limit)
    state.watch(unmet.need.key, unmet.need.task, waiter)
    return True


def _wait_limit(state: SchedulerState, instance: Instance) -> float:
    version, slot = instance.version, instance.slot
    patience = version.spec.wait_limit
    if patience is None:
        later = next(version.timetable.unbounded.following(slot.key), None)
        begin, end = (slot.at, later.at) if later else (slot.start, slot.end)
        patience = end.timestamp() - begin.timestamp()
    needed = (need.slot.at.timestamp() for need in all_needs(state, version, slot))
    return max([instance.run.created, *needed]) + patience


def pass_wait_limit(state: SchedulerState, instance: Instance) -> None:
    instance.overdue = True
    state.unsettled[instance] = None


def end_task(state: SchedulerState, task: TaskRun, new_state: TaskState, *, is_new: bool = True) -> None:
    instance = task.instance
    state.move(task, new_state)
    if new_state is TaskState.SUCCESS or new_state is TaskState.SKIPPED:
        staleness.task_succeeded(state, task, is_new=is_new)
    for name, edge in task.children:
        child = instance.tasks[name]
        child.open_edges -= 1
        # Check the child only if this edge can decide. That keeps a join of a thousand tasks linear.
        if not child.open_edges or edge == "trigger" or child.node.spec.join == "any":
            state.agenda.append(child)
    state.notify_task(task)
    if task.succeeded:
        state.note_success(instance.key)
    if new_state is TaskState.FAILED and not task.tolerated and instance.halt is None:
        policy = instance.version.spec.on_failure
        if policy == "suspend":
            halt(state, instance, Halt.SUSPENDED)
        elif policy == "terminate":
            halt(state, instance, Halt.TERMINATED)


def halt(state: SchedulerState, instance: Instance, reason: Halt) -> None:
    """Starts no more tasks in an instance, and cancels its unfinished tasks unless it is only suspended."""
    instance.halt = reason
    if reason is Halt.KILLED and instance.is_scheduled_run_pending:  # This also cancels the scheduled run.
        instance.is_scheduled_run_pending, instance.early_for = False, None
    state.changes.instances[instance] = None
    state.unsettled[instance] = None
    for task in instance.tasks.values():
        if reason is not Halt.SUSPENDED:
            cancel(state, task)
        elif task.state is TaskState.QUEUED:
            state.move(task, TaskState.WAITING)


def kill_instance(state: SchedulerState, instance: Instance, user: str, **detail: object) -> None:
    state.record("kill", instance, user, **detail)
    halt(state, instance, Halt.KILLED)


def cancel(state: SchedulerState, task: TaskRun) -> None:
    """Cancels a task. A running task is asked to stop, and becomes cancelled when it has stopped."""
    if task.state is TaskState.RUNNING:
        stop(state, task, Cause.KILLED)
    elif task.state not in ENDED:
        end_task(state, task, TaskState.CANCELLED)


def stop(state: SchedulerState, task: TaskRun, cause: Cause) -> None:
    attempt = task.attempt
    if attempt is not None and attempt.stopping is not Cause.KILLED:
        attempt.stopping = cause
        state.changes.attempts[attempt] = None
        state.changes.kills.append(attempt)
    elif task.node.is_call and task.deferral and task.deferral.stopping is not Cause.KILLED:
        task.deferral = task.deferral._replace(stopping=cause)
        state.changes.tasks[task] = None
        state.agenda.append(task)
        if (called := state.active.get(task.called)) and called.caller is task:
            halt(state, called, Halt.KILLED)


def settle_instance(state: SchedulerState, instance: Instance) -> None:
    """Updates an instance's state from its tasks, and acts on the change."""
    new_state = instance_state(instance)
    if new_state is instance.state and not instance.over:
        return
    instance.state = new_state
    state.changes.instances[instance] = None
    state.note_run(instance.key)
    if new_state is InstanceState.SUCCESS:
        staleness.instance_succeeded(state, instance)
        state.note_success(instance.key)
    if new_state not in (InstanceState.WAITING, InstanceState.FROZEN, InstanceState.RUNNING):
        state.record(new_state, instance, **({"halt": instance.halt} if instance.halt else {}))
    if new_state not in ACTIVE:
        state.release_permit(instance)
        state.notify(instance.key)
    if instance.over:
        _close(state, instance)


def _close(state: SchedulerState, instance: Instance) -> None:
    instance.run.ended, instance.run.state = state.now, instance.state
    state.changes.runs[instance.run] = None
    state.alarms.cancel(instance)
    state.inactive[instance.key] = state.active.pop(instance.key)
    staleness.schedule_sweep(state, instance.key)
    if item := state.items.pop(instance.key, None):
        item.result = result_of(instance, item.tasks)
        state.agenda.append(item)
    instance.freeze = None
    if instance.is_scheduled_run_pending:
        instance.is_scheduled_run_pending = False
        online = instance.workflow.version
        if instance.workflow.online and (slot := online.timetable.by_key(instance.key.period)):
            open_scheduled_run(state, instance, slot)
    datasets.instance_ended(state, instance)
