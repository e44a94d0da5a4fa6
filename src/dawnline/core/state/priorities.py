"""The priorities that a workflow inherits from downstream: deadlines, and the length of the longest path."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

from dawnline.core.state.workflows import Catalog, Version
from dawnline.model.dates.slots import Grain, Slot
from dawnline.model.dates.wall_clock import wall_at

_CACHE_SIZE = 200_000


class InheritedPriorities:
    """Covers the workflows that are online when the object is created."""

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
