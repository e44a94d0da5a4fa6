"""Reads one sheet of a workbook."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime, time, timedelta
from functools import partial
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, PasswordError

from dawnline.connectors.base.connection import Log
from dawnline.connectors.transfer.batches import BATCH_ROWS, RowBatch, RowSource, from_rows
from dawnline.connectors.transfer.files.cell_grid import SAMPLE_ROWS, CellGrid
from dawnline.connectors.transfer.files.decimal_marks import with_decimal_check
from dawnline.connectors.transfer.files.excel_size_limit import check_size, sheets_to_load
from dawnline.connectors.transfer.files.headers import FileRow
from dawnline.connectors.transfer.plan import ReadOptions
from dawnline.connectors.transfer.types import ColumnType
from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import quote

_EXACT_INTEGERS = 2**53


def open_workbook(path: Path, options: ReadOptions, log: Log) -> Callable[[Collection[str]], RowSource]:
    check_size(path, options.sheet)
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheet = _sheet(workbook, options.sheet, log)
    except PasswordError:
        raise InputError(Message("files.password_protected")) from None
    except CalamineError as error:
        raise InputError(Message("files.not_a_workbook", error=error)) from None
    return partial(_source, sheet, options, log)


def _source(sheet: CalamineSheet, options: ReadOptions, log: Log, expected: Collection[str]) -> RowSource:
    with_commas: set[int] = set()

    def rows(*, has_numbers: bool = True) -> Iterator[FileRow]:
        if sheet.start is None:
            return
        empty = [""] * sheet.width
        found: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for line, values in enumerate(found, 1):
            if values == empty:  # A stray cell may follow a million empty rows.
                continue
            if not has_numbers:
                values = [0 if isinstance(value, float) else value for value in values]
            yield FileRow(line, [_text(value, "," if at in with_commas else ".") for at, value in enumerate(values)])

    filled = (row for row in rows() if row.filled)
    grid = CellGrid(list(islice(filled, SAMPLE_ROWS + (options.header or 0))), options, "row", log, expected)
    if grid.fields and grid.width != sheet.width:
        raise InputError(Message("files.columns_differ_from_sheet", given=grid.width, found=sheet.width))

    fields = grid.fields
    if options.decimal == "comma" and fields:
        # If a column has texts, its numbers get a decimal comma too, so one rule parses both. Others keep the point.
        fractions: set[int] = set()
        for values in islice(sheet.iter_rows(), grid.header_line, None):
            with_commas.update(at for at, value in enumerate(values) if value and not isinstance(value, float))
            fractions.update(position for position, value in enumerate(values) if "." in (_text(value, ".") or ""))
        fields = [
            field._replace(type=ColumnType("decimal")) if position in fractions - with_commas else field
            for position, field in zip(grid.positions, fields, strict=True)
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
    return with_decimal_check(source, options, lambda: grid.rows(batches(False)))


def _sheet(workbook: CalamineWorkbook, name: str | None, log: Log) -> CalamineSheet:
    names = workbook.sheet_names
    if name is not None:
        if name not in names:
            remedy = did_you_mean(name, names) or Message("files.sheet_choices", sheets=list(map(quote, names)))
            raise InputError(Message("files.no_such_sheet", sheet=quote(name)) + remedy)
        return workbook.get_sheet_by_name(name, load_merged_cells=False)
    shown = sheets_to_load(workbook, None)
    sheets = (workbook.get_sheet_by_name(each, load_merged_cells=False) for each in shown)
    # Prefer a sheet with a table to a sheet of notes, which has one column.
    best, *others = sorted(sheets, key=_table_score, reverse=True)
    if others and _table_score(others[0]) == _table_score(best) > 0:
        raise InputError(Message("files.several_sheets", sheets=list(map(quote, shown))))
    if others:
        log(f"Reading the sheet {quote(best.name)}.")
    return best


def _table_score(sheet: CalamineSheet) -> int:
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
        # A sheet shows 15 digits, so its users see a formula's 0.1 + 0.2 as 0.3.
        shown = f"{value:.15g}"
        return (shown if len(shown.lstrip("-0.")) <= 13 else repr(value)).replace(".", mark)
    if isinstance(value, datetime | time):
        return str(value).rstrip("0") if value.microsecond else str(value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        sign = "-" if value < timedelta() else ""
        return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return str(value)
