"""Selects the tasks of a repair: those that are stale or unsuccessful, and those that their reruns make stale."""

from collections.abc import Callable, Iterable
from functools import partial

from dawnline.core.planning.selection import SelectedSlot, Selection
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import WRONG_CLOCK, Input, Instance, InstanceKey
from dawnline.core.state.states import Halt, InstanceState, TaskState
from dawnline.core.state.task_subsets import names_of, resumable, with_following
from dawnline.core.state.workflows import Version
from dawnline.messages import Message

Scope = Callable[[SelectedSlot], str | None]
"""Returns None to repair an instance, a reason to list it as left out, or "" to ignore it."""

_LEFT_ALONE = {
    InstanceState.CANCELLED: "plans.cancelled",
    InstanceState.SUSPENDED: "plans.suspended",
    InstanceState.FROZEN: "plans.frozen",
    InstanceState.WAITING: "plans.not_ended",
    InstanceState.RUNNING: "plans.not_ended",
}


def select_repair(selection: Selection, keys: Iterable[InstanceKey], scope: Scope) -> None:
    add_readers(selection, [pick for key in keys if (pick := _take(selection, key, scope, _tasks_to_repair))], scope)


def add_readers(selection: Selection, picks: Iterable[SelectedSlot], scope: Scope) -> None:
    """Adds the tasks that rerunning `picks` would make stale."""
    snapshot, pending = selection.snapshot, list(picks)
    while pending:
        upstream = pending.pop()
        for key, read in snapshot.history.fresh_readers(upstream.key):
            if upstream.tasks is None or read.task in (None, *upstream.tasks):
                pending += filter(None, [_take(selection, key, scope, partial(_readers_of, read))])


def _tasks_to_repair(instance: Instance) -> set[str]:
    stale = {name for name, task in instance.tasks.items() if task.stale}
    return stale | resumable(instance, instance.version) if instance.state is not InstanceState.SUCCESS else stale


def _readers_of(read: Input, instance: Instance) -> set[str]:
    return {name for name, task in instance.tasks.items() if read in task.inputs}


def _take(
    selection: Selection, key: InstanceKey, scope: Scope, tasks: Callable[[Instance], set[str]]
) -> SelectedSlot | None:
    """Adds tasks of one instance to the selection. Returns its entry if the entry has gained tasks."""
    version = selection.snapshot.catalog.online(key.workflow)
    if version is None:
        return None
    if (slot := version.timetable.by_key(key.period)) is None:
        stored = selection.snapshot.instance(key)
        if stored and scope(pick := SelectedSlot(stored.version, stored.slot)) is None:
            selection.leave_out(pick, Message("plans.period_unscheduled"))
        return None
    if (reason := scope(pick := SelectedSlot(version, slot))) == "":
        return None
    instance = selection.snapshot.instance(key)
    if instance is None or instance.halt is Halt.NOTHING_SELECTED:
        return None
    if reason or instance.state in _LEFT_ALONE:
        selection.leave_out(pick, reason or Message(_LEFT_ALONE[instance.state]))
        return None
    if instance.early_for == WRONG_CLOCK and slot.at.timestamp() > selection.snapshot.now:
        selection.leave_out(pick, Message("plans.clock_was_ahead"))
        return None
    # A waiting instance has still to run completely, and results of two versions are not mixed.
    is_whole = not instance.over or instance.version.number != version.number
    names = set(version.nodes) if is_whole else with_following(version, tasks(instance))
    if not (names := names - _cancelled_by_user(instance, version)):
        selection.leave_out(pick, Message("plans.cancelled"))
        return None
    before = selection.get(key)
    selection.add(pick.with_names(names))
    return None if (after := selection.get(key)) == before else after


def _cancelled_by_user(instance: Instance, version: Version) -> set[str]:
    if instance.halt is Halt.TERMINATED:
        return set()
    keys = (task.node.key for task in instance.tasks.values() if task.state is TaskState.CANCELLED)
    return with_following(version, names_of(version, keys))


def leave_out_futile(selection: Selection) -> None:
    """Leaves out the successes whose input stays stale, because they would become stale again."""
    history = selection.snapshot.history
    for pick in selection.in_order():
        own = history.outcome(pick.key, None)
        for need in selection.needs(pick) if own and own.succeeded else ():
            upstream = None if selection.get(need.key) else history.outcome(need.key, need.task)
            if need.is_read and upstream and upstream.stale:
                source = describe_instance(need.upstream, need.slot)
                selection.leave_out(pick, Message("plans.upstream_stays_stale", upstream=source))
                break
