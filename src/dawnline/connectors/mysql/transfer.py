"""Reads MySQL and MariaDB row by row, as the text that the server sends, and loads them with long INSERTs.

LOAD DATA LOCAL is not used: it is off by default, and turns errors into warnings.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pymysql
from pymysql.constants import FIELD_TYPE, FLAG
from pymysql.cursors import SSCursor

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.transfer.batches import (
    Array,
    ColumnMapping,
    RowBatch,
    SourceColumn,
    Spool,
    as_bytes,
    holds,
    in_batches,
    joined,
)
from dawnline.connectors.transfer.plan import TransferPlan
from dawnline.connectors.transfer.table_writer import LINE, SelfReference, TableWriter
from dawnline.connectors.transfer.types import (
    BIGINT,
    DOUBLE,
    MOST_DIGITS,
    NUMBERS,
    TEXT,
    ColumnType,
    Kind,
    TargetColumn,
    declared_type,
)
from dawnline.connectors.transfer.values.conversion import matches
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.sql.tokens.quoting import identifier

_BINARY_CHARSET = 63
_NO_FIXED_SCALE = 31
_PADDING = re.compile(r"^0+(?=[0-9])")
_BITS = {FIELD_TYPE.TINY: 8, FIELD_TYPE.SHORT: 16, FIELD_TYPE.INT24: 24, FIELD_TYPE.LONG: 32, FIELD_TYPE.LONGLONG: 64}
_TYPES = {
    FIELD_TYPE.FLOAT: ColumnType("float", 32),
    FIELD_TYPE.DOUBLE: DOUBLE,
    FIELD_TYPE.DATE: ColumnType("date"),
    FIELD_TYPE.YEAR: BIGINT,
    FIELD_TYPE.JSON: ColumnType("json"),
    FIELD_TYPE.NULL: TEXT,
    FIELD_TYPE.TIME: TEXT,  # A TIME can also be a duration, from -838 to 838 hours.
}
_MOMENTS: dict[int, Kind] = {FIELD_TYPE.DATETIME: "timestamp", FIELD_TYPE.TIMESTAMP: "timestamptz"}
_STRICT = {"STRICT_ALL_TABLES", "NO_ZERO_DATE", "NO_ZERO_IN_DATE", "NO_AUTO_VALUE_ON_ZERO", "NO_ENGINE_SUBSTITUTION"}
_LAX = {"", "NO_BACKSLASH_ESCAPES", "EMPTY_STRING_IS_NULL", "ALLOW_INVALID_DATES"}
_ALTERED = {1264, 1265, 1292, 1366}
"""Warnings that a value was not stored as it was given."""
_ROW_ERRORS = _ALTERED | {1048, 1062, 1364, 1367, 1406, 1452, 1526, 3140, 3819, 4025}
_KEY_CHARACTERS = 700
"""Fits InnoDB's longest index key, at four bytes for each character."""
_STATEMENT_BYTES = 2**20
_TYPE_NAMES = {
    "float": "DOUBLE",
    "time": "TIME(6)",
    "timestamp": "DATETIME(6)",
    "binary": "LONGBLOB",
    "text": "LONGTEXT",
    "other": "LONGTEXT",
}
_NAMED = "table_schema = %s AND table_name = %s"


def read(driver: Any, sql: str, plan: TransferPlan, spool: Spool) -> list[SourceColumn]:
    with driver.cursor() as cursor:
        cursor.execute("SELECT @@session.time_zone")
        (zone,) = cursor.fetchone()
        # A TIMESTAMP comes without its offset, and only in UTC is every one distinct. A query keeps the job's zone.
        reading_zone = zone if plan.source.query else "+00:00"
        cursor.execute("SET time_zone = %s", [reading_zone])
    rows = _started(driver, sql if plan.source.query else f"{sql} LIMIT 0")
    if not rows.description:
        raise InputError(Message("sync.not_a_query"))
    described = rows._result.fields  # `description` does not show which columns are binary or unsigned.
    fields = [_field(each) for each in described]
    floats = [each.type_code == FIELD_TYPE.FLOAT and each.scale >= _NO_FIXED_SCALE for each in described]
    is_inexact = any(floats) or any(field.type.is_bits for field in fields)
    if is_inexact or not plan.source.query:
        rows.close()
        rows = _started(driver, _with_exact_numbers(sql, fields, floats) if is_inexact else sql)
    offset = reading_zone if re.fullmatch(r"[+-]\d\d:\d\d", reading_zone) else ""
    formatters = [(place, formatter) for place, each in enumerate(described) if (formatter := _formatter(each, offset))]

    def formatted(row: tuple[Any, ...]) -> list[Any]:
        values = list(row)
        for place, formatter in formatters:
            if values[place] is not None:
                values[place] = formatter(values[place])
        return values

    try:
        batches = in_batches(map(formatted, rows) if formatters else rows, len(fields))
        spool.extend(_with_floats(batch, floats) for batch in batches)
    finally:
        # After a failure the driver would fetch all the remaining rows. The session's end discards them.
        rows._result.unbuffered_active = False
    with driver.cursor() as cursor:
        cursor.execute("SET time_zone = %s", [zone])
    return fields


def _started(driver: Any, sql: str) -> Any:
    decoders, driver.decoders = driver.decoders, {}
    rows = driver.cursor(SSCursor)
    try:
        rows.execute(sql)
    finally:
        driver.decoders = decoders
    return rows


def _with_exact_numbers(sql: str, fields: list[SourceColumn], floats: list[bool]) -> str:
    """The server writes only six digits of a FLOAT. It sends a BIT as bytes, but MAX() of one as decimal digits."""
    from dawnline.connectors.transfer.statements import is_ordered_without_limit

    if is_ordered_without_limit(sql, "mysql"):
        sql += f" LIMIT {2**63 - 1}"  # Without a LIMIT, the server ignores the order of a subquery.
    values = (
        identifier(field.name, "`") + " * 1e0" * is_float + " | 0" * field.type.is_bits
        for field, is_float in zip(fields, floats, strict=True)
    )
    return f"SELECT {', '.join(values)} FROM ({sql}) AS source"


def _with_floats(batch: RowBatch, floats: list[bool]) -> RowBatch:
    """Writes each FLOAT with the fewest digits that identify it."""
    columns = [
        texts.cast(pa.float64()).cast(pa.float32()).cast(pa.string()) if is_float else texts
        for texts, is_float in zip(batch.columns, floats, strict=True)
    ]
    return batch._replace(columns=columns)


def _field(column: Any) -> SourceColumn:
    kind = _source_type(column)
    # MySQL declares a sum with far more digits than its values have, and than other databases allow.
    is_too_wide = kind.kind == "decimal" and (kind.size or 0) > MOST_DIGITS
    zero_fill = column.length if column.flags & FLAG.ZEROFILL and kind.kind in NUMBERS else 0
    return SourceColumn(column.name, kind, ("decimal",) if is_too_wide else (), zero_fill=zero_fill)


def _source_type(column: Any) -> ColumnType:
    code, unsigned = column.type_code, bool(column.flags & FLAG.UNSIGNED)
    if code == FIELD_TYPE.BIT:
        return ColumnType("integer", min(column.length, 64), unsigned=True, is_bits=True)
    if code in _BITS:
        return ColumnType("integer", _BITS[code], unsigned=unsigned)
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        return ColumnType("decimal", column.length - bool(column.scale) - (not unsigned), column.scale)
    if code in _MOMENTS:
        return ColumnType(_MOMENTS[code], scale=6)
    return _TYPES.get(code) or (ColumnType("binary") if column.charsetnr == _BINARY_CHARSET else TEXT)


def _formatter(column: Any, offset: str) -> Callable[[Any], str] | None:
    if _field(column).zero_fill:
        return lambda number: _PADDING.sub("", number)
    if column.type_code == FIELD_TYPE.TIMESTAMP:
        return lambda moment: moment + offset
    return (lambda data: rf"\x{data.hex()}") if _source_type(column).kind == "binary" else None


class MysqlWriter(TableWriter):
    _published_as: str | None = None
    """The final name of a new table. CREATE TABLE cannot be rolled back, so it is loaded under another name."""

    def begin(self) -> None:
        ((database, mode, self._zone, self._packet, self._version),) = self.rows(
            "SELECT database(), @@sql_mode, @@session.time_zone, @@max_allowed_packet, version()"
        )
        self._place = (database, *self.parts)[-2:]
        if self._place[0] is None:
            raise InputError(Message("sync.no_database", table=self.written))
        self.rows("SET sql_mode = %s", ",".join(set(mode.split(",")) - _LAX | _STRICT))
        self.staging = self.qualified((self._place[0], self.staging))
        self._own_name = f"_dawnline_{sha256(repr(self._place).lower().encode()).hexdigest()[:32]}"
        if not self.rows("SELECT get_lock(%s, 0)", self._own_name)[0][0]:
            with self.waiting():
                while not self.rows("SELECT get_lock(%s, 1)", self._own_name)[0][0]:
                    if self.stop.is_set():
                        raise StoppedError
        self.run("BEGIN")

    def columns(self) -> list[TargetColumn] | None:
        found = self.rows(
            "SELECT t.table_type, t.engine, e.transactions FROM information_schema.tables t "
            f"LEFT JOIN information_schema.engines e ON e.engine = t.engine WHERE {_NAMED}",
            *self._place,
        )
        if not found:
            return None
        ((kind, engine, has_transactions),) = found
        if "VIEW" in kind:
            raise self.not_a_table()
        if has_transactions != "YES":
            raise InputError(Message("sync.engine_without_transactions", table=self.written, engine=engine))
        rows = self.rows(
            "SELECT column_name, column_type, is_nullable = 'YES', column_default IS NOT NULL, extra "
            f"FROM information_schema.columns WHERE {_NAMED} ORDER BY ordinal_position",
            *self._place,
        )
        self.generated = [row[0] for row in rows if " GENERATED" in row[4]]
        return [
            TargetColumn(name, _type(native), bool(nullable), bool(has_default) or "auto_increment" in extra)
            for name, native, nullable, has_default, extra in rows
            if name not in self.generated
        ]

    def create(self, columns: Sequence[TargetColumn], key: Sequence[str]) -> None:
        self._place = (self._place[0], self._own_name)
        self._published_as, self.sql = self.sql, self.qualified(self._place)
        # By default "a", "A" and "a " would be one key.
        collation = "utf8mb4_nopad_bin" if "MariaDB" in self._version else "utf8mb4_0900_bin"
        if self._version.startswith("5.") and "MariaDB" not in self._version:
            collation = "utf8mb4_bin"
        self.run(f"DROP TABLE IF EXISTS {self.sql}")
        self.run(f"CREATE TABLE {self.sql} ({self.definition(columns, key)}) ENGINE = InnoDB COLLATE = {collation}")
        self.run("BEGIN")

    def type_sql(self, kind: ColumnType, key_columns: int) -> str:
        if kind.kind == "integer":
            if kind.is_bits:
                return f"BIT({kind.size})"
            if (kind.size or 64) > 64:
                return "DECIMAL(39,0)"
            return ("INT" if (kind.size or 64) <= 32 else "BIGINT") + (" UNSIGNED" if kind.unsigned else "")
        if kind.kind == "decimal" and kind.size and 0 <= (kind.scale or 0) <= min(kind.size, 30) and kind.size <= 65:
            size, scale = kind.precision_and_scale()
            return f"DECIMAL({size},{scale})"
        if kind.kind == "timestamptz":
            # The default keeps an old server from resetting the column at each UPDATE.
            return "TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)" if key_columns else "TIMESTAMP(6) NULL"
        name = _TYPE_NAMES.get("text" if kind.kind == "decimal" else kind.kind, kind.kind.upper())
        if key_columns and name.startswith("LONG"):
            return f"{'VARCHAR' if name == 'LONGTEXT' else 'VARBINARY'}({_KEY_CHARACTERS // key_columns})"
        return name

    def cascading_tables(self) -> list[str]:
        query = (
            "SELECT table_name FROM information_schema.referential_constraints WHERE unique_constraint_schema = %s "
            "AND referenced_table_name = %s "
            "AND (constraint_schema, table_name) <> (unique_constraint_schema, referenced_table_name) "
            "AND delete_rule NOT IN ('RESTRICT', 'NO ACTION')"
        )
        return [name for (name,) in self.rows(query, *self._place)]

    def self_references(self) -> list[SelfReference]:
        rules = self.rows(
            "SELECT constraint_name, delete_rule NOT IN ('RESTRICT', 'NO ACTION') "
            "FROM information_schema.referential_constraints WHERE constraint_schema = %s AND table_name = %s "
            "AND unique_constraint_schema = constraint_schema AND referenced_table_name = table_name",
            *self._place,
        )
        pairs = [([each for each in self._key_columns(name) if each[1]], cascades) for name, cascades in rules]
        return [SelfReference([a for a, _ in each], [b for _, b in each], bool(cascades)) for each, cascades in pairs]

    def delete(self, condition: str | None) -> int:
        """InnoDB checks a foreign key row by row, so the references between the deleted rows are cleared first."""
        own = self.self_references()
        references = {name for key in own for name in key.columns} - {name for key in own for name in key.referenced}
        columns = (self.columns() or ()) if references else ()
        if not (cleared := [each.name for each in columns if each.name in references and each.nullable]):
            return super().delete(condition)
        if condition:
            if not (key := self.listed([name for name, _ in self._key_columns("PRIMARY")])):
                return super().delete(condition)
            # The condition may use the columns that are about to be cleared.
            deleted = self.qualified((self._place[0], "_dawnline_deleted"))
            chosen = f"SELECT {key} FROM {self.sql} WHERE ({condition})"
            self.run(f"CREATE TEMPORARY TABLE {deleted} (PRIMARY KEY ({key})) {chosen}")
            condition = f"({key}) IN (SELECT {key} FROM {deleted})"
        changes = ", ".join(f"{self.name(name)} = NULL" for name in cleared)
        self.run(f"UPDATE {self.sql} SET {changes} WHERE {condition or 'TRUE'}")
        return super().delete(condition)

    def _key_columns(self, constraint: str) -> list[tuple[Any, ...]]:
        """Returns the constraint's columns, each with the column that it refers to, if any."""
        query = "SELECT column_name, referenced_column_name FROM information_schema.key_column_usage"
        return self.rows(f"{query} WHERE {_NAMED} AND constraint_name = %s", *self._place, constraint)

    def run(self, sql: str | bytes) -> int:
        with self.driver.cursor() as cursor:
            count: int = cursor.execute(sql)
            has_warnings = cursor.warning_count
        for _, code, message in self.rows("SHOW WARNINGS") if has_warnings else ():
            if code in _ALTERED:
                raise pymysql.DataError(code, message)
        return count

    def find_unfit_rows(self, mappings: Sequence[ColumnMapping], batch: RowBatch) -> dict[int, str]:
        reasons: dict[int, str] = {}
        sizes = pc.binary_length(joined(batch.columns, "','", ""))
        # Escaping may double a text. A statement over the limit would end the session.
        for position in pc.indices_nonzero(pc.greater(sizes, self._packet // 2 - 2**16)).to_pylist():
            reasons[position] = Message("sync.row_too_long")
        for mapping, texts in zip(mappings, batch.columns, strict=True):
            kind = mapping.column.type
            if pattern := _silently_changed(kind.native):
                for position in pc.indices_nonzero(matches(texts, pattern)).to_pylist():
                    if f"'{(text := texts[position].as_py())}'" not in kind.native:
                        column = quote(mapping.field.name)
                        reasons[position] = Message("sync.value_altered", column=column, value=quote(text), type=kind)
        return reasons

    def encode(self, mappings: Sequence[ColumnMapping], batch: RowBatch) -> Array:
        values = [_literals(texts, mapping.column.type) for texts, mapping in zip(batch.columns, mappings, strict=True)]
        return pc.binary_join_element_wise(",(", joined(values, ",", ")", "NULL"), "")

    def insert(self, table: str, mappings: Sequence[ColumnMapping], rows: Any) -> None:
        values = as_bytes(rows)
        if len(values) > _STATEMENT_BYTES and len(rows) > 1:
            self.insert(table, mappings, rows[: len(rows) // 2])
            self.insert(table, mappings, rows[len(rows) // 2 :])
        else:
            self.run(f"{self.insertion(table, mappings)} VALUES ".encode() + values[1:])

    def refusal(self, error: Exception) -> str | None:
        if not isinstance(error, pymysql.MySQLError) or error.args[0] not in _ROW_ERRORS:
            return None
        reason = " ".join(str(error.args[1]).removesuffix(" at row 1").split())
        if "datetime value" in reason:
            reason += Message("sync.timestamp_range_hint")
        return reason

    def needs_staging(self, mappings: Sequence[ColumnMapping]) -> bool:
        """Instants are sent in UTC, but defaults, triggers and `pre_clean` must use the job's time zone."""
        return any(mapping.column.type.kind == "timestamptz" for mapping in mappings)

    def start_staging(self, mappings: Sequence[ColumnMapping], key: Sequence[str]) -> None:
        # Indexes are made now, as a later CREATE INDEX would commit.
        indexes = [f"PRIMARY KEY ({LINE})"]
        if key:
            types = {mapping.column.name: mapping.column.type for mapping in mappings}
            parts = (self.name(name) + _prefix(types[name], len(key)) for name in key)
            indexes.append(f"KEY ({', '.join(parts)})")
        self.run(
            f"CREATE TEMPORARY TABLE {self.staging} ({LINE} BIGINT, {', '.join(indexes)}) ENGINE = InnoDB "
            f"SELECT {self.names(mappings)}, 0 AS {LINE} FROM {self.sql} LIMIT 0"
        )
        self.run("SET time_zone = '+00:00'")

    def finish_staging(self, key: Sequence[str]) -> int:
        self.rows("SET time_zone = %s", self._zone)
        if not key:
            return 0
        # One statement may not name a temporary table twice.
        last = self.qualified((self._place[0], "_dawnline_last"))
        lines = f"SELECT max({LINE}) AS {LINE} FROM {self.staging} GROUP BY {self.listed(key)}"
        self.run(f"CREATE TEMPORARY TABLE {last} (PRIMARY KEY ({LINE})) {lines}")
        return self.run(f"DELETE s FROM {self.staging} s LEFT JOIN {last} l USING ({LINE}) WHERE l.{LINE} IS NULL")

    def index_lines(self) -> None:
        """Does nothing, because the `LINE` column is already the staging table's primary key."""

    def update_matched(self, mappings: Sequence[ColumnMapping], key: Sequence[str], condition: str) -> None:
        changes = ", ".join(f"t.{name} = s.{name}" for name in (self.name(mapping.column.name) for mapping in mappings))
        self.run(f"UPDATE {self.sql} t JOIN {self.staging} s ON {self.same(key)} SET {changes} WHERE {condition}")

    def insert_unmatched(self, mappings: Sequence[ColumnMapping], key: Sequence[str], condition: str) -> int:
        if key:
            # An outer join would compare every pair of rows if the table has no index on the key.
            self.run(f"DELETE s FROM {self.staging} s JOIN {self.sql} t ON {self.same(key)} WHERE {condition}")
        return super().insert_unmatched(mappings, (), condition)

    def end_staging(self) -> None:
        self.run(f"DROP TEMPORARY TABLE {self.staging}")

    def commit(self) -> None:
        super().commit()
        if self._published_as:
            self.run(f"RENAME TABLE {self.sql} TO {self._published_as}")

    def abandon(self) -> None:
        # If the session is gone, the next load of this table drops the unfinished table.
        with suppress(pymysql.MySQLError):
            if self._published_as:
                self.run("ROLLBACK")
                self.run(f"DROP TABLE IF EXISTS {self.sql}")


def _type(native: str) -> ColumnType:
    kind = replace(declared_type(native), has_infinity=False)
    if kind.is_bits:
        return replace(kind, kind="integer", unsigned=True)
    if kind.kind == "time":
        return ColumnType("other", native=native)  # It can also be a duration.
    if kind.kind == "timestamp":
        kind = replace(kind, scale=kind.scale if "(" in native else 0)
    return replace(kind, kind="timestamptz") if native.startswith("timestamp") else kind


def _silently_changed(native: str) -> str | None:
    """Returns a pattern for the values that a column changes without a warning, even in strict mode."""
    if native.startswith(("enum(", "set(")):
        return r"\s*\d+\s*"  # MySQL reads a number as a position in the list.
    if native.startswith("year"):
        return r"\s*\d\d?\s*"
    if native == "time" or native.startswith("time("):
        return rf".*\.\d{{{native[5:6] or 0}}}0*[1-9].*"
    return None


def _prefix(kind: ColumnType, key_columns: int) -> str:
    most = _KEY_CHARACTERS // key_columns
    return f"({min(most, 63)})" if kind.kind in ("text", "binary") and (kind.size or most + 1) > most else ""


def _literals(texts: Array, kind: ColumnType) -> Array:
    if kind.kind in ("integer", "decimal", "boolean"):
        return texts
    if kind.kind == "binary":
        return pc.binary_join_element_wise("X'", pc.utf8_slice_codeunits(texts, 2), "'", "")
    if kind.kind == "timestamptz":
        texts = texts.cast(pa.timestamp("us", "UTC")).cast(pa.timestamp("us")).cast(pa.string())
    elif kind.kind not in NUMBERS and holds(texts, "\\'"):
        texts = pc.replace_substring(pc.replace_substring(texts, "\\", "\\\\"), "'", "''")
    return pc.binary_join_element_wise("'", texts, "'", "")
