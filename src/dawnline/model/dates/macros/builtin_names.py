"""The names that every task can use without declaring them."""

from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache

from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import Grain, Slot

RUNTIME = "bdp.system.runtime"

DAY_BEFORE_NAMES = frozenset({"bdp.system.bizdate", "bdp.system.bizdate2", "system.biz.date"})
"""Other products' names for the business date. In those products it is always the slot's date minus one day."""

DECLARABLE_NAMES = frozenset({"bizmonth", "cyctime", "gmtdate"})
"""Names from DataWorks. Its users often declare a parameter with the same name, and that parameter then wins."""

BARE_NAMES = DECLARABLE_NAMES | {"bizdate"}
"""These names need no braces: `$bizdate`."""


def system_values(slot: Slot, now: float) -> dict[str, str]:
    zone = slot.at.tzinfo
    # Equal slots can read differently: datetimes compare equal across zones, and across the passes of a repeated hour.
    return {**_slot_values(slot, zone, slot.at.fold), RUNTIME: _runtime(int(now), zone)}


def is_day_before(timetable: Timetable) -> bool:
    """Whether the business date is always the slot's date minus one day."""
    return timetable.lag == 1 or (timetable.lag is None and timetable.grain is Grain.DAY)


@lru_cache(maxsize=1024)
def _slot_values(slot: Slot, _zone: tzinfo | None, _fold: int) -> dict[str, str]:
    at = slot.planned
    day = at.date()
    day_before = day - timedelta(days=1)
    cyctime = f"{at:%Y%m%d%H%M%S}"
    last_month = day - timedelta(days=day.day)
    return {
        "bizdate": _digits(slot.bizdate),
        "bizmonth": _digits(min(slot.bizdate, last_month))[:6],
        "cyctime": cyctime,
        "gmtdate": _digits(day),
        "bizdate_iso": slot.bizdate.isoformat(),
        "data_start": slot.start.isoformat(" ")[:19],
        "data_end": slot.end.isoformat(" ")[:19],
        "slot": at.isoformat(),
        "flow_batch_date": at.isoformat(" ")[:19],
        "bdp.system.bizdate": _digits(day_before),
        "system.biz.date": _digits(day_before),
        "bdp.system.bizdate2": day_before.isoformat(),
        "bdp.system.cyctime": cyctime,
        "system.datetime": cyctime,
        "system.biz.curdate": _digits(day),
        "bdp.system.currmonth": _digits(day)[:6],
        "bdp.system.premonth": _digits(last_month)[:6],
    }


@lru_cache(maxsize=16)
def _runtime(now: int, zone: tzinfo | None) -> str:
    return f"{datetime.fromtimestamp(now, zone):%Y%m%d%H%M%S}"


def _digits(day: date) -> str:
    return day.isoformat().replace("-", "")


_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)
SYSTEM_NAMES = frozenset(system_values(Slot(0, _ANY_TIME, _ANY_TIME, _ANY_TIME, _ANY_TIME.date()), 0))
