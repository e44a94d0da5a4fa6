"""Jobs in one process share its memory and its DuckDB. The job that gets the error may not be the one at fault."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dawnline.connectors.base.lock_waits import waiting
from dawnline.connectors.base.locks import LockQueue, wait_for_all
from dawnline.connectors.duckdb.warehouse import Warehouses

_NO_MEMORY = re.compile(r"Out of Memory Error|MemoryError|bad_alloc|(m|re)alloc of size|can't start new thread")
_INVALIDATED = "database has been invalidated"
"""What DuckDB tells every other session after an internal error in one."""
_MUCH_BYTES = 64 * 2**20


class ConcurrentJobs:
    """The jobs that are running in this process."""

    def __init__(self, warehouses: Warehouses) -> None:
        self._warehouses = warehouses
        self._running: dict[threading.Event, bool] = {}
        """By the event of its end, whether each may use much memory outside DuckDB."""
        self._reruns: LockQueue[None] = LockQueue(lambda _, __: True)
        self.shortages = 0
        """How many jobs have run out of memory."""

    @contextmanager
    def running(self, *, is_heavy: bool) -> Iterator[None]:
        ended = threading.Event()
        self._running[ended] = is_heavy
        try:
            yield
        finally:
            del self._running[ended]
            ended.set()

    def may_have_caused(self, message: str, shortages_before: int) -> bool:
        """For a job that has failed with this message, and has freed its own memory."""
        if not _NO_MEMORY.search(message):
            return _INVALIDATED in message
        is_shared, self.shortages = self.shortages > shortages_before, self.shortages + 1
        others = list(self._running.values())
        return is_shared or any(others) or (bool(others) and self._warehouses.working_memory() > _MUCH_BYTES)

    @contextmanager
    def after_others(self, stop: threading.Event, log: Callable[[str], None]) -> Iterator[None]:
        """Wait for the jobs that are running now. Jobs that are run again go one at a time."""
        with self._reruns.take(None, stop, log):
            with waiting(log):
                wait_for_all(list(self._running), stop)
            yield
