"""One planned time of a schedule, and the data that it covers."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum

DAY_MARK = 1
"""Seconds added to a key at day grain. After a change of grain, an hour's success must not pass for a whole day's."""


class Grain(StrEnum):
    """What the ends of a schedule's periods are rounded down to."""

    DAY = "day"
    HOUR = "hour"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Slot:
    """Its datetimes are in the workflow's zone, so order and subtract them by `.timestamp()`, or order by `key`."""

    key: int
    """The period's end in epoch seconds, which identifies the instance. At day grain it is the end's local date at
    midnight as if in UTC (plus `DAY_MARK`), so that neither another clock time nor another zone changes it."""
    at: datetime
    start: datetime
    end: datetime
    """Excluded from the period."""
    bizdate: date
    delay: int = 0
    """The days by which a calendar has moved it forward, off a day off."""

    @property
    def planned(self) -> datetime:
        """Its time without the delay. Macros and system names count from this."""
        return self.at - timedelta(self.delay) if self.delay else self.at

    @property
    def seconds(self) -> float:
        """The length of its period."""
        return self.end.timestamp() - self.start.timestamp()
