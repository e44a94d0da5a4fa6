"""Submitting, pausing, resuming and killing whole operations."""

from collections import Counter
from collections.abc import Sequence

from dawnline.core.rules.operations.admission import read_again, recheck
from dawnline.core.rules.operations.reset_selection import intent_of
from dawnline.core.rules.tasks.progress import halt
from dawnline.core.rules.tasks.reset import refuse_if_running
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.history import Event
from dawnline.core.state.operations import Operation, PlanItem, PlanStep
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Halt, ItemState
from dawnline.errors import InputError


def reserve(world: SchedulerState) -> int:
    """An operation's id, under which a large plan is stored in pieces. It counts for nothing until it is submitted."""
    world.counters.operation += 1
    world.changes.reserved = True
    return world.counters.operation


def submit(world: SchedulerState, operation: Operation, steps: Sequence[PlanStep]) -> None:
    """An operation that has its id already comes without steps, as they are stored."""
    for step in steps if operation.amends else ():
        if instance := world.active.get(step.key):
            try:
                intent = intent_of(world, instance, operation, step)
                refuse_if_running(instance, intent.version, intent.tasks)
            except InputError as error:
                raise InputError(f"{describe_instance(instance.workflow.version, instance.slot)}: {error}") from None
    if not operation.id:
        operation.id = reserve(world)
        operation.measure(steps)
    world.counters.success += 1  # So that no task that started earlier has seen as much.
    operation.created, operation.since, world.changes.reserved = world.now, world.counters.success, True
    world.changes.plans[operation] = steps
    adopt(world, operation)
    _record(world, "submit", operation, operation.user)


def adopt(world: SchedulerState, operation: Operation) -> None:
    world.operations[operation.id] = operation
    watch_start(world, operation)


def watch_start(world: SchedulerState, operation: Operation) -> None:
    if operation.terms.start_at is not None:
        world.alarms.set(operation, operation.terms.start_at)


def pause(world: SchedulerState, operation_id: int, user: str) -> None:
    """Its running instances finish, and no more start."""
    operation = _live(world, operation_id, "pause")
    operation.paused = True
    recheck(world, operation)
    _record(world, "pause", operation, user)


def resume(world: SchedulerState, operation_id: int, user: str) -> None:
    """Let a paused operation go on, or try again those steps of another that did not succeed."""
    operation = world.operations.get(operation_id) or _stored(world, operation_id)
    is_live, has_succeeded = operation.ended is None, operation.counts[ItemState.SUCCESS] == operation.counts.total()
    if is_live and (operation.killed or not (operation.paused or operation.resumed == "fix")):
        state = "still being killed" if operation.killed else "running, not paused"
        raise InputError(f"operation {operation_id} is {state}; it can be resumed once it has ended")
    if not operation.paused or not is_live:
        if operation.amends:  # Those ask which version is meant, and this would not.
            raise InputError(f"operation {operation_id} is a {operation.kind}; resume its instances instead")
        if has_succeeded and operation.resumed != "fix":
            raise InputError(f"operation {operation_id} has succeeded, so there is nothing to resume")
        if has_succeeded:  # It has gone on by itself, which is all that was wanted.
            return
        _reopen(world, operation)
    operation.paused, operation.resumed = False, "request"
    recheck(world, operation)
    _record(world, "resume", operation, user)


def _stored(world: SchedulerState, operation_id: int) -> Operation:
    """One that has ended. If it did so in this very batch, the store does not know."""
    ended = next((each for each in world.changes.operations if each.id == operation_id), None)
    operation = ended or world.history.operation(operation_id)
    if operation is None:
        raise InputError(f"there is no operation {operation_id}")
    return operation


def _reopen(world: SchedulerState, operation: Operation) -> None:
    kept = (ItemState.SUCCESS, ItemState.RUNNING)
    changes, counts = world.changes, Counter({state: operation.counts[state] for state in kept})
    counts[ItemState.PENDING] = operation.counts.total() - counts.total()
    for item in [item for item in changes.items if item.operation is operation and item.state not in kept]:
        del changes.items[item]  # It is written after the statement that makes the stored ones pending.
        changes.blocked.pop(item, None)
        changes.items[PlanItem(operation, item.step)] = None
    operation.counts, operation.killed = counts, False
    changes.reopened.append(operation)
    _go_on(world, operation)


def release(world: SchedulerState) -> None:
    """Let one operation go on with its blocked steps, as the cause of one has been fixed. It retries no failure.

    It is called first in a batch, when memory and the store agree. One that is still reading its plan has to wait.
    """
    found = world.history.next_release([id_ for id_, each in world.operations.items() if each.admitted < each.steps])
    if found is None:
        world.may_release = False
        return
    operation_id, count = found
    operation = world.operations.get(operation_id) or _stored(world, operation_id)
    operation.counts.update({ItemState.NOT_RUN: -count, ItemState.PENDING: count})
    operation.resumed = "fix"
    world.changes.released.append(operation)
    _go_on(world, operation)
    _record(world, "resume", operation, None)


def _go_on(world: SchedulerState, operation: Operation) -> None:
    if operation.ended is not None:
        operation.ended, operation.paused = None, False
        adopt(world, operation)
    read_again(world, operation)


def kill(world: SchedulerState, operation_id: int, user: str) -> None:
    """For one that has ended, this gives up its blocked steps."""
    has_blocked = operation_id not in world.operations and world.history.has_blocked_steps(operation_id)
    operation = _stored(world, operation_id) if has_blocked else _live(world, operation_id, "kill")
    operation.killed = True
    recheck(world, operation)
    for item in operation.live.values():
        if item.state is ItemState.RUNNING and (instance := world.active.get(item.step.key)):
            world.record("kill", instance, user, by=operation.id)
            halt(world, instance, Halt.KILLED)
    _record(world, "kill", operation, user)


def _live(world: SchedulerState, operation_id: int, verb: str) -> Operation:
    if operation_id not in world.operations:
        raise InputError(f"operation {operation_id} has ended, so there is nothing to {verb}")
    return world.operations[operation_id]


def _record(world: SchedulerState, kind: str, operation: Operation, user: str | None) -> None:
    world.changes.operations[operation] = None
    world.changes.events.append(Event(world.now, kind, operation=operation.id, user=user))
