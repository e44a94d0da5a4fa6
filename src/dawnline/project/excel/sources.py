"""Lists a project's workflow files, and selects some of them by name or folder."""

import posixpath
from collections.abc import Callable, Collection, Mapping

from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import project_path, quote
from dawnline.project.checks.checker import check_source
from dawnline.project.load.file_sources import FileSource, MemorySource, is_ignored
from dawnline.project.load.loader import Loader, workflow_name
from dawnline.project.parse_cache import ParseCache
from dawnline.project.root import WORKFLOWS_FOLDER

Sees = Callable[[str], bool]
"""Whether the caller may see the file at a path."""

_LONGEST_NAME_BYTES = 255


class WorkflowSources:
    """A project's files, as one caller sees them. With a parse cache, a check loads only the changed files."""

    def __init__(self, source: FileSource, sees: Sees | None = None, cache: ParseCache | None = None) -> None:
        self._source, self._cache = source, cache
        self.sees_all = sees is None
        self.sees: Sees = sees or (lambda _: True)
        self.loader = Loader(source)
        self.paths: dict[str, list[str]] = {}
        """The paths by workflow name. A name with several paths is a problem in the project."""
        for path in filter(self.sees, self.loader.workflow_paths()):
            self.paths.setdefault(workflow_name(path), []).append(path)

    def path_of(self, workflow: str) -> str | None:
        paths = self.paths.get(workflow, [])
        if len(paths) > 1:
            raise InputError(Message("excel.same_name", first=paths[0], second=paths[1]))
        return paths[0] if paths else None

    def problems(self, unsaved: Mapping[str, bytes | None]) -> list[Diagnostic]:
        return check_source(MemorySource(unsaved, self._source), self._cache).problems

    def has_file(self, path: str) -> bool:
        try:
            return self.sees(path := project_path(path)) and self._source.is_file(path)
        except (InputError, OSError):
            return False


def folder_of(path: str) -> str:
    """Returns the folder of a workflow's file, relative to `workflows/`."""
    return posixpath.dirname(path).partition("/")[2]


def from_workflows(folder: str) -> str:
    """Removes a leading `workflows/`, which a shell's completion and the console include."""
    return f"{folder}/".removeprefix(f"{WORKFLOWS_FOLDER}/").rstrip("/")


def clean_folder(text: str) -> str:
    steps = [step for each in text.replace("\\", "/").split("/") if (step := each.strip()) not in ("", ".")]
    if any(is_ignored(step) or not step.isprintable() or len(step.encode()) > _LONGEST_NAME_BYTES for step in steps):
        raise InputError(Message("excel.not_a_folder", text=quote(text)))
    return project_path("/".join([WORKFLOWS_FOLDER, *steps])).partition("/")[2]


def select(folders: Mapping[str, str], names: Collection[str], folder: str | None, holder: str) -> list[str]:
    """Selects the named workflows and those under `folder`, or else all. `folders` has each workflow's folder."""
    for name in names:
        if name not in folders:
            hint = did_you_mean(name, folders)
            raise NotFoundError(Message("excel.no_workflow", holder=holder, name=quote(name)) + hint)
    if folder is None:
        return [name for name in folders if name in names or not names]
    wanted = clean_folder(folder)
    for top in (wanted, from_workflows(wanted)):
        if within := {name for name, own in folders.items() if not top or f"{own}/".startswith(f"{top}/")}:
            return [name for name in folders if name in within or name in names]
    hint = did_you_mean(wanted, folders.values())
    raise NotFoundError(Message("excel.no_workflow_in", holder=holder, folder=quote(folder)) + hint)
