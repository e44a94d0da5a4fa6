"""Orders work: the queue of ready work, the priorities that workflows inherit, and the alarms for later checks."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Generic, TypeVar

from dawnline.core.state.instances import Order, TaskRun
from dawnline.core.state.operations import PlanItem
from dawnline.core.state.states import Limit, LimitKind
from dawnline.core.state.workflows import Catalog, Version
from dawnline.model.dates.slots import Grain, Slot
from dawnline.model.dates.wall_clock import wall_at

Work = TaskRun | PlanItem
T = TypeVar("T", bound=Hashable)
_CACHE_SIZE = 200_000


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


class InheritedPriorities:
    """The deadlines and path lengths that a workflow inherits from downstream. Covers the workflows now online."""

    def __init__(self, catalog: Catalog, listeners: Callable[[str, str], list[int]]) -> None:
        self._versions = {version.workflow_id: version for version in catalog.online_versions()}
        readers: dict[int, list[int]] = defaultdict(list)
        for id_, version in self._versions.items():
            for upstream in version.upstream_ids:
                readers[upstream].append(id_)
            for task in version.spec.tasks.values() if version.may_write_datasets else ():
                readers[id_] += (each for dataset in task.updates for each in listeners(version.name.space, dataset))
        self._tails: dict[int, int] = {}
        self._deadline_readers: dict[int, list[int]] = {}
        """For each workflow with a deadline at or below it, the readers that also have one."""
        for id_ in _readers_first(self._versions, readers):
            after = [each for each in readers.get(id_, ()) if each in self._tails]
            self._tails[id_] = max((self._tails[it] + self._versions[it].first_node.path for it in after), default=0)
            urgent = [each for each in after if each in self._deadline_readers]
            if urgent or self._versions[id_].spec.deadline:
                self._deadline_readers[id_] = urgent
        self._deadlines: dict[tuple[int, int], float] = {}

    def tail(self, workflow: int) -> int:
        """The number of tasks on the longest path through the workflows that follow it."""
        return self._tails.get(workflow, 0)

    def has_deadline(self, workflow: int) -> bool:
        return workflow in self._deadline_readers

    def deadline(self, workflow: int, slot: Slot) -> float:
        """Returns the earliest deadline of the instance and of its downstream instances, or infinity."""
        if workflow not in self._deadline_readers:
            return math.inf
        known = self._deadlines
        if len(known) > _CACHE_SIZE:
            known.clear()
        # No recursion: a chain of workflows may have any length.
        pending: list[tuple[int, Slot, list[tuple[int, Slot]] | None]] = [(workflow, slot, None)]
        while pending:
            id_, each, readers = pending.pop()
            if readers is not None:
                own = self._versions[id_].deadline(each)
                inherited = (known[reader, later.key] for reader, later in readers)
                known[id_, each.key] = min([math.inf if own is None else own, *inherited])
            elif (id_, each.key) not in known:
                readers = list(self._first_readers(id_, each))
                pending += [(id_, each, readers), *((reader, later, None) for reader, later in readers)]
        return known[workflow, slot.key]

    def _first_readers(self, workflow: int, slot: Slot) -> Iterator[tuple[int, Slot]]:
        """Yields each reader's first instance that can need this slot: its period ends with this one, or next."""
        grain, end = self._versions[workflow].timetable.grain, int(slot.end.timestamp())
        for reader in self._deadline_readers[workflow]:
            timetable = self._versions[reader].timetable
            if timetable.grain is not Grain.DAY:
                before = end - 1
            else:
                before = slot.key - 1 if grain is Grain.DAY else wall_at(end, timetable.zone)
            if later := next(timetable.following(before), None):
                yield reader, later


def _readers_first(versions: dict[int, Version], readers: dict[int, list[int]]) -> Iterator[int]:
    seen: set[int] = set()
    pending = [(id_, False) for id_ in versions]
    while pending:
        id_, is_done = pending.pop()
        if is_done:
            yield id_
        elif id_ not in seen:
            seen.add(id_)
            pending += [(id_, True), *((reader, False) for reader in readers.get(id_, ()))]
