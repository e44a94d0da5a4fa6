"""Protects the engine from a system clock that jumps, and from a full disk."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress

from dawnline.core.rules.workflows.timer import LATE, TOLERANCE
from dawnline.execution.attempts.disk_space import measure
from dawnline.home import Home
from dawnline.messages import Message

log = logging.getLogger(__name__)

SETTLE_SECONDS = 30
"""How long a jump must last before it is accepted. Until then, time advances as if there had been no jump."""
_RESERVE_BYTES = 8 * 2**20


class SteadyClock:
    """Follows the system clock, but ignores a jump until the jump has lasted."""

    def __init__(self, system: Callable[[], float] = time.time, elapsed: Callable[[], float] = time.monotonic) -> None:
        self._system, self._elapsed = system, elapsed
        self._read_at, self.now = elapsed(), system()
        self._jumped_at: float | None = None

    def advance(self) -> bool:
        """Updates `now`. Returns whether a jump was accepted."""
        read_at, system = self._elapsed(), self._system()
        step, self._read_at = read_at - self._read_at, read_at
        # The engine calls this every second, so after a long pause neither clock can be trusted.
        steady = self.now + (step if 0 <= step < LATE else 0)
        if abs(system - steady) <= TOLERANCE:
            self.now, self._jumped_at = system, None
            return False
        if self._jumped_at is None:
            self._jumped_at = steady
            message = "the clock has jumped by %+.0f s; the scheduler follows it if that lasts for %d s"
            log.warning(message, system - steady, SETTLE_SECONDS, extra={"event": "clock_jumped"})
        has_settled = steady - self._jumped_at >= SETTLE_SECONDS
        self.now, self._jumped_at = (system, None) if has_settled else (steady, self._jumped_at)
        return has_settled

    def until(self, due: float) -> float:
        """Returns the seconds from this moment until `due`."""
        return due - self.now - (self._elapsed() - self._read_at)


class DiskMonitor:
    """Stops new work while running tasks still have enough space to finish.

    `keeps_reserve` keeps a file to delete when the disk fills, because other programs may use the free space.
    """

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
