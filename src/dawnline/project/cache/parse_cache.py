"""What a project came to when it was last surveyed, and from which bytes.

Comparing those bytes takes a fiftieth of the time of loading them, and none of the slow imports. No file's size or time
is trusted. A receipt says nothing about any server, so one serves for all.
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
"""Of a dependency: the keys that lead to it in its file, and its workflow, task and offset."""
Call = tuple[Sequence[str], str, Sequence[str], Sequence[str], Sequence[str]]
"""Of a sub-workflow task: the keys that lead to it, its workflow, its parameters, its other values, its outputs."""
Signature = tuple[Sequence[str], Sequence[str], Sequence[str]]
"""Of a workflow, to its callers: its parameters, those that must be given, and its tasks' outputs."""
Claim = tuple[Sequence[str], str, str]
"""Of what a workflow owns: the keys of the task that uses it, `dataset` or `transform`, and its name."""
Tables = tuple[Sequence[Sequence[str]], Sequence[Sequence[str]], Sequence[Sequence[str]]]
"""Those that a workflow reads, those that it fills, and those that it fills by date: each a connection and a name."""
Auto = Mapping[str, bool]
"""The workflows that `depends_on: auto` stands for, each with whether it is needed only `once`."""
Answers = Mapping[str, str]
"""What the project's datasets and transforms were asked, and what they said."""


class CachedEntry(NamedTuple):
    """All that is needed of a sound dataset or transform while nothing that is loaded uses it."""

    table: Sequence[str] | None
    size: int
    answers: Answers


class WorkflowOutline(NamedTuple):
    """All that is needed of a workflow while it is not being published."""

    path: str
    digest: str
    """That of its definition."""
    is_sound: bool
    """No check found fault with it."""
    size: int
    """What its own file counts towards the project's size."""
    scripts: Sequence[str]
    patterns: Sequence[str]
    manifest: str
    """The digest of all that its scripts and patterns came to."""
    renamed_from: Sequence[str]
    tasks: Sequence[str]
    former_tasks: Sequence[str]
    timing: str | None
    """The keys that make its timetable, as JSON, unless a problem leaves that unknown."""
    needs: Sequence[Need]
    calls: Sequence[Call]
    signature: Signature
    claims: Sequence[Claim]
    started_by: Sequence[str]
    is_scheduled: bool
    answers: Answers
    tables: Tables | None
    """Unless its SQL has not had to be parsed yet."""
    auto: Auto | None
    """What `depends_on: auto` came to, if it says that."""

    @property
    def upstreams(self) -> list[str]:
        """The workflows that it depends on or calls, as it names them."""
        return [*(each[1] for each in self.needs), *(each[1] for each in self.calls)]


@cache
def installation() -> str:
    """Stands for the code that reads files: other code, calendars or task types may make something else of them."""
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
    """Or else some of the digests are of what was left of a file without its problems."""
    installation: str = field(default_factory=installation)

    def save(self, path: Path) -> None:
        # Two commands that wrote to one file could leave a mixture that reads well.
        temporary = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
        with suppress(OSError):  # It only saves time.
            try:
                temporary.write_text(json.dumps(vars(self), separators=(",", ":")))
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)

    def is_current(self) -> bool:
        """Whether the project would load now, and give the same."""
        try:
            return (
                self.is_well_formed
                and all(_listing(f"{self.root}/{folder}") == names for folder, names in self.folders.items())
                and all(_digest(f"{self.root}/{file}") == digest for file, digest in self.files.items())
            )
        except (OSError, ValueError):
            return False


def read_cache(path: Path, root: Path) -> ParseCache | None:
    """The receipt in a file, if this installation wrote it for this project. The files may have changed since."""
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
