"""Checks the values inside DuckDB's lists, structs and maps like column values, because its casts would round them."""

from collections.abc import Iterator
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from dawnline.connectors.transfer.batches import Array, SourceColumn
from dawnline.connectors.transfer.declared_types import declared_type
from dawnline.connectors.transfer.types import MOMENTS, NUMBERS, ColumnType
from dawnline.connectors.transfer.values.conversion import Converter, matches
from dawnline.connectors.transfer.values.formats import ValueFormat
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.sql.tokens.quoting import identifier

_STRING_OR_LONG_NUMBER = r'"((?:[^"\\]|\\.)*)"|(-?\d[\d.]{15,}(?:[eE][+-]?\d+)?)'
_WITH_ZONE = r".*:[\d.]+ ?(?:Z|[+-][\d:]+)"


def with_quoted_numbers(documents: Array) -> Array:
    """Quotes the JSON numbers that are too long for a float, because DuckDB reads JSON numbers as floats."""
    return pc.replace_substring_regex(documents, _STRING_OR_LONG_NUMBER, r'"\1\2"')


def with_text_leaves(kind: Any) -> str:
    """Returns the SQL for a type of the same shape, with text for every value inside."""
    if kind.id in ("list", "array"):
        return f"{with_text_leaves(kind.children[0][1])}[]"
    if kind.id == "map":
        return f"MAP({', '.join(with_text_leaves(child) for _, child in kind.children)})"
    if kind.id == "struct":
        fields = (f"{identifier(name)} {with_text_leaves(child)}" for name, child in kind.children)
        return f"STRUCT({', '.join(fields)})"
    return str(kind) if kind.id in ("union", "variant", "varchar") else "VARCHAR"


def leaves(query: str, kind: Any) -> Iterator[tuple[str, ColumnType]]:
    """Takes a query of `place` and a nested value `v`. Yields a query for each number or time inside that value."""
    if kind.id in ("list", "array"):
        parts = [("unnest(v)", kind.children[0][1])]
    elif kind.id == "map":
        parts = [(f"unnest(map_{name}s(v))", child) for name, child in kind.children]
    elif kind.id == "struct":
        parts = [(f"(v).{identifier(name)}", child) for name, child in kind.children]
    else:
        if (leaf := declared_type(str(kind))).kind in (*NUMBERS, *MOMENTS, "time"):
            yield query, leaf
        return
    for value, child in parts:
        yield from leaves(f"SELECT place, {value} AS v FROM ({query})", child)


def altered(found: Any, leaf: ColumnType, zone: ZoneInfo) -> Iterator[tuple[int, str]]:
    """Takes the rows of a query from `leaves`. Yields the place of each value that would change, and the reason."""
    texts = found["v"].combine_chunks().cast(pa.string())
    _, unfit = Converter(SourceColumn("v"), leaf, ValueFormat(zone, lambda _: None, decimal="point")).convert(texts)
    faults = {position: str(fault) for position, fault in unfit.items()}
    if leaf.kind in ("date", "timestamp"):
        faults |= dict.fromkeys(pc.indices_nonzero(matches(texts, _WITH_ZONE)).to_pylist(), Message("sync.loses_zone"))
    for position, fault in faults.items():
        yield (
            found["place"][position].as_py(),
            Message("sync.bad_element", value=quote(texts[position].as_py()), reason=fault),
        )
