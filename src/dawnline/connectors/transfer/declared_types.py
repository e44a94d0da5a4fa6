"""Parses the type names of the common databases into `ColumnType`."""

import re

from dawnline.connectors.transfer.types import MOMENTS, ColumnType, Kind

_ARGUMENTS = re.compile(r"\s*\((\d+)(?:,\s*(-?\d+))?\)")

_SHARED: dict[str, tuple[Kind, int | None]] = {
    "tinyint": ("integer", 8),
    "smallint": ("integer", 16),
    "mediumint": ("integer", 24),
    "int": ("integer", 32),
    "integer": ("integer", 32),
    "bigint": ("integer", 64),
    "hugeint": ("integer", 128),
    "real": ("float", 32),
    "float": ("float", 32),
    "double": ("float", 64),
    "double precision": ("float", 64),
    "boolean": ("boolean", None),
    "date": ("date", None),
    **dict.fromkeys(("json", "jsonb"), ("json", None)),
    **dict.fromkeys(("decimal", "numeric"), ("decimal", None)),
    **dict.fromkeys(("time", "time without time zone"), ("time", 6)),
    **dict.fromkeys(("timestamp", "timestamp without time zone", "datetime"), ("timestamp", 6)),
    **dict.fromkeys(("timestamptz", "timestamp with time zone"), ("timestamptz", 6)),
    "time_ns": ("time", 9),
    "timestamp_s": ("timestamp", 0),
    "timestamp_ms": ("timestamp", 3),
    "timestamp_ns": ("timestamp", 9),
    **dict.fromkeys(("bytea", "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob"), ("binary", None)),
    **dict.fromkeys(
        ("char", "character", "bpchar", "varchar", "character varying", "tinytext", "text", "mediumtext", "longtext"),
        ("text", None),
    ),
}


def declared_type(native: str) -> ColumnType:
    """A connector corrects the result where its database gives a name another meaning."""
    words = _ARGUMENTS.sub("", native.lower()).removesuffix(" zerofill")
    name = words.removesuffix(" unsigned")
    unsigned = name != words
    if name.startswith("u") and name[1:] in _SHARED:
        name, unsigned = name[1:], True
    match = _ARGUMENTS.search(native)
    first, second = (None if part is None else int(part) for part in (match.groups() if match else (None, None)))
    if name in ("bit", '"bit"', "bit varying"):
        return ColumnType("other", first, native=native, is_bits=True)
    if name not in _SHARED:
        return ColumnType("other", native=native)
    kind, own = _SHARED[name]
    if kind == "decimal" or (kind == "float" and second is not None):
        return ColumnType("decimal", first, None if first is None else second or 0, unsigned, native=native)
    if kind.startswith("time"):
        return ColumnType(kind, scale=own if first is None else first, native=native, has_infinity=kind in MOMENTS)
    if kind == "date":
        return ColumnType(kind, native=native, has_infinity=True)
    return ColumnType(kind, first if kind in ("text", "binary") else own, unsigned=unsigned, native=native)
