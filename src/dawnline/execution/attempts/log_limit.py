"""Keeps a log within its size limit: half for the head and half for the tail.

While the task writes, the middle of a long log is freed by punching a hole in the file, which the writer does not
notice. When the attempt ends, the file is rewritten without the hole.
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
"""A multiple of every file system's block size. A hole in part of a block would leave zeros."""
_PUNCH_HOLE_AND_KEEP_SIZE = 3
_POLL_SECONDS = 0.05
_FAST_POLL_SECONDS = 0.005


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
        is_growing = False
        while self._has_work.wait():
            time.sleep(_FAST_POLL_SECONDS if is_growing else _POLL_SECONDS)
            self._has_work.clear()
            if logs := list(self._running()):
                self._has_work.set()
            before, long = long, {log: size for log in logs if (size := _size(log)) > self.limit}
            grown = [log for log, size in long.items() if size // _BLOCK_BYTES != before.get(log, 0) // _BLOCK_BYTES]
            for log in grown:
                _punch_hole(log, self.limit)
            is_growing = bool(grown)


def compact_log(log: str, limit: int, has_writers: Callable[[], bool]) -> None:
    """Rewrites an ended attempt's log without its hole, because most programs would copy the hole too."""
    if _size(log) <= limit:
        return
    _punch_hole(log, limit)
    if has_writers():  # A background process would keep writing to the replaced file.
        return
    draft = Path(f"{log}.draft")
    try:
        with Path(log).open("rb") as source, os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as target:
            target.writelines(compacted_content(source.fileno(), limit))
            target.truncate()
        draft.replace(log)
    except OSError:  # The log can still be read with its hole.
        with suppress(OSError):
            draft.unlink()


def compacted_content(descriptor: int, limit: int) -> Iterator[bytes]:
    """Yields the log's content without a hole and within the limit."""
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


def _punch_hole(log: str, limit: int) -> None:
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
