"""Rows in the two formats of COPY. The binary one saves the server over a third of its work, so it is tried first."""

import struct
import sys
from array import array
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dawnline.connectors.transfer.batches import Array, holds, joined
from dawnline.connectors.transfer.types import ColumnType

BINARY_START = b"PGCOPY\n\xff\r\n\0" + bytes(8)
BINARY_END = b"\xff\xff"

_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_FREE_FORM = ("text", "json", "binary", "other")
_ONLY_AS_TEXT = ("json", "binary", "other", "time")
_NULL = struct.pack(">i", -1)
_DAYS_TO_2000 = 10957
"""PostgreSQL counts from that year, and Arrow from 1970."""
_LONGEST_NUMERIC = len("-123456789012.1234")
_TYPE_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}


def encoded(columns: Sequence[Array], types: Sequence[ColumnType]) -> Array:
    """One item for each row: of Arrow's type binary for the binary format, and of its type string for the other."""
    pairs = list(zip(columns, types, strict=True))
    if not any(kind.kind in _ONLY_AS_TEXT for kind in types):
        try:
            pieces = [piece for texts, kind in pairs for piece in _field(texts, kind)]
        except pa.ArrowInvalid:  # Such as a long decimal, or a date of infinity.
            pass
        else:
            return pc.binary_join_element_wise(struct.pack(">h", len(pairs)), *pieces, b"", null_handling="replace")
    return joined([_escaped(texts) if kind.kind in _FREE_FORM else texts for texts, kind in pairs], "\t", "\n", "\\N")


def _escaped(texts: Array) -> Array:
    if holds(texts, "".join(_ESCAPES)):
        for character, escape in _ESCAPES.items():
            texts = pc.replace_substring(texts, character, escape)
    return texts


def _field(texts: Array, kind: ColumnType) -> list[Any]:
    """The length of each value, and then its bytes."""
    if kind.kind == "text":
        return [_big_endian(pc.binary_length(texts).fill_null(-1)), texts.cast(pa.binary())]
    numbers = _numeric(texts) if kind.kind == "decimal" else [_number(texts, kind)]
    length = struct.pack(">i", sum(each.type.byte_width for each in numbers))
    return [pc.if_else(texts.is_valid(), length, _NULL) if texts.null_count else length, *map(_big_endian, numbers)]


def _number(texts: Array, kind: ColumnType) -> Array:
    match kind.kind:
        case "integer":
            return texts.cast(pa.type_for_alias(f"int{kind.size}"))
        case "float":
            return texts.cast(pa.type_for_alias(f"float{kind.size}"))
        case "boolean":
            return texts.cast(pa.bool_()).cast(pa.int8())
        case "date":
            return pc.subtract(texts.cast(pa.date32()).view(pa.int32()), pa.scalar(_DAYS_TO_2000, pa.int32()))
    moments = texts.cast(pa.timestamp("us", "UTC" if kind.kind == "timestamptz" else None))
    return pc.subtract(moments.view(pa.int64()), _DAYS_TO_2000 * 86_400 * 10**6)


def _numeric(texts: Array) -> list[Array]:
    """A head of four fields, and four digits of base 10,000: three before the point and one after it."""
    if (pc.max(pc.binary_length(texts)).as_py() or 0) > _LONGEST_NUMERIC:
        raise pa.ArrowInvalid("Arrow's cast would wrap a number of over 128 bits around, and not fail")
    scaled = texts.cast(pa.decimal128(16, 4)).cast(pa.decimal64(16, 4)).view(pa.int64())
    point = pc.find_substring(texts, ".")
    shown_scale = pc.if_else(pc.less(point, 0), 0, pc.subtract(pc.subtract(pc.binary_length(texts), point), 1))
    counts_and_sign = pc.if_else(pc.less(scaled, 0), 4 << 48 | 2 << 32 | 0x4000 << 16, 4 << 48 | 2 << 32)
    rest = digits = pc.abs(scaled)
    for place in range(3):
        # Each step carries the digits above this place from base 10,000 over to base 65,536.
        rest = pc.divide(rest, 10_000)
        digits = pc.add(digits, pc.multiply(rest, (65_536 - 10_000) << 16 * place))
    return [pc.add(counts_and_sign, shown_scale), digits]


def _big_endian(numbers: Array) -> Array:
    """For an array that was just computed, and so starts at the start of its buffers."""
    width = numbers.type.byte_width
    validity, data = numbers.buffers()
    items = array(_TYPE_CODES[width])
    items.frombytes(memoryview(data).cast("B")[: len(numbers) * width])
    if sys.byteorder == "little":
        items.byteswap()
    fixed = pa.Array.from_buffers(pa.binary(width), len(numbers), [validity, pa.py_buffer(items)])
    return fixed.cast(pa.binary())
