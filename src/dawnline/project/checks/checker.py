"""The project checker. It reads any `FileSource`, and loads only the workflows that the parse cache does not cover.

A workflow is built from its own file, dawnline.yaml, the files that it names, and the datasets and transforms that it
looks up. If none of these has changed since a successful check, the workflow is still valid by itself. Only
`depends_on: auto` and the checks between workflows must then be computed again.
"""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from dawnline.errors import InputError
from dawnline.gc_tuning import collecting_rarely
from dawnline.messages import Message, join
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.workflow import Definition, Workflow
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import quote
from dawnline.project.check_subjects import CheckedWorkflow, OutlinedWorkflow, WorkflowSummary
from dawnline.project.checks.dependencies import DependencyChecks
from dawnline.project.checks.uploads import check_space, check_upload
from dawnline.project.checks.workflows import check_workflow
from dawnline.project.load.file_reader import TooLargeError
from dawnline.project.load.file_sources import FileSource, FolderSource
from dawnline.project.load.loader import Loader, Project, find_workflow, workflow_name
from dawnline.project.load.task_lineage import TableProducers
from dawnline.project.load.workflow_file import LineLocator, WorkflowFile
from dawnline.project.parse_cache import ParseCache, WorkflowOutline
from dawnline.project.problems import InvalidKeys, NameSuggestions, ProjectError
from dawnline.project.root import DATASETS_FOLDER, SPACE_FILE, STREAMS_FOLDER, WORKFLOWS_FOLDER, name_in
from dawnline.project.yaml.documents import MAX_YAML_BYTES

_NO_INVALID_KEYS = InvalidKeys()


class PublishedWorkflow(NamedTuple):
    """The form in which a workflow is sent to a server."""

    canonical: str
    files: dict[str, str]


class ProjectCheck:
    """The result of checking a source. To save memory, it keeps only the outline and the JSON of each workflow."""

    def __init__(self, source: FileSource, before: ParseCache | None = None, *, keeps_files: bool = False) -> None:
        """With `keeps_files`, the loaded workflows are kept too, for a caller that will `load` them all.

        The check then skips the digests and signatures that only the cache needs, so `cache` must not be used.
        """
        self.source = source
        self._loader = loader = Loader(source)
        self._keeps_files = keeps_files
        self._files: dict[str, WorkflowFile] = {}
        self._hints = NameSuggestions()
        self._locator = LineLocator(loader.contents.blobs)
        self._uploads: dict[str, PublishedWorkflow] = {}
        self._invalid_keys: dict[str, InvalidKeys] = {}
        self._manifests: dict[tuple[tuple[str, ...], tuple[str, ...]], str] = {}
        self.contents = loader.contents
        self.workflows: dict[str, WorkflowOutline] = {}
        self.loaded: set[str] = set()
        """The workflows that the cache did not cover."""
        self.problems: list[Diagnostic] = []
        try:
            self.space, self.library = loader.space.space, loader.library
            settings = self.space.model_dump(mode="json", by_alias=True)
            digest = self.contents.seen.get(SPACE_FILE)
            has_same_space = before and digest and (digest, settings) == (before.files.get(SPACE_FILE), before.space)
            usable = before if has_same_space else None
            loader.read_library(usable.library if usable else {})
            for path in loader.workflow_paths():
                if first := self.workflows.get(name := workflow_name(path)):
                    loader.workflow(path)
                    loader.report_duplicate_name(path, first.path)
                else:
                    self.workflows[name] = (usable and self._cached_outline(usable, name, path)) or self._load(path)
            self.streams = loader.streams()
        except TooLargeError as error:
            if before:  # The cache changes the reading order, so the error may name the wrong file.
                raise
            raise ProjectError([*loader.problems, error.problem]) from None
        self.load_problems = list(loader.problems)
        self._resolve_auto()
        self._check_dependencies()
        self.problems[:0] = self.load_problems
        self.cache = ParseCache(
            root=str(source.root),
            files=self.contents.seen,
            folders=dict(source.listings),
            space=settings,
            workflows=self.workflows,
            library=loader.library.entries,
            is_well_formed=not self.load_problems,
        )

    def find(self, workflow: str) -> WorkflowOutline:
        return find_workflow(workflow, self.workflows)

    def published(self, workflow: str) -> PublishedWorkflow:
        if workflow not in self._uploads:
            definition = self._file(workflow).definition
            self._uploads[workflow] = PublishedWorkflow(definition.canonical, definition.files)
        return self._uploads[workflow]

    def files_of(self, outline: WorkflowOutline) -> dict[str, str]:
        """The digest of each script and listed file that a workflow names."""
        return self.contents.manifest(outline.scripts, outline.patterns)

    @property
    def library_files(self) -> set[str]:
        """The paths of the datasets and transforms, and of their SQL. Each may affect any workflow."""
        return self.library.files

    def problems_for(self, names: Collection[str]) -> list[Diagnostic]:
        """Returns the problems that block publishing these workflows, or all problems if none is named.

        Any problem blocks a workflow with `depends_on: auto`, because it could hide one of its upstream workflows.
        """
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
        """The paths of the files that a workflow is built from, except its own file and dawnline.yaml."""
        named = {*self.files_of(outline), *self.library.files_named(outline.answers)}
        # An invalid dataset could be the dataset of a table that the workflow writes.
        return named.union(self.library.paths[DATASETS_FOLDER].values() if outline.answers else ())

    def users_of(self, paths: set[str]) -> Iterator[str]:
        """Finds the workflow, stream, dataset and transform files that name one of these paths."""
        yield from (each.path for each in self.streams.values() if paths.intersection(each.inputs))
        library = self.library
        for outline in self.workflows.values():
            if paths & {*self.files_of(outline), *library.files_named(outline.answers)}:
                yield outline.path
        for path, entry in library.entries.items():
            if path not in paths and paths & library.files_named(entry.answers):
                yield path

    def load(self, names: Collection[str]) -> Project:
        """Returns the project with these workflows fully loaded."""
        files = {name: self._file(name) for name in names}
        return Project(self.source.root or Path(), self.space, files, self.contents, self.library, self.streams)

    def _file(self, workflow: str) -> WorkflowFile:
        outline = self.workflows[workflow]
        return self._files.get(workflow) or self._loader.workflow_again(outline.path, outline.auto)

    def _keep(self, file: WorkflowFile) -> str:
        """Returns the digest for the workflow's outline."""
        self.loaded.add(file.name)
        if self._keeps_files:
            self._files[file.name] = file
            return ""
        self._uploads[file.name] = PublishedWorkflow(file.definition.canonical, file.definition.files)
        return file.definition.digest

    def _cached_outline(self, before: ParseCache, name: str, path: str) -> WorkflowOutline | None:
        outline = before.workflows.get(name)
        if outline is None or not outline.is_valid or outline.path != path:
            return None
        try:
            self.contents.read(path, MAX_YAML_BYTES)
            if self.contents.seen[path] != before.files.get(path):
                return None
            if self._manifest(outline.scripts, outline.patterns) != outline.manifest:
                return None
        except InputError:  # Loading the workflow reports the problem with its line.
            return None
        if outline.answers and not self.library.has_same(outline.answers):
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
        findings = check_workflow(subject, self.space, self.contents.blobs.get, self._hints)
        problems = [self._locator.locate(each, file) for each in findings]
        self.problems += problems
        if file.invalid_keys.lost:
            self._invalid_keys[file.name] = file.invalid_keys
        return WorkflowOutline(
            path=path,
            digest=self._keep(file),
            is_valid=not (problems or file.invalid_keys.lost or self._loader.problems[reported:]),
            size=file.size,
            scripts=file.scripts,
            patterns=file.patterns,
            manifest=self._manifest(file.scripts, file.patterns),
            renamed_from=subject.renamed_from,
            tasks=list(subject.tasks),
            former_tasks=[name for name in definition.workflow.current_names if name not in subject.tasks],
            timing=definition.workflow.timing if subject.timetable else None,
            needs=subject.needs,
            calls=subject.calls,
            signature=((), (), ()) if self._keeps_files else subject.signature,
            claims=subject.claims,
            started_by=subject.started_by,
            is_scheduled=subject.is_scheduled,
            answers=file.answers,
            tables=None if file.early_trace is None and file.auto is None else file.tables,
            auto=file.auto,
        )

    def _resolve_auto(self) -> None:
        automatic = {name: each.auto for name, each in self.workflows.items() if each.auto is not None}
        if not automatic:
            return
        tables = {name: each.tables or self._file(name).tables for name, each in self.workflows.items()}
        for name, outline in self.workflows.items():
            if outline.tables is None:
                self.workflows[name] = outline._replace(tables=tables[name])
        producers = TableProducers({peer.name: peer for peer in self._summaries()}, tables)
        for name, before in automatic.items():
            if (auto := producers.auto(name, before)) != before:
                outline = self.workflows[name]
                file = self._loader.workflow_again(outline.path, auto)
                digest, needs = self._keep(file), file.subject.needs
                self.workflows[name] = outline._replace(digest=digest, needs=needs, auto=auto)

    def _summaries(self) -> list[WorkflowSummary]:
        if self._keeps_files:
            return [file.subject for file in self._files.values()]
        space, invalid_keys = self.space.name, self._invalid_keys
        return [
            OutlinedWorkflow(space, name, each, invalid_keys.get(name, _NO_INVALID_KEYS))
            for name, each in self.workflows.items()
        ]

    def _check_dependencies(self) -> None:
        space, peers = self.space.name, self._summaries()
        unchanged = {(space, name) for name in self.workflows if name not in self.loaded}
        load = lru_cache(maxsize=1)(self._file)
        for finding in DependencyChecks(space, peers, None, self._hints, unchanged).findings():
            outline = self.workflows[finding.workflow]
            self.problems.append(self._locator.locate(finding, load(finding.workflow)))
            self.workflows[finding.workflow] = outline._replace(is_valid=False)


def check_source(source: FileSource, before: ParseCache | None = None) -> ProjectCheck:
    """Raises only if a problem stops the reading. All other problems are in the result."""
    try:
        return ProjectCheck(source, before)
    except TooLargeError:
        return ProjectCheck(source)


def check_project(root: Path) -> Project:
    """Loads a whole project, or raises all its problems. Dependencies on other spaces are left to the server."""
    with collecting_rarely():
        check = ProjectCheck(FolderSource(root), keeps_files=True)
    if check.problems:
        raise ProjectError(check.problems)
    return check.load(check.workflows)


def check_definitions(
    space: Space,
    definitions: Mapping[str, Definition],
    read: Callable[[str], bytes],
    others: Mapping[tuple[str, str], Workflow],
    *,
    are_stored: bool = False,
) -> list[str]:
    """Checks uploaded definitions against `others`, which are the online workflows by space and name.

    `read` returns a file's content by its SHA-256, and raises LookupError or InputError if the file is missing.
    """

    @cache
    def blob(digest: str) -> bytes | None:
        try:
            return read(digest)
        except (LookupError, InputError):
            return None

    subjects = [
        CheckedWorkflow(space.name, name, each.workflow, each.files, _NO_INVALID_KEYS)
        for name, each in definitions.items()
    ]
    online = [CheckedWorkflow(*address, workflow, {}, _NO_INVALID_KEYS) for address, workflow in others.items()]
    hints = NameSuggestions()
    findings = [replace(each, workflow=subject.name) for subject in subjects for each in check_upload(subject, blob)]
    for subject in subjects:
        findings += (replace(each, workflow=subject.name) for each in check_workflow(subject, space, blob, hints))
    findings += DependencyChecks(space.name, subjects, online, hints).findings()
    refusing = (each for each in findings if not (are_stored and each.severity == "suspect"))
    sentences = (_describe_finding(each, each.workflow in definitions) for each in refusing)
    return list(dict.fromkeys([*check_space(space), *sentences]))


def _describe_finding(finding: Diagnostic, is_changed: bool) -> str:
    """Describes the problem's location in words, because an uploaded definition has no line numbers."""
    parts: list[str] = [Message("project.in_workflow", name=quote(finding.workflow))]
    if len(finding.keys) > 1 and finding.keys[0] in ("tasks", "environments"):
        parts.append(Message(f"project.in_key_{finding.keys[0]}", name=finding.keys[1]))
    if finding.file:
        parts.append(finding.file)
    sentence = join(", ", parts) + ": " + finding.message
    return sentence if is_changed else Message("project.breaks_online", problem=sentence)
