"""Keeps a log within its limit, of which the head has one half and the tail the other.

The writer knows nothing of it. The middle of a long log is given back to the file system as a hole, under the writer's
hands, and the file is closed up when the attempt ends.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from dawnline.execution.attempts.log_reader import CUT_MARK, LogFile

LIMIT_VARIABLE = "DAWNLINE_LOG_LIMIT_MB"
DEFAULT_LIMIT_MB = 64

_BLOCK_BYTES = 2**18
"""A multiple of any file system's block. Of a part of a block, a hole would leave zeros."""
_PUNCH_HOLE_AND_KEEP_SIZE = 3
_CALM_SECONDS = 0.05
_FLOOD_SECONDS = 0.005


@cache
def log_limit() -> int:
    """In bytes. The server or worker has checked the setting."""
    return int(float(os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT_MB)) * 2**20


class LogLimiter:
    """Watches the logs that `running` names, on a thread that sleeps while there are none."""

    def __init__(self, running: Callable[[], Iterable[str]]) -> None:
        self.limit = log_limit()
        self._running = running
        self._has_work = threading.Event()
        self._thread: threading.Thread | None = None

    def wake(self) -> None:
        if not self._has_work.is_set():
            self._has_work.set()
        if self._thread is None:
            self._thread = threading.Thread(target=self._watch, name="logs", daemon=True)
            self._thread.start()

    def _watch(self) -> None:
        long: dict[str, int] = {}
        is_flooded = False
        while self._has_work.wait():
            time.sleep(_FLOOD_SECONDS if is_flooded else _CALM_SECONDS)
            self._has_work.clear()
            if logs := list(self._running()):
                self._has_work.set()
            before, long = long, {log: size for log in logs if (size := _size(log)) > self.limit}
            grown = [log for log, size in long.items() if size // _BLOCK_BYTES != before.get(log, 0) // _BLOCK_BYTES]
            for log in grown:
                _hollow(log, self.limit)
            is_flooded = bool(grown)


def close_up(log: str, limit: int, has_writers: Callable[[], bool]) -> None:
    """For an attempt that has ended. A file with a hole would be copied at its full length by most programs."""
    if _size(log) <= limit:
        return
    _hollow(log, limit)
    if has_writers():  # What the script left running would write on into a file that nobody can see.
        return
    draft = Path(f"{log}.draft")
    try:
        with Path(log).open("rb") as source, os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as target:
            target.writelines(closed_up(source.fileno(), limit))
            target.truncate()
        draft.replace(log)
    except OSError:  # With its hole it is as good to read.
        with suppress(OSError):
            draft.unlink()


def closed_up(descriptor: int, limit: int) -> Iterator[bytes]:
    """The content of a file without a hole that reads like this one, within the limit."""
    log, length = LogFile(descriptor), os.fstat(descriptor).st_size
    if length and not log.is_cut:
        head = os.lseek(descriptor, 0, os.SEEK_HOLE)
        if head < length or length > limit:
            head = min(head, limit // 2)
            tail, last = log.read(max(head, length - limit // 2), limit // 2)
            yield CUT_MARK % (head, tail)
            yield os.pread(descriptor, head, 0)
            yield last
            return
    for offset in range(0, length, _BLOCK_BYTES):
        yield os.pread(descriptor, _BLOCK_BYTES, offset)


def _size(log: str) -> int:
    try:
        return os.stat(log).st_size  # noqa: PTH116
    except OSError:
        return 0


def _hollow(log: str, limit: int) -> None:
    """Where the system cannot make holes, the limit holds only once the attempt has ended."""
    if sys.platform != "linux":
        return
    import ctypes  # Few runners ever need it.

    with suppress(OSError), Path(log).open("r+b") as file:
        content, head = LogFile(file.fileno()), limit // 2
        length = (content.size - limit) // _BLOCK_BYTES * _BLOCK_BYTES
        if length > 0 and not content.is_cut:
            span = ctypes.c_int64(head), ctypes.c_int64(length)
            ctypes.CDLL(None).fallocate(file.fileno(), _PUNCH_HOLE_AND_KEEP_SIZE, *span)
