"""The rows that a query returns, as JSON values."""

from typing import TypedDict

from pydantic import JsonValue


class Rows(TypedDict):
    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool
