"""Hive's view of the warehouse: databases are schemas, and a table remembers its partition columns."""

from collections.abc import Iterable
from dataclasses import dataclass

from dawnline.connectors.duckdb.session import DuckDbSession
from dawnline.errors import InputError, did_you_mean
from dawnline.sql.tokens.quoting import MAIN, TEMPORARY, TableName, identifier, literal

# The mark is part of the column's default, and does not change its value. So it is renamed, dropped, exported and
# rolled back with its table, needs no table of its own, and outlasts a COMMENT ON.
PARTITION_MARK = "'partition column'"


class Namespace:
    """What names mean at one point of a script. Hive never looks beyond the current database, as DuckDB would."""

    def __init__(self, catalog: str) -> None:
        self.catalog = catalog
        self.schema = MAIN
        self._temporaries: set[str] = set()

    def resolve(self, parts: list[str]) -> TableName:
        *database, name = parts
        if len(database) > 1:
            raise InputError(f'"{".".join(parts)}" has too many parts; write table or database.table')
        if not database and name.lower() in self._temporaries:
            return TableName(TEMPORARY, MAIN, name)
        return TableName(self.catalog, schema_of(database[0]) if database else self.schema, name)

    def create(self, parts: list[str], *, temporary: bool) -> TableName:
        if not temporary:
            return self.resolve(parts if len(parts) > 1 else [self.schema, *parts])
        if len(parts) > 1:
            raise InputError(f'a temporary table is in no database here; name it just "{parts[-1]}"')
        self._temporaries.add(parts[0].lower())
        return self.resolve(parts)

    def drop(self, parts: list[str]) -> TableName:
        table = self.resolve(parts)
        if table.catalog == TEMPORARY:
            self._temporaries.remove(table.name.lower())
        return table


def schema_of(database: str) -> str:
    return MAIN if database.lower() == "default" else database


@dataclass(frozen=True, slots=True)
class HiveColumn:
    name: str
    type: str
    default: str | None

    @property
    def sql(self) -> str:
        return identifier(self.name)

    @property
    def is_partition(self) -> bool:
        return PARTITION_MARK in (self.default or "")


@dataclass(frozen=True, slots=True)
class TableLayout:
    table: TableName
    columns: list[HiveColumn]

    @property
    def partitions(self) -> list[HiveColumn]:
        return [column for column in self.columns if column.is_partition]

    def column(self, name: str) -> HiveColumn:
        for column in self.columns:
            if column.name.lower() == name.lower():
                return column
        hint = did_you_mean(name, (column.name for column in self.columns))
        raise InputError(f'table "{self.table.name}" has no column "{name}"{hint}')

    def partition_column(self, name: str) -> HiveColumn:
        """In a table that was not made with PARTITIONED BY, any column may serve."""
        column = self.column(name)
        if self.partitions and not column.is_partition:
            raise InputError(f'table "{self.table.name}" is partitioned by {listed(self.partitions)}, not by {name}')
        return column


def read_layout(session: DuckDbSession, table: TableName) -> TableLayout:
    rows = session.rows(f"DESCRIBE {table.sql}")
    return TableLayout(table, [HiveColumn(name, kind, default) for name, kind, _, _, default, _ in rows])


def table_exists(session: DuckDbSession, table: TableName) -> bool:
    return bool(session.rows(f"SELECT 1 FROM duckdb_tables() WHERE {_is_about(table)}"))


def column_comments(session: DuckDbSession, table: TableName) -> dict[str, str | None]:
    return dict(session.rows(f"SELECT column_name, comment FROM duckdb_columns() WHERE {_is_about(table)}"))


def mark_partitions(session: DuckDbSession, table: TableName, columns: Iterable[HiveColumn]) -> None:
    for column in columns:
        if not column.is_partition:
            default = f"CASE WHEN {PARTITION_MARK} IS NOT NULL THEN {column.default or 'NULL'} END"
            session.execute(f"ALTER TABLE {table.sql} ALTER {column.sql} SET DEFAULT {default}")


def listed(columns: Iterable[HiveColumn]) -> str:
    return ", ".join(column.name for column in columns)


def _is_about(table: TableName) -> str:
    wanted = ", ".join(f"lower({literal(part)})" for part in table)
    return f"(lower(database_name), lower(schema_name), lower(table_name)) = ({wanted})"
