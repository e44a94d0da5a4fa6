"""Makes a forecast: the real core continues from the stored state, on a virtual clock."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from sqlalchemy import Connection

from dawnline.core.explain.fixes import explain
from dawnline.core.explain.root_causes import ReasonKind, WhyTarget, why
from dawnline.core.rules.tasks.readiness import task_needs, workflow_needs
from dawnline.core.rules.tasks.reset import reset
from dawnline.core.scheduler import Scheduler
from dawnline.core.simulation.simulator import SimulatedTraits, Simulation, without_values
from dawnline.core.state.dependencies import UpstreamState, outcome_of
from dawnline.core.state.history import Changes, Counters, SavedState
from dawnline.core.state.instances import Input, Instance, InstanceKey, TaskRun
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import ENDED, LOCAL, InstanceState, Origin
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.engine.forecasts.duration_statistics import DurationStatistics
from dawnline.engine.forecasts.models import CriticalTask, Forecast, ForecastNote, ForecastRequest, InstanceForecast
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.dates.wall_clock import DAY
from dawnline.store.scheduler.history import StoredHistory
from dawnline.tasks.registry import task_type

MAX_ATTEMPTS = 400_000
MAX_BACKFILL_ATTEMPTS = 20_000
"""Backfills have the lowest priority, so they are left out after this many tasks."""

_OBSTACLES_KEPT = 5
_UNKNOWABLE = (ReasonKind.MISSING, ReasonKind.DATASETS)


class RunInterval(NamedTuple):
    started: float
    ended: float


class SimulatedHistory(StoredHistory):
    """The stored history, with a simulated future in memory. It writes nothing. `now` is the simulation's time."""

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
            if task.deferral:
                self._started[task] = task.deferral.since
            elif task.attempt:
                self._started[task] = task.attempt.started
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


class CriticalPaths:
    """Finds, for each task, the task that it waited for longest in a simulation."""

    def __init__(self, state: SchedulerState, history: SimulatedHistory, made: float) -> None:
        self.path_tasks: list[CriticalTask] = []
        self._state = state
        self._history = history
        self._made = made
        self._places: dict[TaskRun, int] = {}
        # Of tasks that end at one moment, the later to be recorded came after the other.
        self._ranks = {task: (interval.ended, rank) for rank, (task, interval) in enumerate(history.intervals.items())}
        self._callers = {task.called: task for task in history.intervals if task.node.is_call}
        self._writers = [task for task in history.intervals if task.node.spec.updates]

    def to_end_of(self, instance: Instance) -> int | None:
        """Adds the tasks on the instance's critical path to `path_tasks`, and returns the index of the last."""
        last = task = self._latest(iter(instance.tasks.values()))
        chain: dict[TaskRun, None] = {}
        while task is not None and task not in self._places and task not in chain:
            chain[task] = None
            task = self._latest(each for each in self._awaited(task) if self._ends_by(each, task))
        before = None if task is None else self._places.get(task)
        for each in reversed(chain):
            started, ended = self._history.intervals[each]
            ready = max(self._made, each.instance.run.created, 0 if before is None else self.path_tasks[before].ended)
            if each.node.is_call:  # Its time is shown by the tasks of its sub-workflow.
                started = ready = ended
            name = each.instance.key.workflow, each.instance.slot, each.node.name
            self.path_tasks.append(CriticalTask(*name, started, ended, max(started - ready, 0), before))
            before = self._places[each] = len(self.path_tasks) - 1
        return None if last is None else self._places[last]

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


def make_forecast(connection: Connection, request: ForecastRequest, now: float) -> Forecast:
    history, durations = SimulatedHistory(connection, now), DurationStatistics(connection, now)
    simulation = Simulation(history, durations.simulate_attempt, request.workers.get(LOCAL, 0), now)
    state = simulation.core.state
    stored = state.counters.instance
    simulation.adopt_attempts()
    simulation.do(partial(_serve, request))
    # An instance that has not ended a day after the last slot counts as stuck, unless its deadline is later.
    until = max([now, *(slot.at.timestamp() for slot in request.subjects.values())]) + DAY
    for time, version, slot in _requests(state, durations, until):
        simulation.plan(max(time, now), partial(_request, version, slot))
    forecast = Forecast(now)
    is_whole = _run(simulation, history, request, until, forecast.notes)
    paths = CriticalPaths(state, history, now)
    for key, slot in request.subjects.items():
        deadline = state.catalog.by_id[key.workflow].version.deadline(slot) or until
        is_covered = is_whole and deadline <= until
        forecast.instances[key] = _instance_forecast(state, paths, WhyTarget(key, slot), is_covered, stored)
    forecast.path_tasks = paths.path_tasks
    forecast.untimed = Counter(workflow for workflow, _ in durations.unknown)
    if request.timer_since is None:
        forecast.notes.append(ForecastNote(Message("forecasts.no_server")))
    return forecast


def _serve(request: ForecastRequest, core: Scheduler) -> None:
    for space in list(core.state.spaces.values()):
        core.configure(space.for_environment(request.environment))
    core.set_workers(request.workers, request.default_queue)
    core.start_timer()
    core.state.timer_since = request.timer_since or core.state.timer_since


def _requests(
    state: SchedulerState, durations: DurationStatistics, until: float
) -> Iterator[tuple[float, Version, Slot]]:
    """When something outside, such as another scheduler, will start the workflows that the timer does not."""
    for version in state.catalog.online_versions():
        is_timed = state.catalog.by_id[version.workflow_id].fires
        if is_timed or version.spec.on_datasets or (delay := durations.usual_delay(version)) is None:
            continue
        for slot in takewhile(lambda slot: slot.at.timestamp() < until, version.timetable.after(state.now - DAY)):
            yield slot.at.timestamp() + max(delay, 0), version, slot


def _request(version: Version, slot: Slot, core: Scheduler) -> None:
    if core.state.find(InstanceKey(version.workflow_id, slot.key)) is None:
        reset(core.state, version, slot)


def _run(
    simulation: Simulation, history: SimulatedHistory, request: ForecastRequest, until: float, notes: list[ForecastNote]
) -> bool:
    """Simulates until the subjects have ended. Returns False if there was too much to simulate."""
    state, first = simulation.core.state, simulation.core.state.counters.attempt
    awaited = sorted(request.subjects, key=lambda key: request.subjects[key].at.timestamp())
    of_backfills = 0
    while True:
        while awaited and _has_ended(state, awaited[-1]):
            awaited.pop()
        if not awaited or (soonest := simulation.next_time) is None or soonest > until:
            return True
        if state.counters.attempt - first > MAX_ATTEMPTS:
            notes.append(ForecastNote(Message("forecasts.cut_short", count=MAX_ATTEMPTS)))
            return False
        history.now = simulation.now = max(simulation.now, soonest)
        changes = simulation.step()
        of_backfills += sum(len(each.tasks) for each in changes.instances if each.over and not each.run.scheduled)
        if of_backfills > MAX_BACKFILL_ATTEMPTS:
            of_backfills = 0
            for operation in [each for each in state.operations.values() if each.is_bulk and not each.paused]:
                simulation.core.apply_verb("pause", operation.id, "forecast")
                message = Message("forecasts.operation_left_out", id=operation.id, count=MAX_BACKFILL_ATTEMPTS)
                notes.append(ForecastNote(message, operation.id))


def _has_ended(state: SchedulerState, key: InstanceKey) -> bool:
    outcome = None if key in state.active else state.outcome(key, None)
    return outcome is not None and outcome.early_for is None and not state.planned_by(key)


def _instance_forecast(
    state: SchedulerState, paths: CriticalPaths, subject: WhyTarget, is_whole: bool, stored: int
) -> InstanceForecast:
    """Instances with an id above `stored` are the forecast's own."""
    instance = state.find(subject.key)
    if instance and instance.state is InstanceState.SUCCESS and instance.early_for is None:
        return InstanceForecast(instance.run.ended, paths.to_end_of(instance))
    reasons = why(state, subject)
    needing = [it for it in reasons if it.needs_operator or (it.kind is ReasonKind.NO_WORKER and not it.holders)]
    # An instance that the timer does not run may still be requested.
    certain = [each for each in needing if each.kind not in _UNKNOWABLE or each.workflow.fires]
    space = state.catalog.by_id[subject.key.workflow].version.name.space
    shown = (certain or needing or reasons)[:_OBSTACLES_KEPT]
    explanations = (explain(each, space) for each in shown)
    obstacles = tuple(each._replace(instance=None) if (each.instance or 0) > stored else each for each in explanations)
    return InstanceForecast(None, None, obstacles, is_known=bool(certain) or (is_whole and not needing))
