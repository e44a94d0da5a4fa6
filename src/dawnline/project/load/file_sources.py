"""Where a project's files are read from: a folder on disk, or files in memory that are laid over another source."""

import os
import posixpath
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.messages import Message
from dawnline.model.fields import NEVER_PUBLISHED, quote

MAX_ENTRIES = 100_000
"""The maximum number of files and folders that one search examines."""
MAX_LISTED_BYTES = 32 * 2**20

Listing = dict[str, bool]
"""The names in a folder, and whether each name is a folder."""

_IGNORED = re.compile(r"(\.|~\$).*|#.*#|.*(~|\.swp|\.swo|\.orig|\.rej|\.bak)|__pycache__|Thumbs\.db", re.DOTALL)
_WILDCARD = re.compile(r"[*?[]")


class FileSource(ABC):
    """The files of one project, for one check. Paths use "/" and start at the project's top folder, which is ""."""

    def __init__(self, root: Path | None = None) -> None:
        self.root = root
        """The project's folder on disk, if there is one. Without it, `workdir` is not checked."""
        self.listings: dict[str, Listing] = {}
        """Every folder that has been listed."""
        self._entries = 0
        self._visible_entries: dict[str, list[tuple[str, bool]]] = {}

    @abstractmethod
    def read(self, path: str, limit: int = MAX_LISTED_BYTES) -> bytes:
        """Raises `FileNotFoundError`, or `InputError` if the file is over `limit` bytes or cannot be read."""

    @abstractmethod
    def is_file(self, path: str) -> bool: ...

    @abstractmethod
    def _list(self, folder: str) -> Listing:
        """Returns an empty listing if the path is not a folder."""

    def locate(self, path: str) -> str:
        """Follows links. Two paths that lead to the same place give the same result."""
        return path

    def is_hidden(self, path: str, is_folder: bool) -> bool:
        """Whether wildcards skip the path."""
        return is_ignored(posixpath.basename(path))

    def listing(self, folder: str) -> Listing:
        if folder not in self.listings:
            self.listings[folder] = dict(sorted(self._list(folder).items()))
        return self.listings[folder]

    def match(self, pattern: str) -> list[str]:
        """Finds the files that a pattern names. `**` is any number of folders, and a folder means all files in it."""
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
            if real in above:  # A link to one of its own parent folders.
                continue
            for path, is_folder in self._visible(folder):
                yield path, is_folder
                if is_folder:
                    pending.append((path, (*above, real)))

    def _visible(self, folder: str) -> list[tuple[str, bool]]:
        listing = self.listing(folder)
        self._entries += len(listing)
        if self._entries > MAX_ENTRIES:
            raise InputError(Message("project.too_many_entries", limit=MAX_ENTRIES))
        if folder not in self._visible_entries:  # A pattern that ends in `**` visits each folder more than once.
            entries = ((posixpath.join(folder, name), is_folder) for name, is_folder in listing.items())
            self._visible_entries[folder] = [entry for entry in entries if not self.is_hidden(*entry)]
        return self._visible_entries[folder]


class FolderSource(FileSource):
    """A project's folder on disk. Nothing outside the folder is read, not even through a link."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._real_root = os.path.realpath(root)
        self._real_folders: dict[str, str] = {}

    def read(self, path: str, limit: int = MAX_LISTED_BYTES) -> bytes:
        real = self.locate(path)
        try:
            status = os.stat(real)  # noqa: PTH116  # A Path would double the time for a small file.
            if not stat.S_ISREG(status.st_mode):  # Opening a pipe would block forever.
                raise InputError(Message("project.not_a_file", path=quote(path)))
            check_size(path, status.st_size, limit)
            with open(real, "rb", buffering=0) as file:  # noqa: PTH123
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            raise FileNotFoundError(path) from None
        except OSError as error:
            raise InputError(Message("project.unreadable_file", path=quote(path), reason=error.strerror)) from None

    def is_file(self, path: str) -> bool:
        return Path(self.locate(path)).is_file()

    def _list(self, folder: str) -> Listing:
        try:
            with os.scandir(self.locate(folder)) as entries:
                return {entry.name: _is_folder(entry) for entry in entries}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise InputError(Message("project.unreadable_folder", path=quote(folder), reason=error.strerror)) from None

    def locate(self, path: str) -> str:
        """Returns the real path on disk."""
        folder, _, name = path.rpartition("/")
        if folder not in self._real_folders:  # Resolving the folder for each file would take longer than the reads.
            self._real_folders[folder] = os.path.realpath(f"{self._real_root}/{folder}").rstrip("/")
        real = f"{self._real_folders[folder]}/{name}"
        if name in ("", ".", "..") or posixpath.islink(real):
            real = os.path.realpath(real)
        if not f"{real}/".startswith(self._real_root.rstrip("/") + "/"):
            raise InputError(Message("project.link_outside", path=quote(path)))
        if private := NEVER_PUBLISHED.intersection(real.removeprefix(self._real_root).split("/")):
            raise InputError(Message("project.link_to_private", path=quote(path), folder=min(private)))
        return real

    def is_hidden(self, path: str, is_folder: bool) -> bool:
        is_home = is_folder and os.path.lexists(Home(Path(self._real_root, path)).lock)
        return is_home or super().is_hidden(path, is_folder)


class MemorySource(FileSource):
    """Files in memory, alone or laid over `base`. A content of None removes that file of `base`."""

    def __init__(self, files: Mapping[str, bytes | None], base: FileSource | None = None) -> None:
        super().__init__(base.root if base else None)
        self._files = files
        self._base = base
        self._added = list_folders(path for path, content in files.items() if content is not None)

    def read(self, path: str, limit: int = MAX_LISTED_BYTES) -> bytes:
        if self._base and path not in self._files:
            return self._base.read(path, limit)
        if (content := self._files.get(path)) is None:
            raise FileNotFoundError(path)
        check_size(path, len(content), limit)
        return content

    def is_file(self, path: str) -> bool:
        return self._base.is_file(path) if self._base and path not in self._files else self._files.get(path) is not None

    def _list(self, folder: str) -> Listing:
        below = self._base.listing(folder) if self._base else {}
        kept = {name: is_folder for name, is_folder in below.items() if posixpath.join(folder, name) not in self._files}
        return kept | self._added.get(folder, {})

    def locate(self, path: str) -> str:
        return self._base.locate(path) if self._base else path

    def is_hidden(self, path: str, is_folder: bool) -> bool:
        """A file in memory is never skipped, so that a bad name is reported before the file is saved."""
        return path not in self._files and self._base is not None and self._base.is_hidden(path, is_folder)


def list_folders(files: Iterable[str]) -> dict[str, Listing]:
    """Builds the listing of every folder that holds one of the files."""
    listings: dict[str, Listing] = {}
    for file in files:
        path, is_folder = file, False
        while path:
            path, _, name = path.rpartition("/")
            listings.setdefault(path, {})[name], is_folder = is_folder, True
    return listings


def check_size(path: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(Message("project.file_too_large", path=quote(path), limit=limit // 2**20))


def is_ignored(name: str) -> bool:
    """Whether the name is that of a hidden file, an editor's backup or a cache."""
    return bool(_IGNORED.fullmatch(name))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A loop of links. It is reported when it is read as a file.
        return False
