"""Reading thousands of rows while another thread computes.

SQLite's driver lets go of the interpreter lock for each row, and beside a busy engine it waits half a millisecond to
get it back. So SQLite is asked for a single row that holds them all. Other drivers fetch a whole result at once.
"""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Double, Select, case, func, select


def read_at_once(connection: Connection, query: Select[*tuple[Any, ...]]) -> Sequence[Sequence[Any]]:
    """The rows of a query of numbers and text, in the order of its columns. A truth value may come as 0 or 1."""
    if connection.dialect.name != "sqlite":
        return [tuple(row) for row in connection.execute(query)]
    # SQLite keeps a subquery's order for an aggregate whose result depends on it.
    row = func.json_array(*map(_exact, query.subquery().columns))
    rows: list[list[Any]] = json.loads(connection.execute(select(func.json_group_array(row))).scalar_one())
    return rows


def _exact(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """SQLite's JSON would round to 15 digits."""
    if isinstance(column.type, Double):
        return func.json(case((column.is_not(None), func.printf("%!.17g", column))))
    return column
