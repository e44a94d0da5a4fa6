"""The result of a statement, and its formats for the log, for JSON and for a task's outputs."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import TypedDict, cast

from pydantic import JsonValue

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.jobs import MAX_OUTPUT_BYTES

PREVIEW_ROWS = 10
_PREVIEW_COLUMNS = 20
_PREVIEW_CHARACTERS = 60

INTEGER_TYPES = frozenset(
    sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
)


@dataclass(frozen=True, slots=True)
class ResultPreview:
    """The first rows of a result."""

    columns: list[str]
    rows: list[tuple[object, ...]]


@dataclass(frozen=True, slots=True)
class StatementResult:
    count: int | None = None
    """The number of rows written or returned."""
    has_more: bool = False
    """The query has more rows than were counted."""
    table: ResultPreview | None = None
    note: str = ""


class Rows(TypedDict):
    """The rows that a query returns, as JSON values."""

    columns: list[str]
    rows: list[list[JsonValue]]
    truncated: bool


def as_rows(result: StatementResult) -> Rows:
    count = ResultPreview([], []) if result.count is None else ResultPreview(["Count"], [(result.count,)])
    table = result.table or count
    rows = [[_as_json(value) for value in row] for row in table.rows]
    return {"columns": table.columns, "rows": rows, "truncated": result.has_more}


def as_outputs(table: ResultPreview | None, names: Sequence[str]) -> dict[str, str]:
    """The named columns of the first row."""
    if table is None or not table.rows:
        raise InputError(Message("connectors.output_no_row", name=names[0]))
    return {name: _output(table, name) for name in names}


def preview(table: ResultPreview) -> list[str]:
    """Formats the first rows as a few short lines for the log."""
    rows = [table.columns, *table.rows[:PREVIEW_ROWS]]
    texts = (["NULL" if value is None else str(value) for value in row[:_PREVIEW_COLUMNS]] for row in rows)
    cells = [[shorten(text, _PREVIEW_CHARACTERS) for text in row] for row in texts]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    end = " | …" if len(table.columns) > _PREVIEW_COLUMNS else ""
    return [(" | ".join(map(str.ljust, row, widths)) + end).rstrip() for row in cells]


def shorten(text: str, limit: int) -> str:
    """Puts the text on one line, and cuts it to the limit."""
    line = " ".join(text.split(maxsplit=limit))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def _output(table: ResultPreview, name: str) -> str:
    positions = [i for i, column in enumerate(table.columns) if column == name] or [
        i for i, column in enumerate(table.columns) if column.lower() == name.lower()
    ]
    if not positions:
        remedy = did_you_mean(name, table.columns) or Message("connectors.output_alias_hint", name=name)
        raise InputError(Message("connectors.output_no_column", name=name, hint=remedy))
    if len(positions) > 1:
        raise InputError(Message("connectors.output_ambiguous", name=name))
    value = table.rows[0][positions[0]]
    if value is None:
        raise InputError(Message("connectors.output_null", name=name))
    plain = format(value, "f") if isinstance(value, Decimal) else _as_json(value)
    text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    if len(text.encode()) > MAX_OUTPUT_BYTES:
        raise InputError(Message("connectors.output_too_large", name=name, size=MAX_OUTPUT_BYTES // 1024))
    return text


def _as_json(value: object) -> JsonValue:
    match value:
        case Decimal() if not value.is_finite():
            return json.dumps(float(value))
        case Decimal() if value.as_tuple().exponent == 0:
            return int(value)
        case Decimal():
            return float(value) if Decimal(repr(float(value))) == value else format(value, "f")
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case list():
            return [_as_json(item) for item in value]
        case dict():
            return {key: _as_json(item) for key, item in value.items()}
    return cast("JsonValue", value)
