"""The workflows' files that a project has, and the choice of some of them."""

import posixpath
from collections.abc import Callable, Collection, Mapping

from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import project_path, quote
from dawnline.project.cache.parse_cache import ParseCache
from dawnline.project.checks.checker import check_source
from dawnline.project.load.file_sources import FileSource, MemorySource, is_ignored
from dawnline.project.load.loader import Loader, workflow_name
from dawnline.project.root import WORKFLOWS_FOLDER

Sees = Callable[[str], bool]
"""Whether the caller may see the file at a path."""

_LONGEST_NAME_BYTES = 255


class WorkflowSources:
    """A project's files, as one caller sees them. With a cache, a check loads only what has changed since."""

    def __init__(self, source: FileSource, sees: Sees | None = None, cache: ParseCache | None = None) -> None:
        self._source, self._cache = source, cache
        self.sees_all = sees is None
        self.sees: Sees = sees or (lambda _: True)
        self.loader = Loader(source)
        self.paths: dict[str, list[str]] = {}
        """By the workflow's name. More than one is a problem of the project's."""
        for path in filter(self.sees, self.loader.workflow_paths()):
            self.paths.setdefault(workflow_name(path), []).append(path)

    def path_of(self, workflow: str) -> str | None:
        paths = self.paths.get(workflow, [])
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} have one name; rename one, as folders do not count")
        return paths[0] if paths else None

    def problems(self, unsaved: Mapping[str, bytes | None]) -> list[Diagnostic]:
        return check_source(MemorySource(unsaved, self._source), self._cache).problems

    def has_file(self, path: str) -> bool:
        try:
            return self.sees(path := project_path(path)) and self._source.is_file(path)
        except (InputError, OSError):
            return False


def folder_of(path: str) -> str:
    """That of a workflow's file, from the folder of workflows."""
    return posixpath.dirname(path).partition("/")[2]


def from_workflows(folder: str) -> str:
    """A folder may be named from the project's, as a shell completes it and as the console has it."""
    return f"{folder}/".removeprefix(f"{WORKFLOWS_FOLDER}/").rstrip("/")


def clean_folder(text: str) -> str:
    steps = [step for each in text.replace("\\", "/").split("/") if (step := each.strip()) not in ("", ".")]
    if any(is_ignored(step) or not step.isprintable() or len(step.encode()) > _LONGEST_NAME_BYTES for step in steps):
        raise InputError(f"{quote(text)} is not a folder that workflows are read from; write one such as sales/daily")
    return project_path("/".join([WORKFLOWS_FOLDER, *steps])).partition("/")[2]


def select(folders: Mapping[str, str], names: Collection[str], folder: str | None, holder: str) -> list[str]:
    """Those that are named, and those in a folder or below it; with neither, all. `folders` has that of each."""
    for name in names:
        if name not in folders:
            raise NotFoundError(f"{holder} has no workflow {quote(name)}{did_you_mean(name, folders)}")
    if folder is None:
        return [name for name in folders if name in names or not names]
    wanted = clean_folder(folder)
    for top in (wanted, from_workflows(wanted)):
        if within := {name for name, own in folders.items() if not top or f"{own}/".startswith(f"{top}/")}:
            return [name for name in folders if name in within or name in names]
    raise NotFoundError(f"{holder} has no workflow in {quote(folder)}{did_you_mean(wanted, folders.values())}")
