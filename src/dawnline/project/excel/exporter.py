"""Exports workflows to a workbook. It holds the workflows' files, and nothing from dawnline.yaml or the server."""

import io
import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from xlsxwriter import Workbook

from dawnline.errors import InputError, NotFoundError
from dawnline.messages import Language, Message, localize
from dawnline.model.definitions.alerts import refuse_tokens
from dawnline.project.excel.archive import MAX_CELLS, Archive
from dawnline.project.excel.layout import SHEETS, Record, Records, Sheet
from dawnline.project.excel.sources import WorkflowSources, folder_of, select
from dawnline.project.excel.workflows_to_rows import encode
from dawnline.project.problems import ProjectError
from dawnline.project.yaml.documents import MAX_YAML_BYTES
from dawnline.project.yaml.patch import Plain, read_plain

_CREDENTIAL = re.compile(
    r"://[^\s:/@]{0,99}:[^\s$/@]{1,99}@|\b(bearer|basic) [\w.~+/=-]{16}"
    r"""|(password|passwd|secret|token|api[_-]?key)["']?(: +|=)["']?[^\s$"'{\[(]{4}""",
    re.IGNORECASE,
)
_EXAMPLE: Plain = {
    "schedule": "0 0 2 * * ?",
    "start": "2026-01-01",
    "deadline": "07:00",
    "params": {"region": "east"},
    "tasks": {
        "extract": {"shell": 'export rows=42\necho "$region $bizdate"\n', "outputs": "rows", "group": "load"},
        "build": {"sql": "SELECT '${region}', ${rows}", "after": "extract", "retry": "3", "group": "load"},
        "report": {"python": 'print("done")', "after": {"build": "finished"}, "timeout": "10m"},
    },
}
_MOST_ROWS = 1_048_575
_PIECE = 32_000
_LINES_SHOWN = 6
_LINE_HEIGHT = 15
_ESCAPE = re.compile(r"(?<=_)(?=x[0-9a-fA-F]{4}_)")


class Export(NamedTuple):
    workbook: bytes
    workflows: list[str]
    notes: list[str]


def export_workbook(
    sources: WorkflowSources, language: Language, names: Collection[str] = (), folder: str | None = None
) -> Export:
    records: Records = defaultdict(list)
    notes = []
    folders = {name: folder_of(paths[0]) for name, paths in sources.paths.items()}
    if not (chosen := select(folders, names, folder, "the project")):
        raise NotFoundError(Message("excel.nothing_to_export"))
    for name in chosen:
        path = str(sources.path_of(name))
        source = sources.loader.contents.source(path, MAX_YAML_BYTES)
        try:
            refuse_tokens(source.text)
            encode(name, folders[name], read_plain(source), records)
        except ProjectError:
            raise
        except InputError as error:
            raise InputError(Message("excel.not_exportable", path=path, cause=error)) from None
        if found := _CREDENTIAL.search(source.text):
            line = source.text.count("\n", 0, found.start()) + 1
            notes.append(f"{path}:{line} looks like a password, and is in the workbook too; make it a secret")
    return Export(_write_workbook(records, language), chosen, notes)


def template(language: Language) -> bytes:
    records: Records = defaultdict(list)
    encode("example", "", _EXAMPLE, records)
    return _write_workbook(records, language)


def _write_workbook(records: Records, language: Language) -> bytes:
    """Every cell is text, so that a spreadsheet reads nothing as a formula, a number or a date."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        for sheet in SHEETS:
            _write_sheet(workbook, sheet, records[sheet], language)
    try:
        archive = Archive(file.getvalue())
        for name in archive.sheets:
            archive.check_size(name)
    except InputError:
        raise InputError(Message("excel.export_too_large")) from None
    return file.getvalue()


def _write_sheet(workbook: Any, sheet: Sheet, records: list[Record], language: Language) -> None:
    if len(records) > min(_MOST_ROWS, MAX_CELLS // len(sheet.columns)):
        raise InputError(Message("excel.export_too_large"))
    page = workbook.add_worksheet(sheet.zh if language == "zh" else sheet.en)
    plain = workbook.add_format({"num_format": "@", "valign": "top", "text_wrap": True})
    bold = workbook.add_format({"bold": True, "bg_color": "#E8EEF7", "bottom": 1})
    first = 0
    for column in (each for each in sheet.columns if each.width):
        cells = [_pieces(record.get(column.key, "")) for record in records]
        count = max([1, *map(len, cells)])
        page.set_column(first, first + count - 1, column.width, plain)
        header = column.zh if language == "zh" else column.en
        for part in range(count):
            page.write_string(0, first + part, header + (f" {part + 1}" if part else ""), bold)
        if column.hint:
            hint = localize(Message(f"excel.hint_{column.hint}"), language)
            page.write_comment(0, first, hint, {"x_scale": 2.5, "y_scale": 1.5})
        if column.words:
            choices = {"validate": "list", "source": column.words.choices, "show_error": False}
            page.data_validation(1, first, _MOST_ROWS, first, choices)
        for row, pieces in enumerate(cells, 1):
            for part, piece in enumerate(pieces):
                _write_text(page, row, first + part, piece, plain)
        first += count
    for row, record in enumerate(records, 1):
        # Without a fixed height, a row grows until a script fills the screen.
        if any(text.count("\n") >= _LINES_SHOWN or len(text) > 60 * _LINES_SHOWN for text in record.values()):
            page.set_row(row, _LINES_SHOWN * _LINE_HEIGHT)
    page.freeze_panes(1, 0)
    page.ignore_errors({"number_stored_as_text": f"A1:XFD{_MOST_ROWS}"})


def _pieces(text: str) -> list[str]:
    """Splits a text to fit into cells. A cell's limit is in UTF-16 units, and some characters take two."""
    size = _PIECE if len(text.encode("utf-16-le")) == 2 * len(text) else _PIECE // 2
    return [text[start : start + size] for start in range(0, len(text), size)]


def _write_text(page: Any, row: int, column: int, text: str, style: object) -> None:
    # XlsxWriter treats <r>…</r> as markup, and escapes only the first of _x0041_x0042_. Separate text runs avoid both.
    runs = _ESCAPE.split(text)
    if text.startswith("<r>") and text.endswith("</r>"):
        runs[:1] = "<", "r", runs[0][2:]
    if len(runs) > 2:
        page.write_rich_string(row, column, *runs, style)
    else:
        page.write_string(row, column, text, style)
