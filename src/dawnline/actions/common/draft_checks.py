"""Gives a space's stored drafts to the same checker that reads a project's folder."""

from functools import cached_property
from itertools import accumulate

from sqlalchemy import Connection

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.project.load.file_sources import MAX_LISTED_BYTES, FileSource, Listing, check_size, list_folders
from dawnline.store.scheduler.drafts import read_contents, read_sizes, read_smaller_than

_PREFETCHED_BYTES = 32 * 2**20
_LARGEST_PREFETCHED = 2**18


class DraftSource(FileSource):
    """All drafts of a space, without a check of rights. They can be read only while `connection` is open."""

    def __init__(self, connection: Connection, space: str) -> None:
        super().__init__()
        self._connection = connection
        self._space = space
        self._sizes = read_sizes(connection, space)
        self._folders = list_folders(self._sizes)

    @cached_property
    def _prefetched(self) -> dict[str, bytes]:
        """The smallest files, in one query. Any other file is read only if the project uses it."""
        sizes = sorted(self._sizes.values())
        too_large = (size for size, total in zip(sizes, accumulate(sizes), strict=True) if total > _PREFETCHED_BYTES)
        bound = min(next(too_large, _LARGEST_PREFETCHED), _LARGEST_PREFETCHED)
        return read_smaller_than(self._connection, self._space, bound)

    def read(self, path: str, limit: int = MAX_LISTED_BYTES) -> bytes:
        if path == "." or path in self._folders:
            raise InputError(Message("project.not_a_file", path=quote(path)))
        if path in self._sizes:
            check_size(path, self._sizes[path], limit)
            if path in self._prefetched:
                return self._prefetched[path]
            for _, _, content in list(read_contents(self._connection, self._space, [path])):
                return content
        raise FileNotFoundError(path)

    def is_file(self, path: str) -> bool:
        return path in self._sizes

    def _list(self, folder: str) -> Listing:
        return self._folders.get(folder, {})
