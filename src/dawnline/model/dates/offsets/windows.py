"""The rules by which a reader's slot selects slots of its upstream, each with its inverse.

They ignore the upstream's `start` and `end`: what lies outside those is selected all the same, and then not needed.
In a year that its calendar does not know they select every slot that it may have, so that the reader waits.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from heapq import merge
from itertools import chain, groupby, takewhile
from operator import attrgetter
from zoneinfo import ZoneInfo

from dawnline.model.dates.offsets.syntax import Offset, OffsetSpan, Shift
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import DAY_MARK, Grain, Slot
from dawnline.model.dates.wall_clock import DAY, offset_at, to_day, wall_at

_UTC = ZoneInfo("UTC")
_KEY = attrgetter("key")


class Window(ABC):
    def __init__(self, own: Timetable, upstream: Timetable) -> None:
        self._own = own
        self._upstream = upstream.unbounded.possible

    @abstractmethod
    def selected(self, slot: Slot) -> Iterator[Slot]:
        """What a reader's slot selects, ascending."""

    @abstractmethod
    def readers(self, upstream_slot: Slot) -> Iterator[Slot]:
        """The reader's slots that select it, ascending."""


class PeriodWindow(Window):
    """No offset: the periods that end within the reader's, or else the latest that ended before it."""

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
        """The keys of the upstream's periods that end within the reader's."""
        key_at = self._upstream.periods.key_at
        return range(key_at(int(slot.start.timestamp())) + 1, key_at(int(slot.end.timestamp())) + 1)

    def _key_before_readers(self, upstream_slot: Slot) -> int:
        return self._own.periods.key_at(int(upstream_slot.end.timestamp()) - 1)


class DatesWindow(PeriodWindow):
    """The same between two schedules of day grain, whose periods are compared as local dates."""

    def _keys(self, slot: Slot) -> range:
        return range(to_day(slot.start) * DAY + DAY_MARK + 1, slot.key + 1)

    def _key_before_readers(self, upstream_slot: Slot) -> int:
        return upstream_slot.key - 1


class BusinessDatesWindow(PeriodWindow):
    """The same for day grain reading a finer schedule that `lag` has relabelled, by those labels."""

    def _keys(self, slot: Slot) -> range:
        key_of_day = self._upstream.periods.key_of_day
        return range(key_of_day(to_day(slot.start)), key_of_day(to_day(slot.bizdate) + 1))

    def _key_before_readers(self, upstream_slot: Slot) -> int:
        return self._own.periods.key_of_day(to_day(upstream_slot.bizdate)) - 1


class OffsetWindow(Window):
    """An offset that counts from the reader's slot and selects by the upstream's."""

    def __init__(self, own: Timetable, upstream: Timetable, offset: Offset) -> None:
        super().__init__(own, upstream)
        self._spans = offset.spans
        self._zone = own.zone

    def selected(self, slot: Slot) -> Iterator[Slot]:
        return _union([self._slots_in(self._upstream, self._instants(span, slot)) for span in self._spans])

    def readers(self, upstream_slot: Slot) -> Iterator[Slot]:
        return _union([self._readers(span, self._place(upstream_slot)) for span in self._spans])

    def selects_after(self, time: int, tries: int) -> bool:
        """Whether any later slot of the reader selects something. Slots that cannot do so cost no tries."""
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
            if self._place(nearest) in instants:
                return True
            earliest = max(self._origins(span, self._place(nearest)).start, self._place(slot) + 1)
            slot = next(self._slots_since(self._own, earliest), None)
        return False

    def _readers(self, span: OffsetSpan, place: int) -> Iterator[Slot]:
        candidates = self._slots_in(self._own, self._origins(span, place))
        return (slot for slot in candidates if place in self._instants(span, slot))

    def _origins(self, span: OffsetSpan, place: int) -> range:
        """Instants that hold every origin from which a span covers a place, and perhaps a few more."""
        return range(self._undo(span.last, place).start, self._undo(span.first, place).stop)

    def _undo(self, shift: Shift, place: int) -> range:
        """A calendar shift has no exact inverse: clocks change, and a month before 28 to 31 March is one day."""
        origin = (-shift).apply(place, wall_at(place, self._zone), self._zone)
        drift = self._drift(place) + self._drift(origin) if shift.months or shift.days else 0
        return range(origin - drift, origin + drift + (3 * DAY if shift.months else 0) + 1)

    def _drift(self, instant: int) -> int:
        """How far the clocks change in the days around an instant."""
        offsets = [offset_at(instant + days * DAY, self._zone) for days in (-2, 0, 4)]
        return max(offsets) - min(offsets)

    def _slots_in(self, timetable: Timetable, instants: range) -> Iterator[Slot]:
        return takewhile(lambda slot: self._place(slot) < instants.stop, self._slots_since(timetable, instants.start))

    def _instants(self, span: OffsetSpan, slot: Slot) -> range:
        origin = self._place(slot)
        return span.instants(origin, self._own.schedule.planned(origin), self._zone)

    def _place(self, slot: Slot) -> int:
        return int(slot.at.timestamp())

    def _slots_since(self, timetable: Timetable, place: int) -> Iterator[Slot]:
        return timetable.after(place - 1)


class DatesOffsetWindow(OffsetWindow):
    """An offset in days between two schedules of day grain. It counts and selects by the ends of their periods, as
    local dates, which is to say by their keys."""

    def __init__(self, own: Timetable, upstream: Timetable, offset: Offset) -> None:
        super().__init__(own, upstream, offset)
        self._zone = _UTC

    def _instants(self, span: OffsetSpan, slot: Slot) -> range:
        return span.instants(slot.key, slot.key, _UTC)

    def _place(self, slot: Slot) -> int:
        return slot.key

    def _slots_since(self, timetable: Timetable, place: int) -> Iterator[Slot]:
        return timetable.following(place - 1)


def window_between(own: Timetable, upstream: Timetable, offset: Offset | None) -> Window:
    if offset:
        return offset_window(own, upstream, offset)
    if own.grain is Grain.DAY and upstream.grain is Grain.DAY:
        return DatesWindow(own, upstream)
    if own.grain is Grain.DAY and upstream.lag is not None:
        return BusinessDatesWindow(own, upstream)
    return PeriodWindow(own, upstream)


def offset_window(own: Timetable, upstream: Timetable, offset: Offset) -> OffsetWindow:
    if own.grain is Grain.DAY and upstream.grain is Grain.DAY and not offset.by_clock:
        return DatesOffsetWindow(own, upstream, offset)
    return OffsetWindow(own, upstream, offset)


def _union(runs: list[Iterator[Slot]]) -> Iterator[Slot]:
    if len(runs) == 1:
        return runs[0]
    return (next(same) for _, same in groupby(merge(*runs, key=_KEY), _KEY))
