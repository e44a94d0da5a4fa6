"""The engine's clock. It follows the system clock, but ignores a jump until the jump has lasted."""

import logging
import time
from collections.abc import Callable

from dawnline.core.rules.workflows.clock_jumps import TOLERANCE
from dawnline.core.rules.workflows.timer import LATE

log = logging.getLogger(__name__)

SETTLE_SECONDS = 30
"""How long a jump must last before it is accepted. Until then, time advances as if there had been no jump."""


class SteadyClock:
    def __init__(self, system: Callable[[], float] = time.time, elapsed: Callable[[], float] = time.monotonic) -> None:
        self._system, self._elapsed = system, elapsed
        self._read_at, self.now = elapsed(), system()
        self._doubted_since: float | None = None

    def advance(self) -> bool:
        """Moves `now` on. Returns whether it has jumped."""
        read_at, system = self._elapsed(), self._system()
        step, self._read_at = read_at - self._read_at, read_at
        # The engine reads it every second, so after such a pause neither clock can be trusted.
        steady = self.now + (step if 0 <= step < LATE else 0)
        if abs(system - steady) <= TOLERANCE:
            self.now, self._doubted_since = system, None
            return False
        if self._doubted_since is None:
            self._doubted_since = steady
            message = "the clock has jumped by %+.0f s; the scheduler follows it if that lasts for %d s"
            log.warning(message, system - steady, SETTLE_SECONDS, extra={"event": "clock_jumped"})
        has_settled = steady - self._doubted_since >= SETTLE_SECONDS
        self.now, self._doubted_since = (system, None) if has_settled else (steady, self._doubted_since)
        return has_settled

    def until(self, due: float) -> float:
        """The seconds from this moment to a time."""
        return due - self.now - (self._elapsed() - self._read_at)
