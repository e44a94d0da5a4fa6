"""Infers the type of a new column whose source declares none: the first type that holds all its values exactly."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from dawnline.connectors.transfer.batches import Array, SourceColumn
from dawnline.connectors.transfer.types import BIGINT, DOUBLE, MOST_DIGITS, TEXT, ColumnType, Kind
from dawnline.connectors.transfer.values.conversion import Converter, matches
from dawnline.connectors.transfer.values.formats import AmbiguousError, ValueFormat
from dawnline.model.fields import quote

_LOOKS_LIKE: dict[Kind, str] = {
    "timestamptz": r"\d+[-/]\d+[-/]\d+(?:[ T].*)?",
    "float": r"[-$€£¥￥(]{0,2}\d[\d.,]*(?:[%)]| ?[€元])?",
}


class TypeInference:
    def __init__(self, field: SourceColumn, value_format: ValueFormat) -> None:
        self._field = field
        self._note = value_format.note
        guessing = replace(value_format, is_guess=True, note=lambda line: None)
        self._candidates = {kind: Converter(field, _widest(kind), guessing) for kind in field.guesses}
        self._has_values = False
        self._is_bigint = field.type.kind != "decimal"
        self._whole_digits = 1
        self._scale = 0

    @property
    def has_candidates(self) -> bool:
        return bool(self._candidates)

    def observe(self, values: Array) -> None:
        mismatches: dict[Kind, str] = {}
        for kind, converter in list(self._candidates.items()):
            converted, faults = converter.convert(values)
            # An ambiguous value does not make the column text. The load stops there later, and names the fix.
            if unfit := [position for position, fault in faults.items() if not isinstance(fault, AmbiguousError)]:
                del self._candidates[kind]
                mismatches[kind] = values[unfit[0]].as_py()
            elif faults or converted.null_count < len(converted):
                self._has_values = True
                if kind == "decimal":
                    self._measure(converted.drop_null())
        if mismatches and not self._candidates:
            self._explain(values, mismatches)

    def _explain(self, values: Array, mismatches: dict[Kind, str]) -> None:
        """Logs why a column that is almost all numbers or dates became text, which is seldom intended."""
        for kind, pattern in _LOOKS_LIKE.items():
            mismatch = mismatches.get(kind)
            alike = matches(values, pattern)
            if mismatch and not mismatch.isdigit() and alike.true_count >= max(alike.false_count, 1):
                self._note(
                    f"{quote(self._field.name)} becomes text because of {quote(mismatch)}; if it should not, drop the "
                    'target and add "nulls" or "types".'
                )
                return

    @property
    def type(self) -> ColumnType:
        kind = next(iter(self._candidates), None)
        if kind is None or not (self._has_values or self._field.type.kind == "decimal"):
            return TEXT
        if kind != "decimal":
            return _widest(kind)
        if self._is_bigint and not self._scale:
            return BIGINT
        digits = self._whole_digits + self._scale
        return ColumnType("decimal", digits, self._scale, measured=True) if digits <= MOST_DIGITS else TEXT

    def _measure(self, numbers: Array) -> None:
        if not len(numbers):
            return
        unsigned = pc.ascii_ltrim(numbers, "-")
        length, point = pc.binary_length(unsigned), pc.find_substring(unsigned, ".")
        whole = pc.if_else(pc.less(point, 0), length, point)
        self._whole_digits = max(self._whole_digits, pc.max(whole).as_py())
        self._scale = max(self._scale, pc.max(pc.subtract(length, whole)).as_py() - 1)
        if self._is_bigint and not self._scale:
            try:
                numbers.cast(pa.int64())
            except pa.ArrowInvalid:
                self._is_bigint = False


def _widest(kind: Kind) -> ColumnType:
    return DOUBLE if kind == "float" else ColumnType(kind, scale=6 if kind.startswith("time") else None)
