"""Fast ways to run SQL.

A `Statement` is for the engine's hot path. It is written with SQLAlchemy Core, compiled once, and run on the driver's
cursor, because SQLAlchemy's executor would cost more than the statement itself. `read_at_once` is for long lists.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import pydantic_core
import sqlalchemy as sa
from sqlalchemy import ClauseElement, ColumnElement, Connection, Select, Table, bindparam, cast, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError

Row = Sequence[Any]

_DIALECTS: dict[str, Any] = {"sqlite": sqlite, "postgresql": postgresql}
_POSITIONAL = {"sqlite": "qmark", "postgresql": "format"}
_MANY_ROWS = 8


class Statement:
    """The parameters are positional, in the order in which they appear."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement

    def build(self, dialect: str) -> ClauseElement:
        return self._statement


class Upsert(Statement):
    """Inserts a whole row. If the row exists, it sets the columns in `changing`, or by default all."""

    def __init__(self, table: Table, changing: Sequence[str] | None = None) -> None:
        self._table = table
        self._changing = [each.name for each in table.columns if not each.primary_key] if changing is None else changing

    def build(self, dialect: str) -> Any:
        return self._on_conflict(_DIALECTS[dialect].insert(self._table))

    @cached_property
    def of_json(self) -> Statement:
        """Sends all rows as one JSON array, because PostgreSQL's driver takes longer for a row than its server."""
        row = func.jsonb_array_elements(cast(bindparam("rows", type_=sa.Text), postgresql.JSONB)).column_valued("row")
        columns = self._table.columns
        cells = (cast(row.op("->>")(sa.literal_column(str(index))), each.type) for index, each in enumerate(columns))
        return Statement(self._on_conflict(postgresql.insert(self._table).from_select(columns.keys(), select(*cells))))

    def as_json(self, rows: Sequence[Row]) -> str:
        """One statement may change a row only once, so the last with each key is kept."""
        width = len(self._table.primary_key)
        return pydantic_core.to_json(list({tuple(row[:width]): row for row in rows}.values())).decode()

    def _on_conflict(self, insert: Any) -> Any:
        if not self._changing:
            return insert.on_conflict_do_nothing()
        values = {name: insert.excluded[name] for name in self._changing}
        return insert.on_conflict_do_update(index_elements=self._table.primary_key.columns, set_=values)

    def run(self, connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
        """Writes rows that have their columns by name. Not for the hot path."""
        if rows:
            connection.execute(self.build(connection.dialect.name), rows)


def matching(table: Table, *columns: str) -> Any:
    return sa.and_(*(table.c[name] == bindparam(f"given_{name}") for name in columns))


class Cursor:
    """Runs statements within the transaction of a SQLAlchemy connection."""

    def __init__(self, connection: Connection) -> None:
        self._cursor = connection.connection.cursor()
        self._dialect = connection.dialect.name
        self._error: type[Exception] = connection.dialect.loaded_dbapi.Error

    def rows(self, statement: Statement, *values: object) -> Sequence[Row]:
        try:
            self._cursor.execute(_compiled(statement, self._dialect), values)
            return self._cursor.fetchall()
        except self._error as error:
            raise DBAPIError.instance(None, None, error, self._error) from None

    def write(self, statement: Statement, rows: Sequence[Row]) -> None:
        if len(rows) >= _MANY_ROWS and self._dialect == "postgresql" and isinstance(statement, Upsert):
            rows = [(statement.as_json(rows),)]
            statement = statement.of_json
        try:
            if len(rows) == 1:
                self._cursor.execute(_compiled(statement, self._dialect), rows[0])
            elif rows:
                self._cursor.executemany(_compiled(statement, self._dialect), rows)
        except self._error as error:
            raise DBAPIError.instance(None, None, error, self._error) from None


@cache
def _compiled(statement: Statement, dialect: str) -> str:
    return str(statement.build(dialect).compile(dialect=_DIALECTS[dialect].dialect(paramstyle=_POSITIONAL[dialect])))


def to_json(value: Mapping[Any, object] | Sequence[object] | None) -> str:
    """An empty value is stored as "", which most values are and which needs no encoding."""
    return json.dumps(value, separators=(",", ":")) if value else ""


def from_json(text: str) -> Any:
    return json.loads(text) if text else {}


def read_at_once(connection: Connection, query: Select[*tuple[Any, ...]]) -> Sequence[Sequence[Any]]:
    """Returns the rows of a query of numbers and text. A boolean may come as 0 or 1.

    SQLite's driver releases the interpreter lock for each row, and beside a busy engine it waits half a millisecond to
    get the lock back. So SQLite is asked for one row that holds all rows. Other drivers fetch a whole result at once.
    """
    if connection.dialect.name != "sqlite":
        return [tuple(row) for row in connection.execute(query)]
    # SQLite keeps a subquery's order for an aggregate whose result depends on it.
    row = func.json_array(*map(_exact, query.subquery().columns))
    rows: list[list[Any]] = json.loads(connection.execute(select(func.json_group_array(row))).scalar_one())
    return rows


def read_dict(connection: Connection, query: Select[Any, Any]) -> dict[Any, Any]:
    """Like `read_at_once`, for a query of keys and values."""
    return {row[0]: row[1] for row in read_at_once(connection, query)}


def _exact(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """SQLite's JSON would round to 15 digits."""
    if isinstance(column.type, sa.Double):
        return func.json(sa.case((column.is_not(None), func.printf("%!.17g", column))))
    return column
