"""Checking the project as an import would leave it, and tracing each problem back to its cell."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from dawnline.messages import code_of
from dawnline.model.diagnostics import CellLocation, Diagnostic
from dawnline.model.fields import Keys, quote
from dawnline.project.excel.cells import to_yaml
from dawnline.project.excel.sources import WorkflowSources
from dawnline.project.excel.workflow_builder import WorkflowBuilder
from dawnline.project.problems import InvalidKeys, ProjectError, without_suggestions
from dawnline.project.yaml.documents import read_document
from dawnline.project.yaml.nodes import SourceFile, YamlNode
from dawnline.tasks.registry import task_types

_QUOTED = re.compile(r'"([^"]+)"')


@dataclass
class _Candidate:
    """What is checked in the place of a workflow's file. It has one value on each line, so a line names a cell."""

    sketch: WorkflowBuilder

    @cached_property
    def text(self) -> str:
        return to_yaml(self.sketch.document(), indent=0)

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
        return {value.removeprefix("./"): self.sketch.origin(keys) for keys, value in texts}

    def remark(self, problem: Diagnostic) -> Diagnostic:
        keys, _ = self.values.get(problem.line, ((), None))
        message, place = problem.message, self.sketch.origin(keys)
        if keys in self.sketch.name_origins and _is_of_name(quote(str(keys[-1])), message):
            place = self.sketch.name_origins[keys]
        is_missing_file = code_of(message) == "project.no_file" and without_suggestions(message) == message
        kind = task_types().get(str(keys[2])) if keys[3:] == ("file",) else None
        if kind and kind.display.language == "shell" and is_missing_file:
            message += '; if the cell is the command itself, write false under "是否文件" or "Is file"'
        return Diagnostic.at_cell(place, message)


def _is_of_name(key: str, message: str) -> bool:
    starts = (f"unknown key {key}", *(f"{key} {verb}" for verb in ("is a ", "cannot name", "starts with")))
    return message.startswith(starts)


def _walk(node: YamlNode, keys: Keys) -> Iterator[tuple[Keys, YamlNode]]:
    yield keys, node
    for key, child in enumerate(node.value) if isinstance(node.value, list) else node.entries.items():
        yield from _walk(child, (*keys, key))


def check_import(
    sources: WorkflowSources, sketches: Mapping[str, WorkflowBuilder], removed: Collection[str]
) -> Iterator[Diagnostic]:
    """`sketches` are by path. A problem that another file has without the import is not the workbook's."""
    candidates = {path: _Candidate(sketch) for path, sketch in sketches.items()}
    unsaved: dict[str, bytes | None] = dict.fromkeys(removed)
    unsaved |= {path: each.text.encode() for path, each in candidates.items()}
    problems = sources.problems(unsaved)
    is_foreign = any(each.file not in candidates for each in problems)
    before = {(each.file, without_suggestions(each.message)) for each in sources.problems({})} if is_foreign else set()
    are_whole = all(each.is_whole for each in sketches.values())
    for problem in problems:
        bare = without_suggestions(problem.message)
        message = problem.message if sources.sees_all else bare
        if candidate := candidates.get(problem.file):
            # The rows that it has lost would be missed all over it.
            if candidate.sketch.is_whole:
                yield candidate.remark(replace(problem, message=message))
        elif are_whole and (problem.file, bare) not in before:
            hidden = "this would break a file that you may not see; ask a developer of the space"
            told = f"{problem.file}:{problem.line}: {message}" if sources.sees(problem.file) else hidden
            yield Diagnostic.at_cell(_cause(problem, candidates.values()), told)


def _cause(problem: Diagnostic, candidates: Collection[_Candidate]) -> CellLocation:
    """For a problem in another file: the cell that names that file, or the workflow that the problem names."""
    words = {*_QUOTED.findall(problem.message), *re.findall(r"[\w.-]+", problem.message)}
    named = [each for each in candidates if each.sketch.name in words]
    for candidate in (*named, *candidates):
        if place := candidate.mentions.get(problem.file):
            return place
    return named[0].sketch.row.place("workflow") if named else CellLocation()
