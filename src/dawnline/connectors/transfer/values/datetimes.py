"""Dates and times as people and programs write them, and whether a column holds one exactly."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, timezone
from typing import NamedTuple

from dawnline.connectors.transfer.plan import DateOrder
from dawnline.connectors.transfer.types import ColumnType
from dawnline.connectors.transfer.values.formats import AmbiguousError, ValueDoesNotFitError, ValueFormat, plain

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {spelt: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelt in (name, name[:3])} | {
    "sept": 9
}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DAYS = [
    re.compile(form + r"(?!\d)", re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?)(?!\d) ?(?:[日号] ?(?=\D|$))?",
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        rf"{_WEEKDAY}{_DAY}\.?[- /]?(?P<name>[a-z]{{3,9}})\.?,?[- /]?(?P<year>\d{{4}}|\d\d)",
        rf"{_WEEKDAY}(?P<name>[a-z]{{3,9}})\.?[- ]{_DAY},?[- ](?P<year>\d{{4}})",
    )
]
_INFINITY = {"infinity": "infinity", "+infinity": "infinity", "-infinity": "-infinity"}
_FAR_YEAR = re.compile(r"(?:-\d+|\+?\d{5,})-\d\d-\d\d.*|.*\d \(?bc\b.*")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[t ]?(\d\d)(\d\d)(\d\d))?(?!\d)", re.ASCII)
_CLOCK = re.compile(
    r"(?P<before>[上下]午)? ?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap])?(?(half)\.?m\.?)"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?)?)?",
    re.ASCII,
)


class TimeOfDay(NamedTuple):
    time: time
    fraction: str
    """Apart, since Python's times end at microseconds. It has no zeros at its end."""


class DateTimeParser:
    """Reads those of one column."""

    def __init__(self, name: str, spelling: ValueFormat) -> None:
        self._name = name
        self._spelling = spelling
        self._order = spelling.date_order

    def learn(self, texts: Iterable[str]) -> None:
        """Dates that have one reading settle those that have two, unless they disagree."""
        if self._order:
            return
        orders: set[DateOrder] = set()
        for text in texts:
            if match := _DAYS[2].match(plain(text)):
                first, second = int(match["first"]), int(match["second"])
                if min(first, second) <= 12 < max(first, second) <= 31:
                    orders.add("dmy" if first > 12 else "mdy")
        if len(orders) == 1:
            (self._order,) = orders
            if not self._spelling.is_guess:
                first_part = "day" if self._order == "dmy" else "month"
                self._spelling.note(f'"{self._name}" is read with the {first_part} first, as some of its dates show.')

    def as_date(self, text: str, kind: ColumnType) -> str:
        if infinity := _infinity(text, kind):
            return infinity
        day, clock = self._read(text)
        if clock and (self._spelling.is_guess or clock.fraction or clock.time != time()):
            raise ValueDoesNotFitError("has a time of day or a zone, which a date would lose")
        return day.isoformat()

    def as_timestamp(self, text: str, kind: ColumnType) -> str:
        if infinity := _infinity(text, kind):
            return infinity
        day, clock = self._read(text)
        clock = clock or TimeOfDay(time(), "")
        moment, zone = datetime.combine(day, clock.time), self._spelling.zone
        if kind.kind == "timestamp" and moment.tzinfo:
            if self._spelling.is_guess:
                raise ValueDoesNotFitError("has a zone")
            try:
                moment = moment.astimezone(zone).replace(tzinfo=None)
            except OverflowError:
                raise ValueDoesNotFitError(f"is outside the years 1 to 9999 in {zone}") from None
            self.note_zone(kind)
        elif kind.kind == "timestamptz" and not moment.tzinfo:
            moment = moment.replace(tzinfo=zone)
            if moment.utcoffset() != moment.replace(fold=1).utcoffset():
                raise ValueDoesNotFitError(
                    f"is skipped or repeated when the clocks of {zone} change; write it with its offset"
                )
            self.note_zone(kind)
        if (offset := moment.utcoffset()) and offset.seconds % 60:
            # Local mean time, before a place had a zone. Few readers take an offset with seconds.
            try:
                moment = moment.astimezone(timezone(timedelta()))
            except OverflowError:
                raise ValueDoesNotFitError("is outside the years 1 to 9999 in UTC") from None
        written = moment.isoformat(" ")
        return written[:19] + _fraction(clock, kind) + written[19:]

    def note_zone(self, kind: ColumnType) -> None:
        if self._spelling.is_guess:
            return
        if kind.kind == "timestamp":
            self._spelling.note(f'"{self._name}" keeps no zone, so its times are stored as in {self._spelling.zone}.')
        else:
            self._spelling.note(f'Times in "{self._name}" that name no zone are taken as in {self._spelling.zone}.')

    def as_time(self, text: str, kind: ColumnType) -> str:
        clock = _clock(_tidy(text))
        if clock.time.tzinfo:
            raise ValueDoesNotFitError(f"has a zone, which {kind} would lose")
        if self._spelling.is_guess and text.count(":") < 2:
            raise ValueDoesNotFitError("may be a score, or minutes and seconds")
        return clock.time.isoformat() + _fraction(clock, kind)

    def _read(self, written: str) -> tuple[date, TimeOfDay | None]:
        text = _tidy(written)
        if _FAR_YEAR.fullmatch(text):
            raise ValueDoesNotFitError("is outside the years 1 to 9999")
        if not self._spelling.is_guess and (compact := _COMPACT.match(text)):
            clock = " {3}:{4}:{5}" if compact[4] else ""
            text = ("{0}-{1}-{2}" + clock).format(*compact.groups()) + text[compact.end() :]
        match = next(filter(None, (form.match(text) for form in _DAYS)), None)
        if match is None:
            raise ValueDoesNotFitError("is not a date; write one like 2026-03-05")
        rest = text[match.end() :].lstrip("日号t, ")
        time_of_day = _clock(rest) if rest else None
        return self._day(match.groupdict()), time_of_day

    def _day(self, parts: dict[str, str]) -> date:
        if len(parts["year"]) == 2:
            raise ValueDoesNotFitError("does not say its century; write the year with four digits")
        if "first" in parts:
            first, second = int(parts["first"]), int(parts["second"])
            order = self._order or ("dmy" if first > 12 else "mdy" if second > 12 or first == second else None)
            if order is None and first and second:
                raise AmbiguousError(
                    'may have the day or the month first; add "date_order: dmy" or "date_order: mdy" to "from"'
                )
            day, month = (first, second) if order == "dmy" else (second, first)
        else:
            day, month = int(parts["day"]), _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
        try:
            return date(int(parts["year"]), month, day)
        except ValueError:
            raise ValueDoesNotFitError("is no day of the calendar") from None


def _infinity(text: str, kind: ColumnType) -> str | None:
    infinity = _INFINITY.get(text.strip().lower())
    if infinity and not kind.has_infinity:
        raise ValueDoesNotFitError(
            "the target has no date for; replace it in the source's query, with NULL or 9999-12-31"
        )
    return infinity


def _tidy(text: str) -> str:
    return " ".join(plain(text).lower().split())


def _clock(text: str) -> TimeOfDay:
    match = _CLOCK.fullmatch(text)
    if match is None:
        raise ValueDoesNotFitError("has no time that can be read; write one like 14:30:00 or 14:30:00+08:00")
    hour = int(match["hour"])
    if half := match["half"] or match["before"]:
        hour = hour % 12 + (12 if half in ("p", "下午") else 0) if 1 <= hour <= 12 else 24
    hours, minutes, seconds = (int(match[part] or 0) for part in ("hours", "minutes", "seconds"))
    offset = timedelta(hours=hours, minutes=minutes, seconds=seconds) * (-1 if match["sign"] == "-" else 1)
    try:
        if hours > 15 or max(minutes, seconds) > 59:
            raise ValueDoesNotFitError("has an offset that no zone has")
        zone = timezone(offset) if match["sign"] or match["utc"] else None
        of_day = time(hour, int(match["minute"]), int(match["second"] or 0), tzinfo=zone)
    except ValueError:
        raise ValueDoesNotFitError("has no time of the day") from None
    return TimeOfDay(of_day, (match["fraction"] or "").rstrip("0"))


def _fraction(clock: TimeOfDay, kind: ColumnType) -> str:
    if len(clock.fraction) > second_digits(kind):
        raise ValueDoesNotFitError(f"has a finer fraction of a second than {kind} keeps")
    return f".{clock.fraction}" if clock.fraction else ""


def second_digits(kind: ColumnType) -> int:
    return 9 if kind.scale is None else kind.scale
