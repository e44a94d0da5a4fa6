"""Finds the data that no run covers after a change of schedule. The new slots for that data are held."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from dawnline.core.rules.workflows.timer import last_due
from dawnline.core.state.history import History, HoldCause
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.model.dates.slots import Slot

Gap = tuple[Slot, Slot, HoldCause]
"""The first and the last slot."""


def still_held(history: History, version: Version, keys: range, now: float) -> tuple[Slot, Slot] | None:
    """Returns the first and last slot in `keys` that is due and has no instance, or None if the hold is over."""
    timetable = version.timetable
    keys = range(keys.start, min(keys.stop, last_due(timetable, now) + 1))
    stored = history.periods(version.workflow_id, keys)

    def is_missing(slot: Slot) -> bool:
        return slot.key not in stored or not timetable.is_period_of(slot, stored[slot.key])

    first = next(filter(is_missing, timetable.within(keys)), None)
    return None if first is None else (first, next(filter(is_missing, timetable.preceding(keys.stop))))


def gaps_after_edit(
    state: SchedulerState, before: LiveWorkflow, after: LiveWorkflow, unrun: Iterable[Slot]
) -> Iterator[Gap]:
    """`unrun` are the old schedule's slots whose instances have not begun, and that the new schedule does not have."""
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
