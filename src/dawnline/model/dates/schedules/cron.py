"""Unix cron and Quartz expressions."""

import re
from dataclasses import dataclass, replace
from datetime import date
from zoneinfo import ZoneInfo

from dawnline.errors import InputError, did_you_mean
from dawnline.model.dates.schedules.days import LAST, CronDays, MonthDay, Weekday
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
    label: str
    low: int
    high: int
    cycle: int | None
    """After how many values it comes round again, so that a range may wrap."""
    names: str = ""
    """Those of its values, from the lowest."""

    def value(self, text: str) -> int:
        if re.fullmatch(r"[0-9]+", text):
            if not self.low <= int(text) <= self.high:
                raise InputError(f"{self.label} {text} is out of range; use {self.low}-{self.high}")
            return int(text)
        names = self.names.split()
        for value, name in enumerate(names, self.low):
            if len(text) >= 3 and name.startswith(text):
                return value
        by_name = f" or {names[0][:3]}-{names[-1][:3]}" if names else ""
        raise InputError(f'"{text}" is not a valid {self.label}; use {self.low}-{self.high}{by_name}')

    def values(self, text: str) -> frozenset[int]:
        """Those of a list of values, ranges and steps."""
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
        stride = self._step(step) if slash else 1
        if first <= last:
            return list(range(first, last + 1, stride))
        if self.cycle is None:
            raise InputError(f'the range "{span}" runs backwards; write {right}-{left}')
        return [self.low + (value - self.low) % self.cycle for value in range(first, last + self.cycle + 1, stride)]

    def _step(self, text: str) -> int:
        # Cron itself reads */90 as "at minute 0", which nobody means.
        longest = self.cycle or self.high - self.low
        if not re.fullmatch(r"[0-9]+", text) or not 1 <= int(text) <= longest:
            raise InputError(
                f'"/{text}" is not a step of the {self.label} field; use 1-{longest}, '
                'or words such as "every 90 minutes"'
            )
        return int(text)


SECONDS = CronField("second", 0, 59, 60)
MINUTES = CronField("minute", 0, 59, 60)
HOURS = CronField("hour", 0, 23, 24)
MONTH_DAYS = CronField("day of the month", 1, 31, 31)
MONTHS = CronField("month", 1, 12, 12, _MONTH_NAMES)
UNIX_WEEKDAYS = CronField("weekday", 0, 7, 7, _WEEKDAY_NAMES)
_QUARTZ_WEEKDAYS = CronField("Quartz weekday", 1, 7, 7, _WEEKDAY_NAMES)
_YEARS = CronField("year", 1970, LAST_DATE.year, None)
_DAYS_BEFORE_LAST = CronField("number of days before L", 0, 30, None)
_NTH = CronField("number after #", 1, 5, None)


def parse_cron(text: str, zone: ZoneInfo) -> WallSchedule:
    if text.startswith("@"):
        if text not in _NICKNAMES:
            hint = did_you_mean(text, _NICKNAMES) or f"; use one of {', '.join(_NICKNAMES)}"
            raise InputError(f'"{text}" is not a schedule{hint}')
        text = _NICKNAMES[text]
    fields = text.split()
    if len(fields) == 5:
        return _unix(fields, zone)
    if len(fields) in (6, 7):
        return _quartz(fields, zone)
    raise InputError(
        f'"{text}" is not a schedule; cron has 5 fields (minute, hour, day, month, weekday), '
        "and Quartz 6 or 7 (second first, year last)"
    )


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


def _unix(fields: list[str], zone: ZoneInfo) -> WallSchedule:
    minute, hour, day, month, weekday = fields
    times = _times("0", minute, hour)
    # Cron's own rule: a field that so much as starts with a star does not count as a second way to match.
    either = day[0] not in "*?" and weekday[0] not in "*?"
    days = CronDays(parse_month_days(day), parse_weekdays(weekday, UNIX_WEEKDAYS), either, MONTHS.values(month))
    return WallSchedule(days, times, zone)


def _quartz(fields: list[str], zone: ZoneInfo) -> WallSchedule:
    second, minute, hour, day, month, weekday, year = [*fields, "*"][:7]
    times = _times(second, minute, hour)
    days = CronDays(parse_month_days(day), parse_weekdays(weekday, _QUARTZ_WEEKDAYS), months=MONTHS.values(month))
    if day not in ("*", "?") and weekday not in ("*", "?"):
        raise InputError('Quartz takes a day of the month or a weekday, not both; write "?" for one of them')
    if day == "*" and len(fields) == 6 and re.search(r"(?<![#/])[0-9]", weekday):
        raise InputError(
            f'weekday "{weekday}" is ambiguous: with six fields and no "?", 1 is Monday in some products, but Sunday '
            'in Quartz; use names such as MON, or write "?" for the day of the month to count as Quartz does'
        )
    if year in ("*", "?"):
        return WallSchedule(days, times, zone)
    years = _YEARS.values(year)
    left_out = frozenset(range(min(years), LAST_DATE.year + 1)) - years
    return WallSchedule(replace(days, years_left_out=left_out), times, zone, date(min(years), 1, 1))


def _times(second: str, minute: str, hour: str) -> list[int]:
    seconds, minutes, hours = SECONDS.values(second), MINUTES.values(minute), HOURS.values(hour)
    return [h * HOUR + m * MINUTE + s for h in hours for m in minutes for s in seconds]
