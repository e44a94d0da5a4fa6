"""Quotes names and strings in standard SQL, as DuckDB reads them."""

from typing import NamedTuple

MAIN = "main"
"""The schema that is current until a USE."""
TEMPORARY = "temp"
"""The catalog of a session's temporary tables."""


class TableName(NamedTuple):
    catalog: str
    schema: str
    name: str

    @property
    def sql(self) -> str:
        return ".".join(map(identifier, self))


def identifier(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, mark * 2) + mark


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
