"""Critical paths: for each task, the one that it waited for longest in a simulation."""

from collections.abc import Iterator

from dawnline.core.rules.tasks.readiness import task_needs, workflow_needs
from dawnline.core.state.instances import Instance, InstanceKey, TaskRun
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Origin
from dawnline.engine.forecasts.models import CriticalTask
from dawnline.engine.forecasts.simulated_history import SimulatedHistory


class CriticalPaths:
    def __init__(self, state: SchedulerState, history: SimulatedHistory, made: float) -> None:
        self.legs: list[CriticalTask] = []
        self._state = state
        self._history = history
        self._made = made
        self._places: dict[TaskRun, int] = {}
        # Of tasks that end at one moment, the later to be recorded came after the other.
        self._ranks = {task: (interval.ended, rank) for rank, (task, interval) in enumerate(history.intervals.items())}
        self._callers = {task.called: task for task in history.intervals if task.node.is_call}
        self._writers = [task for task in history.intervals if task.node.spec.updates]

    def to_end_of(self, instance: Instance) -> int | None:
        """Adds the tasks on the instance's critical path to `legs`, and returns the index of the last."""
        last = task = self._latest(iter(instance.tasks.values()))
        chain: dict[TaskRun, None] = {}
        while task is not None and task not in self._places and task not in chain:
            chain[task] = None
            task = self._latest(each for each in self._awaited(task) if self._ends_by(each, task))
        before = None if task is None else self._places.get(task)
        for each in reversed(chain):
            self.legs.append(self._leg(each, before))
            before = self._places[each] = len(self.legs) - 1
        return None if last is None else self._places[last]

    def _leg(self, task: TaskRun, before: int | None) -> CriticalTask:
        instance, (started, ended) = task.instance, self._history.intervals[task]
        ready = max(self._made, instance.run.created, self._made if before is None else self.legs[before].ended)
        if task.node.is_call:  # Its time is shown by the tasks of its sub-workflow.
            started = ready = ended
        return CriticalTask(
            instance.key.workflow, instance.slot, task.node.name, started, ended, max(started - ready, 0), before
        )

    def _latest(self, tasks: Iterator[TaskRun]) -> TaskRun | None:
        return max((each for each in tasks if each in self._ranks), key=self._ranks.__getitem__, default=None)

    def _ends_by(self, earlier: TaskRun, task: TaskRun | None) -> bool:
        """Whether `earlier` can have delayed `task`: it ended between the creation of the run and the task's start."""
        intervals = self._history.intervals
        if task is None or earlier not in intervals:
            return False
        limit = intervals[task].ended if task.node.is_call else intervals[task].started
        return task.instance.run.created <= intervals[earlier].ended <= limit

    def _awaited(self, task: TaskRun) -> Iterator[TaskRun]:
        instance = task.instance
        if task.node.is_call:
            yield from self._tasks_of(task.called, None)
        yield from self._before(task)
        if not task.edges and (caller := self._callers.get(instance.key)):
            yield from self._before(caller)

    def _before(self, task: TaskRun) -> Iterator[TaskRun]:
        instance = task.instance
        yield from (instance.tasks[name] for name in task.edges)
        for need in task_needs(self._state, task) + ([] if task.edges else workflow_needs(self._state, instance)):
            yield from self._tasks_of(need.key, need.task)
        if not task.edges and instance.run.origin is Origin.DATASETS and (wanted := instance.version.spec.on_datasets):
            for writer in self._writers:
                is_of_space = writer.instance.version.name.space == instance.version.name.space
                if is_of_space and not set(writer.node.spec.updates).isdisjoint(wanted.datasets):
                    yield from writer.instance.tasks.values()

    def _tasks_of(self, key: InstanceKey, task: str | None) -> Iterator[TaskRun]:
        instance = self._history.instances.get(key)
        return (each for each in (instance.tasks.values() if instance else ()) if task in (None, each.node.key))
