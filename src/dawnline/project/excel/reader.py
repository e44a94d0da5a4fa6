"""Finding the six sheets of a workbook, their headers and their rows, as people save them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum
from xlsxwriter.utility import xl_col_to_name

from dawnline.errors import InputError, did_you_mean
from dawnline.model.diagnostics import CellLocation
from dawnline.model.fields import quote
from dawnline.project.excel.archive import MAX_CELLS, Archive, SheetFeatures
from dawnline.project.excel.cells import CELL_CHARACTERS, text_of, trimmed
from dawnline.project.excel.diagnostics import Remarks
from dawnline.project.excel.layout import SHEETS, TASKS, WORKFLOWS, Record, Sheet, SheetColumn, folded
from dawnline.project.excel.rows import Heading, Rows, SheetRow

_MOST_TITLE_ROWS = 50
_LONGEST_HEADER = 100
_SHEET_OF_NAME = {folded(name): sheet for sheet in SHEETS for name in sheet.names}
_CONTINUED = re.compile(r"(.+?)\(?([0-9]{1,4})\)?")
_ASIDE = re.compile(r"[(\[【\n].*", re.DOTALL)
_UNCALCULATED = (
    "the formula has no stored result; open the workbook in a spreadsheet and save it or, if the text that starts "
    'with "=" is meant, store the cell as text'
)

_Cells = dict[int, object]
"""Those of a row that hold something, by column from 0."""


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
                rows[sheet] = _Table(sheet, name, features, remarks).rows(cells)
                if name in hidden and rows[sheet]:
                    remarks.note(CellLocation(name), "the sheet is hidden, and is imported all the same")
    except CalamineError as error:
        raise InputError(f"the workbook is damaged ({error}); open it in a spreadsheet, and save it as .xlsx") from None
    return rows


def _find_sheets(present: dict[str, SheetFeatures], remarks: Remarks) -> dict[Sheet, str]:
    found: dict[Sheet, str] = {}
    others = []
    for name in present:
        if (sheet := _SHEET_OF_NAME.get(folded(name))) is None:
            others.append(name)
        elif found.setdefault(sheet, name) != name:
            remarks.refuse(
                CellLocation(name), f"it means the same as the sheet {quote(found[sheet])}; keep one of them"
            )
    absent = [name for sheet in SHEETS if sheet not in found for name in (sheet.zh, sheet.en)]
    for name in (name for name in others if present[name].height):
        if hint := did_you_mean(name, absent):
            remarks.refuse(CellLocation(name), f"no sheet has this name{hint}")
        else:
            remarks.note(CellLocation(name), "this is none of the six sheets, and is not read")
    for sheet in (WORKFLOWS, TASKS):
        if sheet not in found:
            remarks.refuse(
                CellLocation(), f'the workbook has no sheet "{sheet.zh}" or "{sheet.en}"; start from the template'
            )
    return {sheet: found[sheet] for sheet in SHEETS if sheet in found}


def _cells(sheet: CalamineSheet, features: SheetFeatures) -> dict[int, _Cells]:
    """By row from 0. A merged cell counts for each of its rows that holds anything else."""
    rows: dict[int, _Cells] = {}
    grid: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for number, values in enumerate(grid):
        if cells := {column: value for column, value in enumerate(values) if value != ""}:
            rows[number] = cells
    for number, column in features.uncalculated:
        rows.setdefault(number, {})[column] = InputError(_UNCALCULATED)
    merged = [(top, min(bottom, features.height), left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
    if sum(bottom - top for top, bottom, _ in merged if top < bottom) > MAX_CELLS:
        raise InputError(f"sheet {quote(sheet.name)} has merged cells that overlap; unmerge them")
    for top, bottom, left in merged:
        if left in rows.get(top, ()):
            for number in range(top + 1, bottom + 1):
                if number in rows:
                    rows[number][left] = rows[top][left]
    return dict(sorted(rows.items()))


def _is_blank(value: object) -> bool:
    return isinstance(value, str) and not trimmed(value)


class _Table:
    def __init__(self, sheet: Sheet, name: str, features: SheetFeatures, remarks: Remarks) -> None:
        self._sheet = sheet
        self._name = name
        self._features = features
        self._remarks = remarks
        self._headers: dict[int, str] = {}
        self._parts: dict[str, list[int]] = {}
        """The columns that each key is read from: its own, and those that continue it."""

    def rows(self, cells: dict[int, _Cells]) -> list[SheetRow]:
        filled = {number: row for number, row in cells.items() if not all(map(_is_blank, row.values()))}
        if not filled:
            return []
        top = max(islice(filled, _MOST_TITLE_ROWS), key=lambda number: self._likeness(filled[number]))
        if not self._take_header(top, filled[top]):
            return []
        header = filled[top]
        # A header may be repeated for each printed page, or in the other language.
        below = {number: row for number, row in filled.items() if number > top and not self._repeats(header, row)}
        self._remark_on_unread(top, below)
        if hidden := sorted(self._features.hidden_rows.intersection(below)):
            message = f"hidden rows are imported all the same: this one, and {len(hidden) - 1:,} more"
            self._remarks.note(CellLocation(self._name, hidden[0] + 1), message.removesuffix(", and 0 more"))
        columns = {key: (xl_col_to_name(first), self._headers[first]) for key, (first, *_) in self._parts.items()}
        heading = Heading(self._sheet, self._name, columns)
        records = ((number, self._record(number, row)) for number, row in below.items())
        return [
            SheetRow(heading, number + 1, record) for number, record in records if any(map(trimmed, record.values()))
        ]

    def _column(self, value: object) -> tuple[SheetColumn, int] | None:
        """What a header names, and which part of it from 1."""
        if not isinstance(value, str) or len(value) > _LONGEST_HEADER:
            return None
        known, header = self._sheet.by_header, unicodedata.normalize("NFKC", value).strip()
        if (match := _CONTINUED.fullmatch(folded(header))) and match[1] in known:
            return known[match[1]], int(match[2])
        column = known.get(folded(header)) or known.get(folded(_ASIDE.sub("", header)))
        return (column, 1) if column else None

    def _likeness(self, row: _Cells) -> int:
        """Among rows that have all the required headers the first wins, so that none is taken for a title."""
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
            # Remarks beside a description are somebody's own, and are told of as a column that is not read.
            if first != index and found[0].key not in ("description", "owner"):
                message = f"it means the same as column {xl_col_to_name(first)}; keep one of them"
                self._remarks.refuse(self._place(number, index), message)
        for (key, _), index in sorted(parts.items()):
            self._parts.setdefault(key, []).append(index)
        lacking = [each for each in self._sheet.columns if each.is_required and each.key not in self._parts]
        for each in lacking:
            message = f'the header has no column "{each.zh}" or "{each.en}"; add it, or mend its name'
            self._remarks.refuse(CellLocation(self._name, number + 1), message)
        return not lacking

    def _remark_on_unread(self, top: int, rows: dict[int, _Cells]) -> None:
        read = {index for indexes in self._parts.values() for index in indexes}
        unread: dict[int, int] = {}
        for number, row in rows.items():
            unread |= {index: number for index in row.keys() - read - unread.keys() if not _is_blank(row[index])}
        absent = [name for each in self._sheet.columns if each.key not in self._parts for name in (each.zh, each.en)]
        for index, number in sorted(unread.items()):
            if not (header := self._headers.get(index)):
                self._remarks.note(self._place(number, index), "the column has no header, and is not read")
            elif not self._column(header) and (hint := did_you_mean(header, absent)):
                self._remarks.refuse(self._place(top, index), f"no column has this name{hint}")
            else:
                self._remarks.note(self._place(top, index), "the sheet has no use for this column, and it is not read")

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
                    raise InputError(f"the cell holds the error {value.value}; mend its formula, or store it as text")
                text = text_of(value)
                if len(text) == CELL_CHARACTERS and index == present[-1]:
                    raise InputError(
                        f"the text fills the {CELL_CHARACTERS:,} characters of a cell, so it may have been cut short; "
                        f'put its end in a column "{self._headers[indexes[0]]} {len(present) + 1}"'
                    )
                yield text
            except InputError as error:
                self._remarks.refuse(self._place(number, index), str(error))

    def _place(self, number: int, index: int) -> CellLocation:
        return CellLocation(self._name, number + 1, xl_col_to_name(index), self._headers.get(index) or None)
