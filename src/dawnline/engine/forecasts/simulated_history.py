"""The stored history, with a simulated future laid over it in memory."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from dawnline.core.simulation.no_values import SimulatedTraits, without_values
from dawnline.core.state.dependencies import UpstreamState, outcome_of
from dawnline.core.state.history import Changes, Counters, SavedState
from dawnline.core.state.instances import Input, Instance, InstanceKey, TaskRun
from dawnline.core.state.states import ENDED
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.store.scheduler.history import StoredHistory
from dawnline.tasks.registry import task_type


class RunInterval(NamedTuple):
    started: float
    ended: float


class SimulatedHistory(StoredHistory):
    """It writes nothing. `now` is the simulation's time."""

    def __init__(self, connection: Connection, now: float) -> None:
        super().__init__(connection, lambda name: SimulatedTraits(task_type(name)))
        self.now = now
        self.instances: dict[InstanceKey, Instance] = {}
        self.intervals: dict[TaskRun, RunInterval] = {}
        """The run times of the tasks that have ended in the simulation, in the order of their ends."""
        self._started: dict[TaskRun, float] = {}

    def snapshot(self) -> SavedState:
        snapshot = super().snapshot()
        for version in {each.version for each in snapshot.workflows} | {each.version for each in snapshot.instances}:
            for node in version.nodes.values():
                node.spec = without_values(node.spec)
        self.instances = {each.key: each for each in snapshot.instances}
        for task in (task for each in snapshot.instances for task in each.tasks.values()):
            if task.deferral or task.attempt:
                self._started[task] = (
                    task.deferral.since if task.deferral else task.attempt.started if task.attempt else 0
                )
        return snapshot

    def save(self, changes: Changes, counters: Counters) -> None:
        self.instances.update((each.key, each) for each in changes.instances)
        for attempt in changes.attempts:
            self._started.setdefault(attempt.task, attempt.started)
        for task in changes.tasks:
            if task.state in ENDED and task not in self.intervals:
                self.intervals[task] = RunInterval(self._started.pop(task, self.now), self.now)
            elif task.state not in ENDED:
                self.intervals.pop(task, None)

    def outcome(self, key: InstanceKey, task: str | None) -> UpstreamState | None:
        instance = self.instances.get(key)
        return outcome_of(instance, task) if instance else super().outcome(key, task)

    def instance(self, workflow: LiveWorkflow, key: InstanceKey) -> Instance | None:
        return self.instances.get(key) or super().instance(workflow, key)

    def fresh_readers(self, *upstreams: InstanceKey) -> Iterable[tuple[InstanceKey, Input]]:
        """Staleness holds nothing up."""
        return ()

    def next_release(self, excluded: Collection[int]) -> tuple[int, int] | None:
        """Blocked steps are not released, because that would change the stored plan."""
        return None
