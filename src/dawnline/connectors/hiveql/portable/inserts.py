"""INSERT INTO and INSERT OVERWRITE: the query fills a temporary table, and then the target changes."""

import re
from uuid import uuid4

from dawnline.connectors.base.results import StatementResult
from dawnline.connectors.hiveql.catalog import HiveColumn
from dawnline.connectors.hiveql.inserts import Insert, filled_columns, partition_columns, run_loads
from dawnline.connectors.hiveql.portable.literals import column_sql, constant_sql, table_sql
from dawnline.connectors.hiveql.portable.tables import condition, read_layout
from dawnline.connectors.sessions.session import ServerSession
from dawnline.errors import InputError
from dawnline.sql.tokens.quoting import MAIN, TEMPORARY, TableName

_INTEGER = re.compile(r"(tiny|small|medium|big)?int(eger)?\b(?!.*\[)", re.IGNORECASE)
_FRACTIONAL = ("numeric", "real", "double precision")
_WHOLE = {
    "postgres": "trunc({0})",
    "mysql": "TRUNCATE({0}, 0)",
    "sqlite": "CASE typeof({0}) WHEN 'real' THEN CAST({0} AS INTEGER) ELSE {0} END",
}


def load(inserts: list[Insert], session: ServerSession) -> StatementResult:
    return run_loads(inserts, [_Load(session, insert) for insert in inserts])


class _Load:
    def __init__(self, session: ServerSession, insert: Insert) -> None:
        self._session = session
        self._insert = insert
        self._table = table_sql(insert.table, session.kind)
        self._stage = f"dawnline_{uuid4().hex}"  # On MySQL that of a load which failed is still there.
        layout = read_layout(session, insert.table)
        self._filled = filled_columns(insert, layout)
        self._static = {layout.column(term.column): term.constant for term in insert.spec if term.constant}
        self._dynamic = [column for column in partition_columns(layout, insert.spec) if column not in self._static]
        self._selected = condition(session, layout, insert.spec)

    def is_skipped(self) -> bool:
        return self._insert.if_not_exists and bool(
            self._session.rows(f"SELECT 1 FROM {self._table} WHERE {self._selected} LIMIT 1")
        )

    def stage(self) -> None:
        """With the target's own types, so that a value is read as its column would read it.

        But into an integer column Hive cuts a fraction off, which PostgreSQL and MySQL would round, and SQLite keep.
        """
        session, columns = self._session, self._listed(self._filled)
        if session.kind == "mysql":
            self._check_engine()
        wider = self._types_with_fractions()
        typed = ", ".join(
            f"CAST({name} AS {wider[name]}) AS {name}" if name in wider else name
            for name in map(self._name, self._filled)
        )
        session.execute(f"CREATE TEMPORARY TABLE {self._stage} AS SELECT {typed} FROM {self._table} WHERE 1 = 0")
        session.execute(f"INSERT INTO {self._stage} ({columns}) {self._insert.query}")
        for name in wider:
            whole = _WHOLE[session.kind].format(name)
            session.execute(f"UPDATE {self._stage} SET {name} = {whole} WHERE {name} <> {whole}")

    def clear(self) -> int:
        if not self._insert.overwrites:
            return 0
        selected = self._selected
        if self._dynamic:
            pairs = [(f"written.{name}", f"{self._table}.{name}") for name in map(self._name, self._dynamic)]
            same = " AND ".join(f"({new} = {old} OR ({new} IS NULL AND {old} IS NULL))" for new, old in pairs)
            partitions = f"SELECT DISTINCT {self._listed(self._dynamic)} FROM {self._stage}"
            selected += f" AND EXISTS (SELECT 1 FROM ({partitions}) AS written WHERE {same})"
        return self._session.execute(f"DELETE FROM {self._table} WHERE {selected}") or 0

    def write(self) -> int:
        session = self._session
        values = [self._listed(self._filled), *(constant_sql(each, session.kind) for each in self._static.values())]
        columns = self._listed([*self._filled, *self._static])
        count = session.execute(f"INSERT INTO {self._table} ({columns}) SELECT {', '.join(values)} FROM {self._stage}")
        session.execute(f"DROP {'TEMPORARY ' * (session.kind == 'mysql')}TABLE {self._stage}")
        return count or 0

    def _types_with_fractions(self) -> dict[str, str]:
        """For the integer columns that the query may give a fraction, a type that holds it."""
        names = [self._name(column) for column in self._filled if _INTEGER.match(column.type)]
        # On their own, the rows of a VALUES would have to agree in their types.
        if self._session.kind != "postgres" or not names or self._insert.query.startswith("VALUES"):
            return dict.fromkeys(names, "DECIMAL(65, 30)" if self._session.kind == "mysql" else "NUMERIC")
        # The query's own, since PostgreSQL's numeric takes only 15 digits of a double.
        probe = f"{self._stage}_types"
        self._session.execute(
            f"CREATE TEMPORARY TABLE {probe} ({self._listed(self._filled)}) AS {self._insert.query} WITH NO DATA"
        )
        given = read_layout(self._session, TableName(TEMPORARY, MAIN, probe)).columns
        self._session.execute(f"DROP TABLE {probe}")
        return {
            self._name(each): each.type
            for each in given
            if self._name(each) in names and each.type.startswith(_FRACTIONAL)
        }

    def _check_engine(self) -> None:
        definition = self._session.rows(f"SHOW CREATE TABLE {self._table}")[0][1]
        if self._insert.overwrites and any(f"\n) ENGINE={each}" in definition for each in ("MyISAM", "Aria", "MEMORY")):
            raise InputError(
                f"{self._table} has no transactions, so an overwrite that failed would lose rows; make it InnoDB"
            )

    def _name(self, column: HiveColumn) -> str:
        return column_sql(column.name, self._session.kind)

    def _listed(self, columns: list[HiveColumn]) -> str:
        return ", ".join(map(self._name, columns))
