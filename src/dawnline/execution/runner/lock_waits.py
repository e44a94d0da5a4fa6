"""Tells the engine when an attempt waits for a lock, and for how long it has."""

import os
import threading
import time

from dawnline.execution.attempts.attempt import RunningAttempt
from dawnline.model.jobs import LockWait

STARTED_NOTE = "started"

_POLL_SECONDS = 0.1
_resumed = threading.Semaphore(max(8, os.cpu_count() or 0))
"""The workers of waiting attempts went to other tasks. Hundreds may get their locks at once, and must not all run."""


class LockWaits:
    """The `WaitListener` of one attempt."""

    def __init__(self, attempt: RunningAttempt, seconds: float = 0) -> None:
        self._attempt = attempt
        self._seconds = seconds
        self._since: float | None = None
        self._is_resumed = False

    def pause(self) -> None:
        self.close()
        self._since = time.monotonic()
        self._attempt.report_wait(LockWait(is_waiting=True, seconds=self._seconds))

    def resume(self, *, has_lock: bool) -> None:
        if self._since is None:
            return
        while has_lock and not self._is_resumed and not self._attempt.stop.is_set():
            self._is_resumed = _resumed.acquire(timeout=_POLL_SECONDS)
        self._seconds += time.monotonic() - self._since
        self._since = None
        self._attempt.report_wait(LockWait(is_waiting=False, seconds=self._seconds))

    def close(self) -> None:
        if self._is_resumed:
            self._is_resumed = False
            _resumed.release()
