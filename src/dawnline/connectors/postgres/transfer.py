"""Reads and loads PostgreSQL through COPY.

A load first tries the binary format, which saves the server over a third of its work.
Rows are deleted, not truncated: TRUNCATE would block every reader until the load ends, and show an empty table to a
reader whose snapshot is older.
"""

import struct
import sys
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dawnline.connectors.transfer import batches
from dawnline.connectors.transfer.batches import Array, ColumnMapping, RowBatch, SourceColumn, Spool
from dawnline.connectors.transfer.files.csv_reader import text_convert_options
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.table_writer import SelfReference, TableWriter
from dawnline.connectors.transfer.types import TEXT, ColumnType, TargetColumn, declared_type
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote

# A role or a database may have settings that change the format of values or drop digits. Override them.
_EXACT_OUTPUT = (
    "SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3; SET bytea_output = 'hex'"
)
_FIRST_OWN_TYPE = 16384
"""Types from this OID on, such as enums, are user-defined."""
_LONGEST_NAME = 63
_TYPE_NAMES = {"float": "double precision", "binary": "bytea", "other": "text"}
# The last two columns are read through JSON, because older servers do not have them.
_COLUMNS = """
    SELECT a.attname,
           CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod)
                          ELSE format_type(a.atttypid, a.atttypmod) END,
           NOT a.attnotnull,
           a.atthasdef OR t.typdefault IS NOT NULL,
           coalesce(row_to_json(a) ->> 'attidentity', ''),
           coalesce(row_to_json(a) ->> 'attgenerated', '')
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    WHERE a.attrelid = to_regclass(%s) AND a.attnum > 0 AND NOT a.attisdropped
    ORDER BY a.attnum
"""
_SELF_REFERENCES = """
    SELECT array_agg(a.attname::text), array_agg(b.attname::text), c.confdeltype IN ('c', 'n', 'd')
    FROM pg_constraint c CROSS JOIN unnest(c.conkey, c.confkey) AS k (own, referenced)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.conrelid, k.own)
    JOIN pg_attribute b ON (b.attrelid, b.attnum) = (c.conrelid, k.referenced)
    WHERE c.contype = 'f' AND c.conrelid = to_regclass(%s) AND c.confrelid = c.conrelid
    GROUP BY c.oid, c.confdeltype
"""
_BINARY_START = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_BINARY_END = b"\xff\xff"

_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_FREE_FORM = ("text", "json", "binary", "other")
_ONLY_AS_TEXT = ("json", "binary", "other", "time")
_NULL = struct.pack(">i", -1)
_DAYS_TO_2000 = 10957
"""PostgreSQL counts days from 2000, and Arrow counts from 1970."""
_LONGEST_NUMERIC = len("-123456789012.1234")
_TYPE_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}


def read(driver: Any, sql: str, plan: TransferPlan, spool: Spool) -> list[SourceColumn]:
    driver.execute(_EXACT_OUTPUT)
    cursor = driver.execute(f"SELECT * FROM ({sql}) AS source LIMIT 0")
    if not cursor.description:
        raise InputError(Message("sync.no_columns"))
    described = cursor.pgresult
    fields = [
        _source_column(driver, column.name, column.type_code, described.fmod(place), plan)
        for place, column in enumerate(cursor.description)
    ]
    with cursor.copy(f"COPY ({sql}) TO STDOUT (FORMAT csv)") as rows:
        spool.extend(batches.numbered_batches(_parsed(block, fields) for block in _blocks(rows)))
    return fields


def _source_column(driver: Any, name: str, oid: int, modifier: int, plan: TransferPlan) -> SourceColumn:
    if oid >= _FIRST_OWN_TYPE:
        return SourceColumn(name, TEXT)
    kind = declared_type(driver.execute(f"SELECT format_type({oid}, {modifier})").fetchone()[0])
    is_unbounded = kind.kind == "decimal" and kind.size is None and not plan.is_same_kind
    return SourceColumn(name, kind, ("decimal",) if is_unbounded else ())


def _blocks(rows: Iterable[bytes]) -> Iterator[bytearray]:
    """The server sends one whole row at a time."""
    block = bytearray()
    for row in rows:
        block += row
        if len(block) > batches.BATCH_BYTES:
            yield block
            block = bytearray()
    if block:
        yield block


def _parsed(block: bytearray, fields: list[SourceColumn]) -> list[Array]:
    names = [str(place) for place in range(len(fields))]
    # Add a header, so that Arrow cannot mistake the start of the first value for a byte order mark.
    data = f"{','.join(names)}\n".encode() + block
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        text_convert_options(names),
    )
    columns = [
        pc.equal(texts, "t").cast(pa.string()) if field.type.kind == "boolean" else texts
        for texts, field in zip(table.columns, fields, strict=True)
    ]
    return [texts.combine_chunks() for texts in columns]


class PostgresWriter(TableWriter):
    _has_identity = False

    def begin(self) -> None:
        self.run("BEGIN ISOLATION LEVEL READ COMMITTED")
        # Lock by name, because the table may not exist yet.
        ((schema,),) = [self.parts[-2:-1]] if len(self.parts) > 1 else self.rows("SELECT current_schema()")
        self._lock(f"{schema}.{self.parts[-1]}")

    def columns(self) -> list[TargetColumn] | None:
        found = self.rows("SELECT relkind FROM pg_class WHERE oid = to_regclass(%s)", self.sql)
        if not found:
            return None
        if found[0][0] not in "rp":
            raise self.not_a_table()
        rows = self.rows(_COLUMNS, self.sql)
        self._has_identity = any(row[4] for row in rows)
        self.generated = [row[0] for row in rows if row[5]]
        return [
            TargetColumn(name, _type(native), nullable, has_default or bool(identity))
            for name, native, nullable, has_default, identity, generated in rows
            if not generated
        ]

    def create(self, columns: Sequence[TargetColumn], key: Sequence[str]) -> None:
        for name in (*self.parts, *(column.name for column in columns)):
            if len(name.encode()) > _LONGEST_NAME:
                raise InputError(Message("sync.name_too_long", name=quote(name), size=_LONGEST_NAME))
        if len(self.parts) > 1 and not self.rows("SELECT 1 FROM pg_namespace WHERE nspname = %s", self.parts[-2]):
            self._lock(self.parts[-2])
            self.run(f"CREATE SCHEMA IF NOT EXISTS {self.name(self.parts[-2])}")
        super().create(columns, key)

    def type_sql(self, kind: ColumnType, key_columns: int) -> str:
        if kind.native:
            return kind.native
        if kind.kind == "integer":
            bits = (kind.size or 64) + kind.unsigned
            return "integer" if bits <= 32 else "bigint" if bits <= 64 else "numeric(39,0)"
        if kind.kind == "decimal":
            return "numeric" if kind.measured or kind.size is None else f"numeric({kind.size},{kind.scale})"
        return _TYPE_NAMES.get(kind.kind, kind.kind)

    def cascading_tables(self) -> list[str]:
        query = (
            "SELECT conrelid::regclass::text FROM pg_constraint WHERE contype = 'f' AND confrelid = to_regclass(%s) "
            "AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')"
        )
        return [name for (name,) in self.rows(query, self.sql)]

    def self_references(self) -> list[SelfReference]:
        return [SelfReference(*row) for row in self.rows(_SELF_REFERENCES, self.sql)]

    def cascades_beyond(self, condition: str) -> bool:
        self._block_writers()
        return super().cascades_beyond(condition)

    def delete(self, condition: str | None) -> int:
        self._block_writers()
        return super().delete(condition)

    def encode(self, mappings: Sequence[ColumnMapping], batch: RowBatch) -> Array:
        return _encoded(batch.columns, [mapping.column.type for mapping in mappings])

    def insert(self, table: str, mappings: Sequence[ColumnMapping], rows: Any) -> None:
        is_binary = rows.type == pa.binary()
        statement = f"COPY {table} ({self.names(mappings)}) FROM STDIN{' BINARY' if is_binary else ''}"
        with self.driver.cursor().copy(statement) as copy:
            for data in (
                (_BINARY_START, batches.as_bytes(rows), _BINARY_END) if is_binary else (batches.as_bytes(rows),)
            ):
                copy.write(data)

    def refusal(self, error: Exception) -> str | None:
        if not isinstance(error, psycopg.DataError | psycopg.IntegrityError):
            return None
        detail = error.diag.message_detail or ""
        return " ".join(f"{error.diag.message_primary}{f': {detail}' if detail.startswith('Key') else ''}".split())

    def finish_staging(self, key: Sequence[str]) -> int:
        self.run(f"ANALYZE {self.staging}")  # Autovacuum does not analyze a temporary table.
        return super().finish_staging(key)

    def update_matched(self, mappings: Sequence[ColumnMapping], key: Sequence[str], condition: str) -> None:
        self._block_writers()
        super().update_matched(mappings, key, condition)

    def insertion(self, table: str, mappings: Sequence[ColumnMapping]) -> str:
        return super().insertion(table, mappings) + (" OVERRIDING SYSTEM VALUE" if self._has_identity else "")

    def _block_writers(self) -> None:
        """Blocks writers that are not syncs, but not readers. A role that may only insert cannot take this lock."""
        self.run(f"LOCK TABLE {self.sql} IN SHARE ROW EXCLUSIVE MODE")

    def _lock(self, name: str) -> None:
        lock = "advisory_xact_lock(hashtext('dawnline sync'), hashtext(%s))"
        if not self.rows(f"SELECT pg_try_{lock}", name)[0][0]:
            with self.waiting():
                self.rows(f"SELECT pg_{lock}", name)


def _type(native: str) -> ColumnType:
    kind = declared_type(native)
    return replace(kind, has_infinity=True) if kind.kind == "decimal" else kind


def _encoded(columns: Sequence[Array], types: Sequence[ColumnType]) -> Array:
    """Returns one item for each row. The items are Arrow binary for the binary format, and strings for text."""
    pairs = list(zip(columns, types, strict=True))
    if not any(kind.kind in _ONLY_AS_TEXT for kind in types):
        try:
            pieces = [piece for texts, kind in pairs for piece in _field(texts, kind)]
        except pa.ArrowInvalid:  # Such as a long decimal, or a date of infinity.
            pass
        else:
            return pc.binary_join_element_wise(struct.pack(">h", len(pairs)), *pieces, b"", null_handling="replace")
    return batches.joined(
        [_escaped(texts) if kind.kind in _FREE_FORM else texts for texts, kind in pairs], "\t", "\n", "\\N"
    )


def _escaped(texts: Array) -> Array:
    if batches.holds(texts, "".join(_ESCAPES)):
        for character, escape in _ESCAPES.items():
            texts = pc.replace_substring(texts, character, escape)
    return texts


def _field(texts: Array, kind: ColumnType) -> list[Any]:
    """Encodes a column for binary COPY: the length of each value, and then its bytes."""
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
    """Encodes NUMERIC: a header of four fields, then three base-10,000 digits before the point and one after it."""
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
    """The array must be newly computed, so that its data begins at the start of its buffers."""
    width = numbers.type.byte_width
    validity, data = numbers.buffers()
    items = array(_TYPE_CODES[width])
    items.frombytes(memoryview(data).cast("B")[: len(numbers) * width])
    if sys.byteorder == "little":
        items.byteswap()
    fixed = pa.Array.from_buffers(pa.binary(width), len(numbers), [validity, pa.py_buffer(items)])
    return fixed.cast(pa.binary())
