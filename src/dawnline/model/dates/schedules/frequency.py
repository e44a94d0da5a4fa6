"""How often a schedule fires, in a word."""

from functools import lru_cache
from itertools import islice, pairwise
from statistics import mean
from typing import Literal

from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import Grain

Cycle = Literal["minute", "hour", "day", "week", "month", "year", "none"]

_SAMPLE = 9


def cycle_of(timetable: Timetable) -> Cycle:
    if timetable.grain is Grain.DAY:
        return _by_gaps(timetable.unbounded)
    return "hour" if timetable.grain is Grain.HOUR else "minute"


@lru_cache(maxsize=4096)
def _by_gaps(timetable: Timetable) -> Cycle:
    """From the slots, as a cron line does not say."""
    days = [slot.at.toordinal() for slot in islice(timetable.possible.after(0), _SAMPLE)]
    gaps = [later - earlier for earlier, later in pairwise(days)]
    if not gaps or mean(gaps) > 200:
        return "year"
    if len(set(gaps)) == 1:
        return "day" if gaps[0] % 7 else "week"
    return "day" if mean(gaps) < 2 else "week" if mean(gaps) < 10 else "month"
