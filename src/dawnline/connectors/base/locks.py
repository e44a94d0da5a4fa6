"""A first-come, first-served lock for threads, and the report of long lock waits to the runner."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, Protocol, TypeVar

from dawnline.connectors.base.errors import StoppedError

_STOP_SECONDS = 0.1

Claim = TypeVar("Claim")
_SHORT_SECONDS = 0.2
"""Shorter waits are not reported. Small tasks on one table often wait briefly, and more tasks would not help."""


class LockQueue(Generic[Claim]):
    """A claim waits for every earlier conflicting claim, granted or not. This prevents starvation and deadlock."""

    def __init__(self, conflict: Callable[[Claim, Claim], bool]) -> None:
        self._conflict = conflict
        self._lock = threading.Lock()
        self._claims: dict[threading.Event, Claim] = {}

    @contextmanager
    def take(
        self, claim: Claim, stop: threading.Event, log: Callable[[str], None], message: str | None = None
    ) -> Iterator[None]:
        """Waits for earlier conflicting claims, and logs `message` if there are any."""
        over = threading.Event()
        with self._lock:
            ahead = [their_end for their_end, theirs in self._claims.items() if self._conflict(claim, theirs)]
            self._claims[over] = claim
        try:
            if ahead:
                with waiting(log, message):
                    wait_for_all(ahead, stop)
            yield
        finally:
            with self._lock:
                del self._claims[over]
            over.set()


def wait_for_all(events: list[threading.Event], stop: threading.Event) -> None:
    for event in events:
        while not event.wait(_STOP_SECONDS):
            if stop.is_set():
                raise StoppedError


class WaitListener(Protocol):
    """Is told when an attempt waits for a lock. A waiting attempt frees its worker, and its timeout is paused."""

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
