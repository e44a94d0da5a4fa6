"""SQL runners that take one job at a time, so that a job's memory use or crash ends no other."""

import os
import threading
from collections.abc import Callable, Iterable

from dawnline.execution.executors.supervisor import Supervisor
from dawnline.model.jobs import Job

MAX_RUNNERS = max(16, 2 * (os.cpu_count() or 0))
"""Each takes over 100 MiB. Beyond this, jobs share them."""


class RunnerPool:
    def __init__(self, make: Callable[[], Supervisor]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._closed = False
        self.supervisors: list[Supervisor] = []

    def start(self, jobs: Iterable[tuple[int, Job]], *, alone: bool = False) -> None:
        """The first idle runner is the most likely to be running still."""
        with self._lock:
            for job in () if self._closed else jobs:
                chosen = min(self.supervisors, key=lambda each: each.load, default=None)
                if chosen is None or (chosen.load and (alone or len(self.supervisors) < MAX_RUNNERS)):
                    self.supervisors.append(chosen := self._make())
                chosen.start([job])

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for supervisor in self.supervisors:
            supervisor.close()
