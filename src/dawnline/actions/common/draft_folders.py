"""A space's drafts as a folder, so that they are loaded and checked exactly as a project's files are.

The folder and its receipt are kept from one request to the next. So a check loads only what has changed.
"""

import hashlib
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection

from dawnline.project.cache.parse_cache import ParseCache
from dawnline.project.checks.incremental import IncrementalCheck, survey_project
from dawnline.store.queries import workflow_lists
from dawnline.store.scheduler.drafts import read_contents


class Mirror:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = threading.Lock()
        self.hashes: dict[str, str] = {}
        """Of the files in the folder, by path."""
        self._cache: ParseCache | None = None

    def survey(self) -> IncrementalCheck:
        project = survey_project(self.folder, self._cache, is_copy=True)
        self._cache = project.cache
        return project

    def write(self, path: str, content: bytes | None) -> None:
        """To see what a change would come to. Whoever opens it next finds the drafts again."""
        file = self.folder / path
        if content is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            self.hashes[path] = ""  # In case the disk is full.
            file.write_bytes(content)
            self.hashes[path] = hashlib.sha256(content).hexdigest()
        elif self.hashes.pop(path, None) is not None:
            file.unlink(missing_ok=True)
            with suppress(OSError):  # Up to the first that is not empty. A file may take a folder's place.
                for folder in Path(path).parents[:-1]:
                    (self.folder / folder).rmdir()

    def follow(self, connection: Connection, space: str) -> None:
        if not self.hashes:
            shutil.rmtree(self.folder, ignore_errors=True)  # An earlier server's.
            self.folder.mkdir(parents=True)
        wanted = {path: digest for path, digest, _ in workflow_lists.draft_hashes(connection, space) if digest}
        for path in self.hashes.keys() - wanted.keys():
            self.write(path, None)
        changed = [path for path, digest in wanted.items() if self.hashes.get(path) != digest]
        for path, _, content in read_contents(connection, space, changed):
            self.write(path, content)


class Mirrors:
    def __init__(self) -> None:
        self._by_space: dict[str, Mirror] = {}

    @contextmanager
    def open(self, parent: Path, connection: Connection, space: str) -> Iterator[Mirror]:
        """One request has it at a time. A survey may be used only while it is open."""
        mirror = self._by_space.setdefault(space, Mirror(parent / hashlib.sha256(space.encode()).hexdigest()[:16]))
        with mirror.lock:
            mirror.follow(connection, space)
            yield mirror
