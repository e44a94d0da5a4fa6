"""The formats inside date macros, such as `yyyy-MM-dd` and `yyyymmddhh24miss`."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from itertools import pairwise

from dawnline.errors import InputError

PUNCTUATION = r"[-/:._,;=#@~| ]"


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
_FIELD = re.compile(f"({'|'.join(_PARTS)})")
_NOT_ARITHMETIC = re.compile("yy|YY|[年月日时分秒]|H:m")
_LITERAL = re.compile(rf"(?:[0-9T年月日时分秒]|{PUNCTUATION})*")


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
        """With a separator, in place of any other, between the fields of the date."""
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


def parse_format(text: str, *, lone_mm_is_month: bool = False, is_argument: bool = False) -> DateFormat | None:
    """None if the text is not a format. One that products read differently is refused.

    A function's argument cannot be shell arithmetic, so there `d` alone is a format too.
    """
    pieces = _FIELD.split(text)
    spellings, literals = tuple(pieces[1::2]), tuple(pieces[::2])
    if not spellings or spellings == ("hh",) or not all(map(_LITERAL.fullmatch, literals)):
        return None
    # A field that runs on, such as MMMM, belongs to some other language of formats.
    if any(
        left[-1] == right[0] and not gap for (left, right), gap in zip(pairwise(spellings), literals[1:], strict=False)
    ):
        return None
    has_short_field = any(len(spelling) == 1 for spelling in spellings)
    if has_short_field and not (is_argument or _NOT_ARITHMETIC.search(text)):
        return None
    if "hh" in spellings:
        raise InputError('"hh" is the hour out of 12 in some products and out of 24 in others; write HH or hh24')
    parts = tuple(_part(spellings, index, lone_mm_is_month) for index in range(len(spellings)))
    if has_short_field and not _are_neighbours(parts):
        return None
    return DateFormat(spellings, parts, literals)


def _are_neighbours(parts: tuple[FormatField, ...]) -> bool:
    """Whether no field is repeated or left out. In `yyyyMMdd-d` and `yyyyMMdd-m`, the letter is somebody's variable."""
    return sorted(parts) == list(range(min(parts), max(parts) + 1))


def _part(spellings: tuple[str, ...], index: int, lone_mm_is_month: bool) -> FormatField:
    spelling = spellings[index]
    before = _PARTS[spellings[index - 1]] if index else None
    after = _PARTS[spellings[index + 1]] if index + 1 < len(spellings) else None
    if spelling in ("MM", "M") and before is FormatField.HOUR and after not in (FormatField.YEAR, FormatField.DAY):
        raise InputError('"MM" is the month, but stands where the minute would; write mi for the minute')
    if spelling not in ("mm", "m"):
        return _PARTS[spelling]
    if before is FormatField.HOUR or "MM" in spellings or "M" in spellings:
        return FormatField.MINUTE
    if lone_mm_is_month or {before, after} & {FormatField.YEAR, FormatField.DAY}:
        return FormatField.MONTH
    raise InputError('"mm" is the month in some products and the minute in others; write MM for the month, or mi')
