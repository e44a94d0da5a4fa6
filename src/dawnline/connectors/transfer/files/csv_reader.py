"""Reads CSV. Arrow parses a block in which every line is one regular row, and Python parses all other blocks.

So the line number of each row is always known, and a bad row can be rejected while the others are loaded.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dawnline.connectors.transfer import batches
from dawnline.connectors.transfer.batches import BATCH_BYTES, DirtyRow, RowBatch, RowSource, from_rows, mask_without
from dawnline.connectors.transfer.files.cell_grid import SAMPLE_ROWS, CellGrid, blank_rows
from dawnline.connectors.transfer.files.decimal_marks import with_decimal_check
from dawnline.connectors.transfer.files.headers import VALUE, Cells, FileRow, usual_width
from dawnline.connectors.transfer.files.text_file import TextFile, open_text
from dawnline.connectors.transfer.names import find_name
from dawnline.connectors.transfer.plan import ReadOptions, TransferSource
from dawnline.errors import InputError
from dawnline.messages import Message

HIVE_SEPARATOR = "\x01"
_SEPARATORS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([^\w"])"?\s*')
_MAY_SEPARATE = re.compile(r"""[^\w\s"'().\-/（）%@]|[\x1c-\x1f]""")
_MAX_CHARACTERS = 32 * 2**20
"""The limit for one value. Without it, an unclosed quote would read the rest of the file into memory."""
_UNQUOTED = "\udfff"
"""Marks an empty field, which Python's parser cannot tell from "". Decoded text never has this character."""

csv.field_size_limit(_MAX_CHARACTERS)


class _Record(NamedTuple):
    line: int
    last_line: int
    text: str
    cells: Cells | None
    """None if the row's quotes do not pair up."""


class _Syntax(NamedTuple):
    separator: str
    is_spaced: bool = False
    """A space follows each separator."""
    quotes: Literal["enclose", "text"] | None = "enclose"
    """If None, the separator decides whether quotes enclose values, and an ambiguous row stops the load."""

    @property
    def is_quoted(self) -> bool:
        return self.quotes == "enclose" or (self.quotes is None and self.separator != HIVE_SEPARATOR)

    def check_quotes(self, record: _Record) -> None:
        if self.quotes is not None or record.cells is None or '"' not in record.text:
            return
        if not self.is_quoted:
            is_ambiguous = any(cell and len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in record.cells)
        else:  # Tab-separated files seldom use quotes. Check whether each of these lines could be a whole row.
            widths = {line.count(self.separator) + 1 for line in record.text.splitlines()}
            is_ambiguous = self.separator == "\t" and record.last_line > record.line and widths == {len(record.cells)}
        if is_ambiguous:
            raise InputError(Message("files.ambiguous_quotes", line=record.line))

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
        """A pattern for a block without stray quotes. Arrow would silently accept a stray quote."""
        between = rf"\x{ord(self.separator):02x}"
        quoted = r'"(?:[^"\r\n]|"")*"|' if self.is_quoted else ""
        field = rf'(?:{quoted}[^"{between}\r\n][^{between}\r\n]*|)'
        return rf"^(?:{field}(?:{between}{field})*\r?\n)*$"


def read_csv(path: Path, options: ReadOptions, log: Callable[[str], None], expected: Collection[str] = ()) -> RowSource:
    with open_text(path, options.encoding) as file:
        lines = list(islice(file, SAMPLE_ROWS + (options.header or 0)))
    separator = options.separator
    if declared := _DECLARED.fullmatch(lines[0] if lines else ""):
        separator, lines[0] = separator or declared[1], "\n"
    from_header = lines[(options.header or 1) - 1 :]
    syntax = _Syntax(separator or _likeliest_separator(from_header, options), quotes=options.quotes)
    sample = syntax.sample(lines)
    if separator is None and isinstance(options, TransferSource) and len(options.columns) != 1:
        _check_one_column(sample, options, expected)
    grid = CellGrid(sample, options, "line", log, expected)
    header = lines[grid.header_line - 1] if grid.header_line else ""
    if 0 < header.count(syntax.separator) == header.count(f"{syntax.separator} ") and '"' not in header[:1]:
        syntax = syntax._replace(is_spaced=syntax.separator != " ")
        grid = CellGrid(syntax.sample(lines), options, "line", lambda line: None, expected)
    if not grid.fields and any(line.strip(f'{syntax.separator}" \r\n') for line in lines):
        raise InputError(Message("files.unreadable_header"))
    reader = _Reader(path, options.encoding, syntax, grid, grid.header_line or int(bool(declared)))
    source = RowSource(grid.fields, lambda: grid.rows(reader.batches()), "line", True, syntax.separator)
    return with_decimal_check(source, options)


def _likeliest_separator(lines: list[str], options: ReadOptions) -> str:
    """Returns the separator that splits the most lines into rows of one width. A row may span several lines."""

    def score(separator: str) -> tuple[int, int]:
        records = [each for each in _Syntax(separator, quotes=options.quotes).records(lines, 1) if each.text.strip()]
        lines_by_width: Counter[int] = Counter()
        for record in records:
            lines_by_width[len(record.cells or ())] += record.last_line - record.line + 1
        count, width = max(((count, width) for width, count in lines_by_width.items() if width > 1), default=(0, 0))
        # A single line with a separator such as `|`, among many lines without it, is not a table.
        is_table = count * 2 >= lines_by_width.total() or (count > 1 and len(records[-1].cells or ()) == width)
        return (count, width) if is_table else (0, 0)

    # Hive does not quote the commas in its values, so they may look like separators too.
    return HIVE_SEPARATOR if any(score(HIVE_SEPARATOR)) else max(_SEPARATORS, key=score)


def _check_one_column(sample: list[FileRow], options: ReadOptions, expected: Collection[str]) -> None:
    rows = [row for row in sample if row.filled and row.line >= (options.header or 0)]
    if rows and usual_width(rows) == 1 and not find_name(rows[0].at(0), expected):
        _refuse_other_separator([row.at(0) for row in rows if len(row.cells) == 1], rows[0].line)


def _refuse_other_separator(lines: Sequence[str], first_line: int) -> None:
    """Refuses a file that was read as one column because its separator is unusual. `lines` start at the header."""
    if len(lines) < 2:
        return
    header = lines[0].strip(" ")
    marks = [mark for mark in _MAY_SEPARATE.findall(header[1:-1]) if all(mark in line for line in lines)]
    if not marks and not _is_split_by_spaces(lines):
        return
    mark = marks[0] if marks else " "
    shown = mark if mark.isprintable() and mark != "\\" else rf"\x{ord(mark):02x}"
    code = "files.other_separator" if mark.isascii() else "files.non_ascii_separator"
    raise InputError(Message(code, line=first_line, separator=shown))


def _is_split_by_spaces(lines: Sequence[str]) -> bool:
    """Two-word names are common, so one of the split columns must also be numbers or dates."""
    header, *rows = (line.split() for line in lines)
    if len(header) < 2 or any(len(row) != len(header) for row in rows):
        return False
    is_one_value = all(VALUE.fullmatch(line) and ":" in line for line in lines[1:])  # A date and its time.
    return not is_one_value and any(all(map(VALUE.fullmatch, column)) for column in zip(*rows, strict=True))


class _Reader(NamedTuple):
    path: Path
    encoding: str | None
    syntax: _Syntax
    grid: CellGrid
    header_line: int

    def batches(self) -> Iterator[RowBatch]:
        with open_text(self.path, self.encoding) as file:
            line = self._skip_header(file)
            while block := file.block(BATCH_BYTES):
                if batch := self._regular(block, line):
                    line += len(batch.lines) + batch.passed_over
                else:
                    batch, line = self._irregular(block, file, line)
                yield batch

    def _skip_header(self, file: TextFile) -> int:
        """Returns the number of the next line."""
        if not self.header_line:
            return 1
        from_header = islice(file, self.header_line - 1, None)
        self.syntax.check_quotes(header := next(self.syntax.records(from_header, self.header_line)))
        return header.last_line + 1

    def _regular(self, block: bytes, first: int) -> RowBatch | None:
        data = block if block.endswith(b"\n") else block + b"\n"
        if self.syntax.is_spaced or not self.grid.width:
            return None
        if b'"' in data and not pc.match_substring_regex(pa.scalar(data), self.syntax.regular_block).as_py():
            return None
        names = [str(position) for position in range(self.grid.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
                pyarrow.csv.ParseOptions(delimiter=self.syntax.separator, ignore_empty_lines=False),
                text_convert_options(names),
            )
        except pa.ArrowInvalid:
            return None
        (parsed,) = table.to_batches()
        batch = RowBatch(parsed.columns, batches.numbered(first, table.num_rows))
        if blank := blank_rows(batch):
            lines = data.splitlines()
            if unquoted := [at for at in blank if b'"' not in lines[at]]:
                return batch.keeping(mask_without(unquoted, table.num_rows))._replace(passed_over=len(unquoted))
        return batch

    def _irregular(self, block: bytes, file: TextFile, first: int) -> tuple[RowBatch, int]:
        """Returns the rows and the number of the next line. The last row may continue past the block."""
        own_lines = [line.decode() for line in block.splitlines(keepends=True)]
        grid, end = self.grid, first + len(own_lines)
        rows: list[Cells] = []
        lines: list[int] = []
        rejects: list[DirtyRow] = []
        passed_over = 0
        for record in self.syntax.records(chain(own_lines, file), first):
            self.syntax.check_quotes(record)
            line, last_line, text, cells = record
            if cells is None and last_line > line:
                # The unclosed value may contain any number of rows, so rejecting one row is not enough.
                raise InputError(Message("files.unclosed_quote", line=line))
            if cells is None:
                rejects.append(DirtyRow(line, Message("files.unpaired_quotes"), text))
            elif grid.min_width <= len(cells) <= grid.width and ('"' in text or FileRow(line, cells).filled):
                rows.append([*cells, *[None] * (grid.width - len(cells))])
                lines.append(line)
            elif not FileRow(line, cells).filled or text == "\x1a":
                passed_over += 1
            elif not grid.width:
                raise InputError(Message("files.starts_late", line=line))
            else:
                code = "files.wrong_width_of_one_column" if grid.width == 1 else "files.wrong_width"
                rejects.append(DirtyRow(line, Message(code, found=len(cells), width=grid.width), text))
            if last_line + 1 >= end:
                end = last_line + 1
                break
        return from_rows(rows, lines, grid.width)._replace(rejects=rejects, passed_over=passed_over), end


def text_convert_options(names: list[str]) -> object:
    """Returns Arrow's options to read every column as text. An empty field is NULL, and "" is an empty text."""
    return pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()),
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
