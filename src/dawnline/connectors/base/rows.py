"""A query's answer. It stands apart from `results`, so that naming it does not load DuckDB."""

from typing import TypedDict

from pydantic import JsonValue


class Rows(TypedDict):
    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool
