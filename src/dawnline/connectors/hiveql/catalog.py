"""Hive's view of a database: Hive databases are schemas, and a table remembers its partition columns."""

from dataclasses import dataclass

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.sql.tokens.quoting import MAIN, TEMPORARY, TableName

# The mark is stored in the column's default or comment. So it needs no table of its own, and it is renamed, dropped,
# exported and rolled back together with its table.
PARTITION_MARK = "'partition column'"


class Namespace:
    """Resolves table names at one point of a script. Unlike DuckDB, Hive searches only the current database."""

    def __init__(self, catalog: str) -> None:
        self.catalog = catalog
        self.schema = MAIN
        self._temporaries: set[str] = set()

    def resolve(self, parts: list[str]) -> TableName:
        *database, name = parts
        if len(database) > 1:
            raise InputError(Message("hiveql.too_many_name_parts", name=".".join(parts)))
        if not database and name.lower() in self._temporaries:
            return TableName(TEMPORARY, MAIN, name)
        return TableName(self.catalog, schema_of(database[0]) if database else self.schema, name)

    def create(self, parts: list[str], *, temporary: bool) -> TableName:
        if not temporary:
            return self.resolve(parts if len(parts) > 1 else [self.schema, *parts])
        if len(parts) > 1:
            raise InputError(Message("hiveql.temporary_table_in_database", name=parts[-1]))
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
    annotation: str | None
    """The SQL of the column's default or comment, whichever holds `PARTITION_MARK` on this database."""

    @property
    def is_partition(self) -> bool:
        return PARTITION_MARK in (self.annotation or "")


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
        hint = did_you_mean(name, names_of(self.columns))
        raise InputError(Message("hiveql.no_such_column", table=self.table.name, column=name) + hint)

    def partition_column(self, name: str) -> HiveColumn:
        """In a table that was created without PARTITIONED BY, any column may be used as a partition column."""
        column, partitions = self.column(name), names_of(self.partitions)
        if partitions and not column.is_partition:
            raise InputError(Message("hiveql.not_a_partition", table=self.table.name, columns=partitions, column=name))
        return column


def names_of(columns: list[HiveColumn]) -> list[str]:
    return [column.name for column in columns]
