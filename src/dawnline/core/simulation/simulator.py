"""Runs the real core on a virtual clock, with simulated attempts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Literal, TypeVar

from dawnline.core.scheduler import Scheduler
from dawnline.core.state.history import Changes, History
from dawnline.core.state.instances import Attempt, TaskRun
from dawnline.core.state.workflows import TaskTraits, Version
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Task
from dawnline.model.jobs import Result

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class SimulatedResult:
    """What an attempt does."""

    seconds: float = 1
    outcome: Literal["success", "error", "lost", "not_yet"] = "success"
    error_output: str = ""
    outputs: dict[str, str] = field(default_factory=dict)


class Simulation:
    def __init__(
        self, history: History, simulate_attempt: Callable[[Attempt], SimulatedResult], workers: int, now: float
    ) -> None:
        self.now = now
        self._history = history
        self._behave = simulate_attempt
        self._ends: list[tuple[float, int, int, Result]] = []
        self._planned: list[tuple[float, int, Callable[[Scheduler], object]]] = []
        self._serials = count()
        self.core = Scheduler(history, workers, now)

    def do(self, command: Callable[[Scheduler], T]) -> T:
        """Runs one batch now: first the attempts that have ended, then the command."""
        self._begin()
        try:
            return command(self.core)
        finally:
            self._commit()

    def step(self) -> Changes:
        """Runs one batch without a command."""
        self._begin()
        return self._commit()

    def plan(self, time: float, command: Callable[[Scheduler], object]) -> None:
        heappush(self._planned, (time, next(self._serials), command))

    def adopt_attempts(self) -> None:
        """Simulates the attempts that were already running before the simulation."""
        for attempt in self.core.state.attempts.values():
            self._start(attempt)

    @property
    def next_time(self) -> float | None:
        times = (self.core.next_batch, *(heap[0][0] for heap in (self._ends, self._planned) if heap))
        return min((each for each in times if each is not None), default=None)

    def run_until(self, time: float) -> None:
        while (soonest := self.next_time) is not None and soonest <= time:
            self.now = max(self.now, soonest)
            self.step()
        self.now = time

    def _begin(self) -> None:
        self.core.begin(self.now)
        while self._ends and self._ends[0][0] <= self.now:
            _, _, attempt_id, result = heappop(self._ends)
            self.core.attempt_ended(attempt_id, result)
        while self._planned and self._planned[0][0] <= self.now:
            heappop(self._planned)[2](self.core)

    def _commit(self) -> Changes:
        changes = self.core.finish()
        self._history.save(changes, self.core.state.counters)
        for attempt in changes.starts:
            self._start(attempt)
        for attempt in changes.kills:
            self._end(attempt, Result(outcome="killed", ended=self.now))
        return changes

    def _start(self, attempt: Attempt) -> None:
        if attempt.is_unclaimed:
            self.core.claim(attempt, "simulation", 0)
        does = self._behave(attempt)
        ended = max(attempt.started + does.seconds, self.now)
        result = Result(outcome=does.outcome, ended=ended, error_output=does.error_output, outputs=does.outputs)
        self._end(attempt, result)

    def _end(self, attempt: Attempt, result: Result) -> None:
        heappush(self._ends, (result["ended"], next(self._serials), attempt.id, result))


def without_values(task: Task) -> Task:
    """Removes the task's use of outputs, because no task really runs in a simulation."""
    if task.precondition and task.precondition.outputs:
        task = task.model_copy(update={"precondition": task.precondition.model_copy(update={"outputs": {}})})
    return task.model_copy(update={"outputs": tuple(task.measures)}) if task.calls else task


class SimulatedTraits:
    """The traits of a task type, except that a call passes no values."""

    def __init__(self, traits: TaskTraits) -> None:
        self.needs_worker, self.takes_warehouse_file = traits.needs_worker, traits.takes_warehouse_file
        self.guards_data, self.only_reads = traits.guards_data, traits.only_reads
        self.polling = traits.polling

    def pass_on(self, task: TaskRun, callee: Version, space: Space, now: float) -> dict[str, str]:
        return {}
