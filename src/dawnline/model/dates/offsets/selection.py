"""Which slots of an upstream workflow a slot needs, and which slots read an upstream one."""

from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from itertools import islice, takewhile

from dawnline.errors import InputError
from dawnline.model.dates.offsets.syntax import Offset, parse_offset
from dawnline.model.dates.offsets.windows import offset_window, window_between
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import Slot
from dawnline.model.dates.wall_clock import DAY, to_day

__all__ = ["Offset", "check_offset", "iter_reader_slots", "needed_slots", "parse_offset", "reader_slots"]

MAX_NEEDED = 50_000
MAX_READERS = 100_000

_MOST_KEPT = 32
_TRIES = 2000
# Checks read no clock. They look from here on, so that schedules are judged by their zones' present rules.
_RECENT = to_day(date(2025, 1, 1)) * DAY


def needed_slots(slot: Slot, own: Timetable, upstream: Timetable, offset: Offset | None) -> list[Slot] | None:
    """Ascending. Empty if all that is selected lies outside the upstream's start and end, so that nothing is needed.
    None if the offset selects nothing at all, so that the reader is not triggered. In a year that the upstream's
    calendar does not know, it has slots of `upstream.possible`, which get no instance."""
    selected = _few_selected(slot, own.unbounded, upstream.unbounded, offset)
    if len(selected) > _MOST_KEPT:
        selected = tuple(window_between(own, upstream, offset).selected(slot))
    if offset and not selected:
        return None
    return [needed for needed in selected if needed.key in upstream.keys]


@lru_cache(maxsize=1024)
def _few_selected(slot: Slot, own: Timetable, upstream: Timetable, offset: Offset | None) -> tuple[Slot, ...]:
    """An instance asks several times, and workflows that share schedules ask alike. A long window is cut short."""
    return tuple(islice(window_between(own, upstream, offset).selected(slot), _MOST_KEPT + 1))


def iter_reader_slots(
    upstream_slot: Slot, own: Timetable, upstream: Timetable, offset: Offset | None
) -> Iterator[Slot]:
    """The slots that need an upstream slot, ascending. Every later slot needs the last one of a schedule that ends."""
    if upstream_slot.key not in upstream.keys:
        return iter(())
    return window_between(own, upstream, offset).readers(upstream_slot)


def reader_slots(upstream_slot: Slot, own: Timetable, upstream: Timetable, offset: Offset | None) -> list[Slot]:
    """The exact inverse of `needed_slots`, ascending."""
    readers = list(islice(iter_reader_slots(upstream_slot, own, upstream, offset), MAX_READERS + 1))
    if len(readers) > MAX_READERS:
        raise InputError(
            f"more than {MAX_READERS:,} instances need the one for {upstream_slot.bizdate}; "
            "give the workflow that reads it an end, or a shorter offset"
        )
    return readers


def check_offset(own: Timetable, upstream: Timetable, offset: Offset | None) -> None:
    """Refuses an offset that never selects anything, and any window that selects too much."""
    if problem := _problem(own.unbounded.possible, upstream.unbounded.possible, offset):
        raise InputError(problem)


@lru_cache(maxsize=4096)
def _problem(own: Timetable, upstream: Timetable, offset: Offset | None) -> str | None:
    since = _common_time(own, upstream)
    if offset is None:
        length = max(
            (slot.end.timestamp() - slot.start.timestamp() for slot in islice(own.after(since), 12)), default=0
        )
    elif offset_window(own, upstream, offset).selects_after(since, _TRIES):
        length = max(span.last.length - span.first.length for span in offset.spans)
    else:
        return (
            f'offset "{offset.text}" never selects an instance, as no slot of the upstream falls in it; '
            "widen it, or remove it to need the upstream's periods that end within this workflow's"
        )
    if _fires_too_often(upstream, since, length):
        return f"one instance would need more than {MAX_NEEDED:,} of the upstream's; give a shorter offset"
    return None


def _common_time(*timetables: Timetable) -> int:
    """A time from which all the schedules have slots, recent unless one of them has ended."""
    begins = max(timetable.schedule.begins for timetable in timetables) - 1
    lasting = all(next(timetable.after(_RECENT), None) for timetable in timetables)
    return max(begins, _RECENT) if lasting else begins


def _fires_too_often(upstream: Timetable, since: int, length: float) -> bool:
    # Counted from a firing, so that a schedule that fires in bursts is caught in one.
    firings = upstream.schedule.after(since)
    stop = next(firings, since) + length
    others = takewhile(lambda firing: firing < stop, islice(firings, MAX_NEEDED))
    return sum(1 for _ in others) == MAX_NEEDED
