"""Watches the home's disk. New work stops while there is still enough space for running tasks to finish."""

import logging
import os
from contextlib import suppress

from dawnline.execution.attempts.disk_space import measure
from dawnline.home import Home
from dawnline.messages import Message

log = logging.getLogger(__name__)

_RESERVE_BYTES = 8 * 2**20


class DiskMonitor:
    """`keeps_reserve` keeps a file to delete when the disk fills, because other programs may use the free space."""

    def __init__(self, home: Home, min_free_mb: int | None, *, keeps_reserve: bool) -> None:
        self.problem: str | None = None
        self._home = home
        self._reserve = home.root / "reserve"
        self._floor = measure(home.root).floor(min_free_mb)
        self._reserve_bytes = min(_RESERVE_BYTES, self._floor // 2)
        self._wants_reserve = self._keeps_reserve = keeps_reserve
        self._needed = self._floor + 2 * self._reserve_bytes
        """The free bytes needed to resume. The margin keeps the reserve file itself from changing the answer."""

    def check(self) -> str | None:
        free = measure(self._home.root).free
        if self.problem is None and free < self._floor:
            with suppress(OSError):
                self._reserve.unlink()
            self.problem = Message("engine.disk_full", home=self._home.root, mib=self._needed / 2**20)
            log.error(self.problem, extra={"event": "disk_full"})
        elif free >= self._needed:
            if self.problem is not None:
                log.warning("the disk has room again, and work goes on", extra={"event": "disk_free"})
                self.problem, self._wants_reserve = None, self._keeps_reserve
            if self._wants_reserve:
                self._wants_reserve = False
                with suppress(OSError), self._reserve.open("ab") as file:
                    while file.tell() < self._reserve_bytes:
                        file.write(os.urandom(2**16))  # Zeros would take no space on a file system that compresses.
        return self.problem
