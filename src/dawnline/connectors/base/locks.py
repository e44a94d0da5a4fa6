"""A first-come, first-served lock for threads whose claims may conflict."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.lock_waits import waiting

_STOP_SECONDS = 0.1

Claim = TypeVar("Claim")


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
        """`message` is logged if it has to wait."""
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
