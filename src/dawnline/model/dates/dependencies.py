"""Which slots of an upstream workflow a slot needs, and which downstream slots read an upstream slot.

A window is one rule of selection: `selected` gives the upstream's slots, and `readers` is the inverse. Both ascend.
Windows ignore the upstream's `start` and `end`: a slot outside them is selected, but not needed. In a year that the
upstream's calendar does not know, a window selects every slot that the upstream may have, so that the reader waits.
"""

from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from heapq import merge
from itertools import chain, groupby, islice, takewhile
from operator import attrgetter
from zoneinfo import ZoneInfo

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.offsets import Offset, OffsetSpan, Shift
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import DAY_MARK, Grain, Slot
from dawnline.model.dates.wall_clock import DAY, offset_at, to_day, wall_at

_KEY = attrgetter("key")
MAX_NEEDED = 50_000
MAX_READERS = 100_000

_MAX_CACHED = 32
_TRIES = 2000
# Checks read no clock. They look from here on, so that schedules are judged by their zones' present rules.
_RECENT = to_day(date(2025, 1, 1)) * DAY


class PeriodWindow:
    """Without an offset: selects the periods that end within the reader's period, or else the latest earlier one."""

    def __init__(self, own: Timetable, upstream: Timetable) -> None:
        self._own = own
        self._upstream = upstream.unbounded.possible

    def selected(self, slot: Slot) -> Iterator[Slot]:
        keys = self._keys(slot)
        inside = self._upstream.within(keys)
        first = next(inside, None) or next(self._upstream.preceding(keys.start), None)
        return chain([first], inside) if first else iter(())

    def readers(self, upstream_slot: Slot) -> Iterator[Slot]:
        successor = next(self._upstream.following(upstream_slot.key), None)
        for slot in self._own.following(self._key_before_readers(upstream_slot)):
            keys = self._keys(slot)
            if upstream_slot.key < keys.start and successor and successor.key < keys.stop:
                return
            if upstream_slot.key < keys.stop:
                yield slot

    def _keys(self, slot: Slot) -> range:
        key_at = self._upstream.periods.key_at
        return range(key_at(int(slot.start.timestamp())) + 1, key_at(int(slot.end.timestamp())) + 1)

    def _key_before_readers(self, upstream_slot: Slot) -> int:
        return self._own.periods.key_at(int(upstream_slot.end.timestamp()) - 1)


class DatesWindow(PeriodWindow):
    """For two schedules of day grain. Their periods are compared as local dates."""

    def _keys(self, slot: Slot) -> range:
        return range(to_day(slot.start) * DAY + DAY_MARK + 1, slot.key + 1)

    def _key_before_readers(self, upstream_slot: Slot) -> int:
        return upstream_slot.key - 1


class BusinessDatesWindow(PeriodWindow):
    """For a reader of day grain and a finer upstream that has a `lag`. Compares business dates."""

    def _keys(self, slot: Slot) -> range:
        key_of_day = self._upstream.periods.key_of_day
        return range(key_of_day(to_day(slot.start)), key_of_day(to_day(slot.bizdate) + 1))

    def _key_before_readers(self, upstream_slot: Slot) -> int:
        return self._own.periods.key_of_day(to_day(upstream_slot.bizdate)) - 1


class OffsetWindow:
    """With an offset: counts from the time of the reader's slot, and selects upstream slots by their times."""

    def __init__(self, own: Timetable, upstream: Timetable, offset: Offset, zone: ZoneInfo) -> None:
        self._own = own
        self._upstream = upstream.unbounded.possible
        self._spans = offset.spans
        self._zone = zone

    def selected(self, slot: Slot) -> Iterator[Slot]:
        return _union([self._slots_in(self._upstream, self._instants(span, slot)) for span in self._spans])

    def readers(self, upstream_slot: Slot) -> Iterator[Slot]:
        return _union([self._readers(span, self._position(upstream_slot)) for span in self._spans])

    def selects_after(self, time: int, tries: int) -> bool:
        """Whether any later slot of the reader selects a slot. Slots that cannot select one do not count as tries."""
        first = next(self._own.after(time), None)
        return any(self._span_selects_from(span, first, tries // len(self._spans)) for span in self._spans)

    def _span_selects_from(self, span: OffsetSpan, slot: Slot | None, tries: int) -> bool:
        for _ in range(tries):
            if slot is None:
                break
            instants = self._instants(span, slot)
            nearest = next(self._slots_since(self._upstream, instants.start), None)
            if nearest is None:
                break
            if self._position(nearest) in instants:
                return True
            earliest = max(self._origins(span, self._position(nearest)).start, self._position(slot) + 1)
            slot = next(self._slots_since(self._own, earliest), None)
        return False

    def _readers(self, span: OffsetSpan, position: int) -> Iterator[Slot]:
        candidates = self._slots_in(self._own, self._origins(span, position))
        return (slot for slot in candidates if position in self._instants(span, slot))

    def _origins(self, span: OffsetSpan, position: int) -> range:
        """Returns a range with every instant from which `span` covers `position`. The range may be a little wider."""
        return range(self._undo(span.last, position).start, self._undo(span.first, position).stop)

    def _undo(self, shift: Shift, position: int) -> range:
        """A calendar shift has no exact inverse: clocks change, and a month before 28 to 31 March is one day."""
        reverse = Shift(-shift.months, -shift.days, -shift.seconds)
        origin = reverse.apply(position, wall_at(position, self._zone), self._zone)
        drift = self._drift(position) + self._drift(origin) if shift.months or shift.days else 0
        return range(origin - drift, origin + drift + (3 * DAY if shift.months else 0) + 1)

    def _drift(self, instant: int) -> int:
        """How far the clocks change in the days around an instant."""
        offsets = [offset_at(instant + days * DAY, self._zone) for days in (-2, 0, 4)]
        return max(offsets) - min(offsets)

    def _slots_in(self, timetable: Timetable, instants: range) -> Iterator[Slot]:
        return takewhile(
            lambda slot: self._position(slot) < instants.stop, self._slots_since(timetable, instants.start)
        )

    def _instants(self, span: OffsetSpan, slot: Slot) -> range:
        origin = self._position(slot)
        return span.instants(origin, self._own.schedule.planned(origin), self._zone)

    def _position(self, slot: Slot) -> int:
        return int(slot.at.timestamp())

    def _slots_since(self, timetable: Timetable, position: int) -> Iterator[Slot]:
        return timetable.after(position - 1)


def _union(runs: list[Iterator[Slot]]) -> Iterator[Slot]:
    return runs[0] if len(runs) == 1 else (next(same) for _, same in groupby(merge(*runs, key=_KEY), _KEY))


class DatesOffsetWindow(OffsetWindow):
    """An offset in days between two schedules of day grain. It uses slot keys: the periods' ends as local dates."""

    def _instants(self, span: OffsetSpan, slot: Slot) -> range:
        return span.instants(slot.key, slot.key, self._zone)

    def _position(self, slot: Slot) -> int:
        return slot.key

    def _slots_since(self, timetable: Timetable, position: int) -> Iterator[Slot]:
        return timetable.following(position - 1)


def _window_between(own: Timetable, upstream: Timetable, offset: Offset | None) -> PeriodWindow | OffsetWindow:
    are_daily = own.grain is Grain.DAY and upstream.grain is Grain.DAY
    if offset and are_daily and not offset.by_clock:
        return DatesOffsetWindow(own, upstream, offset, ZoneInfo("UTC"))
    if offset:
        return OffsetWindow(own, upstream, offset, own.zone)
    if own.grain is Grain.DAY and not are_daily and upstream.lag is not None:
        return BusinessDatesWindow(own, upstream)
    return (DatesWindow if are_daily else PeriodWindow)(own, upstream)


def needed_slots(slot: Slot, own: Timetable, upstream: Timetable, offset: Offset | None) -> list[Slot] | None:
    """Lists the upstream slots that `slot` needs, ascending.

    The list is empty if all selected slots are outside the upstream's `start` and `end`. None means that the offset
    selects nothing, so the reader is not triggered. For a year that the upstream's calendar does not know, the list has
    slots of `upstream.possible`, which get no instance.
    """
    selected = _first_selected(slot, own.unbounded, upstream.unbounded, offset)
    if len(selected) > _MAX_CACHED:
        selected = tuple(_window_between(own, upstream, offset).selected(slot))
    if offset and not selected:
        return None
    return [needed for needed in selected if needed.key in upstream.keys]


@lru_cache(maxsize=1024)
def _first_selected(slot: Slot, own: Timetable, upstream: Timetable, offset: Offset | None) -> tuple[Slot, ...]:
    """Cached: an instance asks several times, and workflows share schedules. A long window is truncated."""
    return tuple(islice(_window_between(own, upstream, offset).selected(slot), _MAX_CACHED + 1))


def iter_reader_slots(
    upstream_slot: Slot, own: Timetable, upstream: Timetable, offset: Offset | None
) -> Iterator[Slot]:
    """The slots that need an upstream slot, ascending. Every later slot needs the last one of a schedule that ends."""
    if upstream_slot.key not in upstream.keys:
        return iter(())
    return _window_between(own, upstream, offset).readers(upstream_slot)


def reader_slots(upstream_slot: Slot, own: Timetable, upstream: Timetable, offset: Offset | None) -> list[Slot]:
    """The exact inverse of `needed_slots`, ascending."""
    readers = list(islice(iter_reader_slots(upstream_slot, own, upstream, offset), MAX_READERS + 1))
    if len(readers) > MAX_READERS:
        raise InputError(Message("dates.too_many_readers", limit=MAX_READERS, bizdate=upstream_slot.bizdate))
    return readers


def check_offset(own: Timetable, upstream: Timetable, offset: Offset | None) -> None:
    """Refuses an offset that never selects anything, and any window that selects too much."""
    if problem := _problem(own.unbounded.possible, upstream.unbounded.possible, offset):
        raise InputError(problem)


@lru_cache(maxsize=4096)
def _problem(own: Timetable, upstream: Timetable, offset: Offset | None) -> str | None:
    # Start where both schedules have slots: recently, unless one of them has ended.
    since = max(own.schedule.begins, upstream.schedule.begins) - 1
    if next(own.after(_RECENT), None) and next(upstream.after(_RECENT), None):
        since = max(since, _RECENT)
    window = _window_between(own, upstream, offset)
    if offset is None or isinstance(window, PeriodWindow):
        length = max((slot.seconds for slot in islice(own.after(since), 12)), default=0)
    elif window.selects_after(since, _TRIES):
        length = max(span.last.length - span.first.length for span in offset.spans)
    else:
        return Message("dates.offset_selects_nothing", text=offset.text)
    # Counting starts at a firing, so that a schedule that fires in bursts is measured during a burst.
    firings = upstream.schedule.after(since)
    stop = next(firings, since) + length
    if sum(1 for _ in takewhile(lambda firing: firing < stop, islice(firings, MAX_NEEDED))) == MAX_NEEDED:
        return Message("dates.too_many_needed", limit=MAX_NEEDED)
    return None
