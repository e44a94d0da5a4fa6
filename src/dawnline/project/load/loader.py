"""Loads a project's files into definitions."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from dawnline.connectors.registry import target_of
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.space import Space
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import check_name
from dawnline.model.params.values import Value
from dawnline.project.cache.parse_cache import Auto, CachedEntry
from dawnline.project.load.datasets import DatasetLibrary
from dawnline.project.load.file_reader import FileReader
from dawnline.project.load.file_sources import FileSource
from dawnline.project.load.space_file import SpaceFile, read_space
from dawnline.project.load.workflow_file import WorkflowFile, read_workflow
from dawnline.project.problems import NameSuggestions, ProjectError
from dawnline.project.root import (
    DATASETS_FOLDER,
    SPACE_FILE,
    SPACE_FILE_MISSPELLINGS,
    STREAMS_FOLDER,
    TRANSFORMS_FOLDER,
    WORKFLOWS_FOLDER,
    YAML_SUFFIXES,
    misspelt_space_file,
)
from dawnline.project.yaml.documents import MAX_YAML_BYTES, read_document
from dawnline.project.yaml.nodes import SourceFile, YamlNode
from dawnline.project.yaml.validation import Validator
from dawnline.tasks.base import Context

if TYPE_CHECKING:
    from dawnline.project.load.stream_file import StreamFile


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
        if workflow not in self.workflows:
            raise no_workflow(workflow, self.workflows)
        return self.workflows[workflow]


def no_workflow(name: str, known: Iterable[str]) -> NotFoundError:
    return NotFoundError(Message("project.no_workflow", name=name, remedy=did_you_mean(name, known)))


def workflow_name(path: str) -> str:
    return posixpath.basename(path).rpartition(".")[0]


def _no_charge(_path: str, _size: int) -> None:
    """Replaces `FileReader.charge` for a file whose size is counted elsewhere."""


class Loader:
    """Loads a project's files one at a time, and collects the problems of their YAML and their keys."""

    def __init__(self, source: FileSource) -> None:
        self._source = source
        self._hints = NameSuggestions()
        self.problems: list[Diagnostic] = []
        self.contents = FileReader(source, self._hints)

    @cached_property
    def space(self) -> SpaceFile:
        root = self._source.root
        misspelt = filter(self._source.is_file, SPACE_FILE_MISSPELLINGS)
        if name := misspelt_space_file(root) if root else next(misspelt, None):
            self._report(name, Message("project.misspelt_space_file", space_file=SPACE_FILE))
        validator = Validator(self.problems, self._hints)
        document = self._document(SPACE_FILE, validator, self.contents.charge)
        return read_space(root, document, validator)

    @cached_property
    def library(self) -> DatasetLibrary:
        def document(path: str, validator: Validator) -> YamlNode:
            return self._document(path, validator, _no_charge)

        return DatasetLibrary(self.space, self.contents, document, self._hints)

    def read_library(self, before: Mapping[str, CachedEntry]) -> None:
        """Reads the datasets and transforms. Call it before loading any workflow."""
        found = {folder: self._paths(folder) for folder in (DATASETS_FOLDER, TRANSFORMS_FOLDER)}
        self.problems += self.library.read(found, before)

    def streams(self) -> dict[str, "StreamFile"]:
        found: dict[str, StreamFile] = {}
        for path in self._paths(STREAMS_FOLDER):
            from dawnline.project.load.stream_file import read_stream  # It imports sqlglot, which is slow.

            validator, name = Validator(self.problems, self._hints), workflow_name(path)
            try:
                check_name(name)
            except InputError as error:
                self._report(path, Message("project.bad_stream_name", error=error))
            file = read_stream(
                self._document(path, validator, self.contents.charge), self.space, self.contents, validator
            )
            if (first := found.setdefault(name, file)) is not file:
                self.report_duplicate_name(path, first.path)
        return found

    def workflow_paths(self) -> list[str]:
        return self._paths(WORKFLOWS_FOLDER)

    def _paths(self, folder: str) -> list[str]:
        try:
            for name, is_folder in self._source.listing("").items():
                if is_folder and name != folder and name.lower() == folder:
                    self._report(name, Message("project.folder_case", folder=folder))
            paths = self._source.match(f"{folder}/**")
        except InputError as error:
            raise ProjectError([*self.problems, Diagnostic.at_line(folder, 1, str(error))]) from None
        return [path for path in paths if path.lower().endswith(YAML_SUFFIXES)]

    def workflow(self, path: str) -> WorkflowFile:
        try:
            check_name(workflow_name(path))
        except InputError as error:
            self._report(path, Message("project.bad_workflow_name", error=error))
        return self._workflow(path, Validator(self.problems, self._hints), self.contents.charge, {})

    def workflow_again(self, path: str, auto: Auto | None) -> WorkflowFile:
        """Loads a workflow whose problems and size are already counted. `auto` is what `depends_on: auto` means."""
        return self._workflow(path, Validator([], self._hints), _no_charge, auto or {})

    def report_duplicate_name(self, path: str, first: str) -> None:
        self._report(path, Message("project.duplicate_name", first=first, name=workflow_name(first)))

    def _workflow(
        self, path: str, validator: Validator, charge: Callable[[str, int], None], auto: Auto
    ) -> WorkflowFile:
        document = self._document(path, validator, charge)
        return read_workflow(workflow_name(path), document, self.library, validator, charge, auto)

    def _document(self, path: str, validator: Validator, charge: Callable[[str, int], None]) -> YamlNode:
        """A file that cannot be read counts as an empty file in which every key is invalid."""
        try:
            node = read_document(self.contents.source(path, MAX_YAML_BYTES), validator.problems, validator.invalid_keys)
        except ProjectError as error:
            validator.problems += error.problems
        except InputError as error:
            validator.problems.append(Diagnostic.at_line(path, 1, str(error)))
        else:
            charge(path, node.size)
            return node
        validator.invalid_keys.add(())
        return YamlNode(SourceFile(path, ""), 1, {})

    def _report(self, path: str, message: str) -> None:
        self.problems.append(Diagnostic.at_line(path, 1, message))
