"""Runs the workflows that wait for datasets, for the period that was written.

An update counts when its instance ends and the checks after it have passed. Until then its readers wait. The update
is stored until a whole run of the reader begins. So one run covers all updates before its start, and an update
during a run causes one more run.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from dawnline.core.rules.tasks import staleness
from dawnline.core.rules.tasks.reset import reset
from dawnline.core.state.history import DatasetUpdates
from dawnline.core.state.instances import Instance, InstanceKey, TaskRun
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Halt, Origin, TaskState
from dawnline.core.state.task_subsets import with_following
from dawnline.core.state.workflows import TaskNode, Version
from dawnline.model.dates.slots import Grain, Slot
from dawnline.model.dates.wall_clock import LAST_DATE

_NONE = DatasetUpdates()


def written(state: SchedulerState, task: TaskRun) -> None:
    """Records that a task wrote its datasets. A test does not count, nor an early run that the timer repeats."""
    outermost = task.instance.outermost
    is_early = outermost.early_for is not None and outermost.version.fires_with(outermost.workflow.timer)
    task.has_unannounced_updates = not (is_early or outermost.version.is_draft)
    for key, dataset in _readers(state, task) if task.has_unannounced_updates else ():
        before = state.updates.get(key, _NONE)
        _store(state, key, replace(before, unchecked=before.unchecked | {dataset}))


def is_held(state: SchedulerState, instance: Instance) -> bool:
    """Whether a dataset-triggered run would read unchecked data. Requested and scheduled runs do not wait."""
    is_of_events = instance.run.origin is Origin.DATASETS and instance.key not in state.items
    return is_of_events and bool(state.updates.get(instance.key, _NONE).unchecked)


def run_begins(state: SchedulerState, instance: Instance) -> None:
    updates = state.updates.get(instance.key)
    if updates and instance.unended == len(instance.tasks) and _are_enough(updates, instance.version):
        _store(state, instance.key, replace(updates, written=frozenset()))


def instance_ended(state: SchedulerState, instance: Instance) -> None:
    """Announces the instance's checked updates. A killed or deleted reader drops its updates, to not rerun."""
    could_not_begin = instance.run.origin is Origin.DATASETS and not instance.begun  # It is not tried again.
    if (instance.halt is Halt.KILLED or could_not_begin) and (updates := state.updates.get(instance.key)):
        _store(state, instance.key, replace(updates, written=frozenset()))
    deliver(state, instance.key)
    if instance.caller is None and instance.version.may_write_datasets:
        for key in dict.fromkeys(key for task in _checked_writers(state, instance) for key in _announce(state, task)):
            deliver(state, key)


def deliver(state: SchedulerState, key: InstanceKey) -> None:
    """Opens a run if enough updates are stored, and no run is active or planned."""
    if (updates := state.updates.get(key)) is None:
        return
    version = state.catalog.online(key.workflow)
    slot = version and version.spec.on_datasets and version.timetable.by_key(key.period)
    if not (version and slot):
        _store(state, key, _NONE)
    elif active := state.active.get(key):
        state.agenda.append(active)
    elif not updates.unchecked and _are_enough(updates, version) and not state.planned_by(key):
        reset(state, version, slot, origin=Origin.DATASETS)


def _are_enough(updates: DatasetUpdates, reader: Version) -> bool:
    wanted = reader.spec.on_datasets
    found = (name in updates.written for name in wanted.datasets) if wanted else ()
    return all(found) if wanted and wanted.when == "all" else any(found)


def _announce(state: SchedulerState, task: TaskRun) -> Iterator[InstanceKey]:
    task.has_unannounced_updates = False
    state.changes.tasks[task] = None
    for dataset in task.node.spec.updates:
        state.record("dataset", task.instance, dataset=dataset, bizdate=task.instance.slot.bizdate.isoformat())
    for key, dataset in _readers(state, task):
        before = state.updates.get(key, _NONE)
        counts = {dataset} if _may_trigger(state, key, task.instance.slot) else set()
        _store(state, key, DatasetUpdates(before.written | counts, before.unchecked - {dataset}))
        if reader := state.find(key):
            staleness.mark_whole(state, reader)
        yield key


def _may_trigger(state: SchedulerState, key: InstanceKey, written: Slot) -> bool:
    """Whether an update may start the slot: it is due, or it has no timer and has the written business date."""
    reader = state.catalog.by_id[key.workflow]
    slot = reader.version.timetable.by_key(key.period)
    is_due = slot is not None and slot.at.timestamp() <= state.now
    return is_due or (slot is not None and not reader.fires and slot.bizdate == written.bizdate)


def _checked_writers(state: SchedulerState, instance: Instance) -> list[TaskRun]:
    """Returns the tasks, also in sub-workflows, that have unannounced updates and have passed their checks."""
    found = []
    for task in instance.tasks.values():
        if task.has_unannounced_updates and task.state is TaskState.SUCCESS and _has_passed(state, task):
            found.append(task)
        elif task.node.is_call and (called := state.find(task.called)) and called.over and _has_passed(state, task):
            found += _checked_writers(state, called)
    return found


def _has_passed(state: SchedulerState, task: TaskRun) -> bool:
    version, tasks = task.instance.version, task.instance.tasks
    following = (tasks[name] for name in with_following(version, [task.node.name]) - {task.node.name})
    guards = (each for each in following if _guards(state, version, each.node))
    return all(each.is_done and (each.seen >= task.success or not each.succeeded) for each in guards)


def _guards(state: SchedulerState, version: Version, node: TaskNode) -> bool:
    callee = state.catalog.by_id[version.callee(node)] if node.is_call else None
    if callee is None or not callee.online:
        return node.guards_data or node.is_call
    return any(_guards(state, callee.version, each) for each in callee.version.nodes.values())


def _readers(state: SchedulerState, task: TaskRun) -> Iterator[tuple[InstanceKey, str]]:
    instance = task.instance
    for dataset in task.node.spec.updates:
        for reader in state.listeners(instance.version.name.space, dataset):
            version = state.catalog.by_id[reader].version
            for slot in _slots(version, instance.slot):
                yield InstanceKey(reader, slot.key), dataset


def _slots(reader: Version, written: Slot) -> list[Slot]:
    """Returns the reader's slots for a write: its week or month, its date's slots, or those ending in its hour."""
    timetable, day = reader.timetable, written.bizdate
    if timetable.grain is Grain.DAY:
        first = next(timetable.between(day, LAST_DATE), None)
        return [first] if first and (first.bizdate == day or first.start.date() <= day) else []
    start, end = written.start.timestamp(), written.end.timestamp()
    is_whole_day = written.end.replace(tzinfo=None) - written.start.replace(tzinfo=None) >= timedelta(days=1)
    return [slot for slot in timetable.between(day, day) if is_whole_day or start < slot.end.timestamp() <= end]


def _store(state: SchedulerState, key: InstanceKey, updates: DatasetUpdates) -> None:
    if updates != state.updates.get(key, _NONE):
        state.changes.updates[key] = state.updates[key] = updates
        if updates == _NONE:
            del state.updates[key]
