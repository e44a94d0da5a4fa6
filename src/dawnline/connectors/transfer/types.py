"""The column types that all databases and files share, and the names that databases and users give them."""

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote

Kind = Literal[
    "text",
    "integer",
    "decimal",
    "float",
    "boolean",
    "date",
    "time",
    "timestamp",
    "timestamptz",
    "binary",
    "json",
    "other",
]

MOST_DIGITS = 38
"""The maximum precision of a decimal in DuckDB and in most Parquet readers."""

NUMBERS: tuple[Kind, ...] = ("integer", "decimal", "float")
MOMENTS: tuple[Kind, ...] = ("date", "timestamp", "timestamptz")


@dataclass(frozen=True, slots=True)
class ColumnType:
    kind: Kind
    size: int | None = None
    """The maximum characters of a text, bytes of a binary or digits of a decimal; the bits of an integer or float."""
    scale: int | None = None
    """The maximum number of digits after the point, in a decimal or in the seconds of a time."""
    unsigned: bool = False
    measured: bool = False
    """Size and scale were measured from this load's values, so a new column is made larger."""
    native: str = ""
    """The type's name in its own database."""
    is_bits: bool = False
    """A string of `size` bits. Its values are numbers if the kind is `integer`, and otherwise binary digits."""
    has_infinity: bool = field(default=False, compare=False)
    """A date, timestamp or decimal type also holds infinity. A decimal type then also holds NaN."""

    def __str__(self) -> str:
        return self.native or self.kind

    @property
    def may_be_guessed(self) -> bool:
        """Whether a sync may choose this type for a new column of numbers whose source declares no type."""
        if self.kind == "decimal":
            return self.size in (None, MOST_DIGITS)
        return self.native.lower() in ("bigint", "bigint(20)", "double", "double precision") or self.native == "REAL"

    def precision_and_scale(self) -> tuple[int, int]:
        """Returns the precision and scale for a new decimal column, with room to grow if they were measured."""
        size, scale = self.size or MOST_DIGITS, self.scale or 0
        if not self.measured:
            return size, scale
        # A column with one decimal place today, as in 1.5, often gets two later.
        return MOST_DIGITS, 2 if scale == 1 and size < MOST_DIGITS else scale


class TargetColumn(NamedTuple):
    name: str
    type: ColumnType
    nullable: bool = True
    has_default: bool = False


TEXT = ColumnType("text")
BIGINT = ColumnType("integer", 64)
DOUBLE = ColumnType("float", 64)

_WORDS = {
    "text": TEXT,
    "integer": BIGINT,
    "float": DOUBLE,
    "boolean": ColumnType("boolean"),
    "date": ColumnType("date"),
    "time": ColumnType("time", scale=6),
    "timestamp": ColumnType("timestamp", scale=6),
    "timestamptz": ColumnType("timestamptz", scale=6),
    "binary": ColumnType("binary"),
    "json": ColumnType("json"),
}
_SYNONYMS = {"string": "text", "varchar": "text", "int": "integer", "bigint": "integer", "double": "float"}
_DECIMAL = re.compile(r"(?:decimal|numeric)\(([1-9][0-9]?)(?:,([0-9]{1,2}))?\)")


def parse_type(written: str) -> ColumnType:
    """Parses a type as it is written under the key `types`."""
    word = "".join(written.lower().split())
    if (match := _DECIMAL.fullmatch(word)) and int(match[2] or 0) <= int(match[1]):
        return ColumnType("decimal", int(match[1]), int(match[2] or 0))
    if found := _WORDS.get(_SYNONYMS.get(word, word)):
        return found
    raise InputError(Message("sync.bad_type", name=quote(written), types=", ".join(_WORDS)))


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
    """Maps a database's type name to a type. A connector corrects the result if the name has another meaning there."""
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
