"""Parses dates and times in the forms that people and programs write, and checks that a column holds them exactly."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, timezone
from typing import NamedTuple

from dawnline.connectors.transfer.plan import DateOrder
from dawnline.connectors.transfer.types import ColumnType
from dawnline.connectors.transfer.values.formats import AmbiguousError, ValueDoesNotFitError, ValueFormat, plain
from dawnline.messages import Message

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {form: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for form in (name, name[:3])}
_MONTHS["sept"] = 9

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATE_FORMS = [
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
_TIME = re.compile(
    r"(?P<before>[上下]午)? ?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap])?(?(half)\.?m\.?)"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?)?)?",
    re.ASCII,
)


class TimeOfDay(NamedTuple):
    time: time
    fraction: str
    """The digits after the point, without trailing zeros. Python's `time` would keep only microseconds."""


class DateTimeParser:
    """Parses the dates and times of one column."""

    def __init__(self, name: str, value_format: ValueFormat) -> None:
        self._name = name
        self._format = value_format
        self._order = value_format.date_order

    def learn(self, texts: Iterable[str]) -> None:
        """Learns the order of day and month from the unambiguous dates, if they all agree."""
        if self._order:
            return
        orders: set[DateOrder] = set()
        for text in texts:
            if match := _DATE_FORMS[2].match(plain(text)):
                first, second = int(match["first"]), int(match["second"])
                if min(first, second) <= 12 < max(first, second) <= 31:
                    orders.add("dmy" if first > 12 else "mdy")
        if len(orders) == 1:
            (self._order,) = orders
            if not self._format.is_guess:
                first_part = "day" if self._order == "dmy" else "month"
                self._format.note(f'"{self._name}" is read with the {first_part} first, as some of its dates show.')

    def as_date(self, text: str, kind: ColumnType) -> str:
        if infinity := _infinity(text, kind):
            return infinity
        day, clock = self._read(text)
        if clock and (self._format.is_guess or clock.fraction or clock.time != time()):
            raise ValueDoesNotFitError(Message("files.value_has_time"))
        return day.isoformat()

    def as_timestamp(self, text: str, kind: ColumnType) -> str:
        if infinity := _infinity(text, kind):
            return infinity
        day, clock = self._read(text)
        clock = clock or TimeOfDay(time(), "")
        moment, zone = datetime.combine(day, clock.time), self._format.zone
        if kind.kind == "timestamp" and moment.tzinfo:
            if self._format.is_guess:
                raise ValueDoesNotFitError(Message("files.value_zone_lost", type=kind))
            try:
                moment = moment.astimezone(zone).replace(tzinfo=None)
            except OverflowError:
                raise ValueDoesNotFitError(Message("files.value_far_year_in_zone", zone=zone)) from None
            self.note_zone(kind)
        elif kind.kind == "timestamptz" and not moment.tzinfo:
            moment = moment.replace(tzinfo=zone)
            if moment.utcoffset() != moment.replace(fold=1).utcoffset():
                raise ValueDoesNotFitError(Message("files.value_at_clock_change", zone=zone))
            self.note_zone(kind)
        if (offset := moment.utcoffset()) and offset.seconds % 60:
            # An offset with seconds is a local mean time from before time zones. Few readers accept it, so use UTC.
            try:
                moment = moment.astimezone(timezone(timedelta()))
            except OverflowError:
                raise ValueDoesNotFitError(Message("files.value_far_year_in_zone", zone="UTC")) from None
        written = moment.isoformat(" ")
        return written[:19] + _fraction(clock, kind) + written[19:]

    def note_zone(self, kind: ColumnType) -> None:
        if self._format.is_guess:
            return
        if kind.kind == "timestamp":
            self._format.note(f'"{self._name}" keeps no zone, so its times are stored as in {self._format.zone}.')
        else:
            self._format.note(f'Times in "{self._name}" that name no zone are taken as in {self._format.zone}.')

    def as_time(self, text: str, kind: ColumnType) -> str:
        clock = _parse_time(_normalize(text))
        if clock.time.tzinfo:
            raise ValueDoesNotFitError(Message("files.value_zone_lost", type=kind))
        if self._format.is_guess and text.count(":") < 2:
            raise ValueDoesNotFitError(Message("files.value_may_be_text"))
        return clock.time.isoformat() + _fraction(clock, kind)

    def _read(self, written: str) -> tuple[date, TimeOfDay | None]:
        text = _normalize(written)
        if _FAR_YEAR.fullmatch(text):
            raise ValueDoesNotFitError(Message("files.value_far_year"))
        if not self._format.is_guess and (compact := _COMPACT.match(text)):
            clock = " {3}:{4}:{5}" if compact[4] else ""
            text = ("{0}-{1}-{2}" + clock).format(*compact.groups()) + text[compact.end() :]
        match = next(filter(None, (form.match(text) for form in _DATE_FORMS)), None)
        if match is None:
            raise ValueDoesNotFitError(Message("files.value_not_date"))
        rest = text[match.end() :].lstrip("日号t, ")
        time_of_day = _parse_time(rest) if rest else None
        return self._day(match.groupdict()), time_of_day

    def _day(self, parts: dict[str, str]) -> date:
        if len(parts["year"]) == 2:
            raise ValueDoesNotFitError(Message("files.value_without_century"))
        if "first" in parts:
            first, second = int(parts["first"]), int(parts["second"])
            order = self._order or ("dmy" if first > 12 else "mdy" if second > 12 or first == second else None)
            if order is None and first and second:
                raise AmbiguousError(Message("files.value_ambiguous_date"))
            day, month = (first, second) if order == "dmy" else (second, first)
        else:
            day, month = int(parts["day"]), _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
        try:
            return date(int(parts["year"]), month, day)
        except ValueError:
            raise ValueDoesNotFitError(Message("files.value_no_such_day")) from None


def _infinity(text: str, kind: ColumnType) -> str | None:
    infinity = _INFINITY.get(text.strip().lower())
    if infinity and not kind.has_infinity:
        raise ValueDoesNotFitError(Message("files.value_infinite_date"))
    return infinity


def _normalize(text: str) -> str:
    return " ".join(plain(text).lower().split())


def _parse_time(text: str) -> TimeOfDay:
    match = _TIME.fullmatch(text)
    if match is None:
        raise ValueDoesNotFitError(Message("files.value_not_time"))
    hour = int(match["hour"])
    if half := match["half"] or match["before"]:
        hour = hour % 12 + (12 if half in ("p", "下午") else 0) if 1 <= hour <= 12 else 24
    hours, minutes, seconds = (int(match[part] or 0) for part in ("hours", "minutes", "seconds"))
    offset = timedelta(hours=hours, minutes=minutes, seconds=seconds) * (-1 if match["sign"] == "-" else 1)
    try:
        if hours > 15 or max(minutes, seconds) > 59:
            raise ValueDoesNotFitError(Message("files.value_bad_offset"))
        zone = timezone(offset) if match["sign"] or match["utc"] else None
        of_day = time(hour, int(match["minute"]), int(match["second"] or 0), tzinfo=zone)
    except ValueError:
        raise ValueDoesNotFitError(Message("files.value_no_such_time")) from None
    return TimeOfDay(of_day, (match["fraction"] or "").rstrip("0"))


def _fraction(clock: TimeOfDay, kind: ColumnType) -> str:
    if len(clock.fraction) > second_digits(kind):
        raise ValueDoesNotFitError(Message("files.value_too_precise", type=kind))
    return f".{clock.fraction}" if clock.fraction else ""


def second_digits(kind: ColumnType) -> int:
    return 9 if kind.scale is None else kind.scale
