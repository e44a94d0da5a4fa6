"""Kills and deletes instances."""

from collections.abc import Iterable

from dawnline.core.rules.operations.admission import withdraw
from dawnline.core.rules.tasks.overwrites import note_deletion
from dawnline.core.rules.tasks.progress import cancel, halt, kill_instance, settle_instance
from dawnline.core.rules.tasks.reset import reset
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.history import Event
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import ENDED, Halt
from dawnline.errors import InputError
from dawnline.messages import Message


def kill(state: SchedulerState, keys: Iterable[InstanceKey], task_key: str | None, user: str) -> list[InstanceKey]:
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


def delete(state: SchedulerState, key: InstanceKey, user: str) -> None:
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
