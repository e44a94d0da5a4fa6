"""Reads one sheet of a workbook."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime, time, timedelta
from functools import partial
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError

from dawnline.connectors.transfer.batches import BATCH_ROWS, RowBatch, RowSource, from_rows
from dawnline.connectors.transfer.files.cell_grid import SAMPLE_ROWS, CellGrid
from dawnline.connectors.transfer.files.decimal_marks import with_marks_checked
from dawnline.connectors.transfer.files.excel_size_limit import check_size, sheets_to_load
from dawnline.connectors.transfer.files.headers import FileRow
from dawnline.connectors.transfer.plan import ReadOptions
from dawnline.connectors.transfer.types import ColumnType
from dawnline.errors import InputError, did_you_mean
from dawnline.model.fields import quote

_EXACT_INTEGERS = 2**53


def open_workbook(
    path: Path, reading: ReadOptions, log: Callable[[str], None]
) -> Callable[[Collection[str]], RowSource]:
    check_size(path, reading.sheet)
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheet = _sheet(workbook, reading.sheet, log)
    except PasswordError:
        raise InputError("it is protected by a password; save it without one") from None
    except CalamineError as error:
        raise InputError(f'it is not a workbook ({error}); save it again, or mend "format"') from None
    return partial(_source, sheet, reading, log)


def _source(
    sheet: CalamineSheet, reading: ReadOptions, log: Callable[[str], None], expected: Collection[str]
) -> RowSource:
    with_commas: set[int] = set()

    def rows(*, has_numbers: bool = True) -> Iterator[FileRow]:
        if sheet.start is None:
            return
        empty = [""] * sheet.width
        found: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for line, values in enumerate(found, 1):
            if values == empty:  # A stray cell may have a million of these above it.
                continue
            cells = [
                _text(value if has_numbers or not isinstance(value, float) else 0, "," if place in with_commas else ".")
                for place, value in enumerate(values)
            ]
            yield FileRow(line, cells)

    filled = (row for row in rows() if row.filled)
    grid = CellGrid(list(islice(filled, SAMPLE_ROWS + (reading.header or 0))), reading, "row", log, expected)
    if grid.fields and grid.width != sheet.width:
        raise InputError(f'"columns" has {grid.width} names, but the sheet has {sheet.width} columns; mend it')

    fields = grid.fields
    if reading.decimal == "comma" and fields:
        # Number cells among texts are spelt as those are, so that one rule reads both. The others keep their point.
        fractions: set[int] = set()
        for values in islice(sheet.iter_rows(), grid.header_line, None):
            with_commas.update(place for place, value in enumerate(values) if value and not isinstance(value, float))
            fractions.update(place for place, value in enumerate(values) if "." in (_text(value, ".") or ""))
        fields = [
            field._replace(type=ColumnType("decimal")) if place in fractions - with_commas else field
            for place, field in zip(grid.places, fields, strict=True)
        ]

    def batches(has_numbers: bool) -> Iterator[RowBatch]:
        last = grid.header_line
        below = (row for row in rows(has_numbers=has_numbers) if row.line > grid.header_line)
        while fields and (some := list(islice(below, BATCH_ROWS))):
            kept = [row for row in some if row.filled]
            batch = from_rows([row.cells for row in kept], [row.line for row in kept], grid.width)
            yield batch._replace(passed_over=some[-1].line - last - len(kept))
            last = some[-1].line

    source = RowSource(fields, lambda: grid.rows(batches(True)), is_typed_by_hand=True)
    return with_marks_checked(source, reading, lambda: grid.rows(batches(False)))


def _sheet(workbook: CalamineWorkbook, name: str | None, log: Callable[[str], None]) -> CalamineSheet:
    names = workbook.sheet_names
    if name is not None:
        if name not in names:
            remedy = did_you_mean(name, names) or f"; it has {', '.join(map(quote, names))}"
            raise InputError(f"it has no sheet {quote(name)}{remedy}")
        return workbook.get_sheet_by_name(name, load_merged_cells=False)
    shown = sheets_to_load(workbook, None)
    sheets = (workbook.get_sheet_by_name(each, load_merged_cells=False) for each in shown)
    # A sheet of notes has one column, and gives way to one with a table.
    best, *others = sorted(sheets, key=_fullness, reverse=True)
    if others and _fullness(others[0]) == _fullness(best) > 0:
        raise InputError(
            f'it has the sheets {", ".join(map(quote, shown))}; add "sheet" to "from" with the one to read'
        )
    if others:
        log(f"Reading the sheet {quote(best.name)}.")
    return best


def _fullness(sheet: CalamineSheet) -> int:
    return 0 if sheet.start is None else min(sheet.width, 2)


def _text(value: object, mark: str) -> str | None:
    if isinstance(value, str):
        return value or None
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if value.is_integer():
            return str(int(value)) if abs(value) <= _EXACT_INTEGERS else repr(value).replace(".", mark)
        # A formula's 0.1 + 0.2 is 0.3 to everyone who has looked at the sheet, which shows 15 digits.
        shown = f"{value:.15g}"
        return (shown if len(shown.lstrip("-0.")) <= 13 else repr(value)).replace(".", mark)
    if isinstance(value, datetime | time):
        return str(value).rstrip("0") if value.microsecond else str(value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        sign = "-" if value < timedelta() else ""
        return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return str(value)
