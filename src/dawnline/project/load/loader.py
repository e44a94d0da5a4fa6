"""Loads a project's files one at a time, and holds the loaded project."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from dawnline.connectors.registry import target_of
from dawnline.errors import InputError, NotFoundError, did_you_mean, error_of
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.space import Space
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import check_name
from dawnline.model.params.values import Value
from dawnline.model.yaml_nodes import YamlNode
from dawnline.project import root as layout
from dawnline.project.load.datasets import DatasetLibrary
from dawnline.project.load.file_reader import FileReader
from dawnline.project.load.file_sources import FileSource
from dawnline.project.load.space_file import SpaceFile, read_space
from dawnline.project.load.workflow_file import WorkflowFile, read_workflow
from dawnline.project.parse_cache import Auto, CachedEntry
from dawnline.project.problems import ProjectError
from dawnline.project.root import SPACE_FILE
from dawnline.project.yaml.validation import Validator
from dawnline.tasks.base import Context

if TYPE_CHECKING:
    from dawnline.project.load.stream_file import StreamFile

_T = TypeVar("_T")


@dataclass(frozen=True)
class Project:
    root: Path
    space: Space
    workflows: dict[str, WorkflowFile]
    contents: FileReader = field(repr=False, compare=False)
    library: DatasetLibrary = field(repr=False, compare=False)
    streams: dict[str, "StreamFile"] = field(default_factory=dict)

    @property
    def blobs(self) -> dict[str, bytes]:
        """The content of every script and listed file, by its SHA-256."""
        return self.contents.blobs

    def context(
        self, space: Space, workflow: str, task: str, slot: Slot, now: float, values: Mapping[str, Value]
    ) -> Context:
        """Builds the context for previewing a task without a server. `space` has its environment applied."""
        files = self.workflows[workflow].definition.files

        def read(path: str) -> str:
            return self.blobs[files[path]].decode()

        names = space.name, workflow, task
        return Context(slot, now, values, space.workdir, str(self.root), *names, read, target=partial(target_of, space))

    def find(self, workflow: str) -> WorkflowFile:
        return find_workflow(workflow, self.workflows)


def find_workflow(name: str, workflows: Mapping[str, _T]) -> _T:
    if name not in workflows:
        raise NotFoundError(Message("project.no_workflow", name=name, remedy=did_you_mean(name, workflows)))
    return workflows[name]


def workflow_name(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


class Loader:
    """Loads a project's files one at a time, and collects the problems of their YAML and their keys."""

    def __init__(self, source: FileSource) -> None:
        self._source = source
        self.problems: list[Diagnostic] = []
        self.contents = FileReader(source)

    @cached_property
    def space(self) -> SpaceFile:
        root = self._source.root
        misspelt = filter(self._source.is_file, layout.SPACE_FILE_MISSPELLINGS)
        if name := layout.misspelt_space_file(root) if root else next(misspelt, None):
            self._report(name, Message("project.misspelt_space_file", space_file=SPACE_FILE))
        return read_space(root, *self._document(SPACE_FILE))

    @cached_property
    def library(self) -> DatasetLibrary:
        return DatasetLibrary(self.space, self.contents)

    def read_library(self, before: Mapping[str, CachedEntry]) -> None:
        """Reads the datasets and transforms. Call it before loading any workflow."""
        found = {folder: self._paths(folder) for folder in self.library.paths}
        self.problems += self.library.read(found, before)

    def streams(self) -> dict[str, "StreamFile"]:
        found: dict[str, StreamFile] = {}
        for path in self._paths(layout.STREAMS_FOLDER):
            from dawnline.project.load.stream_file import read_stream  # It imports sqlglot, which is slow.

            self._check_name(path, "stream")
            file = read_stream(*self._document(path), self.space, self.contents)
            if (first := found.setdefault(workflow_name(path), file)) is not file:
                self.report_duplicate_name(path, first.path)
        return found

    def workflow_paths(self) -> list[str]:
        return self._paths(layout.WORKFLOWS_FOLDER)

    def _paths(self, folder: str) -> list[str]:
        try:
            for name, is_folder in self._source.listing("").items():
                if is_folder and name != folder and name.lower() == folder:
                    self._report(name, Message("project.folder_case", folder=folder))
            paths = self._source.match(f"{folder}/**")
        except InputError as error:
            raise ProjectError([*self.problems, Diagnostic.at_line(folder, 1, str(error))]) from None
        return [path for path in paths if path.lower().endswith(layout.YAML_SUFFIXES)]

    def workflow(self, path: str) -> WorkflowFile:
        self._check_name(path, "workflow")
        return read_workflow(workflow_name(path), path, self.library, self.problems, {})

    def workflow_again(self, path: str, auto: Auto | None) -> WorkflowFile:
        """Reloads a workflow whose problems and size are already counted. `auto` is its `depends_on: auto` result."""
        return read_workflow(workflow_name(path), path, self.library, [], auto or {}, is_counted=True)

    def report_duplicate_name(self, path: str, first: str) -> None:
        self._report(path, Message("project.duplicate_name", first=first, name=workflow_name(first)))

    def _check_name(self, path: str, kind: str) -> None:
        if error := error_of(check_name, workflow_name(path)):
            self._report(path, Message(f"project.bad_{kind}_name", error=error))

    def _document(self, path: str) -> tuple[YamlNode, Validator]:
        validator = Validator(self.problems, self.contents.hints)
        self.contents.charge(path, (node := self.contents.document(path, validator)).size)
        return node, validator

    def _report(self, path: str, message: str) -> None:
        self.problems.append(Diagnostic.at_line(path, 1, message))
