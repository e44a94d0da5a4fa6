"""Unix cron and Quartz expressions."""

import re
from dataclasses import dataclass, replace
from datetime import date
from zoneinfo import ZoneInfo

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.schedules.calendars import LAST, CronDays, MonthDay, Weekday
from dawnline.model.dates.schedules.firings import WallSchedule
from dawnline.model.dates.wall_clock import HOUR, LAST_DATE, MINUTE

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MONTH_NAMES = "january february march april may june july august september october november december"
_WEEKDAY_NAMES = "sunday monday tuesday wednesday thursday friday saturday"


@dataclass(frozen=True, slots=True)
class CronField:
    name: str
    low: int
    high: int
    cycle: int | None
    """The number of values after which the field repeats, so that a range may wrap around."""
    names: str = ""
    """The names of the values, from the lowest."""

    @property
    def label(self) -> Message:
        return Message(f"schedules.field_{self.name}")

    def value(self, text: str) -> int:
        numbers = f"{self.low}-{self.high}"
        if re.fullmatch(r"[0-9]+", text):
            if self.low <= int(text) <= self.high:
                return int(text)
            raise InputError(Message("schedules.out_of_range", field=self.label, text=text, allowed=numbers))
        names = self.names.split()
        for value, name in enumerate(names, self.low):
            if len(text) >= 3 and name.startswith(text):
                return value
        allowed = [numbers, f"{names[0][:3]}-{names[-1][:3]}"] if names else [numbers]
        raise InputError(Message("schedules.not_a_value", text=text, field=self.label, allowed=allowed))

    def values(self, text: str) -> frozenset[int]:
        """Parses a list of values, ranges and steps."""
        return frozenset(value for term in text.split(",") for value in self._term(term))

    def _term(self, term: str) -> list[int]:
        span, slash, step = term.partition("/")
        left, dash, right = span.partition("-")
        if span == "*" or (slash and not span):
            first, last = self.low, self.high
        elif dash:
            first, last = self.value(left), self.value(right)
        else:
            first = self.value(span)
            last = self.high if slash else first
        # Cron itself reads */90 as "at minute 0", which nobody means.
        longest = self.cycle or self.high - self.low
        if slash and not (re.fullmatch(r"[0-9]+", step) and 1 <= int(step) <= longest):
            raise InputError(Message("schedules.not_a_step", text=step, field=self.label, longest=longest))
        stride = int(step) if slash else 1
        if first <= last:
            return list(range(first, last + 1, stride))
        if self.cycle is None:
            raise InputError(Message("schedules.range_backwards", span=span, right=right, left=left))
        return [self.low + (value - self.low) % self.cycle for value in range(first, last + self.cycle + 1, stride)]


SECONDS = CronField("second", 0, 59, 60)
MINUTES = CronField("minute", 0, 59, 60)
HOURS = CronField("hour", 0, 23, 24)
MONTH_DAYS = CronField("day", 1, 31, 31)
MONTHS = CronField("month", 1, 12, 12, _MONTH_NAMES)
UNIX_WEEKDAYS = CronField("weekday", 0, 7, 7, _WEEKDAY_NAMES)
_QUARTZ_WEEKDAYS = CronField("quartz_weekday", 1, 7, 7, _WEEKDAY_NAMES)
_YEARS = CronField("year", 1970, LAST_DATE.year, None)
_DAYS_BEFORE_LAST = CronField("days_before_last", 0, 30, None)
_NTH = CronField("nth", 1, 5, None)


def parse_cron(text: str, zone: ZoneInfo) -> WallSchedule:
    if text.startswith("@"):
        if text not in _NICKNAMES:
            hint = did_you_mean(text, _NICKNAMES) or Message("schedules.use_nickname", nicknames=list(_NICKNAMES))
            raise InputError(Message("schedules.not_a_schedule", text=text, hint=hint))
        text = _NICKNAMES[text]
    fields = text.split()
    if len(fields) in (6, 7):
        return _quartz(fields, zone)
    if len(fields) != 5:
        raise InputError(Message("schedules.cron_field_count", text=text))
    minute, hour, day, month, weekday = fields
    times = _times("0", minute, hour)
    # As in cron, the day and the weekday are alternatives only if neither field starts with a star.
    either = day[0] not in "*?" and weekday[0] not in "*?"
    days = CronDays(parse_month_days(day), parse_weekdays(weekday, UNIX_WEEKDAYS), either, MONTHS.values(month))
    return WallSchedule(days, times, zone)


def parse_weekdays(text: str, field: CronField) -> frozenset[Weekday]:
    def weekday(value: int, nth: int | None = None) -> Weekday:
        return Weekday((value - field.low - 1) % 7, nth)  # both numberings begin at Sunday

    found = set()
    for term in text.split(","):
        name, mark, nth = term.partition("#")
        if mark:
            found.add(weekday(field.value(name), _NTH.value(nth)))
        elif term == "l" and field is _QUARTZ_WEEKDAYS:
            found.add(weekday(field.high))
        elif len(term) > 1 and term.endswith("l"):
            found.add(weekday(field.value(term[:-1]), LAST))
        else:
            found.update(weekday(value) for value in field.values("*" if term == "?" else term))
    return frozenset(found)


def parse_month_days(text: str) -> frozenset[MonthDay]:
    found = set()
    for term in text.split(","):
        if last := re.fullmatch(r"(?:last|l)(?:-([0-9]+))?(w?)", term):
            found.add(MonthDay(LAST - _DAYS_BEFORE_LAST.value(last[1] or "0"), nearest_weekday=bool(last[2])))
        elif re.fullmatch(r"[0-9]+w", term):
            found.add(MonthDay(MONTH_DAYS.value(term[:-1]), nearest_weekday=True))
        else:
            found.update(MonthDay(value) for value in MONTH_DAYS.values("*" if term == "?" else term))
    return frozenset(found)


def _quartz(fields: list[str], zone: ZoneInfo) -> WallSchedule:
    second, minute, hour, day, month, weekday, year = [*fields, "*"][:7]
    times = _times(second, minute, hour)
    days = CronDays(parse_month_days(day), parse_weekdays(weekday, _QUARTZ_WEEKDAYS), months=MONTHS.values(month))
    if day not in ("*", "?") and weekday not in ("*", "?"):
        raise InputError(Message("schedules.quartz_day_and_weekday"))
    if day == "*" and len(fields) == 6 and re.search(r"(?<![#/])[0-9]", weekday):
        raise InputError(Message("schedules.quartz_ambiguous_weekday", weekday=weekday))
    if year in ("*", "?"):
        return WallSchedule(days, times, zone)
    years = _YEARS.values(year)
    left_out = frozenset(range(min(years), LAST_DATE.year + 1)) - years
    return WallSchedule(replace(days, years_left_out=left_out), times, zone, date(min(years), 1, 1))


def _times(second: str, minute: str, hour: str) -> list[int]:
    seconds, minutes, hours = SECONDS.values(second), MINUTES.values(minute), HOURS.values(hour)
    return [h * HOUR + m * MINUTE + s for h in hours for m in minutes for s in seconds]
