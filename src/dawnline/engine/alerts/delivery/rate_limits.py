"""Limits the alerts to each address. DingTalk and WeCom allow 20 a minute, and DingTalk then blocks the bot."""

import threading
from typing import NamedTuple

from dawnline.model.definitions.alerts import AlertAddress

BURST = 5
INTERVAL_SECONDS = 10
"""That is at most 11 in a minute, which leaves room for a second burst from a server that has just started."""


class TokenBucket(NamedTuple):
    messages: int
    """How many could be sent at once."""
    next_at: float
    """When one can be sent, if none can now."""


class RateLimiter:
    """A token bucket for each address, whichever spaces and rules name it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._buckets: dict[tuple[str, str], tuple[float, float]] = {}

    def take(self, address: AlertAddress, now: float) -> TokenBucket:
        """Counts one message, if any is allowed."""
        key = address.base, address.target
        with self._lock:
            tokens, counted_at = self._buckets.get(key, (BURST, now))
            tokens = min(tokens + max(now - counted_at, 0) / INTERVAL_SECONDS, BURST)
            self._buckets[key] = tokens - (tokens >= 1), now
        return TokenBucket(int(tokens), now + max(1 - tokens, 0) * INTERVAL_SECONDS)
