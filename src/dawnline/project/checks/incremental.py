"""Checking a whole project while loading only those workflows that its receipt cannot vouch for.

A workflow is made from its file, dawnline.yaml, the files that it names, and the datasets and transforms that it
asks for. If those are as they were when it was found sound, so is it. Only `depends_on: auto` can then change it, and
only the checks between workflows can find fault with it.
"""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dawnline.errors import InputError
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.diagnostics import Diagnostic
from dawnline.project.cache.parse_cache import Call, Claim, Need, ParseCache, Signature, Tables, WorkflowOutline
from dawnline.project.checks.checker import LineLocator, WorkflowChecks
from dawnline.project.checks.dependencies import DependencyChecks
from dawnline.project.load.datasets import DatasetLibrary
from dawnline.project.load.file_reader import TooLargeError, Unsaved
from dawnline.project.load.loader import Loader, Project, WorkflowFile, no_workflow, workflow_name
from dawnline.project.load.table_producers import TableProducers, tables_of
from dawnline.project.problems import InvalidKeys, NameSuggestions, ProjectError
from dawnline.project.root import DATASETS_FOLDER, SPACE_FILE, STREAMS_FOLDER, WORKFLOWS_FOLDER, name_in
from dawnline.project.yaml.documents import MAX_YAML_BYTES

_NO_DOUBTS = InvalidKeys()


class PublishedWorkflow(NamedTuple):
    """What a server is sent of a workflow."""

    canonical: str
    files: dict[str, str]


class IncrementalCheck:
    """It finds what `check_project` does, and keeps no more of each workflow than its outline and its JSON."""

    def __init__(self, root: Path, before: ParseCache | None, is_copy: bool, unsaved: Unsaved | None = None) -> None:
        self._loader = loader = Loader(root, is_copy, unsaved)
        self._hints = NameSuggestions()
        self._locator = LineLocator(loader.contents.blobs)
        self._published: dict[str, PublishedWorkflow] = {}
        self._doubts: dict[str, InvalidKeys] = {}
        self._manifests: dict[tuple[tuple[str, ...], tuple[str, ...]], str] = {}
        self.contents = loader.contents
        self.workflows: dict[str, WorkflowOutline] = {}
        self.problems: list[Diagnostic] = []
        try:
            self.space = loader.space.space
            self._own_checks = WorkflowChecks(self.space, loader.contents.blobs.get, self._hints)
            self._settings = self.space.model_dump(mode="json", by_alias=True)
            usable = before if before and self._has_same_space(before) else None
            loader.read_library(usable.shelved if usable else {})
            self._take_workflows(usable)
            self.streams = loader.streams()
        except TooLargeError as error:
            if before:  # Which file goes past the limit depends on the order of reading, which a receipt changes.
                raise
            raise ProjectError([*loader.problems, error.problem]) from None
        self.problems_of_form = list(loader.problems)
        self._settle_auto()
        self._check_together()
        self.problems[:0] = self.problems_of_form
        seen, folders = self.contents.seen, self.contents.folders.seen
        shelved, is_well_formed = loader.library.shelved, not self.problems_of_form
        self.cache = ParseCache(str(root), seen, folders, self._settings, self.workflows, shelved, is_well_formed)

    @property
    def loaded(self) -> Collection[str]:
        """The workflows for which the receipt has not been enough."""
        return self._published.keys()

    def find(self, workflow: str) -> WorkflowOutline:
        if workflow not in self.workflows:
            raise no_workflow(workflow, self.workflows)
        return self.workflows[workflow]

    def published(self, workflow: str) -> PublishedWorkflow:
        if workflow not in self._published:
            definition = self._again(workflow).definition
            self._published[workflow] = PublishedWorkflow(definition.canonical, definition.files)
        return self._published[workflow]

    def files_of(self, outline: WorkflowOutline) -> dict[str, str]:
        """The digest of each script and listed file that a workflow names."""
        return self.contents.manifest(outline.scripts, outline.patterns)

    @property
    def library(self) -> DatasetLibrary:
        return self._loader.library

    @property
    def library_files(self) -> set[str]:
        """The paths of the datasets and transforms, and of their SQL. Any may bear on any workflow."""
        return self._loader.library.files

    def problems_for(self, names: Collection[str]) -> list[Diagnostic]:
        """With names, not those that are only others', unless they could hide what `auto` stands for."""
        if not (self.problems and names) or any(self.find(name).auto is not None for name in names):
            return self.problems
        used = {path for outline in self.workflows.values() for path in self.files_of(outline)} | self.library_files
        used.update(path for each in self.streams.values() for path in (each.path, *each.inputs))
        own = set[str]().union(*(self.inputs_of(self.find(name)) for name in names))

        def is_unrelated(path: str) -> bool:
            name = name_in(WORKFLOWS_FOLDER, path)
            return path not in own and (path in used if name is None else name not in names)

        return [problem for problem in self.problems if not is_unrelated(problem.file)]

    def problems_of_streams(self, names: Collection[str]) -> list[Diagnostic]:
        own = {path for name in names for path in (SPACE_FILE, self.streams[name].path, *self.streams[name].inputs)}
        return [each for each in self.problems if each.file in own or name_in(STREAMS_FOLDER, each.file) in names]

    def inputs_of(self, outline: WorkflowOutline) -> set[str]:
        """The paths of all that a workflow is made from, but for its own file and the space's."""
        named = {*self.files_of(outline), *self.library.files_named(outline.answers)}
        # Any dataset that has a problem may be that of a table which it writes.
        return named.union(self.library.paths[DATASETS_FOLDER].values() if outline.answers else ())

    def users_of(self, paths: set[str]) -> Iterator[str]:
        """The files of the workflows, streams, datasets and transforms that name one of these."""
        yield from (each.path for each in self.streams.values() if paths.intersection(each.inputs))
        library = self.library
        for outline in self.workflows.values():
            if paths & {*self.files_of(outline), *library.files_named(outline.answers)}:
                yield outline.path
        for path, shelved in library.shelved.items():
            if path not in paths and paths & library.files_named(shelved.answers):
                yield path

    def part(self, workflow: str) -> Project:
        """The project with one workflow, loaded whole."""
        root = Path(self.cache.root)
        return Project(root, self.space, {workflow: self._again(workflow)}, self.contents, self.library)

    def _again(self, workflow: str) -> WorkflowFile:
        outline = self.workflows[workflow]
        return self._loader.workflow_again(outline.path, outline.auto)

    def _has_same_space(self, before: ParseCache) -> bool:
        digest = self.contents.seen.get(SPACE_FILE)
        return digest is not None and (digest, self._settings) == (before.files.get(SPACE_FILE), before.space)

    def _take_workflows(self, before: ParseCache | None) -> None:
        for path in self._loader.workflow_paths():
            name = workflow_name(path)
            if first := self.workflows.get(name):
                self._loader.workflow(path)
                self._loader.report_namesake(path, first.path)
            else:
                self.workflows[name] = (before and self._recall(before, name, path)) or self._load(path)

    def _recall(self, before: ParseCache, name: str, path: str) -> WorkflowOutline | None:
        outline = before.workflows.get(name)
        if outline is None or not outline.is_sound or outline.path != path:
            return None
        try:
            self.contents.read(path, MAX_YAML_BYTES)
            if self.contents.seen[path] != before.files.get(path):
                return None
            if self._manifest(outline.scripts, outline.patterns) != outline.manifest:
                return None
        except InputError:  # Loading it says where and why.
            return None
        if outline.answers and not self._loader.library.has_same(outline.answers):
            return None
        self.contents.charge(path, outline.size)
        return outline

    def _manifest(self, scripts: Sequence[str], patterns: Sequence[str]) -> str:
        key = tuple(scripts), tuple(patterns)
        if key not in self._manifests:
            files = self.contents.manifest(scripts, patterns)
            self._manifests[key] = hashlib.sha256(json.dumps(files).encode()).hexdigest() if files else ""
        return self._manifests[key]

    def _load(self, path: str) -> WorkflowOutline:
        reported = len(self._loader.problems)
        file = self._loader.workflow(path)
        subject, definition = file.subject, file.definition
        problems = [self._locator.locate(each, file) for each in self._own_checks.findings(subject)]
        self.problems += problems
        self._published[file.name] = PublishedWorkflow(definition.canonical, definition.files)
        if file.doubts.lost:
            self._doubts[file.name] = file.doubts
        return WorkflowOutline(
            path=path,
            digest=definition.digest,
            is_sound=not (problems or file.doubts.lost or self._loader.problems[reported:]),
            size=file.size,
            scripts=file.scripts,
            patterns=file.patterns,
            manifest=self._manifest(file.scripts, file.patterns),
            renamed_from=subject.renamed_from,
            tasks=list(subject.tasks),
            former_tasks=[name for name in definition.workflow.current_names if name not in subject.tasks],
            timing=definition.workflow.timing if subject.timetable else None,
            needs=list(subject.needs),
            calls=subject.calls,
            signature=subject.signature,
            claims=subject.claims,
            started_by=subject.started_by,
            is_scheduled=subject.is_scheduled,
            answers=file.answers,
            tables=None if file.early_trace is None and file.auto is None else _tables(file),
            auto=file.auto,
        )

    def _settle_auto(self) -> None:
        automatic = {name: each.auto for name, each in self.workflows.items() if each.auto is not None}
        if not automatic:
            return
        tables = {name: each.tables or self._trace(name) for name, each in self.workflows.items()}
        suppliers = TableProducers({peer.name: peer for peer in self._peers()}, tables)
        for name, before in automatic.items():
            if (auto := suppliers.auto(name, before)) != before:
                outline = self.workflows[name]
                file = self._loader.workflow_again(outline.path, auto)
                definition, needs = file.definition, list(file.subject.needs)
                self._published[name] = PublishedWorkflow(definition.canonical, definition.files)
                self.workflows[name] = outline._replace(digest=definition.digest, needs=needs, auto=auto)

    def _trace(self, workflow: str) -> Tables:
        tables = _tables(self._again(workflow))
        self.workflows[workflow] = self.workflows[workflow]._replace(tables=tables)
        return tables

    def _peers(self) -> list["_Peer"]:
        space = self.space.name
        return [_Peer(space, name, each, self._doubts.get(name, _NO_DOUBTS)) for name, each in self.workflows.items()]

    def _check_together(self) -> None:
        space, peers = self.space.name, self._peers()
        settled = {(space, name) for name in self.workflows if name not in self._published}
        load = lru_cache(maxsize=1)(self._again)
        for finding in DependencyChecks(space, peers, None, self._hints, settled).findings():
            outline = self.workflows[finding.workflow]
            self.problems.append(self._locator.locate(finding, load(finding.workflow)))
            self.workflows[finding.workflow] = outline._replace(is_sound=False)


def _tables(file: WorkflowFile) -> Tables:
    return tables_of(file.definition.workflow, file.trace)


def survey_project(
    root: Path, before: ParseCache | None = None, *, is_copy: bool = False, unsaved: Unsaved | None = None
) -> IncrementalCheck:
    """Raises only a problem that ends the reading. The others are in `problems`."""
    try:
        return IncrementalCheck(root, before, is_copy, unsaved)
    except TooLargeError:
        return IncrementalCheck(root, None, is_copy, unsaved)


@dataclass(slots=True)
class _Peer:
    """An outline, as the checks between workflows see it."""

    space: str
    name: str
    outline: WorkflowOutline
    doubts: InvalidKeys
    _names: set[str] | None = None

    @property
    def renamed_from(self) -> Sequence[str]:
        return self.outline.renamed_from

    @property
    def tasks(self) -> Collection[str]:
        return self.outline.tasks

    @property
    def needs(self) -> Iterator[Need]:
        return iter(self.outline.needs)

    @property
    def calls(self) -> Sequence[Call]:
        return self.outline.calls

    @property
    def signature(self) -> Signature:
        return self.outline.signature

    @property
    def claims(self) -> Sequence[Claim]:
        return self.outline.claims

    @property
    def started_by(self) -> Sequence[str]:
        return self.outline.started_by

    @property
    def is_scheduled(self) -> bool:
        return self.outline.is_scheduled

    @property
    def timetable(self) -> Timetable | None:
        return None if self.outline.timing is None else _timetable(self.outline.timing)

    def answers_to(self, task: str) -> bool:
        if self._names is None:
            self._names = {*self.outline.tasks, *self.outline.former_tasks}
        return task in self._names


@lru_cache(maxsize=2048)
def _timetable(timing: str) -> Timetable:
    return Workflow.model_validate(json.loads(timing) | {"tasks": {}}).timetable
