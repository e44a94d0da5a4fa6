"""What the leading server does from time to time, each on a thread of its own and outside the engine."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy.exc import OperationalError

from dawnline.errors import UnavailableError

log = logging.getLogger(__name__)

_PARTING_SECONDS = 2


class PeriodicJob(NamedTuple):
    name: str
    every: float
    """Seconds from the end of one round to the start of the next."""
    work: Callable[[threading.Event], None]
    """One round. The event is set when the server stops."""


@contextmanager
def performing(duties: Iterable[PeriodicJob], leads: Callable[[], bool]) -> Iterator[None]:
    stopping = threading.Event()
    threads = [
        threading.Thread(target=_perform, args=(duty, leads, stopping), name=duty.name, daemon=True) for duty in duties
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(_PARTING_SECONDS)


def _perform(duty: PeriodicJob, leads: Callable[[], bool], stopping: threading.Event) -> None:
    while not stopping.wait(duty.every):
        try:
            if leads():
                duty.work(stopping)
        except (UnavailableError, OperationalError):
            pass  # The engine says so itself, and the next round tries again.
        except Exception:
            log.exception("a round of %s failed", duty.name)
