"""Finds the six sheets of a workbook, and reads their headers and rows."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum
from xlsxwriter.utility import xl_col_to_name

from dawnline.errors import InputError, did_you_mean
from dawnline.messages import Message
from dawnline.model.diagnostics import CellLocation
from dawnline.model.fields import quote
from dawnline.project.excel.archive import MAX_CELLS, Archive, SheetFeatures
from dawnline.project.excel.layout import SHEETS, TASKS, WORKFLOWS, Record, Sheet, SheetColumn, folded, folded_names
from dawnline.project.excel.rows import CELL_CHARACTERS, Remarks, Rows, SheetRow, text_of, trimmed

_MOST_TITLE_ROWS = 50
_LONGEST_HEADER = 100
_SHEET_OF_NAME = {name: sheet for sheet in SHEETS for name in folded_names(sheet)}
_CONTINUED = re.compile(r"(.+?)\(?([0-9]{1,4})\)?")
_ASIDE = re.compile(r"[(\[【\n].*", re.DOTALL)

_Cells = dict[int, object]
"""A row's cells that are not empty, by column from 0."""


def read_rows(data: bytes, remarks: Remarks) -> Rows:
    """Raises `InputError` for a file that cannot be read at all."""
    archive = Archive(data)
    rows: dict[Sheet, list[SheetRow]] = {sheet: [] for sheet in SHEETS}
    try:
        with CalamineWorkbook.from_filelike(archive.repacked()) as workbook:
            hidden = {each.name for each in workbook.sheets_metadata if each.visible != SheetVisibleEnum.Visible}
            for sheet, name in _find_sheets(archive.sheets, remarks).items():
                archive.check_size(name)
                features = archive.sheets[name]
                cells = _cells(workbook.get_sheet_by_name(name, load_merged_cells=True), features)
                rows[sheet] = _SheetReader(sheet, name, features, remarks).rows(cells)
                if name in hidden and rows[sheet]:
                    remarks.note(CellLocation(name), Message("excel.hidden_sheet"))
    except CalamineError as error:
        raise InputError(Message("excel.damaged", cause=error)) from None
    return rows


def _find_sheets(present: dict[str, SheetFeatures], remarks: Remarks) -> dict[Sheet, str]:
    found: dict[Sheet, str] = {}
    others = []
    for name in present:
        if (sheet := _SHEET_OF_NAME.get(folded(name))) is None:
            others.append(name)
        elif found.setdefault(sheet, name) != name:
            remarks.refuse(CellLocation(name), Message("excel.duplicate_sheet", other=quote(found[sheet])))
    absent = [name for sheet in SHEETS if sheet not in found for name in (sheet.zh, sheet.en)]
    for name in (name for name in others if present[name].height):
        if hint := did_you_mean(name, absent):
            remarks.refuse(CellLocation(name), Message("excel.unknown_sheet") + hint)
        else:
            remarks.note(CellLocation(name), Message("excel.unread_sheet"))
    for sheet in (WORKFLOWS, TASKS):
        if sheet not in found:
            remarks.refuse(CellLocation(), Message("excel.missing_sheet", zh=sheet.zh, en=sheet.en))
    return {sheet: found[sheet] for sheet in SHEETS if sheet in found}


def _cells(sheet: CalamineSheet, features: SheetFeatures) -> dict[int, _Cells]:
    """Returns the cells by row, from 0. A merged cell is repeated in each of its rows that has other values."""
    rows: dict[int, _Cells] = {}
    grid: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for number, values in enumerate(grid):
        if cells := {column: value for column, value in enumerate(values) if value != ""}:
            rows[number] = cells
    for number, column in features.uncalculated:
        rows.setdefault(number, {})[column] = InputError(Message("excel.uncalculated"))
    merged = [(top, min(bottom, features.height), left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
    if sum(bottom - top for top, bottom, _ in merged if top < bottom) > MAX_CELLS:
        raise InputError(Message("excel.overlapping_cells", sheet=quote(sheet.name)))
    for top, bottom, left in merged:
        if left in rows.get(top, ()):
            for number in range(top + 1, bottom + 1):
                if number in rows:
                    rows[number][left] = rows[top][left]
    return dict(sorted(rows.items()))


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not trimmed(value)


class _SheetReader:
    def __init__(self, sheet: Sheet, name: str, features: SheetFeatures, remarks: Remarks) -> None:
        self._sheet = sheet
        self._name = name
        self._features = features
        self._remarks = remarks
        self._headers: dict[int, str] = {}
        self._parts: dict[str, list[int]] = {}
        """The columns that each key is read from: its main column, and the continuation columns."""

    def rows(self, cells: dict[int, _Cells]) -> list[SheetRow]:
        filled = {number: row for number, row in cells.items() if not all(map(_is_blank, row.values()))}
        if not filled:
            return []
        top = max(islice(filled, _MOST_TITLE_ROWS), key=lambda number: self._header_score(filled[number]))
        if not self._take_header(top, header := filled[top]):
            return []
        # A header may be repeated for each printed page, or in the other language.
        below = {number: row for number, row in filled.items() if number > top and not self._repeats(header, row)}
        self._report_unread(top, below)
        if hidden := sorted(self._features.hidden_rows.intersection(below)):
            message = Message("excel.hidden_rows" if hidden[1:] else "excel.hidden_row", more=len(hidden) - 1)
            self._remarks.note(CellLocation(self._name, hidden[0] + 1), message)
        columns = {key: (xl_col_to_name(first), self._headers[first]) for key, (first, *_) in self._parts.items()}
        rows = (SheetRow(self._sheet, self._name, columns, at + 1, self._record(at, row)) for at, row in below.items())
        return [row for row in rows if any(map(trimmed, row.texts.values()))]

    def _column(self, value: object) -> tuple[SheetColumn, int] | None:
        """Returns the column that a header names, and the number of its part, from 1."""
        if not isinstance(value, str) or len(value) > _LONGEST_HEADER:
            return None
        known, header = self._sheet.by_header, unicodedata.normalize("NFKC", value).strip()
        if (match := _CONTINUED.fullmatch(folded(header))) and match[1] in known:
            return known[match[1]], int(match[2])
        column = known.get(folded(header)) or known.get(folded(_ASIDE.sub("", header)))
        return (column, 1) if column else None

    def _header_score(self, row: _Cells) -> int:
        """Scores a row. The first row with all required headers wins, so that a header is never skipped as a title."""
        keys = {found[0].key for value in row.values() if (found := self._column(value))}
        is_complete = len(keys) > 1 and all(each.key in keys for each in self._sheet.columns if each.is_required)
        return len(self._sheet.columns) if is_complete else len(keys)

    def _repeats(self, header: _Cells, row: _Cells) -> bool:
        named = ((index, found) for index, value in header.items() if (found := self._column(value)))
        return len(self._parts) > 1 and all(self._column(row.get(index)) == found for index, found in named)

    def _take_header(self, number: int, row: _Cells) -> bool:
        self._headers = {index: " ".join(str(value).split())[:_LONGEST_HEADER] for index, value in row.items()}
        parts: dict[tuple[str, int], int] = {}
        for index, value in row.items():
            if not (found := self._column(value)):
                continue
            first = parts.setdefault((found[0].key, found[1]), index)
            # A second column of descriptions or owners is the user's own. It is not read, and only gets a note.
            if first != index and found[0].key not in ("description", "owner"):
                message = Message("excel.duplicate_column", other=xl_col_to_name(first))
                self._remarks.refuse(self._place(number, index), message)
        for (key, _), index in sorted(parts.items()):
            self._parts.setdefault(key, []).append(index)
        lacking = [each for each in self._sheet.columns if each.is_required and each.key not in self._parts]
        for each in lacking:
            message = Message("excel.missing_column", zh=each.zh, en=each.en)
            self._remarks.refuse(CellLocation(self._name, number + 1), message)
        return not lacking

    def _report_unread(self, top: int, rows: dict[int, _Cells]) -> None:
        read = {index for indexes in self._parts.values() for index in indexes}
        unread: dict[int, int] = {}
        for number, row in rows.items():
            unread |= {index: number for index in row.keys() - read - unread.keys() if not _is_blank(row[index])}
        absent = [name for each in self._sheet.columns if each.key not in self._parts for name in (each.zh, each.en)]
        for index, number in sorted(unread.items()):
            if not (header := self._headers.get(index)):
                self._remarks.note(self._place(number, index), Message("excel.no_header"))
            elif not self._column(header) and (hint := did_you_mean(header, absent)):
                self._remarks.refuse(self._place(top, index), Message("excel.unknown_column") + hint)
            else:
                self._remarks.note(self._place(top, index), Message("excel.unread_column"))

    def _record(self, number: int, row: _Cells) -> Record:
        return {key: "".join(self._texts(number, row, indexes)) for key, indexes in self._parts.items()}

    def _texts(self, number: int, row: _Cells, indexes: list[int]) -> Iterator[str]:
        present = [index for index in indexes if index in row]
        for index in present:
            value = row[index]
            try:
                if isinstance(value, InputError):
                    raise value
                if isinstance(value, CellError):
                    raise InputError(Message("excel.cell_error", error=value.value))
                text = text_of(value)
                if len(text) == CELL_CHARACTERS and index == present[-1]:
                    header = f"{self._headers[indexes[0]]} {len(present) + 1}"
                    raise InputError(Message("excel.full_cell", most=CELL_CHARACTERS, header=header))
                yield text
            except InputError as error:
                self._remarks.refuse(self._place(number, index), str(error))

    def _place(self, number: int, index: int) -> CellLocation:
        return CellLocation(self._name, number + 1, xl_col_to_name(index), self._headers.get(index) or None)
