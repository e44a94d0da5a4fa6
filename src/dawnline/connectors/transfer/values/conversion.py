"""Converts a column of texts to the standard form of a type, and finds the values that the type cannot hold.

Arrow matches one pattern to accept the values that already have that form and surely fit. Python parses the rest.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from dawnline.connectors.transfer.batches import Array, SourceColumn, holds
from dawnline.connectors.transfer.types import MOMENTS, NUMBERS, ColumnType
from dawnline.connectors.transfer.values import numbers
from dawnline.connectors.transfer.values.datetimes import DateTimeParser, second_digits
from dawnline.connectors.transfer.values.formats import AmbiguousError, ValueDoesNotFitError, ValueFormat, plain
from dawnline.messages import Message

# This pattern leaves out 29 February, which Python checks.
_DATE = r"[1-9]\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d"
_OFFSET = r"(?:Z|[+-](?:0\d|1[0-4])(?::[0-5]\d)?)"
_YEARS_THAT_ARROW_KNOWS = r"(?:19[89]\d|20[0-2]\d|203[0-6])"
_HEX = re.compile(r"\\x(?:[0-9a-fA-F]{2})*")
_TRUE, _FALSE = ("true", "t", "yes", "y", "1", "是"), ("false", "f", "no", "n", "0", "否")
_BOOLEANS = dict.fromkeys(_TRUE, "true") | dict.fromkeys(_FALSE, "false")

Faults = dict[int, ValueDoesNotFitError]
"""The errors by row position."""
_BINARY_DIGITS = re.compile(r"[01]+")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,1000})(?:\.0*)?")


def matches(values: Array, pattern: str) -> Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def without_trailing_zeros(times: Array) -> Array:
    """Removes trailing zeros from fractions of a second. Arrow writes all the digits that the type has."""
    return pc.replace_substring_regex(times, r"(?:\.0*|(\.\d*[1-9])0*)(Z?)$", r"\1\2", max_replacements=1)


def with_full_offsets(times: Array) -> Array:
    """Writes +08 as +08:00, which more programs can read."""
    return pc.replace_substring_regex(times, r"(:[\d.]+[+-]\d\d)$", r"\1:00", max_replacements=1)


class Converter:
    def __init__(self, field: SourceColumn, kind: ColumnType, value_format: ValueFormat) -> None:
        if field.type.kind in NUMBERS or field.has_point:
            value_format = replace(value_format, decimal="point", keeps_codes=False)
        if field.zone:
            value_format = replace(value_format, zone=ZoneInfo(field.zone))
        self._field = field
        self._converts_bits = kind.is_bits or (field.type.is_bits and kind.kind in (*NUMBERS, "binary"))
        self._from = field.type
        self._type = kind
        self._format = value_format
        self._numbers = numbers.NumberParser(field.name, value_format)
        self._datetimes = DateTimeParser(field.name, value_format)

    def convert(self, values: Array) -> tuple[Array, Faults]:
        """A value that does not fit becomes NULL. During type inference, conversion stops at the first such value."""
        kind = self._type.kind
        if kind in ("timestamp", "timestamptz") and not self._format.is_guess:
            values = self._convert_zone(values)
        if self._field.zero_fill and kind == "text" and self._type.native:
            values = pc.ascii_lpad(values, self._field.zero_fill, "0")
        fits = pc.is_null(values) if self._converts_bits else self._surely_fit(values)
        faults: Faults = {}
        if fits is not None and fits.false_count:
            values, faults = self._read_each(values, pc.invert(fits).fill_null(False))
        if kind in ("timestamp", "timestamptz") and holds(values, "T"):
            values = pc.replace_substring(values, "T", " ")
        return values, faults

    def _surely_fit(self, values: Array) -> Array | None:
        """Returns a mask of the values that need no parsing, or None if no value needs it."""
        kind = self._type
        if kind.kind == "text":
            return None if kind.size is None else pc.less_equal(pc.utf8_length(values), kind.size)
        if kind.kind == "json" and self._from.kind != "json":
            return pc.is_null(values)
        if kind.kind in ("json", "other"):
            return pc.not_equal(values, "") if self._format.blank_is_null else None
        if kind.kind == "binary":
            fits = pc.is_valid(values) if self._from.kind == "binary" else matches(values, _HEX.pattern)
            return pc.and_(fits, pc.less_equal(pc.binary_length(values), 2 + 2 * (kind.size or 2**30)))
        fits = matches(values, self._pattern())
        if kind.kind == "float" and not self._is_float_that_fits():
            fits = pc.and_(fits, pc.less_equal(pc.binary_length(values), 6 if kind.size == 32 else 15))
        if kind.kind in NUMBERS and self._format.separator == ";" and self._numbers.mark != "point":
            fits = pc.and_not(fits, matches(values, numbers.POINT_OR_THOUSAND))
        return fits

    def _is_float_that_fits(self) -> bool:
        return self._from.kind == "float" and (self._from.size or 64) <= (self._type.size or 64)

    def _pattern(self) -> str:
        kind = self._type
        has_point = self._format.decimal != "comma"
        if kind.kind == "integer":
            return _integer_pattern(len(str(numbers.bounds(kind)[1])) - 1, kind)
        if kind.kind == "decimal" and (kind.scale or 0) < 0:
            return "0"
        if kind.kind == "decimal":
            whole = _integer_pattern(None if kind.size is None else kind.size - (kind.scale or 0), kind)
            return whole + (_fraction_pattern(kind.scale) if has_point else "")
        if kind.kind == "float":
            exponent = r"(?:[eE][+-]?\d+)?" if self._is_float_that_fits() else ""
            return _integer_pattern(None, kind) + (_fraction_pattern(None) if has_point else "") + exponent
        if kind.kind == "boolean":
            return "true|false"
        if kind.kind == "date":
            return _DATE
        clock = _TIME + _fraction_pattern(second_digits(kind))
        if kind.kind == "time":
            return clock
        offset = _OFFSET if kind.kind == "timestamptz" else ""
        if self._format.is_guess:  # Type inference only checks that the values can be read, and keeps none.
            return f"{_DATE}(?:[ T]{clock}(?:{offset})?)?"
        return f"{_DATE}[ T]{clock}{offset}"

    def _convert_zone(self, values: Array) -> Array:
        """Converts a whole batch to or from the job's time zone. If Arrow cannot, the batch is returned unchanged."""
        adds_zone, zone = self._type.kind == "timestamptz", self._format.zone.key
        pattern = rf"{_YEARS_THAT_ARROW_KNOWS}-\d\d-\d\d[ T]{_TIME}{_fraction_pattern(6)}{'' if adds_zone else _OFFSET}"
        if not all(pc.all(matches(part, pattern)).as_py() is not False for part in (values[:8], values)):
            return values
        if values.null_count < len(values):
            with suppress(pa.ArrowInvalid):
                if adds_zone:
                    times = pc.assume_timezone(values.cast(pa.timestamp("us")), zone).cast(pa.timestamp("us", "UTC"))
                else:
                    times = pc.local_timestamp(values.cast(pa.timestamp("us", zone)))
                self._datetimes.note_zone(self._type)
                return without_trailing_zeros(times.cast(pa.string()))
        return values

    def _read_each(self, values: Array, needs_parsing: Array) -> tuple[Array, Faults]:
        unparsed = values.filter(needs_parsing).dictionary_encode()
        texts = unparsed.dictionary.to_pylist()
        if self._type.kind in NUMBERS and self._numbers.mark is None:
            self._numbers.learn(pc.unique(values).drop_null().to_pylist())
        elif self._type.kind in MOMENTS:
            self._datetimes.learn(texts)
        read = self._bits if self._converts_bits else self._reader()
        results: list[str | None] = []
        failures: Faults = {}
        for index, text in enumerate(texts):
            try:
                is_blank = self._format.blank_is_null and self._type.kind != "text" and not text.strip()
                results.append(None if is_blank else read(text))
            except ValueDoesNotFitError as error:
                if self._format.is_guess and not isinstance(error, AmbiguousError):
                    return values, {pc.index(values, text).as_py(): error}
                results.append(None)
                failures[index] = error.with_traceback(None)
        values = pc.replace_with_mask(values, needs_parsing, pa.array(results, pa.string()).take(unparsed.indices))
        if not failures:
            return values, {}
        positions = zip(pc.indices_nonzero(needs_parsing).to_pylist(), unparsed.indices.to_pylist(), strict=True)
        return values, {position: failures[index] for position, index in positions if index in failures}

    def _reader(self) -> Callable[[str], str]:
        kind = self._type
        readers: dict[str, Callable[[str], str]] = {
            "integer": lambda text: numbers.as_integer(self._number(text), kind),
            "decimal": self._decimal,
            "float": self._float,
            "boolean": self._boolean,
            "date": lambda text: self._datetimes.as_date(text, kind),
            "time": lambda text: self._datetimes.as_time(text, kind),
            "timestamp": lambda text: self._datetimes.as_timestamp(text, kind),
            "timestamptz": lambda text: self._datetimes.as_timestamp(text, kind),
            "binary": self._binary,
            "json": _json,
        }
        return readers.get(kind.kind, self._too_long)

    def _number(self, text: str) -> Decimal:
        # MySQL's BOOLEAN is a TINYINT(1).
        if self._from.kind == "boolean" or self._type.native == "tinyint(1)":
            text = {"true": "1", "false": "0"}.get(_BOOLEANS.get(text.strip().lower(), ""), text)
        return self._numbers.read(text, is_exact=self._type.kind != "float")

    def _bits(self, text: str) -> str:
        converted = _convert_bits(text, self._field, self._type)
        return converted if self._type.kind == "other" else self._reader()(converted)

    def _decimal(self, text: str) -> str:
        # In a file without types, NaN more often stands for a missing value.
        if self._type.has_infinity and self._from.kind in NUMBERS and (word := numbers.not_finite(text)):
            return word
        return numbers.as_decimal(self._number(text), self._type)

    def _float(self, text: str) -> str:
        return numbers.not_finite(text) or numbers.as_float(self._number(text), self._type)

    def _boolean(self, text: str) -> str:
        word = plain(text).lower()
        if word not in _BOOLEANS or (self._format.is_guess and _BOOLEANS[word] != word):
            raise ValueDoesNotFitError(Message("files.value_not_boolean"))
        return _BOOLEANS[word]

    def _binary(self, text: str) -> str:
        converted = text if _HEX.fullmatch(text) else rf"\x{text.encode().hex()}"
        return self._too_long(converted) if self._type.size and len(converted) > 2 + 2 * self._type.size else converted

    def _too_long(self, text: str) -> str:
        raise ValueDoesNotFitError(Message("files.value_too_long", type=self._type))


def _integer_pattern(digits: int | None, kind: ColumnType) -> str:
    sign = "" if kind.unsigned else "-?"
    if digits is not None and digits < 1:
        return "0"
    return rf"{sign}(?:0|[1-9]\d{'*' if digits is None else f'{{0,{min(digits, 100) - 1}}}'})"


def _fraction_pattern(digits: int | None) -> str:
    if digits == 0:
        return ""
    return r"(?:\.\d+)?" if digits is None else rf"(?:\.\d{{1,{min(digits, 100)}}})?"


def _json(text: str) -> str:
    try:
        json.loads(text, parse_int=str, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        raise ValueDoesNotFitError(Message("files.value_not_json")) from None
    return text


def _refuse_constant(word: str) -> None:
    raise ValueError(word)


def _convert_bits(text: str, field: SourceColumn, target: ColumnType) -> str:
    """Returns the same bits as binary digits, a number or bytes. MySQL writes bits as a number, others as digits."""
    digits = _binary_digits(text, field, target)
    if digits is None:
        return text
    if target.kind == "other":
        if field.type.kind in ("other", "text") and not field.has_point:
            return digits
        # A number has no fixed count of bits, so pad it to the column's size.
        digits = digits.lstrip("0").zfill(min(len(digits), target.size or len(digits)))
        return digits if "varying" in target.native else digits.zfill(target.size or 0)
    if not digits or len(digits) > 4096:
        raise ValueDoesNotFitError(Message("files.value_out_of_range", type=target))
    number = int(digits, 2)
    return rf"\x{number.to_bytes((len(digits) + 7) // 8).hex()}" if target.kind == "binary" else str(number)


def _binary_digits(text: str, field: SourceColumn, target: ColumnType) -> str | None:
    """Returns None for a text that the target type's own parser should read."""
    source = field.type
    if source.is_bits and source.kind == "other":
        return text
    if source.kind == "boolean":
        return {"true": "1", "false": "0"}.get(text)
    if source.kind == "binary":
        return "".join(f"{byte:08b}" for byte in bytes.fromhex(text[2:]))
    if source.kind in NUMBERS or field.has_point:
        if not (whole := _WHOLE_NUMBER.fullmatch(text)):
            raise ValueDoesNotFitError(Message("files.value_out_of_range", type=target))
        return f"{int(whole[1]):b}".zfill((source.size or 0) if source.is_bits else 0)
    # A decimal number that fits BIT(n) has no leading zero, and fewer than n digits.
    is_binary = _BINARY_DIGITS.fullmatch(text) and (text.startswith("0") or len(text) == target.size)
    return text if is_binary else None
