"""Reads and writes Parquet, whose types are Arrow's.

An INT96 time has nanoseconds and any year, and no Arrow type has both. So a column that has one is read twice: in
microseconds, and in nanoseconds, which wrap around but keep the last three digits. Only the types of INT96 times differ
between the two reads.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from zoneinfo import available_timezones

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dawnline.connectors.transfer import batches
from dawnline.connectors.transfer.batches import Array, RowBatch, RowSource, SourceColumn, holds, numbered_batches
from dawnline.connectors.transfer.files.output import FileOutput
from dawnline.connectors.transfer.names import find_name
from dawnline.connectors.transfer.plan import Int96Times, ReadOptions, TransferEnd
from dawnline.connectors.transfer.types import MOMENTS, MOST_DIGITS, NUMBERS, TEXT, ColumnType, TargetColumn
from dawnline.connectors.transfer.values.conversion import without_trailing_zeros
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote

_SECOND_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_DAYS_IN_400_YEARS = 146_097
_HIVE_ZONE = b"writer.time.zone"
_SPARK_KEYS = b"org.apache.spark."
_ROW_GROUP_BYTES = 32 * 2**20


class _RepeatedKeyError(Exception):
    pass


def read_parquet(path: Path, options: ReadOptions, ignored: tuple[str, ...]) -> RowSource:
    with _open(path, "us") as file, _open(path, "ns") as in_nanos:
        schema, metadata = file.schema_arrow, file.metadata
        int96 = [each.name for each, other in zip(schema, in_nanos.schema_arrow, strict=True) if each != other]
    times = options.int96 or _int96_times(metadata)
    skipped = {find_name(name, schema.names) for name in ignored}
    if times is None and (needed := [name for name in int96 if name not in skipped]):
        raise InputError(Message("files.ambiguous_int96", column=quote(needed[0])))
    is_utc = times == "utc"

    def field(column: Any) -> SourceColumn:
        if not (is_utc and column.name in int96 and pa.types.is_timestamp(column.type)):
            return SourceColumn(column.name, _type(column.type))
        return SourceColumn(column.name, ColumnType("timestamptz", scale=6), zone=_writer_zone(metadata))

    def texts(batch: Any, nanos: Any) -> Iterator[Array]:
        for name, values in zip(schema.names, batch.columns, strict=True):
            try:
                yield _texts(values, nanos[name] if name in int96 else values, is_utc)
            except _RepeatedKeyError:
                if name not in skipped:
                    raise InputError(Message("files.repeated_map_key", column=quote(name))) from None
                yield pa.nulls(len(values), pa.string())

    def blocks() -> Iterator[list[Array]]:
        with _open(path, "us") as file, _open(path, "ns") as in_nanos:
            # Read one row group at a time: a reader of the whole file would keep every group in memory.
            for group in range(file.num_row_groups):
                nano_batches = in_nanos.iter_batches(batches.BATCH_ROWS, [group], int96, use_threads=False)
                for batch in file.iter_batches(batches.BATCH_ROWS, [group], use_threads=False):
                    yield list(texts(batch, next(nano_batches) if int96 else batch))

    return RowSource(list(map(field, schema)), lambda: numbered_batches(blocks()))


def _open(path: Path, unit: str) -> Any:
    try:
        return pq.ParquetFile(path, buffer_size=batches.BATCH_BYTES, pre_buffer=False, coerce_int96_timestamp_unit=unit)
    except pa.ArrowInvalid:
        raise InputError(Message("files.incomplete_parquet")) from None


def _int96_times(metadata: Any) -> Int96Times | None:
    """Detects the writer. Spark and Hive convert a time to UTC before they store it, and Impala does not."""
    if any(key == _HIVE_ZONE or key.startswith(_SPARK_KEYS) for key in metadata.metadata or ()):
        return "utc"
    return "local" if (metadata.created_by or "").lower().startswith("impala") else None


def _writer_zone(metadata: Any) -> str | None:
    """Hive's TIMESTAMP has no zone, and Hive reads it back in the zone that wrote it."""
    zone = (metadata.metadata or {}).get(_HIVE_ZONE, b"").decode(errors="replace")
    return zone if zone and zone in available_timezones() else None


def _type(kind: Any) -> ColumnType:
    types = pa.types
    if types.is_dictionary(kind):
        return _type(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return ColumnType("json") if kind.extension_name == "arrow.json" else TEXT
    if types.is_integer(kind):
        return ColumnType("integer", kind.bit_width, unsigned=types.is_unsigned_integer(kind))
    if types.is_floating(kind):
        return ColumnType("float", max(kind.bit_width, 32))
    if types.is_decimal(kind):
        return ColumnType("decimal", kind.precision, kind.scale)
    if types.is_timestamp(kind):
        return ColumnType("timestamptz" if kind.tz else "timestamp", scale=_SECOND_DIGITS[kind.unit])
    if types.is_time(kind):
        return ColumnType("time", scale=_SECOND_DIGITS[kind.unit])
    if types.is_boolean(kind):
        return ColumnType("boolean")
    if types.is_date(kind):
        return ColumnType("date")
    if kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or types.is_fixed_size_binary(kind):
        return ColumnType("binary")
    return ColumnType("json") if types.is_nested(kind) else TEXT


def _texts(values: Array, nanos: Array, int96_is_utc: bool) -> Array:
    """`nanos` has the same values, with any INT96 times in nanoseconds."""
    if pa.types.is_dictionary(values.type):
        values = nanos = values.dictionary_decode()
    kind = _type(values.type).kind
    if pa.types.is_nested(values.type):
        return pa.array(_nested(values, nanos, int96_is_utc), pa.string())
    if isinstance(values.type, pa.BaseExtensionType):
        return _each(values, str)
    if kind == "binary":
        return _each(values, lambda value: rf"\x{value.hex()}")
    if pa.types.is_duration(values.type):
        digits = _SECOND_DIGITS[values.type.unit]
        return _each(values.cast(pa.int64()), lambda count: f"{Decimal(count).scaleb(-digits):f} seconds")
    if nanos.type != values.type:
        return _int96_texts(values, nanos, "Z" if int96_is_utc else "")
    if kind == "timestamptz":
        values = values.cast(pa.timestamp(values.type.unit, "UTC"))
    texts = _datetime_texts(values) if kind in MOMENTS else values.cast(pa.string())
    if kind == "decimal" and holds(texts, "E"):
        return _each(values, lambda number: f"{number:f}")
    return without_trailing_zeros(texts) if kind.startswith("time") else texts


def _datetime_texts(values: Array) -> Array:
    texts, bits = values.cast(pa.string()), values.type.bit_width
    largest = 2 ** (bits - 1) - 1
    numbers = values.view(pa.type_for_alias(f"int{bits}"))
    if holds(texts, "<"):  # Arrow writes a note in place of a year beyond 32767.
        is_far = pc.starts_with(texts, "<").fill_null(False)
        far = _each(numbers.filter(is_far), lambda number: _far_datetime(number, values.type))
        texts = pc.replace_with_mask(texts, is_far, far)
    # DuckDB writes infinity as the largest number of the type.
    for number, word in ((largest, "infinity"), (-largest, "-infinity")):
        if (is_infinite := pc.equal(numbers, number)).true_count:
            texts = pc.if_else(is_infinite, word, texts)
    return texts


def _far_datetime(number: int, kind: Any) -> str:
    """Formats a date outside Python's range, using the fact that the calendar repeats every 400 years."""
    per_day = 1 if pa.types.is_date(kind) else 86_400 * 10 ** _SECOND_DIGITS[kind.unit]
    cycles, rest = divmod(number, _DAYS_IN_400_YEARS * per_day)
    near = pa.scalar(rest, kind).cast(pa.string()).as_py()
    return f"{int(near[:4]) + 400 * cycles}{near[4:]}"


def _int96_texts(micros: Array, nanos: Array, zone: str) -> Array:
    rest = pc.subtract(nanos.view(pa.int64()), pc.multiply(micros.view(pa.int64()), 1000))
    last_digits = pc.ascii_lpad(rest.cast(pa.string()), 3, "0")
    return without_trailing_zeros(pc.binary_join_element_wise(_datetime_texts(micros), last_digits, zone, ""))


def _each(values: Array, to_text: Callable[[Any], str]) -> Array:
    return pa.array([None if value is None else to_text(value) for value in values.to_pylist()], pa.string())


def _nested(values: Array, nanos: Array, int96_is_utc: bool) -> list[str | None]:
    """Converts lists, structs or maps to JSON. A nested value is written as it would be in a column of its own."""
    if pa.types.is_struct(values.type):
        names = [_string(each.name) for each in values.type]
        members = [_json(*pair, int96_is_utc) for pair in zip(values.flatten(), nanos.flatten(), strict=True)]
        texts = [_object(list(zip(names, row, strict=True))) for row in zip(*members, strict=True)]
    elif pa.types.is_map(values.type):
        keys, items = (_json(*pair, int96_is_utc) for pair in zip(_entries(values), _entries(nanos), strict=True))
        # A map's key may be a number, but a JSON key must be a string.
        entries = zip((key if key.startswith('"') else _string(key) for key in keys), items, strict=True)
        texts = [_object(list(islice(entries, length))) for length in _lengths(_as_list(values))]
    else:
        elements = iter(_json(values.flatten(), nanos.flatten(), int96_is_utc))
        texts = [f"[{','.join(islice(elements, length))}]" for length in _lengths(values)]
    return [text if is_valid else None for text, is_valid in zip(texts, values.is_valid().to_pylist(), strict=True)]


def _json(values: Array, nanos: Array, int96_is_utc: bool) -> list[str]:
    kind, texts = _type(values.type).kind, _texts(values, nanos, int96_is_utc)
    if kind in MOMENTS:
        texts = pc.replace_substring(texts, "Z", "+00:00")

    def value(text: str) -> str:
        # JSON has no NaN or infinity.
        return text if kind in ("json", "boolean") or (kind in NUMBERS and text[-1].isdigit()) else _string(text)

    return ["null" if text is None else value(text) for text in texts.to_pylist()]


def _as_list(maps: Array) -> Array:
    return maps.cast(pa.list_(pa.struct([maps.type.key_field, maps.type.item_field])))


def _entries(maps: Array) -> list[Array]:
    """The keys and the values of all the maps."""
    return list(_as_list(maps).flatten().flatten())


def _lengths(lists: Array) -> list[int]:
    return list(pc.list_value_length(lists).fill_null(0).to_pylist())


def _object(members: list[tuple[str, str]]) -> str:
    if len(dict(members)) < len(members):
        raise _RepeatedKeyError
    return "{" + ",".join(f"{name}:{value}" for name, value in members) + "}"


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


class ParquetOutput(FileOutput):
    @staticmethod
    def stored_type(kind: ColumnType) -> ColumnType:
        if kind.kind == "decimal":
            if kind.size is None or kind.size > 2 * MOST_DIGITS or not 0 <= (kind.scale or 0) <= kind.size:
                return TEXT
            return ColumnType("decimal", *kind.precision_and_scale())
        if kind.kind == "integer" and (kind.size or 64) > 64:
            return ColumnType("decimal", MOST_DIGITS, 0)
        if kind.kind.startswith("time"):
            return ColumnType(kind.kind, scale=9 if (kind.scale or 0) > 6 else 6)
        return replace(FileOutput.stored_type(kind), has_infinity=False)

    def __init__(self, file: BinaryIO, columns: Sequence[TargetColumn], target: TransferEnd) -> None:
        self._schema = pa.schema([(column.name, _arrow_type(column.type)) for column in columns])
        self._writer = pq.ParquetWriter(file, self._schema)
        self._pending: list[Any] = []

    def write(self, batch: RowBatch) -> None:
        columns = [_typed(texts, field.type) for texts, field in zip(batch.columns, self._schema, strict=True)]
        self._pending.append(pa.record_batch(columns, self._schema))
        if sum(each.nbytes for each in self._pending) > _ROW_GROUP_BYTES:
            self._write_row_group()

    def finish(self) -> None:
        self._write_row_group()

    def close(self) -> None:
        self._writer.close()

    def _write_row_group(self) -> None:
        if self._pending:
            self._writer.write_table(pa.Table.from_batches(self._pending))
            self._pending.clear()


def _arrow_type(kind: ColumnType) -> Any:
    unit = "ns" if kind.scale == 9 else "us"
    if kind.kind == "integer":
        bits = next(bits for bits in (8, 16, 32, 64) if bits >= (kind.size or 64))
        return pa.type_for_alias(f"{'u' if kind.unsigned else ''}int{bits}")
    if kind.kind == "decimal":
        return (pa.decimal128 if (kind.size or 0) <= MOST_DIGITS else pa.decimal256)(kind.size, kind.scale)
    return {
        "float": pa.float32() if kind.size == 32 else pa.float64(),
        "boolean": pa.bool_(),
        "date": pa.date32(),
        "time": pa.time64(unit),
        "timestamp": pa.timestamp(unit),
        "timestamptz": pa.timestamp(unit, "UTC"),
        "binary": pa.binary(),
    }.get(kind.kind, pa.string())


def _typed(texts: Array, kind: Any) -> Array:
    if kind == pa.binary():
        return pa.array([text and bytes.fromhex(text[2:]) for text in texts.to_pylist()], kind)
    if pa.types.is_time(kind):
        return pc.binary_join_element_wise("1970-01-01", texts, " ").cast(pa.timestamp(kind.unit)).cast(kind)
    return texts.cast(kind)
