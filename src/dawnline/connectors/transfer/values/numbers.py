"""Parses numbers in the forms that people and programs write, and checks that a column holds them exactly."""

import math
import re
import struct
from collections.abc import Iterable
from decimal import Decimal

from dawnline.connectors.transfer.plan import DecimalMark
from dawnline.connectors.transfer.types import ColumnType
from dawnline.connectors.transfer.values.formats import AmbiguousError, ValueDoesNotFitError, ValueFormat, plain
from dawnline.messages import Message

POINT_OR_THOUSAND = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
"""Such as 1.234: a fraction in most countries, but 1234 where spreadsheets separate columns with semicolons."""
BOTH_MARKS = r"[1-9][0-9]{0,2}(?:\.[0-9]{3})+,[0-9]+"
COMMA_FRACTION = rf"{BOTH_MARKS}|[0-9][0-9'\pZ]*,(?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0|[0-9]{{4,}}),[0-9]{{3}}"
"""A pattern for Arrow: a number whose comma cannot be a thousands separator."""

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
"""A spreadsheet shows and saves a number with more digits in exponent form, and drops its last digits."""


class NumberParser:
    """Parses the numbers of one column."""

    def __init__(self, name: str, value_format: ValueFormat) -> None:
        self._name = name
        self._format = value_format
        self.mark = value_format.decimal

    def learn(self, texts: Iterable[str]) -> None:
        """Learns the decimal mark from the unambiguous values, if they all agree."""
        marks = {next(iter(found)) for text in texts if len(found := _interpretations(plain(text))) == 1}
        if self.mark is None and len(marks) == 1:
            (self.mark,) = marks

    def read(self, written: str, *, is_exact: bool) -> Decimal:
        text, value_format = plain(written), self._format
        negative = _ACCOUNTANTS_NEGATIVE.fullmatch(text)
        if negative and not (value_format.is_guess and negative[0].strip("()-").isdigit()):
            text = f"-{negative[1] or negative[2]}"
        found = _interpretations(text)
        if value_format.decimal:
            found = {mark: number for mark, number in found.items() if mark == value_format.decimal}
        elif "point" in found and "," not in text and value_format.separator != ";":
            found = {"point": found["point"]}
        if not found:
            raise ValueDoesNotFitError(Message("files.value_not_number"))
        if value_format.keeps_codes and (loss := _loss_as_number(text, is_exact=is_exact)):
            raise ValueDoesNotFitError(Message("files.value_may_be_code", loss=loss))
        if _LEADING_ZERO.match(text):
            if value_format.is_guess:
                raise ValueDoesNotFitError(Message("files.value_may_be_text"))
            value_format.note(
                f'"{self._name}" is a column of numbers, so the leading zeros of its values are not kept.'
            )
        is_list = "point" not in found and value_format.separator == "," and not value_format.decimal
        if value_format.is_guess and (_CODE.fullmatch(text) or is_list or (is_exact and "e" in text.lower())):
            raise ValueDoesNotFitError(Message("files.value_may_be_text"))
        if is_exact and value_format.blank_is_null and _is_shortened(text):
            raise ValueDoesNotFitError(Message("files.value_shortened"))
        if "point" not in found and "," not in text and not value_format.decimal and value_format.separator != ";":
            # Otherwise a 1.234 in the same column would be read as a fraction.
            raise AmbiguousError(Message("files.value_thousands_points"))
        if len(set(found.values())) > 1:
            if self.mark is None:
                point, comma = f"{found['point']:f}", f"{found['comma']:f}"
                raise AmbiguousError(Message("files.value_ambiguous_number", point=point, comma=comma))
            found = {self.mark: found[self.mark]}
        if "point" not in found:
            value_format.note(f'"{self._name}" is read with a comma before the fraction.')
        return next(iter(found.values()))


def _interpretations(text: str) -> dict[DecimalMark, Decimal]:
    return {mark: Decimal(text.translate(_DIGITS[mark])) for mark, form in _PATTERNS.items() if form.fullmatch(text)}


def _loss_as_number(text: str, *, is_exact: bool) -> str | None:
    """Returns what a postcode, phone number or part number would lose if it were stored as a number."""
    if _LEADING_ZERO.match(text):
        return Message("files.loss_zeros")
    if re.fullmatch(r"\+[0-9 ]+", text):
        return Message("files.loss_plus")
    return Message("files.loss_letter") if is_exact and re.fullmatch(r"[0-9]+[eE][0-9]+", text) else None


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
        raise ValueDoesNotFitError(Message("files.value_not_integer"))
    lowest, highest = bounds(kind)
    if not lowest <= whole <= highest:
        raise ValueDoesNotFitError(Message("files.value_out_of_range", type=kind))
    return str(whole)


def as_decimal(number: Decimal, kind: ColumnType) -> str:
    whole, _, fraction = f"{number:f}".partition(".")
    if kind.scale is not None:
        if fraction[max(kind.scale, 0) :].strip("0") or (kind.scale < 0 and int(whole) % 10**-kind.scale):
            raise ValueDoesNotFitError(Message("files.value_rounded", type=kind))
        fraction = fraction[: max(kind.scale, 0)]
    if kind.size is not None and len(whole.lstrip("-0")) > kind.size - (kind.scale or 0):
        raise ValueDoesNotFitError(Message("files.value_out_of_range", type=kind))
    return f"{whole}.{fraction}" if fraction else whole


def as_float(number: Decimal, kind: ColumnType) -> str:
    """A number fits if the nearest float, written with the same number of digits, equals it."""
    nearest = float(number)
    if kind.size == 32:
        try:
            (nearest,) = struct.unpack("f", struct.pack("f", nearest))
        except OverflowError:
            nearest = math.inf
    digits = len(bytes(number.as_tuple().digits).rstrip(b"\0")) or 1
    is_shortest = kind.size != 32 and Decimal(repr(nearest)) == number
    if not is_shortest and Decimal(f"{nearest:.{digits - 1}e}") != number:
        raise ValueDoesNotFitError(Message("files.value_too_many_digits", type=kind))
    return repr(float(number))
