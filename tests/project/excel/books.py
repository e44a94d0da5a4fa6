"""Workbooks as people and other programs write them, and a project to import them into."""

import io
from datetime import date, datetime, time

from python_calamine import CalamineWorkbook
from xlsxwriter import Workbook

from dawnline.project.checks.checker import check_project
from dawnline.project.excel.exporter import export_workbook
from dawnline.project.excel.importer import plan_import
from dawnline.project.excel.sources import WorkflowSources
from dawnline.project.load.file_sources import FolderSource
from tests.project.conftest import Folder

_FORMATS = {date: "yyyy/m/d", datetime: "yyyy/m/d h:mm", time: "h:mm"}


def book(sheets, finish=None):
    """`sheets` has the rows of each by its name. `finish` gets the workbook before it is saved."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True, "strings_to_urls": False, "strings_to_formulas": False}) as workbook:
        formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
        for name, rows in sheets.items():
            page = workbook.add_worksheet(name)
            for number, row in enumerate(rows):
                for column, value in enumerate(row):
                    page.write(number, column, value, formats.get(type(value)))
        if finish:
            finish(workbook)
    return file.getvalue()


def sheets_of(data):
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        return {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in workbook.sheet_names
        }


def set_cell(rows, header, value, **where):
    (row,) = (row for row in rows[1:] if all(row[rows[0].index(key)] == text for key, text in where.items()))
    row[rows[0].index(header)] = value


class Site(Folder):
    def export(self, *names, language="en", **options):
        return export_workbook(WorkflowSources(FolderSource(self.root)), language, names, **options).workbook

    def plan(self, workbook, **options):
        return plan_import(
            WorkflowSources(FolderSource(self.root)),
            workbook if isinstance(workbook, bytes) else book(workbook),
            **options,
        )

    def take(self, workbook, **options):
        plan = self.plan(workbook, **options)
        assert list(map(str, plan.problems)) == []
        for path, content in plan.files.items():
            if content is None:
                (self.root / path).unlink()
            else:
                self.write(path, content)
        return plan

    def refusal(self, workbook):
        plan = self.plan(workbook)
        assert plan.files == {}
        return list(map(str, plan.problems))

    def text(self, name):
        return (self.root / f"workflows/{name}.yaml").read_bytes().decode()

    def checked(self):
        return {name: file.definition for name, file in check_project(self.root).workflows.items()}
