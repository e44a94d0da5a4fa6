"""Adds downstream instances, or missing upstream instances, to a selection."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial

from dawnline.core.planning.selection import PlanSnapshot, SelectedSlot, Selection, estimate
from dawnline.core.state.dependencies import dependency_needs, offset_of, upstreams
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.task_subsets import lacking, with_following, with_readers
from dawnline.core.state.workflows import Version
from dawnline.messages import Message
from dawnline.model.dates.dependencies import reader_slots
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import Dependency


def add_downstream(selection: Selection, first: date, last: date, *, range_only: bool) -> None:
    """Adds the tasks after the selected ones, the instances that read them, and so on downstream."""
    snapshot = selection.snapshot
    for pick in list(selection):
        if pick.names is not None:
            selection.put(pick.with_names(with_following(pick.version, pick.names)))
    outside_range = Message("plans.outside_range")

    def take(pick: SelectedSlot) -> bool:
        if range_only and not first <= pick.slot.bizdate <= last:
            selection.leave_out(pick, outside_range)
            return False
        selection.add(pick)
        return True

    for reader in snapshot.upstream_first:
        for slot in _readers(selection, reader):
            pick = SelectedSlot(reader, slot)
            is_wanted = first <= slot.bizdate <= last or slot.at.timestamp() <= snapshot.now
            if (is_wanted and _latest_is_selected(selection, pick)) or _has_succeeded(snapshot, pick.key):
                take(pick)
        for pick in selection.of(reader.workflow_id) if reader.spec.previous == "success" else ():
            for later in (SelectedSlot(reader, slot) for slot in reader.timetable.following(pick.slot.key)):
                if selection.get(later.key) or not _has_succeeded(snapshot, later.key) or not take(later):
                    break


def _has_succeeded(snapshot: PlanSnapshot, key: InstanceKey) -> bool:
    """A downstream instance that has succeeded would become stale if it were not selected."""
    outcome = snapshot.history.outcome(key, None)
    return outcome is not None and outcome.succeeded


def _readers(selection: Selection, reader: Version) -> Iterable[Slot]:
    """Returns the slots of `reader` that depend on a selected instance or task."""
    found: dict[int, Slot] = {}
    for dependency, upstream, task in upstreams(reader, reader.dependencies, selection.snapshot.catalog):
        picks = selection.of(upstream.workflow_id)
        picks = [read for read in picks if task is None or read.tasks is None or task in read.tasks]
        readers_of = partial(_reader_slots, reader, dependency)
        selection.check_dependencies(estimate(picks, readers_of))
        found |= {slot.key: slot for read in picks for slot in readers_of(read)}
        if dependency.once and picks:
            keys = (key for key in _readers_once(selection.snapshot, upstream.workflow_id) if not key.scope)
            slots = (reader.timetable.by_key(key.period) for key in keys if key.workflow == reader.workflow_id)
            found |= {slot.key: slot for slot in slots if slot}
    return found.values()


def _readers_once(snapshot: PlanSnapshot, workflow: int) -> Iterator[InstanceKey]:
    """Yields the instances that depend on the workflow with `once`. Any new success makes them stale."""
    readers = {id_ for id_, each in snapshot.catalog.by_id.items() if workflow in each.version.once_upstream_ids}
    for period in snapshot.runs(workflow) if readers else ():
        reads = snapshot.history.fresh_readers(InstanceKey(workflow, period))
        yield from (key for key, _ in reads if key.workflow in readers)


def _reader_slots(reader: Version, dependency: Dependency, read: SelectedSlot) -> list[Slot]:
    return reader_slots(read.slot, reader.timetable, read.version.timetable, offset_of(dependency))


def _latest_is_selected(selection: Selection, reader: SelectedSlot) -> bool:
    """Whether the latest instance that the reader needs from some upstream workflow is selected."""
    version = reader.version
    needs = dependency_needs(version, reader.slot, version.dependencies, selection.snapshot.catalog, selection.runs)
    latest = {need.upstream: need.key for need in sorted(needs, key=lambda need: need.slot.key)}
    return any(map(selection.get, latest.values()))


def add_upstream(selection: Selection) -> None:
    """Adds the upstream instances that the selection needs and nothing else will run, and so on upstream."""
    for version in reversed(selection.snapshot.upstream_first):
        pending = selection.of(version.workflow_id)
        selection.check_dependencies(estimate(pending, selection.needs))
        while pending:
            pick = pending.pop()
            instance = None if pick.tasks is None else selection.snapshot.record_of(pick)
            while (names := pick.names) is not None and (pairs := lacking(instance, pick.version, names)):
                pick = pick.with_names(names | {parent for _, parent in pairs})
            selection.put(pick)
            for need in list(selection.unmet_outside(pick)):
                # Looking the slot up again refuses one in a year that the calendar does not know.
                selection.add(added := SelectedSlot(need.upstream, need.upstream.timetable.at(need.slot.at)))
                if need.upstream.workflow_id == version.workflow_id:
                    pending.append(added)


def would_go_stale(selection: Selection, overwritten: Iterable[InstanceKey] = ()) -> Iterator[InstanceKey]:
    """Yields the unselected instances that become stale: the plan overwrites their data or their inputs."""
    snapshot = selection.snapshot
    pending = [
        (pick.key, None if pick.names is None else pick.with_names(with_readers(pick.version, pick.names)).tasks)
        for pick in selection
        if not pick.scope and snapshot.catalog.by_id[pick.version.workflow_id].earliest is not None
    ]
    outcomes = ((key, snapshot.history.outcome(key, None)) for key in overwritten if not selection.get(key))
    seen = {key for key, outcome in outcomes if outcome and outcome.succeeded and not outcome.stale}
    once = {id_ for version in snapshot.upstream_first for id_ in version.once_upstream_ids}
    for workflow in once.intersection(key.workflow for key, _ in pending):
        seen.update(key for key in _readers_once(snapshot, workflow) if not selection.get(key))
    pending += ((key, None) for key in seen)
    yield from list(seen)
    while pending:
        upstream, tasks = pending.pop()
        for key, read in snapshot.history.fresh_readers(upstream):
            if key not in seen and not selection.get(key) and (tasks is None or read.task in (None, *tasks)):
                seen.add(key)
                pending.append((key, None))
                yield key
