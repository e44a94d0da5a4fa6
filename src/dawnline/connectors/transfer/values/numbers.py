"""Numbers as people and programs write them, and whether a column holds one exactly."""

import math
import re
import struct
from collections.abc import Iterable
from decimal import Decimal

from dawnline.connectors.transfer.plan import DecimalMark
from dawnline.connectors.transfer.types import ColumnType
from dawnline.connectors.transfer.values.formats import AmbiguousError, ValueDoesNotFitError, ValueFormat, plain

POINT_OR_THOUSAND = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
"""A fraction in most places, but a thousand and more where spreadsheets separate columns by semicolons."""
BOTH_MARKS = r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+,[0-9]+"
COMMA_FRACTION = rf"{BOTH_MARKS}|[0-9][0-9'\pZ]*,(?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0|[0-9]{{4,}}),[0-9]{{3}}"
"""For Arrow: a number whose comma cannot stand between thousands."""

_GROUPING = " '\xa0\u202f\u2009"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?P<group>[{other}{_GROUPING}])[0-9]{{3}}(?:(?P=group)[0-9]{{3}})*"
    return re.compile(rf"[+-]?(?=[{mark}]?[0-9])(?:[0-9]*|{grouped})(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]{{1,3}})?")


_PATTERNS: dict[DecimalMark, re.Pattern[str]] = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_DIGITS: dict[DecimalMark, dict[int, int | None]] = {
    "point": str.maketrans("", "", f",{_GROUPING}"),
    "comma": str.maketrans(",", ".", f".{_GROUPING}"),
}
_LEADING_ZERO = re.compile(r"[+-]?0[0-9]")
_CODE = re.compile(r"\+.*|.* .*|[0-9]+[eE][0-9]+|[0-9]+\.")
_ACCOUNTANTS_NEGATIVE = re.compile(r"\(([0-9][^()]*)\)|([0-9][^-]*)-")
_SHORTENED = re.compile(r"-?[0-9](?:[.,]([0-9]+))?[eE]\+([0-9]+)")
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "infinity": "Infinity", "-inf": "-Infinity", "-infinity": "-Infinity"}
_SPREADSHEET_DIGITS = 11
"""A spreadsheet shows, and saves, a longer number with an exponent and without its last digits."""


class NumberParser:
    """Reads those of one column."""

    def __init__(self, name: str, spelling: ValueFormat) -> None:
        self._name = name
        self._spelling = spelling
        self.mark = spelling.decimal

    def learn(self, texts: Iterable[str]) -> None:
        """Values that have one reading settle those that have two, unless they disagree."""
        marks = {next(iter(found)) for text in texts if len(found := _readings(plain(text))) == 1}
        if self.mark is None and len(marks) == 1:
            (self.mark,) = marks

    def read(self, written: str, *, is_exact: bool) -> Decimal:
        text, spelling = plain(written), self._spelling
        if (negative := _ACCOUNTANTS_NEGATIVE.fullmatch(text)) and not (
            spelling.is_guess and negative[0].strip("()-").isdigit()
        ):
            text = f"-{negative[1] or negative[2]}"
        found = _readings(text)
        if spelling.decimal:
            found = {mark: number for mark, number in found.items() if mark == spelling.decimal}
        elif "point" in found and "," not in text and spelling.separator != ";":
            found = {"point": found["point"]}
        if not found:
            raise ValueDoesNotFitError("is not a number")
        if spelling.keeps_codes and (loss := _loss_as_number(text, is_exact=is_exact)):
            raise ValueDoesNotFitError(
                f"would lose {loss} in a column of numbers; change the column to text, or give it a number type under "
                '"types" if it is a number'
            )
        if _LEADING_ZERO.match(text):
            if spelling.is_guess:
                raise ValueDoesNotFitError("has leading zeros")
            spelling.note(f'"{self._name}" is a column of numbers, so the leading zeros of its values are not kept.')
        is_list = "point" not in found and spelling.separator == "," and not spelling.decimal
        if spelling.is_guess and (_CODE.fullmatch(text) or is_list or (is_exact and "e" in text.lower())):
            raise ValueDoesNotFitError("may be text")
        if is_exact and spelling.blank_is_null and _is_shortened(text):
            raise ValueDoesNotFitError("has lost its last digits in a spreadsheet; save that column as text")
        if "point" not in found and "," not in text and not spelling.decimal and spelling.separator != ";":
            # The column's 1.234 would be taken for a fraction.
            raise AmbiguousError('has points between its thousands; add "decimal: comma" to "from"')
        if len(set(found.values())) > 1:
            if self.mark is None:
                raise AmbiguousError(
                    f'may be {found["point"]:f} or {found["comma"]:f}; add "decimal: point" or "decimal: comma" to '
                    '"from", for what stands before a fraction'
                )
            found = {self.mark: found[self.mark]}
        if "point" not in found:
            spelling.note(f'"{self._name}" is read with a comma before the fraction.')
        return next(iter(found.values()))


def _readings(text: str) -> dict[DecimalMark, Decimal]:
    return {mark: Decimal(text.translate(_DIGITS[mark])) for mark, form in _PATTERNS.items() if form.fullmatch(text)}


def _loss_as_number(text: str, *, is_exact: bool) -> str | None:
    """For what may be a postcode, a phone number or a part number."""
    if _LEADING_ZERO.match(text):
        return "its leading zeros"
    if re.fullmatch(r"\+[0-9 ]+", text):
        return 'its "+"'
    return "its letter" if is_exact and re.fullmatch(r"[0-9]+[eE][0-9]+", text) else None


def _is_shortened(text: str) -> bool:
    short = _SHORTENED.fullmatch(text)
    if short is None:
        return False
    written, exponent = len(short[1] or ""), int(short[2])
    return exponent > 15 or (exponent >= _SPREADSHEET_DIGITS and exponent > written)


def not_finite(text: str) -> str | None:
    return _NOT_FINITE.get(text.strip().lower())


def bounds(kind: ColumnType) -> tuple[int, int]:
    bits = kind.size or 64
    return (0, 2**bits - 1) if kind.unsigned else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def as_integer(number: Decimal, kind: ColumnType) -> str:
    whole = int(number)
    if whole != number:
        raise ValueDoesNotFitError("is not a whole number")
    least, most = bounds(kind)
    if not least <= whole <= most:
        raise ValueDoesNotFitError(f"is outside the range of {kind}")
    return str(whole)


def as_decimal(number: Decimal, kind: ColumnType) -> str:
    whole, _, fraction = f"{number:f}".partition(".")
    if kind.scale is not None:
        if fraction[max(kind.scale, 0) :].strip("0") or (kind.scale < 0 and int(whole) % 10**-kind.scale):
            raise ValueDoesNotFitError(f"would be rounded by {kind}")
        fraction = fraction[: max(kind.scale, 0)]
    if kind.size is not None and len(whole.lstrip("-0")) > kind.size - (kind.scale or 0):
        raise ValueDoesNotFitError(f"is outside the range of {kind}")
    return f"{whole}.{fraction}" if fraction else whole


def as_float(number: Decimal, kind: ColumnType) -> str:
    """It fits if the nearest float, written with as many digits, is the number again."""
    nearest = float(number)
    if kind.size == 32:
        try:
            (nearest,) = struct.unpack("f", struct.pack("f", nearest))
        except OverflowError:
            nearest = math.inf
    digits = len(bytes(number.as_tuple().digits).rstrip(b"\0")) or 1
    is_shortest = kind.size != 32 and Decimal(repr(nearest)) == number
    if not is_shortest and Decimal(f"{nearest:.{digits - 1}e}") != number:
        raise ValueDoesNotFitError(f"has more digits than {kind} keeps")
    return repr(float(number))
