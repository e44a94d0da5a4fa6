"""The parsed forms of PARTITION, INSERT and CREATE TABLE, and their checks against a table's columns."""

from dataclasses import dataclass, field

from dawnline.connectors.hiveql.catalog import HiveColumn, TableLayout, names_of
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.sql.tokens.quoting import TableName

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True, slots=True)
class PartitionTerm:
    column: str
    comparison: str = "="
    constant: str | None = None
    """The value in the target's SQL. None if the clause only names the column."""


PartitionSpec = tuple[PartitionTerm, ...]


@dataclass(frozen=True, slots=True)
class Insert:
    table: TableName
    overwrites: bool
    spec: PartitionSpec
    if_not_exists: bool
    columns: tuple[str, ...]
    query: str

    def partition_columns(self, layout: TableLayout) -> list[HiveColumn]:
        """Without a PARTITION clause, all partition columns of the table are dynamic."""
        if not self.spec:
            return layout.partitions
        named = [layout.partition_column(term.column) for term in self.spec]
        partitions = layout.partitions or [column for column in layout.columns if column in named]
        dynamic = [column for column, term in zip(named, self.spec, strict=True) if term.constant is None]
        if len(named) < len(partitions) or dynamic != [column for column in partitions if column in dynamic]:
            raise InputError(Message("hiveql.wrong_partitions", columns=names_of(partitions), table=layout.table.name))
        return partitions

    def filled_columns(self, layout: TableLayout) -> list[HiveColumn]:
        """Returns the columns that the query fills, in the order of the query's columns."""
        partitions = self.partition_columns(layout)
        static = [layout.column(term.column) for term in self.spec if term.constant]
        dynamic = [column for column in partitions if column not in static]
        if not self.columns:
            if not self.spec:
                return layout.columns
            return [column for column in layout.columns if column not in partitions] + dynamic
        named = [layout.column(name) for name in self.columns]
        if len({*named, *static}) < len(named) + len(static):
            raise InputError(Message("hiveql.repeated_insert_column"))
        if not self.spec and not self.overwrites:
            return named
        return named + [column for column in dynamic if column not in named]


@dataclass(frozen=True, slots=True)
class TableElement:
    """A column, a constraint (which has no name), or only a column's name (which has no definition)."""

    name: str
    definition: str | None
    comment: str | None = None

    def require_definition(self) -> str:
        if self.definition is None:
            raise InputError(Message("hiveql.column_without_type", column=self.name))
        return self.definition


@dataclass(slots=True)
class TableDefinition:
    replaces: bool
    if_not_exists: bool
    is_external: bool
    elements: list[TableElement] = field(default_factory=list)
    partitions: list[TableElement] = field(default_factory=list)
    comment: str | None = None
    like: TableName | None = None
    query: str | None = None
    has_location: bool = False

    def ordered_elements(self) -> list[TableElement]:
        """Partition columns come last, as `SELECT *` shows them in Hive."""
        by_name = {element.name.lower(): element for element in self.elements}
        moved = [each if each.definition else by_name.get(each.name.lower(), each) for each in self.partitions]
        kept = [element for element in self.elements if not any(element is other for other in moved)]
        return kept + moved
