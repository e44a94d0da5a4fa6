"""A zone's wall clock, in integers.

Python compares and subtracts two datetimes of one zone by local time, which is wrong whenever the clocks change. So
this package counts in three kinds of integer and makes datetimes last:

- an *instant* is seconds since the epoch;
- a *wall* time is what a clock shows, as seconds since it showed 1970-01-01 00:00;
- a *day* is a local date, as days since 1970-01-01.
"""

from bisect import bisect_left
from calendar import monthrange
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import TypeVar
from zoneinfo import ZoneInfo

from dawnline.errors import InputError
from dawnline.messages import Message

MINUTE = 60
HOUR = 3600
DAY = 86400

FIRST_DATE = date(1900, 1, 1)
LAST_DATE = date(2199, 12, 31)
MAX_DAYS = 3660
"""The longest duration, interval, lag or offset: ten years."""

_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001 - a wall time has no zone
_EPOCH_ORDINAL = _EPOCH.toordinal()
_SECOND = timedelta(seconds=1)

_Dated = TypeVar("_Dated", bound=date)


def check_year(value: date) -> date:
    if not FIRST_DATE.year <= value.year <= LAST_DATE.year:
        raise InputError(Message("dates.year_out_of_range", date=value, first=FIRST_DATE.year, last=LAST_DATE.year))
    return value


def to_day(value: date) -> int:
    return value.toordinal() - _EPOCH_ORDINAL


def to_date(day: int) -> date:
    return date.fromordinal(day + _EPOCH_ORDINAL)


def dates_of(year: int) -> list[date]:
    return [to_date(day) for day in range(to_day(date(year, 1, 1)), to_day(date(year + 1, 1, 1)))]


def to_wall(value: datetime) -> int:
    return to_day(value) * DAY + value.hour * HOUR + value.minute * MINUTE + value.second


def add_months(value: _Dated, months: int) -> _Dated:
    """The same day of another month, or that month's last day."""
    year, month = divmod(value.year * 12 + value.month - 1 + months, 12)
    return value.replace(year=year, month=month + 1, day=min(value.day, monthrange(year, month + 1)[1]))


def wall_at(instant: int, zone: ZoneInfo) -> int:
    return to_wall(datetime.fromtimestamp(instant, zone))


def offset_at(instant: int, zone: ZoneInfo) -> int:
    return wall_at(instant, zone) - instant


def instants_of(wall: int, zone: ZoneInfo) -> tuple[int, ...]:
    """When the clock shows a time: once, never if it is skipped, or twice if it is repeated."""
    first, second = _readings(wall, zone)
    if first == second:
        return (first,)
    return (first, second) if first < second else ()


def first_instant(wall: int, zone: ZoneInfo) -> int:
    """When the clock first reaches a time: the first pass of a repeated one, the end of the gap for a skipped one."""
    first, second = _readings(wall, zone)
    return first if first <= second else _change_between(second, first, zone)


def day_start(day: int, zone: ZoneInfo) -> int:
    return first_instant(day * DAY, zone)


def day_at(instant: int, zone: ZoneInfo) -> int:
    """Returns the latest day that has begun. Unlike the clock's date, it does not go back when the clock does."""
    local = datetime.fromtimestamp(instant, zone)
    day = to_day(local)
    return day + 1 if local.fold and day_start(day + 1, zone) <= instant else day


def hour_start(instant: int, zone: ZoneInfo) -> int:
    """Returns when the clock's current hour began. After a half-hour change of the clocks, that may be at :30."""
    offset = offset_at(instant, zone)
    start = instant - (instant + offset) % HOUR
    return start if offset_at(start, zone) == offset else _change_between(start, instant, zone)


@lru_cache(maxsize=1024)  # one look-up of a slot reads the same few times again and again
def _readings(wall: int, zone: ZoneInfo) -> tuple[int, int]:
    """Converts a wall time to an instant twice: by the offsets before and after a change of the clocks at that time."""
    local = _EPOCH + timedelta(0, wall)
    before, after = zone.utcoffset(local), zone.utcoffset(local.replace(fold=1))
    assert before is not None
    assert after is not None
    return wall - before // _SECOND, wall - after // _SECOND


def _change_between(early: int, late: int, zone: ZoneInfo) -> int:
    """Finds the first instant that has the same UTC offset as `late`."""
    offset = offset_at(late, zone)
    return early + bisect_left(range(early, late), True, key=lambda instant: offset_at(instant, zone) == offset)
