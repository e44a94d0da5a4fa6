"""Alarms: the times at which the scheduler must check an object again."""

from collections.abc import Hashable, Iterator
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)


class Timers(Generic[T]):
    """At most one alarm for each subject."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, T]] = []
        self._current: dict[T, tuple[float, int, T]] = {}
        self._serials = count()

    def set(self, subject: T, time: float) -> None:
        self._current[subject] = entry = (time, next(self._serials), subject)
        heappush(self._heap, entry)

    def cancel(self, subject: T) -> None:
        # A cancelled timeout would otherwise keep its whole instance in memory for hours.
        if self._current.pop(subject, None) and len(self._heap) > 2 * len(self._current) + 100:
            self._heap = list(self._current.values())
            heapify(self._heap)

    def __iter__(self) -> Iterator[T]:
        return iter(self._current)

    @property
    def next(self) -> float | None:
        while self._heap and self._current.get(self._heap[0][2]) is not self._heap[0]:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def due(self, now: float) -> Iterator[T]:
        while (time := self.next) is not None and time <= now:
            subject = heappop(self._heap)[2]
            del self._current[subject]
            yield subject
