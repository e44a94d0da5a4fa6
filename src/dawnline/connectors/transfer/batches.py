"""Batches of a few thousand rows, with each column as Arrow text.

Each type has one standard text format: `true`, `-1.50`, `2026-03-05 14:30:00.5+08:00`, `\\x00ff`, and JSON for nested
values. Readers of typed sources produce that format, and conversion produces it from other text.
"""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.transfer.types import TEXT, ColumnType, Kind, TargetColumn

Array: TypeAlias = Any
"""An Arrow array. Arrow has no type annotations."""

BATCH_BYTES = 2 * 2**20
BATCH_ROWS = 8192
"""The rows in a batch, for a reader that does not know the size of its rows in advance."""

ANY_KIND: tuple[Kind, ...] = ("boolean", "decimal", "float", "date", "timestamp", "timestamptz", "time")


class SourceColumn(NamedTuple):
    """A column of a source."""

    name: str
    type: ColumnType = TEXT
    guesses: tuple[Kind, ...] = ()
    """The source declares no exact type. A new column gets the first of these that all the values fit."""
    has_point: bool = False
    """The column's numbers use a decimal point, even if the numbers in the file's texts use a comma."""
    zero_fill: int = 0
    """The width to which the source database pads a number with zeros when it converts the number to text."""
    zone: str | None = None
    """The time zone of the program that wrote the column, if it differs from the workflow's."""
    line: int = 0
    """The line of the file on which the column's name first appears."""


class ColumnMapping(NamedTuple):
    """Maps a source column to a target column."""

    position: int
    field: SourceColumn
    column: TargetColumn


class DirtyRow(NamedTuple):
    """A row that the target cannot hold unchanged."""

    line: int
    reason: str
    row: str


class RowBatch(NamedTuple):
    columns: list[Array]
    lines: Array
    """Each row's line in its file, or its number in its query."""
    rejects: Sequence[DirtyRow] = ()
    """The dirty rows, which are not in `columns`."""
    passed_over: int = 0
    """The number of empty rows and repeated headers that were skipped."""

    def keeping(self, mask: Array) -> "RowBatch":
        return self._replace(columns=[column.filter(mask) for column in self.columns], lines=self.lines.filter(mask))


@dataclass(frozen=True, slots=True)
class RowSource:
    fields: list[SourceColumn]
    batches: Callable[[], Iterator[RowBatch]]
    """Each call reads the source from its start."""
    unit: str = "row"
    """What the numbers in `RowBatch.lines` count: "row" or "line"."""
    is_typed_by_hand: bool = False
    """The source is a file without types, so an empty text can mean a missing number."""
    separator: str = ""
    keep_as_json: Callable[[str], None] = lambda _: None
    """Declares that a field goes to a JSON column. A source that has typed strings then keeps their quotes."""


def numbered(first: int, count: int) -> Array:
    return pa.arange(first, first + count)


def numbered_batches(blocks: Iterable[list[Array]]) -> Iterator[RowBatch]:
    """Makes a batch of each list of columns, and numbers the rows from 1."""
    first = 1
    for columns in blocks:
        count = len(columns[0]) if columns else 0
        yield RowBatch(columns, numbered(first, count))
        first += count


def from_rows(rows: Sequence[Sequence[str | None]], lines: Iterable[int], width: int) -> RowBatch:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return RowBatch([pa.array(column, pa.string()) for column in columns], pa.array(lines, pa.int64()))


def in_batches(rows: Iterable[Sequence[str | None]], width: int) -> Iterator[RowBatch]:
    """Groups single rows into batches. Wide rows make short batches."""
    held: list[Sequence[str | None]] = []
    first, size = 1, 0
    for row in rows:
        held.append(row)
        size += sum(map(len, filter(None, row))) + width
        if size > BATCH_BYTES // 4:
            yield from_rows(held, range(first, first + len(held)), width)
            held, first, size = [], first + len(held), 0
    yield from_rows(held, range(first, first + len(held)), width)


def joined(columns: Sequence[Array], separator: str, end: str, null: str = "") -> Array:
    """Joins the columns into one text for each row."""
    options = {"null_handling": "replace", "null_replacement": null}
    last = pc.binary_join_element_wise(columns[-1], end, "", **options)
    return pc.binary_join_element_wise(*columns[:-1], last, separator, **options)


def as_bytes(texts: Array) -> memoryview:
    """Returns Arrow's buffer of all the texts, one after another."""
    if not len(texts):
        return memoryview(b"")
    _, offsets, data = texts.buffers()
    bounds = memoryview(offsets).cast("i")
    return memoryview(data).cast("B")[bounds[texts.offset] : bounds[texts.offset + len(texts)]]


def holds(texts: Array, characters: str) -> bool:
    """Whether any of the texts has any of these ASCII characters."""
    data = bytes(as_bytes(texts))
    return any(character.encode() in data for character in characters)


def mask_without(positions: Iterable[int], count: int) -> Array:
    return pc.invert(pc.is_in(numbered(0, count), pa.array(positions, pa.int64())))


class Spool:
    """Keeps batches on disk in an unnamed file. No other process can open the file, and a crash removes it."""

    def __init__(self, stop: threading.Event) -> None:
        self.stop = stop
        self._file = TemporaryFile()  # noqa: SIM115
        self._count = 0

    def extend(self, batches: Iterable[RowBatch]) -> None:
        for batch in batches:
            if self.stop.is_set():
                raise StoppedError
            pickle.dump(batch, self._file, protocol=5)
            self._count += 1

    def batches(self, width: int = 0) -> Iterator[RowBatch]:
        """Yields the batches. An early batch that lacks later columns is padded to `width`."""
        self._file.seek(0)
        for _ in range(self._count):
            batch: RowBatch = pickle.load(self._file)
            missing = (pa.nulls(len(batch.lines), pa.string()) for _ in range(width - len(batch.columns)))
            yield batch._replace(columns=[*batch.columns, *missing])

    def close(self) -> None:
        self._file.close()
