"""A dependency's `offset` as it is written: `(-7day,0]` or `{-24hour,-12hour}`."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from zoneinfo import ZoneInfo

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.parsing import UNIT_SECONDS, tidy
from dawnline.model.dates.wall_clock import DAY, HOUR, MAX_DAYS, MINUTE, add_months, first_instant, to_date, to_day

MAX_POINTS = 100

_MEAN_MONTH = 2_629_746
_FORM = re.compile(r"([(\[])(.*)([)\]])|\{(.*)\}")
_SHIFT = re.compile(r"([+-]?[0-9]{1,12})([a-z]*)")


@dataclass(frozen=True, slots=True)
class Shift:
    """A distance in time. Months and days go by the calendar; seconds by the real clock."""

    months: int = 0
    days: int = 0
    seconds: int = 0

    @property
    def length(self) -> int:
        """The approximate length in seconds."""
        return self.months * _MEAN_MONTH + self.days * DAY + self.seconds

    def apply(self, instant: int, wall: int, zone: ZoneInfo) -> int:
        """Shifts an instant. `wall` is that instant's wall time."""
        if not self.months and not self.days:
            return instant + self.seconds
        day, time = divmod(wall, DAY)
        if self.months:
            day = to_day(add_months(to_date(day), self.months))
        return first_instant((day + self.days) * DAY + time, zone) + self.seconds


@dataclass(frozen=True, slots=True)
class OffsetSpan:
    """An interval. A point is a closed interval of length zero."""

    first: Shift
    last: Shift
    first_open: bool = False
    last_open: bool = False

    def instants(self, origin: int, wall: int, zone: ZoneInfo) -> range:
        first, last = self.first.apply(origin, wall, zone), self.last.apply(origin, wall, zone)
        return range(first + self.first_open, last + 1 - self.last_open)


@dataclass(frozen=True, slots=True)
class Offset:
    spans: tuple[OffsetSpan, ...]
    by_clock: bool
    """Whether the offset uses minutes or hours."""
    text: str = field(compare=False)


@lru_cache(maxsize=1024)
def parse_offset(text: str) -> Offset:
    match = _FORM.fullmatch(tidy(text).replace(" ", "").replace("【", "[").replace("】", "]"))
    if not match:
        raise InputError(Message("dates.not_an_offset", text=text))
    opening, bounds, closing, points = match.groups()
    terms = (bounds if opening else points).split(",")
    if len(terms) > MAX_POINTS:
        raise InputError(Message("dates.offset_too_many_points", count=len(terms), limit=MAX_POINTS))
    if opening and len(terms) != 2:
        raise InputError(Message("dates.offset_needs_two_bounds", text=text))
    shifts = [_shift(term) for term in terms]
    by_clock = any(UNIT_SECONDS.get(term.lstrip("+-0123456789")) in (MINUTE, HOUR) for term in terms)
    if not opening:
        return Offset(tuple(OffsetSpan(shift, shift) for shift in dict.fromkeys(shifts)), by_clock, text)
    span = OffsetSpan(shifts[0], shifts[1], opening == "(", closing == ")")
    if span.first.length > span.last.length:
        swapped = f"{opening}{terms[1]},{terms[0]}{closing}"
        raise InputError(Message("dates.offset_backwards", text=text, swapped=swapped))
    if span.first == span.last and (span.first_open or span.last_open):
        raise InputError(Message("dates.offset_empty", text=text, point=terms[0]))
    return Offset((span,), by_clock, text)


def _shift(term: str) -> Shift:
    match = _SHIFT.fullmatch(term)
    if not match:
        raise InputError(Message("dates.not_a_bound", term=term))
    count, unit = int(match[1]), match[2]
    if count > 0:
        raise InputError(Message("dates.bound_in_future", term=term, count=count, unit=unit))
    seconds = UNIT_SECONDS.get(unit) if unit != "m" else None  # "m" could also mean months.
    if unit in ("month", "months") or term.strip("+-0") == "":
        shift = Shift(months=count)
    elif seconds in (DAY, 7 * DAY):
        shift = Shift(days=count * int(seconds) // DAY)
    elif seconds in (MINUTE, HOUR):
        shift = Shift(seconds=count * int(seconds))
    else:
        raise InputError(Message("dates.bound_needs_unit", term=term))
    if -shift.length > MAX_DAYS * DAY:
        raise InputError(Message("dates.bound_too_far", term=term, limit=MAX_DAYS))
    return shift
