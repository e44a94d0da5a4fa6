"""The queue of work that is ready, and the alarms: the times at which the scheduler must check an object again."""

from collections.abc import Callable, Hashable, Iterator
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Generic, TypeVar

from dawnline.core.state.instances import Order, TaskRun
from dawnline.core.state.limits import Limit, LimitKind
from dawnline.core.state.operations import PlanItem

Work = TaskRun | PlanItem
T = TypeVar("T", bound=Hashable)


class ReadyQueue:
    """A priority queue. Work that a full limit holds back is parked, and costs nothing until the limit has room.

    An entry is valid only while it is the work's `ticket`. To remove work from the queue, clear that field.
    """

    def __init__(self) -> None:
        self._ready: list[tuple[Order, Work, Limit | None]] = []
        self._parked: dict[Limit, list[tuple[Order, Work]]] = {}

    def push(self, work: Work, order: Order) -> None:
        work.ticket, work.held_by = order, None
        heappush(self._ready, (order, work, None))

    def first(self, obstacle: Callable[[Work], Limit | None]) -> Work | None:
        """Returns the first work that no limit holds back. The work stays first until its ticket is cleared."""
        while self._ready:
            order, work, released_from = self._ready[0]
            limit = None
            if work.ticket is order:
                work.held_by = limit = obstacle(work)
                if limit is None:
                    return work
                heappush(self._parked.setdefault(limit, []), (order, work))
            heappop(self._ready)
            if released_from is not None and released_from != limit:
                self.release(released_from)  # It may have room for the next as well.
        return None

    def release(self, limit: Limit) -> None:
        """Moves the first work that is parked at a limit back into the queue."""
        if parked := self._parked.get(limit):
            heappush(self._ready, (*heappop(parked), limit))
            if not parked:
                del self._parked[limit]

    def release_all(self) -> None:
        for limit in list(self._parked):
            self.release(limit)

    def count_parked(self, kind: LimitKind) -> Iterator[tuple[Limit, int]]:
        for limit, parked in self._parked.items():
            if limit.kind is kind:
                yield limit, sum(work.ticket is order for order, work in parked)

    def limits(self, kind: LimitKind) -> list[Limit]:
        """Returns the limits at which work may be parked."""
        return [limit for limit in self._parked if limit.kind is kind]

    def parked_at(self, limit: Limit) -> Iterator[Work]:
        return (work for order, work in self._parked.get(limit, ()) if work.ticket is order)

    def is_behind(self, order: Order, limit: Limit) -> bool:
        """Whether work that goes before this order is parked at a limit."""
        parked = self._parked.get(limit)
        return parked is not None and parked[0][0] < order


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
