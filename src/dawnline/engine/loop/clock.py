"""The engine's clock. It follows the system clock, but ignores a jump until the jump has lasted."""

import logging
import time
from collections.abc import Callable

from dawnline.core.rules.workflows.timer import LATE, TOLERANCE

log = logging.getLogger(__name__)

SETTLE_SECONDS = 30
"""How long a jump must last before it is accepted. Until then, time advances as if there had been no jump."""


class SteadyClock:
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
