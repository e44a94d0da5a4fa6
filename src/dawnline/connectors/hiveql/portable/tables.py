"""Tables that remember their partition columns, and the turns in which scripts write them."""

import hashlib
from collections.abc import Iterable

from dawnline.connectors.base.lock_waits import waiting
from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.hiveql.catalog import PARTITION_MARK, HiveColumn, TableLayout
from dawnline.connectors.hiveql.partitions import Spec
from dawnline.connectors.hiveql.portable.literals import column_sql, constant_sql, name_sql, table_sql, text_sql
from dawnline.connectors.hiveql.tables import TableDefinition, TableElement, ordered_elements, typed
from dawnline.connectors.sessions.session import ServerSession
from dawnline.errors import InputError
from dawnline.sql.tokens.quoting import MAIN, TEMPORARY, TableName

_A_YEAR = 365 * 86400


def take_turns(session: ServerSession, tables: Iterable[TableName]) -> None:
    """Wait for the other scripts that write these tables, in whichever process, and keep them out until the end.

    A DELETE does not see the rows that another transaction has yet to commit, so two overwrites would both stay.
    All are taken first, and in order, so that no two scripts wait for each other. A SQLite writer has the whole file.
    """
    names = {table for table in tables if table.catalog != TEMPORARY}
    if session.kind == "postgres":
        # By the name alone, as the search path may give it any schema.
        for name in sorted({table.name.lower() for table in names}):
            key = int(_digest(name)[:15], 16)
            if not session.rows(f"SELECT pg_try_advisory_lock({key})")[0][0]:
                with waiting(session.log, f"Waiting for a turn to write {name}."):
                    session.rows(f"SELECT pg_advisory_lock({key})")
    elif session.kind == "mysql" and names:
        own = session.rows("SELECT database()")[0][0]
        for name in sorted(
            {f"{own if table.schema == MAIN else table.schema}.{table.name}".lower() for table in names}
        ):
            if not session.rows(f"SELECT get_lock('{_digest(name)}', 0)")[0][0]:
                with waiting(session.log, f"Waiting for a turn to write {name}."):
                    if not session.rows(f"SELECT get_lock('{_digest(name)}', {_A_YEAR})")[0][0]:
                        raise InputError(f"the server ended the wait for a turn to write {name}")


def read_layout(session: ServerSession, table: TableName) -> TableLayout:
    """The mark of a partition column is its comment or, on SQLite, a part of its default."""
    kind, name = session.kind, table_sql(table, session.kind)
    session.rows(f"SELECT 1 FROM {name} WHERE 1 = 0")
    if kind == "postgres":
        rows = session.rows(
            "SELECT attname, format_type(atttypid, atttypmod), quote_literal(col_description(attrelid, attnum))"
            f" FROM pg_attribute WHERE attrelid = {text_sql(name, kind)}::regclass AND attnum > 0 AND NOT attisdropped"
            " ORDER BY attnum"
        )
    elif kind == "mysql":
        rows = [(row[0], row[1], f"'{row[8]}'") for row in session.rows(f"SHOW FULL COLUMNS FROM {name}")]
    else:
        rows = session.rows(f"SELECT name, type, dflt_value FROM pragma_table_info({text_sql(table.name, kind)})")
    return TableLayout(table, [HiveColumn(*row) for row in rows])


def condition(session: ServerSession, layout: TableLayout, spec: Spec) -> str:
    """True of the rows in the partitions that the terms with a value select."""
    tests = []
    for term in spec:
        column = column_sql(layout.partition_column(term.column).name, session.kind)
        if term.constant is not None:
            comparison = term.comparison
            if comparison.startswith("IS"):  # "=" can use an index.
                comparison = "IS" if term.constant == "NULL" else "="
            tests.append(f"{column} {comparison} {constant_sql(term.constant, session.kind)}")
    return " AND ".join(tests) or "1 = 1"


def empty_partitions(table: TableName, specs: list[Spec], session: ServerSession) -> StatementResult:
    layout = read_layout(session, table)
    selected = " OR ".join(f"({condition(session, layout, spec)})" for spec in specs)
    return StatementResult(session.execute(f"DELETE FROM {table_sql(table, session.kind)} WHERE {selected}"))


def create_table(
    table: TableName, definition: TableDefinition, if_not_exists: bool, session: ServerSession
) -> StatementResult:
    kind, name = session.kind, table_sql(table, session.kind)
    head = f"CREATE {'TEMPORARY ' * (table.catalog == TEMPORARY)}TABLE {'IF NOT EXISTS ' * if_not_exists}{name}"
    if definition.query:
        return StatementResult(session.execute(f"{head} AS {definition.query}"))
    if definition.like:
        source = table_sql(definition.like, kind)
        session.execute(f"{head} (LIKE {source} INCLUDING ALL)" if kind == "postgres" else f"{head} LIKE {source}")
        return StatementResult()
    partitions = {each.name.lower() for each in definition.partitions}
    elements = ordered_elements(definition)
    columns = [_column(each, each.name.lower() in partitions, session) for each in elements]
    is_new = kind == "postgres" and not _exists(session, table)
    session.execute(f"{head} ({', '.join(columns)}){_exact_collation(session) if kind == 'mysql' else ''}")
    for each in elements if is_new else ():
        if comment := _comment(each, each.name.lower() in partitions, session):
            session.execute(f"COMMENT ON COLUMN {name}.{name_sql(each.name, kind)} IS {comment}")
    return StatementResult()


def _exact_collation(session: ServerSession) -> str:
    """Hive tells "a" from "A" and from "a ", also as partitions. MySQL and MariaDB name that differently."""
    found = session.rows("SHOW COLLATION WHERE Collation IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin')")
    return f" CHARSET utf8mb4 COLLATE {found[0][0] if found else 'utf8mb4_bin'}"


def _exists(session: ServerSession, table: TableName) -> bool:
    """In the schema where PostgreSQL would create it."""
    schema = "current_schema()" if table.schema == MAIN else text_sql(table.schema.lower(), "postgres")
    return table.catalog != TEMPORARY and bool(
        session.rows(
            "SELECT 1 FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace"
            f" WHERE nspname = {schema} AND relname = {text_sql(table.name.lower(), 'postgres')}"
        )
    )


def _column(element: TableElement, is_partition: bool, session: ServerSession) -> str:
    if session.kind == "mysql" and (comment := _comment(element, is_partition, session)):
        return f"{typed(element)} COMMENT {comment}"
    if session.kind == "sqlite" and is_partition:
        return f"{typed(element)} DEFAULT (nullif({PARTITION_MARK}, {PARTITION_MARK}))"
    return typed(element)


def _comment(element: TableElement, is_partition: bool, session: ServerSession) -> str | None:
    if is_partition:
        return PARTITION_MARK
    return None if element.comment is None else text_sql(element.comment, session.kind)


def _digest(name: str) -> str:
    return hashlib.sha256(f"dawnline {name}".encode()).hexdigest()
