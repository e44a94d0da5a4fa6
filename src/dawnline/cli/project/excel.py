"""`dawnline import excel` and `dawnline export excel`. Both need only the files."""

import posixpath
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from dawnline.cli.common.atomic_files import check_free, replace_files, resolve_in_project
from dawnline.cli.common.command import CommandGroup
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, SomeWorkflows
from dawnline.cli.common.output import REFUSED, Record, count, print_json, print_result, say, warn
from dawnline.cli.project.incremental_check import saved_cache
from dawnline.errors import InputError

if TYPE_CHECKING:
    from dawnline.model.diagnostics import Diagnostic
    from dawnline.project.excel.importer import ImportPlan


_File = Annotated[Path, Argument(metavar="FILE", help="The .xlsx workbook.")]
_Folder = Annotated[str | None, Option("--folder", metavar="FOLDER", help="Only workflows under this folder.")]


def import_excel(
    file: _File,
    workflows: SomeWorkflows = None,
    folder: _Folder = None,
    into: Annotated[str, Option(metavar="FOLDER", help="The default folder for new workflows.")] = "",
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would change.")] = False,
    json: Json = False,
) -> None:
    """Write a workbook's workflows to the project's files: all or none. Nothing is published."""
    from dawnline.project.excel.archive import MAX_WORKBOOK_BYTES
    from dawnline.project.excel.importer import plan_import
    from dawnline.project.excel.sources import WorkflowSources
    from dawnline.project.load.file_sources import FolderSource

    context = CliContext()
    try:
        with file.open("rb") as opened:
            workbook = opened.read(MAX_WORKBOOK_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}; name an .xlsx file") from None
    plan = plan_import(
        WorkflowSources(FolderSource(context.root), cache=saved_cache(context)), workbook, workflows or (), folder, into
    )
    contents = _on_disk(context, plan)
    if not dry_run:
        replace_files(contents)
    if json:
        print_json(_as_json(plan))
    else:
        _show(plan, dry_run)
    if plan.problems:
        raise typer.Exit(REFUSED)


def _on_disk(context: CliContext, plan: "ImportPlan") -> dict[Path, bytes | None]:
    contents: dict[Path, bytes | None] = {}
    replaces = plan.replaces
    for path, content in plan.files.items():
        file = resolve_in_project(context, path)
        check_free(path, file)
        if content is None:  # Remove the link, not its target.
            file = resolve_in_project(context, posixpath.dirname(path)) / posixpath.basename(path)
        # Two paths can be the same file through a link, or on a file system that ignores letter case.
        if file in contents or (replaces[path] is None and file.exists()):
            raise InputError(f"{path} would overwrite the file of another workflow; rename one of them")
        contents[file] = content
    return contents


def _as_json(plan: "ImportPlan") -> Record:
    def remarks(found: list["Diagnostic"]) -> list[Record]:
        return [asdict(each.cell) | {"message": each.message} for each in found]

    changes = [
        {"workflow": each.workflow, "path": each.path, "change": each.kind, "diff": each.diff} for each in plan.changes
    ]
    refusal = {"error": "\n".join(map(str, plan.problems))} if plan.problems else {}
    return {"changes": changes, "problems": remarks(plan.problems), "notes": remarks(plan.notes), **refusal}


def _show(plan: "ImportPlan", dry_run: bool) -> None:
    for note in plan.notes:
        warn(f"Note: {note}")
    if plan.problems:
        warn("\n".join([*map(str, plan.problems), "Nothing was imported."]))
        return
    changes = [each for each in plan.changes if each.kind != "same"]
    for change in changes:
        say(f"{change.kind:8} {change.path}" + (f"\n{change.diff}\n" if dry_run and change.diff else ""))
    same = f"; {len(plan.changes) - len(changes):,} unchanged" if len(changes) < len(plan.changes) else ""
    if not changes:
        say(f"Nothing to import: {count(len(plan.changes), 'workflow')} unchanged.")
    elif dry_run:
        say(f"Would import {count(len(changes), 'workflow')}{same}.")
    else:
        say(f"Imported {count(len(changes), 'workflow')}{same}. Nothing is online until `dawnline apply`.")


def export_excel(
    file: _File,
    workflows: SomeWorkflows = None,
    folder: _Folder = None,
    language: Annotated[
        Literal["zh", "en"], Option(metavar="zh|en", help="The language of sheet names and headers.")
    ] = "zh",
    template: Annotated[bool, Option("--template", help="Write a workbook with one example, to fill in.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be exported.")] = False,
    json: Json = False,
) -> None:
    """Write the project's workflows, or some of them, to a workbook."""
    from dawnline.model.fields import local_path
    from dawnline.project.excel import exporter
    from dawnline.project.excel.sources import WorkflowSources
    from dawnline.project.load.file_sources import FolderSource

    local_path(str(file))
    if file.suffix.lower() != ".xlsx":
        raise InputError(
            f'"{file}" is where the workbook would go; give a name that ends in .xlsx, before any workflow'
        )
    if template and (workflows or folder is not None):
        raise InputError("--template has none of the project's workflows; remove it, or the choice of workflows")
    if template:
        export = exporter.Export(exporter.template(language), [], [])
    else:
        export = exporter.export_workbook(
            WorkflowSources(FolderSource(CliContext().root)), language, workflows or (), folder
        )
    check_free(str(file), target := file.resolve())
    if not dry_run:
        replace_files({target: export.workbook})
    for note in export.notes:
        warn(f"Note: {note}")
    what = "the template" if template else count(len(export.workflows), "workflow")
    answer = {"file": str(file), "workflows": export.workflows, "notes": export.notes}
    print_result(answer, f"{'Would write' if dry_run else 'Wrote'} {what} to {file}.", json=json)


IMPORT = CommandGroup("import", "Write workflow files from a workbook.", {"excel": import_excel})


EXPORT = CommandGroup("export", "Write workflows to a workbook.", {"excel": export_excel})
