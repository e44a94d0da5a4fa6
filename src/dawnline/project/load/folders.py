"""Finding a project's files, without ever leaving the project."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.model.fields import NEVER_PUBLISHED, quote

MAX_ENTRIES = 100_000
"""The files and folders that are looked at in one search."""

_IGNORED = re.compile(r"(\.|~\$).*|#.*#|.*(~|\.swp|\.swo|\.orig|\.rej|\.bak)|__pycache__|Thumbs\.db", re.DOTALL)
_WILDCARD = re.compile(r"[*?[]")


class Folders:
    """Paths are in the project, with "/" between their parts; the project itself is ""."""

    def __init__(self, root: Path) -> None:
        self._root = os.path.realpath(root)
        self._listings: dict[str, dict[str, bool]] = {}
        self._real_folders: dict[str, str] = {}
        self._entries = 0

    @property
    def seen(self) -> dict[str, Mapping[str, bool]]:
        """Every listing that has been made."""
        return dict(self._listings)

    def locate(self, path: str) -> str:
        """Where a path really is."""
        real = self._resolve(path)
        if not f"{real}/".startswith(self._root.rstrip("/") + "/"):
            raise InputError(f"{quote(path)} is a link that leads outside the project; copy its target in instead")
        if private := NEVER_PUBLISHED.intersection(real.removeprefix(self._root).split("/")):
            raise InputError(f"{quote(path)} is a link into {min(private)}, which is never published; remove it")
        return real

    def listing(self, folder: str) -> dict[str, bool]:
        """Whether each name in a folder is itself a folder, in order. What is not a folder holds nothing."""
        if folder not in self._listings:
            try:
                with os.scandir(self.locate(folder)) as entries:
                    self._listings[folder] = dict(sorted((entry.name, _is_folder(entry)) for entry in entries))
            except (FileNotFoundError, NotADirectoryError):
                self._listings[folder] = {}
            except OSError as error:
                raise InputError(f"the folder {quote(folder)} cannot be read: {error.strerror}") from None
        return self._listings[folder]

    def match(self, pattern: str) -> list[str]:
        """The files that a pattern names. `**` is any number of folders, and a folder stands for all that it holds."""
        self._entries = 0
        found = {"": True}
        for part in (*pattern.split("/"), None):
            folders = [path for path, is_folder in found.items() if is_folder]
            if part is None:
                found.update(entry for folder in folders for entry in self._walk(folder))
            elif part == "**":
                found = dict.fromkeys(folders, True) | dict(entry for folder in folders for entry in self._walk(folder))
            else:
                found = dict(entry for folder in folders for entry in self._named(folder, part))
        return sorted(path for path, is_folder in found.items() if not is_folder)

    def _resolve(self, path: str) -> str:
        """The way to a folder is followed once: for each of its files, that would take longer than reading them."""
        folder, _, name = path.rpartition("/")
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(f"{self._root}/{folder}").rstrip("/")
        real = f"{self._real_folders[folder]}/{name}"
        return os.path.realpath(real) if name in ("", ".", "..") or posixpath.islink(real) else real

    def _named(self, folder: str, part: str) -> Iterator[tuple[str, bool]]:
        listing = self.listing(folder)
        if part == ".":
            yield folder, True
        elif part in listing:
            yield posixpath.join(folder, part), listing[part]
        elif _WILDCARD.search(part):
            yield from (entry for entry in self._visible(folder) if fnmatchcase(posixpath.basename(entry[0]), part))

    def _walk(self, top: str) -> Iterator[tuple[str, bool]]:
        pending: list[tuple[str, tuple[str, ...]]] = [(top, ())]
        while pending:
            folder, above = pending.pop()
            real = self.locate(folder)
            if real in above:  # a link to a folder that holds it
                continue
            for path, is_folder in self._visible(folder):
                yield path, is_folder
                if is_folder:
                    pending.append((path, (*above, real)))

    def _visible(self, folder: str) -> Iterator[tuple[str, bool]]:
        """What a wildcard may find in a folder: not what is hidden, an editor's leavings or a home moved here."""
        listing = self.listing(folder)
        self._entries += len(listing)
        if self._entries > MAX_ENTRIES:
            raise InputError(f"there are more than {MAX_ENTRIES:,} files and folders to search; name fewer")
        for name, is_folder in listing.items():
            path = posixpath.join(folder, name)
            if not is_ignored(name) and not (is_folder and self._is_home(path)):
                yield path, is_folder

    def _is_home(self, folder: str) -> bool:
        return os.path.lexists(Home(Path(self._root, folder)).lock)


def is_ignored(name: str) -> bool:
    return bool(_IGNORED.fullmatch(name))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # links in a loop: reading it as a file says so
        return False
