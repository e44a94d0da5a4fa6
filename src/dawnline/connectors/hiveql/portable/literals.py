"""Hive's names and constants, as another database reads them."""

from sqlglot import exp

from dawnline.model.jobs import DatabaseKind
from dawnline.sql.tokens.quoting import MAIN, TableName


def column_sql(name: str, kind: DatabaseKind) -> str:
    """A name as the database has it."""
    return exp.to_identifier(name, quoted=True).sql(kind)


def name_sql(name: str, kind: DatabaseKind) -> str:
    """A name as the script has it. Hive ignores letter case, and PostgreSQL does for names in lower case."""
    return column_sql(name.lower() if kind == "postgres" else name, kind)


def table_sql(table: TableName, kind: DatabaseKind) -> str:
    """Hive's default database is the connection's."""
    return ".".join(name_sql(part, kind) for part in ([] if table.schema == MAIN else [table.schema]) + [table.name])


def text_sql(text: str, kind: DatabaseKind) -> str:
    return exp.Literal.string(text).sql(kind)


def constant_sql(constant: str, kind: DatabaseKind) -> str:
    """That of a PARTITION clause, which is held as DuckDB would write it."""
    return constant if constant == "NULL" else text_sql(constant[1:-1].replace("''", "'"), kind)
