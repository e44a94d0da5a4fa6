"""Publishes versions, puts them online, holds the slots that a new schedule skips, and takes workflows offline."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime

from dawnline.core.rules.operations.admission import recheck_all
from dawnline.core.rules.tasks.progress import halt
from dawnline.core.rules.tasks.reset import reset
from dawnline.core.rules.workflows import timer
from dawnline.core.state.history import History, HoldCause
from dawnline.core.state.instances import Instance
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Halt, InstanceState
from dawnline.core.state.workflows import Catalog, LiveWorkflow, Version
from dawnline.errors import InputError
from dawnline.messages import Message, join
from dawnline.model.dates.slots import Slot

Gap = tuple[Slot, Slot, HoldCause]
"""The first and the last slot."""


def publish(state: SchedulerState, version: Version, user: str) -> None:
    """Registers a new version. A new name applies at once; other changes apply when the version goes online."""
    workflow = state.catalog.by_id.get(version.workflow_id)
    if workflow is None or workflow.version.is_draft:
        workflow = _add_to_catalog(state, version)
    elif workflow.version.name != version.name:
        state.note("rename", workflow, user, was=workflow.version.name.name)
        state.catalog.rename(workflow, version.name)
    state.note("publish", workflow, user, version=version.number)


def register_draft(state: SchedulerState, version: Version) -> None:
    """Registers a never-published draft for a test run. The draft represents its workflow until it is published."""
    state.changes.workflows[_add_to_catalog(state, version)] = None
    state.changes.draft_registered = True


def _add_to_catalog(state: SchedulerState, version: Version) -> LiveWorkflow:
    workflow = state.catalog.by_id.get(version.workflow_id)
    if workflow is None:
        state.catalog.add(workflow := LiveWorkflow(version, online=False, fired=timer.NEVER))
    else:
        state.catalog.rename(workflow, version.name)
        workflow.version = version
    return workflow


def put_online(state: SchedulerState, versions: Iterable[Version], user: str) -> None:
    """Puts all the versions online before any of them fires, because they may depend on each other."""
    versions = list(versions)
    gaps = schedule_gaps(state, versions)
    changed = dict.fromkeys(state.catalog.by_id[version.workflow_id] for version in versions)
    for version in versions:
        workflow = state.catalog.by_id[version.workflow_id]
        workflow.fired = fired_after_edit(workflow, version, state.now)
        workflow.version, workflow.online = version, True
        state.note("online", workflow, user, version=version.number)
    for instance in _instances_of(state, changed):
        if only_waits(state, instance):
            _move_to_online(state, instance)
    for version, found in gaps.items():
        state.changes.dropped_holds.append(version.workflow_id)
        for gap in found:
            timer.hold(state, state.catalog.by_id[version.workflow_id], *gap)
    for workflow in changed:
        timer.fire(state, workflow, just_edited=True)
    _recheck_waiters(state)


def schedule_gaps(state: SchedulerState, coming: Iterable[Version]) -> dict[Version, list[Gap]]:
    """Returns the slots that will be held, for each version that changes an online workflow's schedule."""
    edited = {
        before: version
        for version in coming
        if (before := state.catalog.by_id.get(version.workflow_id))
        and before.online
        and before.version.spec.timing != version.spec.timing
    }
    unrun: dict[LiveWorkflow, list[Slot]] = {workflow: [] for workflow in edited}
    for instance in _instances_of(state, edited) if edited else ():
        version = edited[instance.workflow]
        slot = version.timetable.by_key(instance.key.period)
        if only_waits(state, instance) and not (slot and instance.covers(version, slot)):
            unrun[instance.workflow].append(instance.slot)
    gaps = {}
    for before, version in edited.items():
        after = LiveWorkflow(version, True, fired_after_edit(before, version, state.now), timer=before.timer)
        gaps[version] = list(gaps_after_edit(state, before, after, unrun[before]))
    return gaps


def only_waits(state: SchedulerState, instance: Instance) -> bool:
    return not (instance.begun or instance.key.scope or instance.key in state.items)


def readers_of(catalog: Catalog, leaving: Collection[int]) -> list[tuple[Version, Version]]:
    """Returns the pairs of a workflow that stays online and an upstream workflow that goes offline."""
    return [
        (reader, catalog.by_id[upstream].version)
        for reader in catalog.online_versions()
        if reader.workflow_id not in leaving
        for upstream in sorted(reader.upstream_ids)
        if upstream in leaving
    ]


def check_offline(catalog: Catalog, leaving: Collection[int]) -> None:
    lines = [
        Message("scheduler.needed_by", upstream=upstream.name.name, reader="/".join(reader.name))
        for reader, upstream in readers_of(catalog, leaving)
    ]
    if lines:
        raise InputError(join("\n", [*lines, Message("scheduler.needed_advice")]))


def take_offline(state: SchedulerState, workflows: Iterable[LiveWorkflow], user: str) -> None:
    """Takes workflows offline. Dependencies on an offline workflow are ignored."""
    changed = dict.fromkeys(workflows)
    for reader, upstream in readers_of(state.catalog, {workflow.id for workflow in changed}):
        state.note("cut", state.catalog.by_id[reader.workflow_id], user, upstream="/".join(upstream.name))
    for workflow in changed:
        workflow.online = False
        state.note("offline", workflow, user)
    for instance in _instances_of(state, changed):
        if instance.state is not InstanceState.RUNNING and not instance.running:
            halt(state, instance, Halt.WITHDRAWN)
    _recheck_waiters(state)


def check_timer(workflows: Iterable[LiveWorkflow], *, on: bool) -> None:
    for workflow in workflows:
        if on and workflow.version.spec.schedule is None:
            raise InputError(Message("scheduler.no_schedule", workflow=workflow.version.name.name))


def switch_timer(state: SchedulerState, workflows: Collection[LiveWorkflow], user: str, *, on: bool) -> None:
    """Switches the timer on or off. A setting that matches the online version removes the override."""
    check_timer(workflows, on=on)
    for workflow in workflows:
        wanted = None if on == workflow.version.spec.fires else on
        if wanted == workflow.timer:
            continue
        if not workflow.fires:
            workflow.fired = timer.last_due(workflow.version.timetable, state.now)
        workflow.timer = wanted
        state.note("timer_on" if on else "timer_off", workflow, user)
        timer.fire(state, workflow)
    _recheck_waiters(state)


def fired_after_edit(workflow: LiveWorkflow | None, version: Version, now: float) -> int:
    """Returns the value of `fired` after the version goes online."""
    new = version.timetable
    from_now = timer.last_due(new, now)
    if workflow is None or not workflow.online or not workflow.fires:
        return from_now
    if (old := workflow.version.timetable).grain is not new.grain:
        return from_now
    coming = [next(timetable.possible.following(workflow.fired), None) for timetable in (old, new)]
    was_held = coming[0] is not None and old.by_key(coming[0].key) is None  # Its calendar did not know the year.
    if was_held or (coming[0] and coming[1] and coming[0].key == coming[1].key):
        # The same period is next, so do not skip it. Nothing repeats: the timer skips periods that have run.
        return min(workflow.fired, from_now)
    return from_now


def _move_to_online(state: SchedulerState, instance: Instance) -> None:
    """Moves an instance that has not begun to the online version."""
    online = instance.workflow.version
    slot = online.timetable.by_key(instance.key.period)
    if slot is None:
        halt(state, instance, Halt.WITHDRAWN)
    else:  # Keep the tasks' states if an operator has killed or marked some of them.
        is_whole = instance.unended == len(instance.tasks) or not instance.covers(online, slot)
        reset(state, online, slot, tasks=None if is_whole else ())


def _instances_of(state: SchedulerState, workflows: Collection[LiveWorkflow]) -> list[Instance]:
    return [instance for instance in state.active.values() if instance.workflow in workflows]


def _recheck_waiters(state: SchedulerState) -> None:
    state.notify_all()  # Dependencies may have changed.
    recheck_all(state)
    state.ready.release_all()


def still_held(history: History, version: Version, keys: range, now: float) -> tuple[Slot, Slot] | None:
    """Returns the first and last slot in `keys` that is due and has no instance, or None if the hold is over."""
    timetable = version.timetable
    keys = range(keys.start, min(keys.stop, timer.last_due(timetable, now) + 1))
    stored = history.periods(version.workflow_id, keys)

    def is_missing(slot: Slot) -> bool:
        return slot.key not in stored or not timetable.is_period_of(slot, stored[slot.key])

    first = next(filter(is_missing, timetable.within(keys)), None)
    return None if first is None else (first, next(filter(is_missing, timetable.preceding(keys.stop))))


def gaps_after_edit(
    state: SchedulerState, before: LiveWorkflow, after: LiveWorkflow, unrun: Iterable[Slot]
) -> Iterator[Gap]:
    """Finds the data that no run covers after a change of schedule. The new slots for that data are held.

    `unrun` are the old schedule's slots whose instances have not begun, and that the new schedule does not have.
    """
    history, ends = state.history, timer_ends(before, after) if state.timer_has_run else None
    ranges: list[tuple[datetime, datetime, HoldCause]] = [(slot.start, slot.end, "schedule") for slot in unrun]
    if ends and ends[0].end.timestamp() < ends[1].end.timestamp():
        ranges.append((ends[0].end, ends[1].end, "schedule"))
    for hold in history.holds(before.id):
        if held := still_held(history, before.version, hold.keys, state.now):
            ranges.append((held[0].start, held[1].end, hold.cause))
    for start, end, cause in _joined(ranges):
        keys = after.version.timetable.overlapping(start, end)
        keys = range(keys.start, min(keys.stop, after.fired + 1))  # The timer runs the later ones.
        if held := still_held(history, after.version, keys, state.now):
            yield *held, cause


def timer_ends(before: LiveWorkflow, after: LiveWorkflow) -> tuple[Slot, Slot] | None:
    """Returns the last slot that the timer has handled, under the old schedule and under the new."""
    old, new = (each.version.timetable.unbounded.by_key(each.fired) for each in (before, after))
    return (old, new) if old and new and before.fires and after.fires else None


def _joined(ranges: list[tuple[datetime, datetime, HoldCause]]) -> list[tuple[datetime, datetime, HoldCause]]:
    joined: list[tuple[datetime, datetime, HoldCause]] = []
    for start, end, cause in sorted(ranges, key=lambda each: each[0].timestamp()):
        if joined and start.timestamp() <= joined[-1][1].timestamp():
            joined[-1] = (joined[-1][0], max(end, joined[-1][1], key=datetime.timestamp), joined[-1][2])
        else:
            joined.append((start, end, cause))
    return joined
