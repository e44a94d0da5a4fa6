"""Reports long lock waits to the runner. A waiting attempt frees its worker, and its timeout is paused."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

_SHORT_SECONDS = 0.2
"""Shorter waits are not reported. Small tasks on one table often wait briefly, and starting more would not help."""


class WaitListener(Protocol):
    def pause(self) -> None:
        """Called from another thread."""

    def resume(self, *, has_lock: bool) -> None: ...


wait_listener: ContextVar[WaitListener | None] = ContextVar("wait_listener", default=None)
"""The listener of the attempt that this thread runs."""


@contextmanager
def waiting(log: Callable[[str], None], message: str | None = None) -> Iterator[None]:
    """Wrap the code that waits for a lock which another task or program holds."""
    if message:
        log(message)
    if (listener := wait_listener.get()) is None:
        yield
        return
    timer = threading.Timer(_SHORT_SECONDS, listener.pause)
    timer.start()
    has_lock = False
    try:
        yield
        has_lock = True
    finally:
        timer.cancel()
        timer.join()
        listener.resume(has_lock=has_lock)
