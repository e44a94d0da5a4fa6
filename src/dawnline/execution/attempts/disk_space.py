"""Measures the free space on a home's disk."""

import errno
import os
from pathlib import Path
from typing import NamedTuple

from dawnline.errors import UnavailableError

FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT)

_TO_START_BYTES = 2**20
_FLOOR_BYTES = 128 * 2**20
_FLOOR_SHARE = 20
_FLOOR_FILES = 32


class DiskSpace(NamedTuple):
    free: int
    """In bytes. It is 0 if the disk is almost out of inodes."""
    total: int

    def floor(self, megabytes: int | None = None) -> int:
        """With fewer free bytes the disk counts as full, because running tasks need the rest to finish."""
        return min(_FLOOR_BYTES, self.total // _FLOOR_SHARE) if megabytes is None else megabytes * 2**20


def measure(folder: Path) -> DiskSpace:
    """A missing folder does not count as a full disk. Other code reports that problem."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return DiskSpace(_FLOOR_BYTES, 0)
    has_files = not disk.f_files or disk.f_favail >= _FLOOR_FILES  # Some file systems do not count them.
    return DiskSpace(disk.f_bavail * disk.f_frsize * has_files, disk.f_blocks * disk.f_frsize)


def check_disk_to_start(home: Path) -> None:
    """Call this when an engine failed to start. On a full disk, its own error is misleading or missing."""
    if is_full(home, _TO_START_BYTES):
        raise UnavailableError(
            f"the disk of {home} is full, so the engine cannot start; free some room on it, or remove old logs "
            "with `dawnline purge --logs 7d`, or all that have ended with `--logs 0s`"
        )


def is_full(folder: Path, floor: int) -> bool:
    disk = measure(folder)
    return disk.total > 0 and disk.free < floor
