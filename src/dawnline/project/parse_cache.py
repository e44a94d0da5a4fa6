"""The parse cache: the result of the last check of a project, and the digests of the files that were read.

Comparing the digests takes a fiftieth of the time of loading the files, and needs none of the slow imports. File sizes
and modification times are never trusted. The cache says nothing about a server, so one cache serves all servers.
"""

import hashlib
import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import dawnline

Need = tuple[Sequence[str | int], str, str | None, str | None]
"""A dependency: its keys in the file, and its workflow, task and offset."""
Call = tuple[Sequence[str], str, Sequence[str], Sequence[str], Sequence[str]]
"""A sub-workflow task: its keys, the workflow it calls, its parameters, other values that it can pass, its outputs."""
Signature = tuple[Sequence[str], Sequence[str], Sequence[str]]
"""What callers see of a workflow: all its parameters, the required ones, and its tasks' outputs."""
Claim = tuple[Sequence[str], str, str]
"""A dataset or transform that a workflow owns: the keys of the task that uses it, its kind, and its name."""
Tables = tuple[Sequence[Sequence[str]], Sequence[Sequence[str]], Sequence[Sequence[str]]]
"""The tables that a workflow reads, fills, and fills by date. Each table is a connection and a name."""
Auto = Mapping[str, bool]
"""The workflows that `depends_on: auto` stands for, each with whether it is needed only `once`."""
Answers = Mapping[str, str]
"""The lookups that were made in the project's datasets and transforms, and their results."""


class CachedEntry(NamedTuple):
    """The cached facts of a valid dataset or transform. They are enough until a loaded workflow uses it."""

    table: Sequence[str] | None
    size: int
    answers: Answers


class WorkflowOutline(NamedTuple):
    """The cached facts of a workflow. They are enough for everything except publishing it."""

    path: str
    digest: str
    """The digest of the workflow's definition."""
    is_valid: bool
    size: int
    """The bytes of the workflow's own file that count towards the project's size limit."""
    scripts: Sequence[str]
    patterns: Sequence[str]
    manifest: str
    """One digest of all the files that the workflow's scripts and patterns name."""
    renamed_from: Sequence[str]
    tasks: Sequence[str]
    former_tasks: Sequence[str]
    timing: str | None
    """The keys that define the timetable, as JSON. None if one of them is invalid."""
    needs: Sequence[Need]
    calls: Sequence[Call]
    signature: Signature
    claims: Sequence[Claim]
    started_by: Sequence[str]
    is_scheduled: bool
    answers: Answers
    tables: Tables | None
    """None if the workflow's SQL has not been parsed yet."""
    auto: Auto | None
    """The result of `depends_on: auto`, if the file says that."""

    @property
    def upstreams(self) -> list[str]:
        """The workflows that this workflow depends on or calls, with the names as written."""
        return [*(each[1] for each in self.needs), *(each[1] for each in self.calls)]


@cache
def installation() -> str:
    """Fingerprints the installed code. Other code, calendars or task types may read the same files differently."""
    parts = [dawnline.__version__, sys.version]
    for folder in sys.path:
        with suppress(OSError):
            parts += (name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info")))  # noqa: PTH208
    # An editable installation changes without a new version.
    for folder, _, names in os.walk(Path(dawnline.__file__).parent):
        parts += (f"{name} {Path(folder, name).stat().st_mtime_ns}" for name in names if name.endswith(".py"))
    return hashlib.sha256(json.dumps(sorted(set(parts))).encode()).hexdigest()


@dataclass(frozen=True)
class ParseCache:
    root: str
    files: dict[str, str]
    """The SHA-256 of every file that was read, as it is on disk."""
    folders: Mapping[str, Mapping[str, bool]]
    """The names in every folder that was searched, and whether each is a folder."""
    space: dict[str, Any]
    workflows: dict[str, WorkflowOutline]
    library: dict[str, CachedEntry]
    """The valid datasets and transforms, by path."""
    is_well_formed: bool
    """False if loading found problems. Some digests then belong to partly loaded files."""
    installation: str = field(default_factory=installation)

    def save(self, path: Path) -> None:
        # Two commands that write to the same file could leave a mixture that is still valid JSON.
        temporary = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
        with suppress(OSError):  # The cache is optional, so a failed write is harmless.
            try:
                temporary.write_text(json.dumps(vars(self), separators=(",", ":")))
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)

    def is_current(self) -> bool:
        """Whether the project's files are unchanged, and load without problems."""
        try:
            return (
                self.is_well_formed
                and all(_listing(f"{self.root}/{folder}") == names for folder, names in self.folders.items())
                and all(_digest(f"{self.root}/{file}") == digest for file, digest in self.files.items())
            )
        except (OSError, ValueError):
            return False


def read_cache(path: Path, root: Path) -> ParseCache | None:
    """Reads the cache, if this installation wrote it for this project. The files may have changed since."""
    try:
        fields = json.loads(path.read_bytes())
        if (fields["root"], fields["installation"]) != (str(root), installation()):
            return None
        workflows = {name: WorkflowOutline(*each) for name, each in fields["workflows"].items()}
        library = {path: CachedEntry(*each) for path, each in fields["library"].items()}
        return ParseCache(**fields | {"workflows": workflows, "library": library})
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _listing(folder: str) -> dict[str, bool]:
    with os.scandir(folder) as entries:
        return {entry.name: entry.is_dir() for entry in entries}


def _digest(path: str) -> str | None:
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return hashlib.sha256(file.read()).hexdigest()
