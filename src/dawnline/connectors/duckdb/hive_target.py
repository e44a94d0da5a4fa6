"""Runs Hive statements on DuckDB."""

from dawnline.connectors.base.results import INTEGER_TYPES, StatementResult
from dawnline.connectors.base.steps import FunctionStep, SqlSession, Step
from dawnline.connectors.duckdb.hive_queries import DuckDbTranspiler, truncating_cast
from dawnline.connectors.hiveql import tables
from dawnline.connectors.hiveql.tables import (
    HiveColumn,
    Insert,
    PartitionSpec,
    TableDefinition,
    TableElement,
    TableLayout,
)
from dawnline.connectors.hiveql.target import NO_SETTING, HiveFeature, HiveTarget, Staged
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.sql.tokens.quoting import MAIN, TEMPORARY, TableName, identifier, literal


class DuckDbHiveTarget(HiveTarget):
    """A partition column is marked in its default, whose value stays the same. COMMENT ON cannot remove that mark."""

    transpiler = DuckDbTranspiler
    features = frozenset(HiveFeature)

    def schema_sql(self, catalog: str, schema: str) -> str:
        return f"{identifier(catalog)}.{identifier(schema)}"

    def table_sql(self, table: TableName) -> str:
        return table.sql

    def constant_sql(self, constant: str, column: HiveColumn) -> str:
        return f"CAST({constant} AS {column.type})"

    def in_partitions(self, table: str, columns: list[str], partitions: str) -> str:
        same = " AND ".join(f"dawnline_written.{name} IS NOT DISTINCT FROM {table}.{name}" for name in columns)
        return f"EXISTS (SELECT 1 FROM ({partitions}) AS dawnline_written WHERE {same})"

    def set_time_zone(self, zone: str) -> Step:
        return super().set_time_zone(zone) if zone else NO_SETTING

    def use(self, catalog: str, schema: str) -> Step:
        return self.sql(f"USE {self.schema_sql(catalog, schema)}")

    def read_layout(self, session: SqlSession, table: TableName) -> TableLayout:
        rows = session.rows(f"DESCRIBE {table.sql}")
        return TableLayout(table, [HiveColumn(name, kind, default) for name, kind, _, _, default, _ in rows])

    def stage(self, session: SqlSession, insert: Insert, layout: TableLayout, name: str) -> Staged:
        stage, targets = TableName(TEMPORARY, MAIN, name), insert.filled_columns(layout)
        session.execute(f"CREATE TEMP TABLE {stage.sql} AS {insert.query}")
        sources = self.read_layout(session, stage).columns
        if len(sources) != len(targets):
            table, counts = insert.table.name, {"expected": len(targets), "given": len(sources)}
            raise InputError(
                Message("hiveql.wrong_column_count", table=table, columns=tables.names_of(targets), **counts)
            )
        # A table that was created in another dialect becomes partitioned when it is first written with PARTITION.
        _mark_partitions(session, insert.table, insert.partition_columns(layout))
        values = {target: _converted(source, target) for source, target in zip(sources, targets, strict=True)}
        return Staged(stage.sql, values)

    def check_table(self, definition: TableDefinition) -> None:
        _table_body(definition)

    def create_table(self, table: TableName, definition: TableDefinition, session: SqlSession) -> StatementResult:
        partitions = [partition.name for partition in definition.partitions]
        if definition.if_not_exists and session.rows(f"SELECT 1 FROM duckdb_tables() WHERE {_is_table(table)}"):
            layout = self.read_layout(session, table)
            named = [column for column in layout.columns if column.name.lower() in map(str.lower, partitions)]
            if len(named) == len(partitions) and not layout.partitions:
                _mark_partitions(session, table, named)
            return StatementResult(note="nothing to do: the table exists")
        kind = f"{'OR REPLACE ' * definition.replaces}{'TEMP ' * (table.catalog == TEMPORARY)}TABLE"
        count = session.execute(f"CREATE {kind} {table.sql} {_table_body(definition)}")
        if definition.like and not partitions:
            partitions = tables.names_of(self.read_layout(session, definition.like).partitions)
        _mark_partitions(session, table, list(map(self.read_layout(session, table).column, partitions)))
        if definition.comment is not None:
            session.execute(f"COMMENT ON TABLE {table.sql} IS {literal(definition.comment)}")
        _comment_columns(session, table, definition.elements + definition.partitions)
        return StatementResult(count, note="its LOCATION is not used" if definition.has_location else "")

    def skip_alter(self, table: TableName, specs: list[PartitionSpec], reason: str) -> Step:
        def check_names(session: SqlSession) -> StatementResult:
            layout = self.read_layout(session, table)
            for spec in specs:
                self.condition(layout, spec)
            return StatementResult(note=f"nothing to do: {reason}")

        return FunctionStep(check_names, (table,))

    def add_columns(self, table: TableName, elements: list[TableElement]) -> Step:
        def run(session: SqlSession) -> StatementResult:
            alter = f"ALTER TABLE {table.sql}"
            partitions = self.read_layout(session, table).partitions
            comments = dict(session.rows(f"SELECT column_name, comment FROM duckdb_columns() WHERE {_is_table(table)}"))
            for element in elements:
                session.execute(f"{alter} ADD COLUMN {element.require_definition()}")
            # Hive puts new columns before the partition columns, and inserts by position. DuckDB adds only at the end.
            for column in partitions:
                name = identifier(column.name)
                session.execute(f"{alter} ADD COLUMN dawnline_moved {column.type} DEFAULT {column.annotation}")
                session.execute(f"{alter} ALTER dawnline_moved TYPE {column.type} USING {name}")
                session.execute(f"{alter} DROP COLUMN {name}")
                session.execute(f"{alter} RENAME COLUMN dawnline_moved TO {name}")
            moved = [TableElement(column.name, None, comments[column.name]) for column in partitions]
            _comment_columns(session, table, elements + moved)
            return StatementResult()

        return FunctionStep(run, (table,))

    def show_databases(self) -> Step:
        return self.sql("SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database() ORDER BY 1")

    def show_tables(self, catalog: str, schema: str) -> Step:
        return self.sql(f"SHOW TABLES FROM {self.schema_sql(catalog, schema)}")

    def show_partitions(self, table: TableName, spec: PartitionSpec) -> Step:
        def run(session: SqlSession) -> StatementResult:
            layout = self.read_layout(session, table)
            if not layout.partitions:
                raise InputError(Message("hiveql.not_partitioned", table=table.name))
            path = " || '/' || ".join(
                f"{literal(f'{name}=')} || coalesce(CAST({identifier(name)} AS VARCHAR), '{tables.NULL_PARTITION}')"
                for name in tables.names_of(layout.partitions)
            )
            rows = f"{table.sql} WHERE {self.condition(layout, spec)}"
            return session.preview(f'SELECT DISTINCT {path} AS "partition" FROM {rows} ORDER BY 1')

        return FunctionStep(run)


def _table_body(definition: TableDefinition) -> str:
    if not definition.elements:
        if any(partition.definition for partition in definition.partitions):
            raise InputError(Message("hiveql.partition_types_in_copy"))
        source = f"SELECT * FROM {definition.like.sql} LIMIT 0" if definition.like else definition.query
        last = ", ".join(identifier(partition.name) for partition in definition.partitions)
        return f"AS SELECT * EXCLUDE ({last}), {last} FROM ({source})" if last else f"AS {source}"
    return f"({', '.join(each.require_definition() for each in definition.ordered_elements())})"


def _comment_columns(session: SqlSession, table: TableName, elements: list[TableElement]) -> None:
    for element in elements:
        if element.comment is not None:
            session.execute(f"COMMENT ON COLUMN {table.sql}.{identifier(element.name)} IS {literal(element.comment)}")


def _mark_partitions(session: SqlSession, table: TableName, columns: list[HiveColumn]) -> None:
    for column in columns:
        if not column.is_partition:
            default = f"CASE WHEN {tables.PARTITION_MARK} IS NOT NULL THEN {column.annotation or 'NULL'} END"
            session.execute(f"ALTER TABLE {table.sql} ALTER {identifier(column.name)} SET DEFAULT {default}")


def _converted(source: HiveColumn, target: HiveColumn) -> str:
    value = f"stage.{identifier(source.name)}"
    if target.type in INTEGER_TYPES and source.type not in INTEGER_TYPES:
        return truncating_cast(value, "CAST", target.type)
    return f"CAST({value} AS {target.type})"


def _is_table(table: TableName) -> str:
    wanted = ", ".join(f"lower({literal(part)})" for part in table)
    return f"(lower(database_name), lower(schema_name), lower(table_name)) = ({wanted})"
