"""The settings of one transfer. Loading a project imports this module, so it imports no driver and no Arrow."""

import posixpath
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from dawnline.connectors.transfer.types import parse_type
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import AnyCase, Model, Name, OneOrMany, Text, quote

Mode = Literal["replace", "append", "upsert"]
Format = Literal["csv", "parquet", "excel", "jsonl"]
DateOrder = Literal["dmy", "mdy"]
DecimalMark = Literal["point", "comma"]
Int96Times = Literal["utc", "local"]

OUTPUTS = {"rows_read": "read", "rows_written": "written", "rows_dirty": "dirty"}

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
}

_COMPRESSED = (".gz", ".gzip", ".tgz", ".bz2", ".xz", ".zst", ".lz4", ".snappy", ".deflate", ".zip", ".7z", ".rar")
_ESCAPE = re.compile(r"\\(?:x|u00)([0-7][0-9a-fA-F])|\\([01][0-7]{2})")


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(Message("sync.bad_encoding", name=quote(name))) from None
    return name


def _separator(text: str) -> str:
    separator = "\t" if text.lower() in ("tab", "\\t") else text
    if code := _ESCAPE.fullmatch(text):
        separator = chr(int(code[1], 16) if code[1] else int(code[2], 8))
    if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n\0':
        raise InputError(Message("sync.bad_separator", text=quote(text)))
    return separator


def _type(written: str) -> str:
    parse_type(written)
    return written


Encoding = Annotated[str, AfterValidator(_encoding)]
Filled = Annotated[Text, Field(min_length=1)]
ColumnNames = Annotated[tuple[Filled, ...], OneOrMany]


class TransferEnd(Model):
    """A file or a table."""

    file: Filled | None = None
    """The file's path, relative to the space's `workdir` on the machine that runs the task."""
    connection: Name | None = None
    """The connection of the table or query. The default is the task's connection."""
    table: Filled | None = None
    """The table, as `name` or `schema.name`, written as in SQL."""
    format: Annotated[Format, AnyCase] | None = None
    """The file's format, if its extension does not show it."""
    encoding: Encoding | None = None
    """The encoding of a CSV or JSON Lines file, if not UTF-8."""
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    """The character between the columns of a CSV file."""
    sheet: Filled | None = None
    """The sheet of a workbook."""

    def __str__(self) -> str:
        return self.file or f"{self.table or 'the query'} on {self.connection}"

    @property
    def file_format(self) -> Format | None:
        return self.format or _FORMATS.get(posixpath.splitext(self.file or "")[1].lower())

    def required_format(self) -> Format:
        extension = posixpath.splitext(self.file or "")[1].lower()
        # Parquet compresses its own pages, and some programs add the method to its name.
        if extension in _COMPRESSED and self.format != "parquet":
            method = "gzip" if extension in (".gz", ".tgz") else extension[1:]
            raise InputError(Message("sync.compressed_file", file=quote(self.file or ""), method=method))
        if self.file_format is None:
            raise InputError(Message("sync.unknown_format", file=quote(self.file or "")))
        return self.file_format


class ReadOptions(TransferEnd):
    header: int | None = Field(default=None, ge=0)
    """The line that has the column names, or 0 for none. By default the line is detected, and titles are skipped."""
    footer: int | None = Field(default=None, ge=0, le=1000)
    """The number of rows at the end that are not data, such as a total."""
    columns: ColumnNames = ()
    """The names of the columns of a file that has no header."""
    nulls: Annotated[tuple[Text, ...], OneOrMany] = ()
    """Texts that stand for NULL, such as NA."""
    date_order: Annotated[DateOrder, AnyCase] | None = None
    """Whether 01/02/2024 has the day or the month first."""
    decimal: Annotated[DecimalMark, AnyCase] | None = None
    """The decimal mark in numbers."""
    quotes: Annotated[Literal["enclose", "text"], AnyCase] | None = None
    """`enclose` if double quotes enclose values, as in CSV. `text` if they are ordinary text, as in Hive's files."""
    int96: Annotated[Int96Times, AnyCase] | None = None
    """How to read the INT96 times of a Parquet file: as `utc` (written by Spark) or `local` (written by Impala)."""


class WriteOptions(Model):
    mode: Annotated[Mode, AnyCase]
    """`replace` deletes the target's rows first, `append` adds rows, and `upsert` updates rows with the same key."""
    key: ColumnNames = ()
    """The target's columns that identify a row. If source rows share a key, the last is kept."""
    pre_clean: Filled | None = None
    """A SQL condition for the target rows to delete before the load. `replace` then deletes only these rows."""
    mapping: dict[Filled, Filled] = Field(default_factory=dict)
    """Maps a source column to a target column that has a different name."""
    ignore: ColumnNames = ()
    """The source's columns to leave out."""
    types: dict[Filled, Annotated[str, AfterValidator(_type)]] = Field(default_factory=dict)
    """The column types for a target that the load creates. Other columns get their types from the source."""
    dirty_limit: int = Field(default=0, ge=0)
    """The load fails if it has more dirty rows than this. A dirty row is one that the target cannot hold unchanged."""
    allow_empty: bool = False
    """Allows a source that has no rows to empty the target."""


class TransferSource(ReadOptions):
    query: str | None = None
    dialect: str | None = None


class TransferPlan(WriteOptions):
    """A transfer with all values filled in, and a connection for each end that is not a file."""

    source: TransferSource
    target: TransferEnd
    is_same_kind: bool = False
    """The source and the target are databases of the same kind, so types are not translated."""
    outputs: tuple[str, ...] = ()
