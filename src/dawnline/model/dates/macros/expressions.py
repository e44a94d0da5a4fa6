"""Parses the text between a date macro's brackets. A parser returns None if the text does not have its syntax."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from enum import IntEnum
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.dates.wall_clock import DAY, add_months, first_instant, to_wall

_PUNCTUATION = r"[-/:._,;=#@~| ]"

Expression = Callable[[Slot], str]
_Move = Callable[[datetime], datetime]

MAX_YEARS = 100
_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_PRODUCT = rf"{_NUMBER}(?: *[*/] *{_NUMBER})*"
_TERM = re.compile(rf" *([+-]) *({_PRODUCT})")
_SHIFTED = re.compile(rf"(?P<format>.*?)(?P<terms>(?: *[+-] *{_PRODUCT})*)")
_SUM = re.compile(rf"(?: *[+-] *{_PRODUCT})+")
_SEPARATED = re.compile(rf"(?P<rest>.*?) *, *(?P<quote>['\"])(?P<separator>{_PUNCTUATION}*)(?P=quote)")
_CALL = re.compile(r"(?P<name>[A-Za-z_]+) *\((?P<arguments>.*)\)")


class FormatField(IntEnum):
    """A field of a format, from the largest to the smallest."""

    YEAR = 0
    MONTH = 1
    DAY = 2
    HOUR = 3
    MINUTE = 4
    SECOND = 5


_PARTS = {
    **dict.fromkeys(("yyyy", "YYYY", "yy", "YY"), FormatField.YEAR),
    **dict.fromkeys(("MM", "mm"), FormatField.MONTH),
    **dict.fromkeys(("dd", "DD"), FormatField.DAY),
    **dict.fromkeys(("hh24", "HH24", "HH", "hh"), FormatField.HOUR),
    **dict.fromkeys(("mi", "MI"), FormatField.MINUTE),
    **dict.fromkeys(("ss", "SS"), FormatField.SECOND),
    # These have no leading zero. They come last, so that the longer spellings match first.
    **dict.fromkeys(("M", "m"), FormatField.MONTH),
    "d": FormatField.DAY,
    "H": FormatField.HOUR,
    "s": FormatField.SECOND,
}
_DAYS_IN = {FormatField.YEAR: 366, FormatField.MONTH: 30, FormatField.DAY: 1}
_FIELD = re.compile(f"({'|'.join(_PARTS)})")
_NOT_ARITHMETIC = re.compile("yy|YY|[年月日时分秒]|H:m")
_LITERAL = re.compile(rf"(?:[0-9T年月日时分秒]|{_PUNCTUATION})*")


@dataclass(frozen=True, slots=True)
class DateFormat:
    """Fields, and the text before, between and after them."""

    spellings: tuple[str, ...]
    parts: tuple[FormatField, ...]
    literals: tuple[str, ...]

    @property
    def smallest(self) -> FormatField:
        return max(self.parts)

    def separated(self, separator: str) -> "DateFormat":
        """Returns this format with `separator` between the fields of the date, replacing any other separator."""
        between = (
            separator if max(pair) <= FormatField.DAY and not any(map(str.isalnum, literal)) else literal
            for pair, literal in zip(pairwise(self.parts), self.literals[1:], strict=False)
        )
        return DateFormat(self.spellings, self.parts, (self.literals[0], *between, self.literals[-1]))

    def render(self, time: datetime) -> str:
        pieces = [self.literals[0]]
        for spelling, part, literal in zip(self.spellings, self.parts, self.literals[1:], strict=True):
            value = (time.year, time.month, time.day, time.hour, time.minute, time.second)[part]
            digits = f"{value:04}" if spelling in ("yyyy", "YYYY") else f"{value % 100:0{min(len(spelling), 2)}}"
            pieces += (digits, literal)
        return "".join(pieces)


def _parse_format(text: str, *, lone_mm_is_month: bool = False, is_argument: bool = False) -> DateFormat | None:
    """Returns None if the text is not a format. Refuses a format that other products read in different ways.

    A function's argument cannot be shell arithmetic, so there `d` alone is a format too.
    """
    pieces = _FIELD.split(text)
    spellings, literals = tuple(pieces[1::2]), tuple(pieces[::2])
    if not spellings or spellings == ("hh",) or not all(map(_LITERAL.fullmatch, literals)):
        return None
    # A field that runs on, such as MMMM, belongs to some other language of formats.
    neighbours = zip(pairwise(spellings), literals[1:], strict=False)
    if any(left[-1] == right[0] and not gap for (left, right), gap in neighbours):
        return None
    has_short_field = any(len(spelling) == 1 for spelling in spellings)
    if has_short_field and not (is_argument or _NOT_ARITHMETIC.search(text)):
        return None
    if "hh" in spellings:
        raise InputError(Message("dates.ambiguous_hour"))
    parts = tuple(_part(spellings, index, lone_mm_is_month) for index in range(len(spellings)))
    # A repeated or missing field means that the letter is the user's variable, as in `yyyyMMdd-d` and `yyyyMMdd-m`.
    if has_short_field and sorted(parts) != list(range(min(parts), max(parts) + 1)):
        return None
    return DateFormat(spellings, parts, literals)


def _part(spellings: tuple[str, ...], index: int, lone_mm_is_month: bool) -> FormatField:
    spelling = spellings[index]
    before = _PARTS[spellings[index - 1]] if index else None
    after = _PARTS[spellings[index + 1]] if index + 1 < len(spellings) else None
    if spelling in ("MM", "M") and before is FormatField.HOUR and after not in (FormatField.YEAR, FormatField.DAY):
        raise InputError(Message("dates.month_as_minute"))
    if spelling not in ("mm", "m"):
        return _PARTS[spelling]
    if before is FormatField.HOUR or "MM" in spellings or "M" in spellings:
        return FormatField.MINUTE
    if lone_mm_is_month or {before, after} & {FormatField.YEAR, FormatField.DAY}:
        return FormatField.MONTH
    raise InputError(Message("dates.ambiguous_mm"))


_FUNCTIONS: dict[str, tuple[int, Callable[[datetime, int], datetime]]] = {
    # By name: about how many days one of N is (0 if it takes none), and the function of the slot's time and N.
    "add_months": (30, add_months),
    "month_first_day": (30, lambda at, n: add_months(at.replace(day=1), n)),
    "month_last_day": (30, lambda at, n: add_months(at.replace(day=1), n + 1) - timedelta(1)),
    "week_first_day": (7, lambda at, n: at + timedelta(weeks=n, days=-at.weekday())),
    "week_last_day": (7, lambda at, n: at + timedelta(weeks=n, days=6 - at.weekday())),
    "month_begin": (1, lambda at, n: at.replace(day=1) + timedelta(n)),
    "month_end": (1, lambda at, n: add_months(at.replace(day=1), 1) + timedelta(n - 1)),
    "week_begin": (1, lambda at, n: at + timedelta(n - at.weekday())),
    "week_end": (1, lambda at, n: at + timedelta(n + 6 - at.weekday())),
    "this_day": (0, lambda at, _: at),
    "last_day": (0, lambda at, _: at - timedelta(1)),
}
FUNCTION_NAMES = (*_FUNCTIONS, "timestamp", "year_week")


@lru_cache(maxsize=4096)
def parse_from_slot(body: str) -> Expression | None:
    """Parses the inside of `$[…]`."""
    call = _CALL.fullmatch(body.strip())
    if call and call["name"].lower() == "year_week":
        return _year_week(call["arguments"])
    is_timestamp = call is not None and call["name"].lower() == "timestamp"
    parsed = _moved_format(call["arguments"] if call and is_timestamp else body)
    if parsed is None:
        return None
    form, move = parsed
    return _timestamp(form, move) if is_timestamp else lambda slot: form.render(move(slot.planned))


@lru_cache(maxsize=4096)
def parse_from_bizdate(body: str) -> Expression | None:
    """Parses the inside of `${…}`, which adds and subtracts in units of the format's smallest field."""
    text, terms = _split(body.strip())
    form = _parse_format(text, lone_mm_is_month=True)
    if form is None:
        return None
    if form.smallest > FormatField.DAY:
        raise InputError(Message("dates.bizdate_has_no_time", body=body))
    _refuse_day_or_shift(form, text, terms, "${%s}")
    count = _whole(terms, _DAYS_IN[form.smallest])
    months = count * {FormatField.YEAR: 12, FormatField.MONTH: 1}.get(form.smallest, 0)
    days = count if form.smallest is FormatField.DAY else 0
    return lambda slot: form.render(add_months(datetime.combine(slot.bizdate, time()), months) + timedelta(days))


def _moved_format(body: str) -> tuple[DateFormat, _Move] | None:
    separated = _SEPARATED.fullmatch(body.strip())
    body = separated["rest"] if separated else body.strip()
    call = _CALL.fullmatch(body)
    parsed = _call(call["name"].lower(), call["arguments"]) if call else _shifted(body)
    if parsed and separated:
        return parsed[0].separated(separated["separator"]), parsed[1]
    return parsed


def _shifted(body: str) -> tuple[DateFormat, _Move] | None:
    text, terms = _split(body)
    form = _parse_format(text)
    if form is None:
        return None
    _refuse_day_or_shift(form, text, terms, "$[%s]")
    if terms and text.lower() == "hh24miss":
        raise InputError(Message("dates.ambiguous_digits", terms=terms))
    days, seconds = _days_and_seconds(terms)

    def move(at: datetime) -> datetime:
        at = at + timedelta(days) if days else at  # Even adding zero days would lose `fold`.
        return datetime.fromtimestamp(_instant(at) + seconds, at.tzinfo) if seconds else at

    return form, move


def _call(name: str, arguments: str) -> tuple[DateFormat, _Move] | None:
    text, comma, number = (piece.strip() for piece in arguments.partition(","))
    form = _parse_format(text, is_argument=True) if name in _FUNCTIONS else None
    if form is None:
        return None
    if form.smallest >= FormatField.DAY and _split(text)[1]:
        raise InputError(Message("dates.shift_inside_function", name=name))
    unit, function = _FUNCTIONS[name]
    terms = number if not comma or number.startswith(("+", "-")) else f"+{number}"
    if comma and not unit:
        raise InputError(Message("dates.takes_format_only", name=name, text=text))
    if (comma or name == "add_months") and not _SUM.fullmatch(terms):
        raise InputError(Message("dates.takes_format_and_number", name=name, text=text))
    count = _whole(terms, unit)
    if name == "add_months" and form.smallest is FormatField.YEAR:
        raise InputError(Message("dates.ambiguous_count", count=count, text=text))
    return form, lambda at: function(at, count)


def _year_week(arguments: str) -> Expression | None:
    """A week belongs to the year that has most of its days, so that no two weeks get the same text."""
    text, comma, first_day = (piece.strip() for piece in arguments.partition(","))
    parsed = _shifted(text)
    if parsed is None:
        return None
    if comma and not re.fullmatch("[1-7]", first_day):
        raise InputError(Message("dates.bad_first_weekday", text=text))
    form, move = parsed
    separator = "-" if "-" in "".join(form.literals) else ""

    def week(slot: Slot) -> str:
        day = move(slot.planned)
        middle = day + timedelta(3 - (day.isoweekday() - int(first_day or 1)) % 7)
        return f"{middle.year}{separator}{(middle.timetuple().tm_yday + 6) // 7:02}"

    return week


def _timestamp(form: DateFormat, move: _Move) -> Expression:
    def wall(moved: datetime) -> datetime:
        digits = form.render(moved)
        with suppress(ValueError):
            if len(digits) == 14:
                return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=moved.tzinfo, fold=moved.fold)
        raise InputError(Message("dates.timestamp_digits", digits=digits))

    # The last second of a short month shows up a wrong format now, and not on some later date.
    wall(datetime(2025, 2, 28, 23, 59, 59, tzinfo=ZoneInfo("UTC")))
    return lambda slot: str(_instant(wall(move(slot.planned))))


def _instant(at: datetime) -> int:
    """Like a slot, a time that the clocks skip means the end of the gap."""
    assert isinstance(at.tzinfo, ZoneInfo)
    return int(at.timestamp()) if at.fold else first_instant(to_wall(at), at.tzinfo)


def _split(body: str) -> tuple[str, str]:
    """Splits the format from the sum that follows it."""
    match = _SHIFTED.fullmatch(body)
    return (match["format"], match["terms"]) if match else (body, "")


def _refuse_day_or_shift(form: DateFormat, text: str, terms: str, brackets: str) -> None:
    """In `yyyy-MM-01` the number could be the next field of the date, or a step back."""
    match = re.match(r"-([0-2][0-9]|3[01])(?![0-9.]| *[*/])", terms)
    if not match or form.smallest > FormatField.MONTH or form.literals[-1]:
        return
    if form.smallest is FormatField.YEAR or form.literals[-2] == "-" or match[1].startswith("0"):
        number = int(match[1])
        step_back = brackets % (f"{text}-{number}" if number < 10 else f"{text}-1*{number}")
        raise InputError(Message("dates.ambiguous_number", number=match[1], macro=brackets % text, shifted=step_back))


def _days_and_seconds(terms: str) -> tuple[int, int]:
    """Whole days go by the calendar. A term that divides a day, such as 1/24, goes by the real clock."""
    days, seconds = 0, 0
    for sign, product in _TERM.findall(terms):
        value = _product(sign, product)
        if "/" in product or value.denominator > 1:
            seconds += round(value * DAY)
        else:
            days += int(value)
    _check_distance(abs(days) + Fraction(abs(seconds), DAY))
    return days, seconds


def _whole(terms: str, days_in_unit: int) -> int:
    total = sum((_product(sign, product) for sign, product in _TERM.findall(terms)), Fraction())
    if total.denominator > 1:
        raise InputError(Message("dates.not_whole", terms=terms.strip(" +")))
    _check_distance(abs(total) * days_in_unit)
    return int(total)


def _product(sign: str, product: str) -> Fraction:
    value = Fraction(f"{sign}1")
    for operator, number in re.findall(rf"([*/]?) *({_NUMBER})", product):
        if operator == "/" and not Fraction(number):
            raise InputError(Message("dates.divides_by_zero"))
        value = value / Fraction(number) if operator == "/" else value * Fraction(number)
    return value


def _check_distance(days: Fraction) -> None:
    if days > MAX_YEARS * 366:
        raise InputError(Message("dates.moves_too_far", limit=MAX_YEARS))
