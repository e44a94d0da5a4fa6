"""What importing a workbook would do to a project's files."""

import hashlib
import posixpath
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import unified_diff
from typing import Literal

from dawnline.errors import InputError
from dawnline.model.diagnostics import CellLocation, Diagnostic
from dawnline.project.excel.checks import check_import
from dawnline.project.excel.diagnostics import Remarks, in_order
from dawnline.project.excel.merge import merged_text
from dawnline.project.excel.reader import read_rows
from dawnline.project.excel.rows_to_workflows import Decoder
from dawnline.project.excel.sources import WorkflowSources, clean_folder, folder_of, from_workflows, select
from dawnline.project.excel.workflow_builder import WorkflowBuilder
from dawnline.project.problems import ProjectError
from dawnline.project.root import WORKFLOWS_FOLDER
from dawnline.project.yaml.documents import MAX_YAML_BYTES
from dawnline.project.yaml.nodes import SourceFile
from dawnline.project.yaml.patch import rewrite

ChangeKind = Literal["new", "changed", "moved", "same"]

_LONGEST_NAME_BYTES = 250


@dataclass(frozen=True)
class ImportChange:
    workflow: str
    place: CellLocation
    path: str
    text: str
    old_path: str | None = None
    old_text: str = ""

    @property
    def kind(self) -> ChangeKind:
        if self.old_path != self.path:
            return "new" if self.old_path is None else "moved"
        return "same" if self.text == self.old_text else "changed"

    @property
    def diff(self) -> str:
        old, new = _lines(self.old_text), _lines(self.text)
        return "\n".join(unified_diff(old, new, self.old_path or "/dev/null", self.path, lineterm=""))


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


@dataclass(frozen=True)
class ImportPlan:
    changes: list[ImportChange] = field(default_factory=list)
    """One for each workflow, unless there are problems."""
    problems: list[Diagnostic] = field(default_factory=list)
    notes: list[Diagnostic] = field(default_factory=list)

    @property
    def files(self) -> dict[str, bytes | None]:
        """What each file is to hold. None removes it."""
        files: dict[str, bytes | None] = {each.path: each.text.encode() for each in self.changes if each.kind != "same"}
        return files | {str(each.old_path): None for each in self.changes if each.kind == "moved"}

    @property
    def replaces(self) -> dict[str, str | None]:
        """The SHA-256 that each of those has now. None if it does not exist."""
        before = {each.old_path: hashlib.sha256(each.old_text.encode()).hexdigest() for each in self.changes}
        return {path: before.get(path) for path in self.files}


def plan_import(
    sources: WorkflowSources, workbook: bytes, names: Collection[str] = (), folder: str | None = None, into: str = ""
) -> ImportPlan:
    """`names` and `folder` choose among the workbook's workflows. A new one without a folder goes `into` that."""
    remarks, into = Remarks(), clean_folder(from_workflows(into))
    try:
        rows = read_rows(workbook, remarks)
    except InputError as error:
        return ImportPlan(problems=[Diagnostic.at_cell(CellLocation(), str(error))])
    changes: list[ImportChange] = []
    # Without a sheet, a column or a cell, most of what is left would look wrong too.
    if not remarks.problems:
        sketches = Decoder(rows, sources.has_file, sources.loader.space.form.timezone, remarks).decode()
        if not (sketches or remarks.problems):
            remarks.refuse(CellLocation(), "the workbook has no workflows; add a row for each to its first sheet")
        chosen = select({name: each.folder for name, each in sketches.items()}, names, folder, "the workbook")
        for name in chosen:
            try:
                changes.append(_change(sources, sketches[name], into, remarks))
            except InputError as error:
                remarks.refuse(sketches[name].row.place("workflow"), str(error))
        by_path = {each.path: sketches[each.workflow] for each in changes}
        moved = [str(each.old_path) for each in changes if each.kind == "moved"]
        remarks.problems += check_import(sources, by_path, moved)
    return ImportPlan([] if remarks.problems else changes, in_order(remarks.problems), in_order(remarks.notes))


def _change(sources: WorkflowSources, sketch: WorkflowBuilder, into: str, remarks: Remarks) -> ImportChange:
    name, place, old_path = sketch.name, sketch.row.place("workflow"), sources.path_of(sketch.name)
    if old_path and sketch.folder in ("", clean_folder(folder_of(old_path))):
        path = old_path
    else:
        file = posixpath.basename(old_path or f"{name}.yaml")
        path = posixpath.join(WORKFLOWS_FOLDER, sketch.folder or into, file)
    if not sketch.is_whole:
        return ImportChange(name, place, path, "", old_path)
    if len(name.encode()) > _LONGEST_NAME_BYTES:
        raise InputError(f"the name is too long for a file; use at most {_LONGEST_NAME_BYTES} bytes")
    old_text = ""
    if old_path:
        sources.loader.contents.source(old_path, MAX_YAML_BYTES)  # It refuses what is not UTF-8.
        old_text = sources.loader.contents.read(old_path).decode()
    try:
        text = merged_text(SourceFile(old_path or path, old_text), sketch.document())
    except ProjectError as error:
        remarks.note(place, f"its file is replaced as a whole, as it cannot be read: {error.problems[0]}")
        text = rewrite(SourceFile(path, ""), sketch.document())
    if len(text.encode()) > MAX_YAML_BYTES:
        raise InputError(f"its file would be over {MAX_YAML_BYTES // 2**20} MiB; move its scripts to files")
    return ImportChange(name, place, path, text, old_path, old_text)
