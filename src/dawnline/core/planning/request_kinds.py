"""Selects the instances for each kind of request: backfill, catch-up, rerun, resume and repair."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, time
from functools import partial
from typing import NamedTuple

from dawnline.core.planning.expansion import add_downstream
from dawnline.core.planning.selection import ZONES_AND_LAG, SelectedSlot, Selection
from dawnline.core.state.dependencies import Need, NeedStatus, need_status
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import WRONG_CLOCK, Input, Instance, InstanceKey
from dawnline.core.state.states import Halt, InstanceState, TaskState
from dawnline.core.state.task_subsets import names_of, resumable, with_following
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task import LABEL_TASK, PARAMS_TASK, params_task

Scope = Callable[[SelectedSlot], str | None]
"""Returns None to repair an instance, a reason to list it as left out, or "" to ignore it."""

_LEFT_ALONE = {
    InstanceState.CANCELLED: "plans.cancelled",
    InstanceState.SUSPENDED: "plans.suspended",
    InstanceState.FROZEN: "plans.frozen",
    InstanceState.WAITING: "plans.not_ended",
    InstanceState.RUNNING: "plans.not_ended",
}


class WorkflowPart(NamedTuple):
    """A workflow, or one task of it by key."""

    version: Version
    task: str | None = None


@dataclass(frozen=True)
class BackfillSelector:
    """Selects `named`, their readers within `spaces` and `types` if `downstream`, and `include`; not `exclude`."""

    named: Sequence[WorkflowPart]
    first: date
    last: date
    downstream: bool = False
    range_only: bool = False
    spaces: Collection[str] = ()
    types: Collection[str] = ()
    include: Sequence[WorkflowPart] = ()
    exclude: Sequence[WorkflowPart] = ()
    between: tuple[time, time] | None = None
    skip_frozen: bool = False
    only_unsuccessful: bool = False
    due_by: float | None = None
    """Later slots are left out."""


def select_backfill(selection: Selection, request: BackfillSelector) -> None:
    _add_range(selection, request.named, request)
    selection.estimate_dependencies()
    if request.between:
        _keep_times_of_day(selection, *request.between)
    if request.downstream:
        named = list(selection)
        add_downstream(selection, request.first, request.last, range_only=request.range_only)
        _filter_readers(selection, request)
        for pick in named:
            selection.add(pick)
    _add_range(selection, request.include, request)
    for version, task in request.exclude:
        names = None if task is None else names_of(version, [task])
        _remove_tasks(selection, version, names, Message("plans.excluded"))
    if request.between:
        _keep_times_of_day(selection, *request.between)
    if request.skip_frozen:
        _drop_frozen(selection)
    if request.due_by is not None:
        leave_out_future(selection, request.due_by)
    if request.only_unsuccessful:
        _leave_out(selection, lambda pick: _has_succeeded(selection, pick), Message("plans.succeeded"))


def _add_range(selection: Selection, parts: Iterable[WorkflowPart], request: BackfillSelector) -> None:
    for version, task in parts:
        tasks = None if task is None else frozenset([task])
        for slot in version.timetable.between(request.first, request.last):
            selection.add(SelectedSlot(version, slot, tasks))


def _leave_out(selection: Selection, is_out: Callable[[SelectedSlot], bool], reason: str) -> None:
    for pick in list(filter(is_out, selection)):
        selection.leave_out(pick, reason)


def leave_out_future(selection: Selection, time: float) -> None:
    """Leaves out the slots that are due after `time`, and the earlier slots that depend on them."""
    future = {pick.key: pick for pick in selection if pick.slot.at.timestamp() > time}
    if not future:
        return
    _leave_out(selection, lambda pick: pick.key in future, Message("plans.not_due"))
    upstream_not_due = Message("plans.upstream_not_due")
    horizon = min(min(pick.slot.at, pick.slot.end) for pick in future.values()) - ZONES_AND_LAG
    for pick in selection.in_order():
        is_near = max(pick.slot.at, pick.slot.end) >= horizon
        if is_near and any(need.key in future for need in selection.needs(pick)):
            future[pick.key] = pick
            selection.leave_out(pick, upstream_not_due)


def _keep_times_of_day(selection: Selection, start: time, end: time) -> None:
    def is_out(pick: SelectedSlot) -> bool:
        clock = pick.slot.at.time().replace(second=0)
        return not (start <= clock <= end if start <= end else clock >= start or clock <= end)

    _leave_out(selection, is_out, Message("plans.outside_times", start=f"{start:%H:%M}", end=f"{end:%H:%M}"))


def _filter_readers(selection: Selection, request: BackfillSelector) -> None:
    for version in selection.snapshot.upstream_first:
        if request.spaces and version.name.space not in request.spaces:
            _remove_tasks(selection, version, None, Message("plans.other_space"))
        elif request.types and selection.of(version.workflow_id):
            others = {name for name, task in version.spec.tasks.items() if task.type not in request.types}
            _remove_tasks(selection, version, others, Message("plans.other_types"))


def _remove_tasks(selection: Selection, version: Version, names: set[str] | None, reason: str) -> None:
    for pick in selection.of(version.workflow_id):
        if names is not None and (kept := (pick.names or version.nodes.keys()) - names):
            selection.put(pick.with_names(kept))
        else:
            selection.leave_out(pick, reason)


def omit(selection: Selection, version: Version, periods: Collection[int] | None, names: set[str] | None) -> None:
    """Removes a workflow's instances (all, or `periods`) or only their tasks `names` from the selection."""
    gone = set(version.nodes) if names is None else names.union(map(params_task, names))
    omitted = Message("plans.omitted")
    for pick in selection.of(version.workflow_id):
        if periods is None or pick.slot.key in periods:
            kept = (pick.names or version.nodes.keys()) - gone
            if kept - {LABEL_TASK, PARAMS_TASK}:  # These generated tasks never run alone.
                selection.put(pick.with_names(kept))
            else:
                selection.leave_out(pick, omitted)


def _drop_frozen(selection: Selection) -> None:
    affected: set[int] = set()
    for version in selection.snapshot.upstream_first:
        workflow = selection.snapshot.catalog.by_id[version.workflow_id]
        is_selected = bool(selection.of(workflow.id))
        if version.upstream_ids & affected:
            _remove_tasks(selection, version, None, Message("plans.upstream_frozen"))
        elif is_selected and workflow.frozen:
            _remove_tasks(selection, version, None, Message("plans.frozen"))
        elif is_selected and (frozen := names_of(version, workflow.frozen_tasks)):
            _remove_tasks(selection, version, with_following(version, frozen), Message("plans.tasks_frozen"))
        else:
            continue
        affected.add(workflow.id)


def _has_succeeded(selection: Selection, pick: SelectedSlot) -> bool:
    needs = (Need(pick.version, pick.slot, task, "success") for task in pick.tasks or [None])
    outcome = selection.snapshot.history.outcome
    return all(need_status(need, outcome(need.key, need.task), None) is NeedStatus.MET for need in needs)


def select_catchup(selection: Selection, workflow: LiveWorkflow) -> None:
    """Selects the slots from `start` that the timer has passed, that never ran and that are in no other plan."""
    history = selection.snapshot.history
    for slot in workflow.version.timetable.within(range(workflow.version.timetable.keys.start, workflow.fired + 1)):
        pick = SelectedSlot(workflow.version, slot)
        outcome = history.outcome(pick.key, None)
        has_run = outcome is not None and workflow.version.timetable.is_period_of(slot, outcome.seconds)
        if not (has_run or history.was_deleted(pick.key) or any(history.pending_steps(pick.key))):
            selection.add(pick)


def leave_out_unmet(selection: Selection) -> None:
    """Leaves out the instances with unmet dependencies, for requests that are not refused because of them."""
    for pick in selection.in_order():
        if need := next(selection.unmet_outside(pick), None):
            selection.leave_out(pick, Message("plans.needs", need=selection.snapshot.describe(need)))


@dataclass(frozen=True)
class RerunSelector:
    """A request to rerun or resume existing instances."""

    resumes: bool
    tasks: Collection[str] = ()
    """By name."""
    downstream: bool = False
    latest: bool | None = None
    """Whether to use the online version. Required if the instance ran another version."""


def pick_rerun(instance: Instance, request: RerunSelector) -> SelectedSlot:
    """Selects the tasks to rerun or resume, possibly none. Raises `InputError` if the request does not fit."""
    online, own = instance.workflow.version, instance.version
    if request.latest is None and online.number != own.number:
        raise InputError(Message("plans.version_ambiguous", own=own.number, online=online.number))
    version = online if request.latest else own
    slot = version.timetable.by_key(instance.key.period)
    if slot is None:
        raise InputError(Message("plans.version_lacks_period", version=version.number))
    names = None
    if request.tasks:
        names = {task_in(version, online, name) for name in request.tasks}
        names = with_following(version, names) if request.downstream else names
    pick = SelectedSlot(version, slot, None, instance.key.scope)
    if request.resumes:
        names = resumable(instance, version, names) if instance.covers(version, slot) else None
    return pick if names is None else pick.with_names(names)


def task_in(version: Version, online: Version, name: str) -> str:
    """Returns a task's name in `version`. `name` may also be its name in the online version."""
    if name not in version.nodes and name in online.nodes and online.task_key(name) in version.task_names:
        return version.task_names[online.task_key(name)]
    return version.task_names[version.find_task(name)]


def select_repair(selection: Selection, keys: Iterable[InstanceKey], scope: Scope) -> None:
    """Selects the stale or unsuccessful tasks of `keys`, and the tasks that their reruns make stale."""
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


def leave_out_stale_readers(selection: Selection) -> None:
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
