"""Writing the six sheets. Every cell is text, so that a spreadsheet takes nothing for a formula, a number or a date."""

import io
import re
from typing import Any

from xlsxwriter import Workbook

from dawnline.errors import InputError
from dawnline.messages import Language
from dawnline.project.excel.archive import MAX_CELLS, Archive
from dawnline.project.excel.layout import SHEETS, Record, Records, Sheet, SheetColumn

_MOST_ROWS = 1_048_575
_PIECE = 32_000
_LINES_SHOWN = 6
_LINE_HEIGHT = 15
_ESCAPE = re.compile(r"(?<=_)(?=x[0-9a-fA-F]{4}_)")


def write_workbook(records: Records, language: Language) -> bytes:
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        for sheet in SHEETS:
            _write_sheet(workbook, sheet, records[sheet], language)
    try:
        archive = Archive(file.getvalue())
        for name in archive.sheets:
            archive.check_size(name)
    except InputError:
        raise _too_large() from None
    return file.getvalue()


def _too_large() -> InputError:
    return InputError("the workbook would be too large to import again; export a folder or some workflows at a time")


def _write_sheet(workbook: Any, sheet: Sheet, records: list[Record], language: Language) -> None:
    if len(records) > min(_MOST_ROWS, MAX_CELLS // len(sheet.columns)):
        raise _too_large()
    page = workbook.add_worksheet(sheet.name(language))
    plain = workbook.add_format({"num_format": "@", "valign": "top", "text_wrap": True})
    bold = workbook.add_format({"bold": True, "bg_color": "#E8EEF7", "bottom": 1})
    first = 0
    for column in (each for each in sheet.columns if each.width):
        cells = [_pieces(record.get(column.key, "")) for record in records]
        count = max([1, *map(len, cells)])
        page.set_column(first, first + count - 1, column.width, plain)
        for part in range(count):
            page.write_string(0, first + part, column.header(language) + (f" {part + 1}" if part else ""), bold)
        _explain(page, first, column, language)
        for row, pieces in enumerate(cells, 1):
            for part, piece in enumerate(pieces):
                _write_text(page, row, first + part, piece, plain)
        first += count
    for row, record in enumerate(records, 1):
        # Left to itself, a row grows until a script fills the screen.
        if any(text.count("\n") >= _LINES_SHOWN or len(text) > 60 * _LINES_SHOWN for text in record.values()):
            page.set_row(row, _LINES_SHOWN * _LINE_HEIGHT)
    page.freeze_panes(1, 0)
    page.ignore_errors({"number_stored_as_text": f"A1:XFD{_MOST_ROWS}"})


def _explain(page: Any, index: int, column: SheetColumn, language: Language) -> None:
    if column.hint:
        page.write_comment(0, index, column.hint[language != "zh"], {"x_scale": 2.5, "y_scale": 1.5})
    if column.words:
        choices = {"validate": "list", "source": column.words.choices, "show_error": False}
        page.data_validation(1, index, _MOST_ROWS, index, choices)


def _pieces(text: str) -> list[str]:
    """A cell's limit is in UTF-16, where some characters count twice."""
    size = _PIECE if len(text.encode("utf-16-le")) == 2 * len(text) else _PIECE // 2
    return [text[start : start + size] for start in range(0, len(text), size)]


def _write_text(page: Any, row: int, column: int, text: str, style: object) -> None:
    # XlsxWriter takes <r>…</r> for its own markup, and escapes only the first of _x0041_x0042_. Runs keep both apart.
    runs = _ESCAPE.split(text)
    if text.startswith("<r>") and text.endswith("</r>"):
        runs[:1] = "<", "r", runs[0][2:]
    if len(runs) > 2:
        page.write_rich_string(row, column, *runs, style)
    else:
        page.write_string(row, column, text, style)
