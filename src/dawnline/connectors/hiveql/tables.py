"""CREATE TABLE and ALTER TABLE. How Hive stores a table means nothing here, and is passed over."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sqlglot import exp

from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.base.steps import FunctionStep, SqlStep, Step
from dawnline.connectors.duckdb.session import DuckDbSession
from dawnline.connectors.hiveql.catalog import column_comments, mark_partitions, read_layout, table_exists
from dawnline.connectors.hiveql.partitions import Spec, add_partitions, empty_partitions, read_spec
from dawnline.connectors.hiveql.queries import HiveTranspiler
from dawnline.errors import InputError
from dawnline.sql.tokens.quoting import TEMPORARY, TableName, identifier, literal
from dawnline.sql.tokens.words import WordReader

_STORAGE_WITH_A_VALUE = (
    *("STORED AS INPUTFORMAT", "OUTPUTFORMAT", "STORED AS", "ROW FORMAT SERDE", "LIFECYCLE", "INTO"),
    *("FIELDS TERMINATED BY", "ESCAPED BY", "COLLECTION ITEMS TERMINATED BY", "MAP KEYS TERMINATED BY"),
    *("LINES TERMINATED BY", "NULL DEFINED AS"),
)
_STORAGE_WITH_A_LIST = (
    *("TBLPROPERTIES", "WITH SERDEPROPERTIES", "CLUSTER BY", "CLUSTERED BY", "RANGE CLUSTERED BY", "SORTED BY"),
    *("SKEWED BY", "ON"),
)
_STORAGE_ALONE = ("ROW FORMAT DELIMITED", "BUCKETS")
STORAGE_CHANGES = (
    "SET TBLPROPERTIES",
    "UNSET TBLPROPERTIES",
    "SET FILEFORMAT",
    "SET LIFECYCLE",
    "SET SERDEPROPERTIES",
)
_NO_FILES = "this database keeps no table in files at a LOCATION; remove it, and load files with sync or read_csv"


@dataclass(frozen=True, slots=True)
class TableElement:
    """A column, a constraint, or a column's name alone."""

    name: str
    definition: str | None
    comment: str | None = None


@dataclass(slots=True)
class TableDefinition:
    elements: list[TableElement] = field(default_factory=list)
    partitions: list[TableElement] = field(default_factory=list)
    comment: str | None = None
    like: TableName | None = None
    query: str | None = None
    has_location: bool = False
    has_own_files: bool = False


def read_create_table(
    statement: WordReader, translator: HiveTranspiler, *, replaces: bool, temporary: bool, external: bool
) -> FunctionStep:
    """What follows `CREATE ... TABLE`."""
    if_not_exists = statement.accept("IF NOT EXISTS")
    name = statement.name()
    definition = read_definition(statement, translator, external=external)
    table = translator.names.create(name, temporary=temporary)
    head = f"CREATE {'OR REPLACE ' * replaces}{'TEMP ' * temporary}TABLE {table.sql}"
    return FunctionStep(partial(_create, table, f"{head} {_body(definition)}", definition, if_not_exists), (table,))


def read_definition(statement: WordReader, translator: HiveTranspiler, *, external: bool) -> TableDefinition:
    """What follows the name of a new table."""
    definition = TableDefinition(has_own_files=external)
    if statement.peek() == "(":
        definition.elements = _read_elements(statement, translator)
    while not statement.done:
        _read_clause(statement, translator, definition)
    if definition.has_location and definition.has_own_files:
        raise InputError(_NO_FILES)
    if [bool(definition.elements), bool(definition.like), bool(definition.query)].count(True) != 1:
        raise InputError("it needs one of a list of columns, LIKE and AS SELECT, and only one")
    if not all(partition.name for partition in definition.partitions):
        raise InputError("a table here is partitioned by whole columns, not by expressions")
    return definition


def read_alter_table(statement: WordReader, translator: HiveTranspiler) -> Step:
    """What follows `ALTER TABLE`."""
    name = statement.name()
    table = translator.names.resolve(name)
    if statement.accept("RENAME TO"):
        return _read_rename(statement, translator, name)
    run: Callable[[DuckDbSession], StatementResult]
    if statement.accept("ADD COLUMNS", "ADD COLUMN"):
        run = partial(_add_columns, table, _read_elements(statement, translator))
        statement.accept("CASCADE", "RESTRICT")
    elif statement.accept("ADD IF NOT EXISTS", "ADD"):
        run = partial(add_partitions, table, read_specs(statement, ranges=False))
    elif statement.accept("DROP IF EXISTS", "DROP"):
        run = partial(empty_partitions, table, read_specs(statement, ranges=True))
        statement.accept("PURGE")
    else:
        statement.expect(*STORAGE_CHANGES)
        statement.until(())
        run = partial(_keep_storage, table)
    if statement.peek() == "LOCATION":
        raise InputError(_NO_FILES)
    statement.finish()
    return FunctionStep(run, (table,))


def _read_elements(statement: WordReader, translator: HiveTranspiler) -> list[TableElement]:
    elements = []
    for node in translator.table_elements(statement.group().rest):
        comment = None
        for constraint in list(node.find_all(exp.CommentColumnConstraint)):
            if constraint.find_ancestor(exp.ColumnDef) is node:
                comment = constraint.name
            (constraint.parent or constraint).pop()
        if isinstance(node, exp.Identifier):
            elements.append(TableElement(node.name, None))
        elif isinstance(node, exp.ColumnDef):
            # A name that is plain in Hive may be a keyword in DuckDB.
            node.this.set("quoted", True)
            elements.append(TableElement(node.name, translator.generate(node), comment))
        else:
            elements.append(TableElement("", translator.generate(node)))
    return elements


def _read_clause(statement: WordReader, translator: HiveTranspiler, definition: TableDefinition) -> None:
    if statement.accept("PARTITIONED BY"):
        definition.partitions = _read_elements(statement, translator)
    elif statement.accept("COMMENT"):
        definition.comment = statement.string()
    elif statement.accept("LIKE"):
        definition.like = translator.names.resolve(statement.name())
    elif statement.accept("AS"):
        definition.query = translator.query(statement.until(()).rest)
    elif statement.accept("LOCATION"):
        statement.string()
        definition.has_location = True
    elif statement.accept("USING"):
        statement.name()
        definition.has_own_files = True
    elif statement.accept(*_STORAGE_WITH_A_VALUE):
        statement.take()
    elif statement.accept(*_STORAGE_WITH_A_LIST):
        statement.group()
    else:
        statement.expect(*_STORAGE_ALONE)


def _body(definition: TableDefinition) -> str:
    if not definition.elements:
        if any(partition.definition for partition in definition.partitions):
            raise InputError("PARTITIONED BY takes the names of the source's columns here, without types")
        source = f"SELECT * FROM {definition.like.sql} LIMIT 0" if definition.like else definition.query
        last = ", ".join(identifier(partition.name) for partition in definition.partitions)
        return f"AS SELECT * EXCLUDE ({last}), {last} FROM ({source})" if last else f"AS {source}"
    return f"({', '.join(map(typed, ordered_elements(definition)))})"


def ordered_elements(definition: TableDefinition) -> list[TableElement]:
    """Partition columns come last, as `SELECT *` shows them in Hive."""
    by_name = {element.name.lower(): element for element in definition.elements}
    moved = [each if each.definition else by_name.get(each.name.lower(), each) for each in definition.partitions]
    kept = [element for element in definition.elements if not any(element is other for other in moved)]
    return kept + moved


def typed(element: TableElement) -> str:
    if element.definition is None:
        raise InputError(f'column "{element.name}" has no type; give it one, such as STRING')
    return element.definition


def _create(
    table: TableName, sql: str, definition: TableDefinition, if_not_exists: bool, session: DuckDbSession
) -> StatementResult:
    partitions = [partition.name for partition in definition.partitions]
    if if_not_exists and table_exists(session, table):
        layout = read_layout(session, table)
        named = [column for column in layout.columns if column.name.lower() in map(str.lower, partitions)]
        if len(named) == len(partitions) and not layout.partitions:
            mark_partitions(session, table, named)
        return StatementResult(note="nothing to do: the table exists")
    count = session.execute(sql)
    if definition.like and not partitions:
        partitions = [column.name for column in read_layout(session, definition.like).partitions]
    mark_partitions(session, table, map(read_layout(session, table).column, partitions))
    if definition.comment is not None:
        session.execute(f"COMMENT ON TABLE {table.sql} IS {literal(definition.comment)}")
    _comment_columns(table, definition.elements + definition.partitions, session)
    return StatementResult(count, note="its LOCATION is not used" if definition.has_location else "")


def _comment_columns(table: TableName, elements: list[TableElement], session: DuckDbSession) -> None:
    for element in elements:
        if element.comment is not None:
            session.execute(f"COMMENT ON COLUMN {table.sql}.{identifier(element.name)} IS {literal(element.comment)}")


def _add_columns(table: TableName, elements: list[TableElement], session: DuckDbSession) -> StatementResult:
    alter = f"ALTER TABLE {table.sql}"
    partitions = read_layout(session, table).partitions
    comments = column_comments(session, table)
    for element in elements:
        session.execute(f"{alter} ADD COLUMN {typed(element)}")
    # Hive puts new columns before the partition columns, and loads go by position. DuckDB can only add at the end.
    for column in partitions:
        session.execute(f"{alter} ADD COLUMN dawnline_moved {column.type} DEFAULT {column.default}")
        session.execute(f"{alter} ALTER dawnline_moved TYPE {column.type} USING {column.sql}")
        session.execute(f"{alter} DROP COLUMN {column.sql}")
        session.execute(f"{alter} RENAME COLUMN dawnline_moved TO {column.sql}")
    moved = [TableElement(column.name, None, comments[column.name]) for column in partitions]
    _comment_columns(table, elements + moved, session)
    return StatementResult()


def _keep_storage(table: TableName, session: DuckDbSession) -> StatementResult:
    read_layout(session, table)
    return StatementResult(note="nothing to do: the warehouse stores all tables in its own way")


def read_specs(statement: WordReader, *, ranges: bool) -> list[Spec]:
    statement.expect("PARTITION")
    specs = [read_spec(statement, ranges=ranges)]
    while statement.accept(", PARTITION", "PARTITION"):
        specs.append(read_spec(statement, ranges=ranges))
    return specs


def _read_rename(statement: WordReader, translator: HiveTranspiler, name: list[str]) -> SqlStep:
    new_name = statement.name()
    statement.finish()
    old = translator.names.drop(name)
    new = translator.names.create(new_name, temporary=old.catalog == TEMPORARY)
    if new.schema.lower() != old.schema.lower():
        raise InputError("a table cannot move to another database here; copy it with CREATE TABLE ... AS, and drop it")
    return SqlStep(f"ALTER TABLE {old.sql} RENAME TO {identifier(new.name)}")
