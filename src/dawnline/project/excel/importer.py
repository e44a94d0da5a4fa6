"""Plans an import: checks the project as the import would leave it, and traces each problem back to its cell."""

import hashlib
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from functools import cached_property
from typing import Literal

from dawnline.errors import InputError
from dawnline.messages import Message, code_of
from dawnline.model.diagnostics import CellLocation, Diagnostic
from dawnline.model.fields import Keys, quote
from dawnline.model.yaml_nodes import SourceFile, YamlNode
from dawnline.project.excel.merge import merged_text
from dawnline.project.excel.reader import read_rows
from dawnline.project.excel.rows import Remarks, in_order, to_yaml
from dawnline.project.excel.rows_to_workflows import Decoder
from dawnline.project.excel.sources import WorkflowSources, clean_folder, folder_of, from_workflows, select
from dawnline.project.excel.workflow_builder import WorkflowBuilder
from dawnline.project.problems import InvalidKeys, ProjectError, without_suggestions
from dawnline.project.root import WORKFLOWS_FOLDER
from dawnline.project.yaml.documents import MAX_YAML_BYTES, read_document
from dawnline.project.yaml.patch import rewrite
from dawnline.tasks.registry import task_types

ChangeKind = Literal["new", "changed", "moved", "same"]

_LONGEST_NAME_BYTES = 250
_NAME_PROBLEMS = {
    "yaml.unknown_key",
    *(f"definitions.{each}" for each in ("not_a_variable", "reserved_prefix", "system_name", "process_variable")),
}
"""The codes of the problems that are about a key's name, not its value."""
_QUOTED = re.compile(r'"([^"]+)"')


@dataclass(frozen=True)
class ImportChange:
    workflow: str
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
        texts = (self.old_text, self.text)
        old, new = (text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else [] for text in texts)
        return "\n".join(unified_diff(old, new, self.old_path or "/dev/null", self.path, lineterm=""))


@dataclass
class ImportPlan(Remarks):
    changes: list[ImportChange] = field(default_factory=list)
    """One for each workflow, unless there are problems."""

    @property
    def files(self) -> dict[str, bytes | None]:
        """The new content of each changed file. None removes the file."""
        files: dict[str, bytes | None] = {each.path: each.text.encode() for each in self.changes if each.kind != "same"}
        return files | {str(each.old_path): None for each in self.changes if each.kind == "moved"}

    @property
    def replaces(self) -> dict[str, str | None]:
        """The SHA-256 that each changed file has now. None if it does not exist."""
        before = {each.old_path: hashlib.sha256(each.old_text.encode()).hexdigest() for each in self.changes}
        return {path: before.get(path) for path in self.files}


def plan_import(
    sources: WorkflowSources, workbook: bytes, names: Collection[str] = (), folder: str | None = None, into: str = ""
) -> ImportPlan:
    """`names` and `folder` choose among the workbook's workflows. New workflows without a folder go to `into`."""
    remarks, into = Remarks(), clean_folder(from_workflows(into))
    try:
        rows = read_rows(workbook, remarks)
    except InputError as error:
        return ImportPlan(problems=[Diagnostic.at_cell(CellLocation(), str(error))])
    changes: list[ImportChange] = []
    # If a sheet, a column or a cell is unreadable, decoding the rest would report many false problems.
    if not remarks.problems:
        builders = Decoder(sources.has_file, remarks).decode(rows, sources.loader.space.form.timezone)
        if not (builders or remarks.problems):
            remarks.refuse(CellLocation(), Message("excel.no_workflows"))
        chosen = select({name: each.folder for name, each in builders.items()}, names, folder, "the workbook")
        for name in chosen:
            try:
                changes.append(_change(sources, builders[name], into, remarks))
            except InputError as error:
                remarks.refuse(builders[name].row.place("workflow"), str(error))
        by_path = {each.path: builders[each.workflow] for each in changes}
        moved = [str(each.old_path) for each in changes if each.kind == "moved"]
        remarks.problems += _check_import(sources, by_path, moved)
    return ImportPlan(in_order(remarks.problems), in_order(remarks.notes), [] if remarks.problems else changes)


def _change(sources: WorkflowSources, builder: WorkflowBuilder, into: str, remarks: Remarks) -> ImportChange:
    name, old_path = builder.name, sources.path_of(builder.name)
    if old_path and builder.folder in ("", clean_folder(folder_of(old_path))):
        path = old_path
    else:
        file = posixpath.basename(old_path or f"{name}.yaml")
        path = posixpath.join(WORKFLOWS_FOLDER, builder.folder or into, file)
    if not builder.is_complete:
        return ImportChange(name, path, "", old_path)
    if len(name.encode()) > _LONGEST_NAME_BYTES:
        raise InputError(Message("excel.long_name", most=_LONGEST_NAME_BYTES))
    old_text = ""
    if old_path:
        sources.loader.contents.source(old_path, MAX_YAML_BYTES)  # Refuses text that is not UTF-8.
        old_text = sources.loader.contents.read(old_path).decode()
    try:
        text = merged_text(SourceFile(old_path or path, old_text), builder.document())
    except ProjectError as error:
        remarks.note(builder.row.place("workflow"), Message("excel.file_replaced", cause=error.problems[0]))
        text = rewrite(SourceFile(path, ""), builder.document())
    if len(text.encode()) > MAX_YAML_BYTES:
        raise InputError(Message("excel.file_too_large", size=MAX_YAML_BYTES // 2**20))
    return ImportChange(name, path, text, old_path, old_text)


@dataclass
class _Candidate:
    """The text that is checked instead of a workflow's file. Each line has one value, so a line identifies a cell."""

    builder: WorkflowBuilder

    @cached_property
    def text(self) -> str:
        return to_yaml(self.builder.document(), indent=0)

    @cached_property
    def values(self) -> dict[int, tuple[Keys, object]]:
        try:
            root = read_document(SourceFile("", self.text), [], InvalidKeys())
        except ProjectError:
            return {}
        return {node.line: (keys, node.value) for keys, node in _walk(root, ())}

    @cached_property
    def mentions(self) -> dict[str, CellLocation]:
        """The first cell that has each text, such as a script's path."""
        texts = ((keys, value) for keys, value in reversed(self.values.values()) if isinstance(value, str))
        return {value.removeprefix("./"): self.builder.origin(keys) for keys, value in texts}

    def remark(self, problem: Diagnostic) -> Diagnostic:
        keys, _ = self.values.get(problem.line, ((), None))
        message, place = problem.message, self.builder.origin(keys)
        if keys in self.builder.name_origins and code_of(message) in _NAME_PROBLEMS and quote(str(keys[-1])) in message:
            place = self.builder.name_origins[keys]
        is_missing_file = code_of(message) == "project.no_file" and without_suggestions(message) == message
        kind = task_types().get(str(keys[2])) if keys[3:] == ("file",) else None
        if kind and kind.display.language == "shell" and is_missing_file:
            message += Message("excel.maybe_a_command")
        return Diagnostic.at_cell(place, message)


def _walk(node: YamlNode, keys: Keys) -> Iterator[tuple[Keys, YamlNode]]:
    yield keys, node
    for key, child in enumerate(node.value) if isinstance(node.value, list) else node.entries.items():
        yield from _walk(child, (*keys, key))


def _check_import(
    sources: WorkflowSources, builders: Mapping[str, WorkflowBuilder], removed: Collection[str]
) -> Iterator[Diagnostic]:
    """`builders` are by path. Ignores the problems that other files already have without the import."""
    candidates = {path: _Candidate(builder) for path, builder in builders.items()}
    unsaved: dict[str, bytes | None] = dict.fromkeys(removed)
    unsaved |= {path: each.text.encode() for path, each in candidates.items()}
    problems = sources.problems(unsaved)
    is_foreign = any(each.file not in candidates for each in problems)
    before = {(each.file, without_suggestions(each.message)) for each in sources.problems({})} if is_foreign else set()
    are_complete = all(each.is_complete for each in builders.values())
    for problem in problems:
        bare = without_suggestions(problem.message)
        message = problem.message if sources.sees_all else bare
        if candidate := candidates.get(problem.file):
            # Rows that were left out would cause many false problems.
            if candidate.builder.is_complete:
                yield candidate.remark(replace(problem, message=message))
        elif are_complete and (problem.file, bare) not in before:
            hidden = Message("excel.breaks_hidden_file")
            told = f"{problem.file}:{problem.line}: " + message if sources.sees(problem.file) else hidden
            yield Diagnostic.at_cell(_cause(problem, candidates.values()), told)


def _cause(problem: Diagnostic, candidates: Collection[_Candidate]) -> CellLocation:
    """For a problem in another file: the cell that names that file, or the workflow that the problem names."""
    words = {*_QUOTED.findall(problem.message), *re.findall(r"[\w.-]+", problem.message)}
    named = [each for each in candidates if each.builder.name in words]
    for candidate in (*named, *candidates):
        if place := candidate.mentions.get(problem.file):
            return place
    return named[0].builder.row.place("workflow") if named else CellLocation()
