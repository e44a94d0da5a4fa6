"""Warns of the gaps, overlaps and waits that putting versions online would cause."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from heapq import nlargest

from dawnline.core.rules.workflows.lifecycle import Gap, fired_after_edit, timer_ends
from dawnline.core.rules.workflows.timer import NEVER, last_due
from dawnline.core.state.dependencies import Need, NeedStatus, dependency_needs, need_status, previous_needs
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.history import History, stored_best_runs
from dawnline.core.state.workflows import Catalog, LiveWorkflow, Version
from dawnline.messages import Message
from dawnline.model.dates.schedules.timetable import Timetable, UnknownYear

CALENDAR_NOTICE = 90 * 86400
"""The warning about a year that a calendar does not know starts this long before that year."""
_PAST_COMPARED = 400


def find_warnings(
    catalog: Catalog, coming: Sequence[Version], history: History, now: float, sees: Callable[[Version], bool]
) -> list[str]:
    """Returns the warnings for putting `coming` online. `fired` must be current in the catalog."""
    after = Catalog(catalog.by_id.values())
    for version in coming:
        before = catalog.by_id.get(version.workflow_id)
        earliest, timer = (before.earliest, before.timer) if before else (None, None)
        after.add(LiveWorkflow(version, True, fired_after_edit(before, version, now), earliest, timer=timer))
    warnings: list[str] = []
    rescheduled = set()
    for version in coming:
        workflow, before = after.by_id[version.workflow_id], catalog.by_id.get(version.workflow_id)
        if before is not None and before.version.spec.timing != version.spec.timing:
            rescheduled.add(before.id)
            warnings += _other_periods(history, before, version, now)
            warnings += _gap_or_overlap(before, workflow) if before.online else ()
        if workflow.fires != version.spec.fires:
            code = "plans.timer_stays_on" if workflow.fires else "plans.timer_stays_off"
            warnings.append(Message(code, workflow=version.name.name))
        warnings += _first_slot_gaps(history, workflow, after)
        warnings += (f"{version.name.name}: " + each for each in calendar_warning(version.timetable, now))
    for reader in after.online_versions() if rescheduled else ():
        if reader.upstream_ids & rescheduled and sees(reader):
            warnings += _first_slot_gaps(history, after.by_id[reader.workflow_id], after)
    return list(dict.fromkeys(warnings))


def unknown_years(workflows: Iterable[LiveWorkflow], now: float) -> Iterator[tuple[LiveWorkflow, UnknownYear]]:
    """Yields the workflows whose calendar has ended or ends soon. Many share a schedule, so results are cached."""
    by_timing: dict[str, UnknownYear | None] = {}
    for workflow in workflows:
        spec = workflow.version.spec
        if workflow.online and spec.calendar and workflow.fires:
            if (timing := spec.timing) not in by_timing:
                by_timing[timing] = workflow.version.timetable.unknown_from(now)
            if (unknown := by_timing[timing]) and unknown.begins < now + CALENDAR_NOTICE:
                yield workflow, unknown


def calendar_warning(timetable: Timetable, now: float) -> Iterator[str]:
    unknown = timetable.unknown_from(now)
    if unknown is not None and unknown.begins < now + CALENDAR_NOTICE:
        yield Message("plans.unknown_year", year=unknown.year, reason=unknown.message)


def _other_periods(history: History, before: LiveWorkflow, version: Version, now: float) -> Iterator[str]:
    name, old, new = version.name.name, before.version.timetable, version.timetable
    if old.grain is not new.grain:
        yield Message("plans.grain_changes", workflow=name, old=old.grain, new=new.grain)
        return
    stored = history.periods(before.id, range(NEVER, last_due(old, now) + 1)) if before.earliest is not None else {}
    for key in nlargest(_PAST_COMPARED, stored):
        slot = new.unbounded.by_key(key)
        if not (slot and new.is_period_of(slot, stored[key])) and (own := old.unbounded.by_key(key)):
            yield Message("plans.periods_change", workflow=name, date=own.bizdate)
            return


def _gap_or_overlap(before: LiveWorkflow, after: LiveWorkflow) -> Iterator[str]:
    """Warns of a gap or an overlap between the old schedule's last period and the new schedule's first."""
    if (ends := timer_ends(before, after)) is None:
        return
    name, timetable, (old, new) = after.version.name.name, after.version.timetable, ends
    first = next(timetable.following(timetable.periods.key_at(int(old.end.timestamp()))), None)
    if new.end.timestamp() > old.end.timestamp() and first and first.key <= new.key:
        times = _time_range(old.end, new.end)
        yield Message("plans.schedule_gap", workflow=name, times=times, first=first.bizdate, last=new.bizdate)
    elif (first := next(timetable.following(after.fired), None)) and first.key == before.fired:
        first = first if not timetable.is_period_of(first, old.seconds) else next(timetable.following(first.key), None)
    if first and first.start.timestamp() < old.end.timestamp():
        times = _time_range(first.start, old.end)
        yield Message("plans.schedule_overlap", workflow=name, date=first.bizdate, times=times)


def _time_range(start: datetime, end: datetime) -> str:
    end = end.astimezone(start.tzinfo)
    return Message("plans.time_range", start=f"{start:%Y-%m-%d %H:%M}", end=f"{end:%Y-%m-%d %H:%M}")


def held_by_edit(gaps: Mapping[Version, list[Gap]]) -> Iterator[str]:
    for version, found in gaps.items():
        name = version.name.name
        for first, last, _ in found:
            times = _time_range(first.start, last.end)
            yield Message("plans.slots_held", workflow=name, times=times, first=first.bizdate, last=last.bizdate)


def _first_slot_gaps(history: History, workflow: LiveWorkflow, catalog: Catalog) -> Iterator[str]:
    version = workflow.version
    may_wait = (version.dependencies or version.spec.previous) and workflow.fires
    if not may_wait or (first := next(version.timetable.following(workflow.fired), None)) is None:
        return
    needs = dependency_needs(
        version, first, version.dependencies, catalog, lambda id_: stored_best_runs(history, catalog.by_id[id_])
    )
    missing: dict[Version, list[Need]] = {}
    for need in (*needs, *previous_needs(version, first, workflow.earliest, history.outcome)):
        needed = catalog.by_id[need.key.workflow]
        will_run = need.upstream.spec.catchup or (needed.fires and need.slot.key > needed.fired)
        status = need_status(need, history.outcome(need.key, need.task), None)
        if not will_run and status in (NeedStatus.MISSING, NeedStatus.OTHER_PERIOD):
            missing.setdefault(need.upstream, []).append(need)
    for upstream, needs in missing.items():
        dates, name = [need.slot.bizdate for need in needs], upstream.name.name
        if all(need.once for need in needs):
            yield Message("plans.waits_for_one_success", workflow=version.name.name, upstream=name)
            continue
        # With `previous`, each missing instance also needs the instance before it.
        options = " --upstream" if upstream.spec.previous else ""
        waiter, since, last = describe_instance(version, first), min(dates), max(dates)
        yield Message("plans.next_slot_waits", instance=waiter, upstream=name, first=since, last=last, options=options)
