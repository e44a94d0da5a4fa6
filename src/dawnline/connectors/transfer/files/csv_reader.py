"""Reads CSV. Arrow parses a block whose every line is one regular row; Python's parser takes any other block.

That keeps the line of each row known, and lets one bad row be dirty while the rest are loaded.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dawnline.connectors.transfer.batches import (
    BATCH_BYTES,
    DirtyRow,
    RowBatch,
    RowSource,
    from_rows,
    mask_without,
    numbered,
)
from dawnline.connectors.transfer.files.cell_grid import SAMPLE_ROWS, CellGrid, blank_rows
from dawnline.connectors.transfer.files.decimal_marks import with_marks_checked
from dawnline.connectors.transfer.files.headers import Cells, FileRow, usual_width
from dawnline.connectors.transfer.files.separators import refuse_other_separator
from dawnline.connectors.transfer.files.text_file import TextFile, open_text
from dawnline.connectors.transfer.names import find_name
from dawnline.connectors.transfer.plan import ReadOptions, TransferSource
from dawnline.errors import InputError

HIVE_SEPARATOR = "\x01"
_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([^\w"])"?\s*')
_MOST_CHARACTERS = 32 * 2**20
"""In one value. A quote that is never closed would otherwise take the rest of the file into memory."""
_UNQUOTED = "\udfff"
"""No decoded text holds this. It is put in each empty field, since Python's parser cannot tell one from ""."""

csv.field_size_limit(_MOST_CHARACTERS)


class _Record(NamedTuple):
    line: int
    last_line: int
    text: str
    cells: Cells | None
    """None if its quotes do not pair up."""


class _Syntax(NamedTuple):
    separator: str
    is_spaced: bool = False
    """A space follows each separator."""
    quotes: Literal["enclose", "text"] | None = "enclose"
    """Without a choice, it goes by the separator, and a row that could be read both ways stops the load."""

    @property
    def is_quoted(self) -> bool:
        return self.quotes == "enclose" or (self.quotes is None and self.separator != HIVE_SEPARATOR)

    def check_quotes(self, record: _Record) -> None:
        if self.quotes is not None or record.cells is None or '"' not in record.text:
            return
        if not self.is_quoted:
            is_in_doubt = any(cell and len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in record.cells)
        else:  # Programs that write tabs seldom quote. Each of these lines would be a whole row.
            widths = {line.count(self.separator) + 1 for line in record.text.splitlines()}
            is_in_doubt = self.separator == "\t" and record.last_line > record.line and widths == {len(record.cells)}
        if is_in_doubt:
            raise InputError(
                f'the quotes on its line {record.line} may enclose a value or be part of it; add "quotes: enclose" or '
                '"quotes: text" to "from"'
            )

    def records(self, lines: Iterable[str], first: int) -> Iterator[_Record]:
        between = re.escape(self.separator)
        empty = re.compile(rf"(?<![^{between}]){' *' if self.is_spaced else ''}(?=[{between}\r\n]|\Z)")
        taken: list[str] = []

        def marked() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield empty.sub(rf"\g<0>{_UNQUOTED}", line)

        reader = csv.reader(
            marked(),
            delimiter=self.separator,
            skipinitialspace=self.is_spaced,
            strict=True,
            quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE,
        )
        while True:
            try:
                cells = [None if cell == _UNQUOTED else cell.replace(_UNQUOTED, "") for cell in next(reader)]
            except StopIteration:
                return
            except csv.Error:
                cells = None
            yield _Record(first, first + len(taken) - 1, "".join(taken).rstrip("\r\n"), cells)
            first += len(taken)
            taken.clear()

    def sample(self, lines: list[str]) -> list[FileRow]:
        return [FileRow(record.line, record.cells) for record in self.records(lines, 1) if record.cells]

    @property
    def regular_block(self) -> str:
        """Arrow reads past a stray quote without a word, so it gets no block that has one."""
        between = rf"\x{ord(self.separator):02x}"
        quoted = r'"(?:[^"\r\n]|"")*"|' if self.is_quoted else ""
        field = rf'(?:{quoted}[^"{between}\r\n][^{between}\r\n]*|)'
        return rf"^(?:{field}(?:{between}{field})*\r?\n)*$"


def read_csv(path: Path, reading: ReadOptions, log: Callable[[str], None], expected: Collection[str] = ()) -> RowSource:
    with open_text(path, reading.encoding) as file:
        lines = list(islice(file, SAMPLE_ROWS + (reading.header or 0)))
    separator = reading.separator
    if lines and (declared := _DECLARED.fullmatch(lines[0])):
        separator, lines[0] = separator or declared[1], "\n"
    else:
        declared = None
    syntax = _Syntax(
        separator or _likeliest_separator(lines[max((reading.header or 1) - 1, 0) :], reading), quotes=reading.quotes
    )
    sample = syntax.sample(lines)
    if separator is None and isinstance(reading, TransferSource) and len(reading.columns) != 1:
        _check_one_column(sample, reading, expected)
    grid = CellGrid(sample, reading, "line", log, expected)
    header = lines[grid.header_line - 1] if grid.header_line else ""
    if 0 < header.count(syntax.separator) == header.count(f"{syntax.separator} ") and '"' not in header[:1]:
        syntax = syntax._replace(is_spaced=syntax.separator != " ")
        grid = CellGrid(syntax.sample(lines), reading, "line", lambda line: None, expected)
    if not grid.fields and any(line.strip(f'{syntax.separator}" \r\n') for line in lines):
        raise InputError("its first lines have no header that can be read; close the quote that is open there")
    reader = _Reader(path, reading, syntax, grid, grid.header_line or int(bool(declared)))
    source = RowSource(grid.fields, lambda: grid.rows(reader.batches()), "line", True, syntax.separator)
    return with_marks_checked(source, reading)


def _likeliest_separator(lines: list[str], reading: ReadOptions) -> str:
    """The one that makes rows of one width out of the most lines, of which a quoted value may span several."""

    def merit(separator: str) -> tuple[int, int]:
        records = [each for each in _Syntax(separator, quotes=reading.quotes).records(lines, 1) if each.text.strip()]
        lines_by_width: Counter[int] = Counter()
        for record in records:
            lines_by_width[len(record.cells or ())] += record.last_line - record.line + 1
        count, width = max(((count, width) for width, count in lines_by_width.items() if width > 1), default=(0, 0))
        # One line with a bar in it, among many without, does not make a table.
        is_table = count * 2 >= lines_by_width.total() or (count > 1 and len(records[-1].cells or ()) == width)
        return (count, width) if is_table else (0, 0)

    # Hive does not quote the commas in its values, so they may look like separators too.
    return HIVE_SEPARATOR if any(merit(HIVE_SEPARATOR)) else max(_SEPARATORS, key=merit)


def _check_one_column(sample: list[FileRow], reading: ReadOptions, expected: Collection[str]) -> None:
    rows = [row for row in sample if row.filled and row.line >= (reading.header or 0)]
    if rows and usual_width(rows) == 1 and not find_name(rows[0].at(0), expected):
        refuse_other_separator([row.at(0) for row in rows if len(row.cells) == 1], rows[0].line)


class _Reader:
    def __init__(self, path: Path, reading: ReadOptions, syntax: _Syntax, grid: CellGrid, header_line: int) -> None:
        self._path = path
        self._encoding = reading.encoding
        self._syntax = syntax
        self._grid = grid
        self._header_line = header_line

    def batches(self) -> Iterator[RowBatch]:
        with open_text(self._path, self._encoding) as file:
            line = self._pass_header(file)
            while block := file.block(BATCH_BYTES):
                if batch := self._regular(block, line):
                    line += len(batch.lines) + batch.passed_over
                else:
                    batch, line = self._irregular(block, file, line)
                yield batch

    def _pass_header(self, file: TextFile) -> int:
        """Returns the number of the next line."""
        if not self._header_line:
            return 1
        from_header = islice(file, self._header_line - 1, None)
        self._syntax.check_quotes(header := next(self._syntax.records(from_header, self._header_line)))
        return header.last_line + 1

    def _regular(self, block: bytes, first: int) -> RowBatch | None:
        data = block if block.endswith(b"\n") else block + b"\n"
        if self._syntax.is_spaced or not self._grid.width:
            return None
        if b'"' in data and not pc.match_substring_regex(pa.scalar(data), self._syntax.regular_block).as_py():
            return None
        names = [str(place) for place in range(self._grid.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
                pyarrow.csv.ParseOptions(delimiter=self._syntax.separator, ignore_empty_lines=False),
                texts_of(names),
            )
        except pa.ArrowInvalid:
            return None
        (parsed,) = table.to_batches()
        batch = RowBatch(parsed.columns, numbered(first, table.num_rows))
        if blank := blank_rows(batch):
            lines = data.splitlines()
            if unquoted := [at for at in blank if b'"' not in lines[at]]:
                return batch.keeping(mask_without(unquoted, table.num_rows))._replace(passed_over=len(unquoted))
        return batch

    def _irregular(self, block: bytes, file: TextFile, first: int) -> tuple[RowBatch, int]:
        """The last row may go on past the block. Also returns the number of the line after it."""
        own_lines = [line.decode() for line in block.splitlines(keepends=True)]
        grid, end = self._grid, first + len(own_lines)
        rows: list[Cells] = []
        lines: list[int] = []
        rejects: list[DirtyRow] = []
        passed_over = 0
        for record in self._syntax.records(chain(own_lines, file), first):
            self._syntax.check_quotes(record)
            line, last_line, text, cells = record
            if cells is None and last_line > line:
                # There is no telling how many rows it has swallowed.
                raise InputError(
                    f'the quote that opens on its line {line} is not closed; close it, or write "" for one'
                )
            if cells is None:
                rejects.append(DirtyRow(line, 'its quotes do not pair up; write "" for one within a value', text))
            elif grid.least_width <= len(cells) <= grid.width and ('"' in text or FileRow(line, cells).filled):
                rows.append([*cells, *[None] * (grid.width - len(cells))])
                lines.append(line)
            elif not FileRow(line, cells).filled or text == "\x1a":
                passed_over += 1
            elif not grid.width:
                raise InputError(f'it is empty down to its line {line}; add "header: {line}" to "from"')
            else:
                remedy = '; if it is one value, add a "separator" that no line has' if grid.width == 1 else ""
                rejects.append(DirtyRow(line, f"it has {len(cells)} fields, not {grid.width}{remedy}", text))
            if last_line + 1 >= end:
                end = last_line + 1
                break
        return from_rows(rows, lines, grid.width)._replace(rejects=rejects, passed_over=passed_over), end


def texts_of(names: list[str]) -> object:
    """Arrow's options for reading every column as text, with NULL for nothing and empty text for ""."""
    return pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
