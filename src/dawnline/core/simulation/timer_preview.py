"""Simulates the timer on a project's definitions over a range of time, with a user's assumptions."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple, TypeVar

from dawnline.core.explain.fixes import describe_cause
from dawnline.core.explain.root_causes import WhyTarget, why
from dawnline.core.rules.workflows.timer import last_due
from dawnline.core.scheduler import Scheduler
from dawnline.core.simulation.simulator import SimulatedResult, SimulatedTraits, Simulation, without_values
from dawnline.core.state.dependencies import UpstreamState, dependency_needs, outcome_of
from dawnline.core.state.history import Changes, Counters, History
from dawnline.core.state.instances import Attempt, Instance, InstanceKey
from dawnline.core.state.name_resolution import link
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import Catalog, LiveWorkflow, TaskNode, TaskTraits, Version, WorkflowName
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.wall_clock import DAY
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import LABEL_TASK, Task, find_target
from dawnline.model.definitions.workflow import Definition, Workflow

DEFAULT_SECONDS = 1.0
_Target = tuple[Version, str | None]
"""A workflow, or one task of it."""
_DONE = UpstreamState(InstanceState.SUCCESS, None, None, succeeded=True, finished=True, success=0, stale=False)
MAX_DAYS = 3660
MAX_INSTANCES = 100_000
MAX_ATTEMPTS = 500_000
MAX_NEEDS = 2_000_000

_USER = "simulate"
_Reader = TypeVar("_Reader", Workflow, Task)


class Assumptions:
    """Which tasks fail and how long they take, by `WORKFLOW` or `WORKFLOW:TASK`. A task's own setting wins."""

    def __init__(
        self, versions: Iterable[Version], failing: Iterable[str], durations: Iterable[tuple[str, float]]
    ) -> None:
        self._versions = {version.name.name: version for version in versions}
        self._failing = {node for name in failing for node in _nodes(*self._target(name))}
        given: dict[_Target, float] = {}
        for name, seconds in durations:
            if given.setdefault(self._target(name), seconds) != seconds:
                raise InputError(Message("forecasts.two_durations", name=name))
        whole_first = sorted(given, key=lambda target: target[1] is not None)
        self._seconds = {node: given[target] for target in whole_first for node in _nodes(*target)}
        for node in (*self._failing, *self._seconds):
            node.needs_worker = True  # Otherwise the core lets a `noop` succeed without an attempt.

    def simulate_attempt(self, attempt: Attempt) -> SimulatedResult:
        node = attempt.task.node
        seconds = self._seconds.get(node, DEFAULT_SECONDS)
        if node in self._failing:
            return SimulatedResult(seconds, "error", error_output="\n".join(node.spec.retry.matching))
        return SimulatedResult(seconds)

    def most_attempts(self, node: TaskNode) -> int:
        times_out = node.spec.timeout is not None and node.spec.timeout < self._seconds.get(node, DEFAULT_SECONDS)
        return 1 + (node.spec.retry.times if times_out or node in self._failing else 0)

    def _target(self, text: str) -> _Target:
        reference, colon, task = (part.strip() for part in text.partition(":"))
        space, _, name = reference.rpartition("/")
        version = self._versions.get(name)
        if version is None or space not in ("", version.name.space):
            hint = did_you_mean(name, self._versions)
            raise NotFoundError(Message("forecasts.no_workflow", name=reference, hint=hint))
        return version, version.find_task(task) if colon else None


def _nodes(version: Version, task: str | None) -> list[TaskNode]:
    """Returns the named task. For a workflow, returns the tasks that do work, or all tasks if none does."""
    if task is not None:
        return [version.nodes[task]]
    written = [node for node in version.nodes.values() if node.name != LABEL_TASK and not node.spec.is_internal]
    return [node for node in written if node.needs_worker or node.is_call] or written


class TimerHistory(History):
    """The history of a core that only the timer drives: no restart, operation, deletion, second run or staleness.

    So it can keep the core's own objects, which takes far less time than writing them to the store.
    """

    def __init__(self, done: Mapping[int, int]) -> None:
        """`done` has, by each workflow's id, the key of its last period that counts as a success."""
        self._done = done
        self.instances: dict[InstanceKey, Instance] = {}

    def save(self, changes: Changes, counters: Counters) -> None:
        self.instances.update((each.key, each) for each in changes.instances)

    def outcome(self, key: InstanceKey, task: str | None) -> UpstreamState | None:
        if instance := self.instances.get(key):
            return outcome_of(instance, task)
        return _DONE if key.period <= self._done[key.workflow] else None

    def instance(self, workflow: LiveWorkflow, key: InstanceKey) -> Instance | None:
        return self.instances.get(key)

    def next_period(self, workflow: int, after: int) -> int | None:
        periods = (key.period for key in self.instances if key.workflow == workflow and key.period > after)
        return min(periods, default=None)


class TimeRange(NamedTuple):
    """In seconds since the epoch. What is due at `start` happens, and what is due at `end` does not."""

    start: float
    end: float

    @property
    def just_before(self) -> float:
        return math.nextafter(self.start, -math.inf)

    @property
    def last(self) -> float:
        return math.nextafter(self.end, -math.inf)


class TimerPreview(NamedTuple):
    instances: list[Instance]
    """In the order of their slots, as they stand at the end."""
    state: SchedulerState

    def causes(self, instance: Instance) -> list[str]:
        """Returns why the instance has not succeeded. Fixes are left out, as they would act on real instances."""
        return [describe_cause(reason) for reason in why(self.state, WhyTarget(instance.key, instance.slot))]


def link_space(space: str, definitions: Mapping[str, Definition], traits: Callable[[str], TaskTraits]) -> list[Version]:
    """Builds versions for a simulation. Dependencies on other spaces or with `once` are dropped, as if met."""

    def within_space(reader: _Reader) -> _Reader:
        kept = tuple(each for each in reader.depends_on if each.target(space)[0] == space and not each.once)
        return reader if kept == reader.depends_on else reader.model_copy(update={"depends_on": kept})

    alone = {}
    for name, definition in definitions.items():
        tasks = {key: without_values(within_space(task)) for key, task in definition.workflow.tasks.items()}
        for key, task in tasks.items():
            if task.calls and find_target(task.calls, space)[0] != space:  # A call to another space takes no time.
                tasks[key] = task.model_copy(update={"calls": None})
        workflow = within_space(definition.workflow).model_copy(update={"tasks": tasks})
        alone[WorkflowName(space, name)] = definition.model_copy(update={"workflow": workflow})
    catalog = Catalog()
    return link(catalog, alone, lambda id_: catalog.by_id[id_].version, lambda name: SimulatedTraits(traits(name)))


def caveats(space: str, definitions: Mapping[str, Definition], span: TimeRange) -> Iterator[str]:
    """Yields notes about the limits of the simulation."""
    foreign = set()
    for name, definition in definitions.items():
        workflow = definition.workflow
        of_tasks = (each for task in workflow.tasks.values() for each in task.depends_on)
        foreign |= {each.workflow for each in (*workflow.depends_on, *of_tasks) if each.target(space)[0] != space}
        unknown = workflow.timetable.unknown_from(span.start) if workflow.fires else None
        if unknown is not None and unknown.begins < span.end:
            yield Message("forecasts.unknown_year", workflow=name, year=unknown.year, reason=unknown.message)
    if foreign:
        yield Message("forecasts.other_spaces_met", names=sorted(foreign))


def simulate_timer(
    space: Space, versions: Sequence[Version], span: TimeRange, assumptions: Assumptions, workers: int
) -> TimerPreview:
    """Puts the versions online, starts the timer just before `span`, and simulates to the end of `span`."""
    _check_size(versions, span, assumptions)
    history = TimerHistory({version.workflow_id: last_due(version.timetable, span.just_before) for version in versions})

    def serve(core: Scheduler) -> None:
        core.configure(space)
        core.publish(versions, _USER)
        core.put_online(versions, _USER)
        core.start_timer()

    simulation = Simulation(history, assumptions.simulate_attempt, workers, span.just_before)
    simulation.do(serve)
    simulation.run_until(span.last)
    simulation.core.begin(span.last)  # So that the reasons are those of the end, not of the last event.
    instances = [each for each in history.instances.values() if not each.key.scope]
    instances.sort(key=lambda each: (each.slot.at.timestamp(), each.version.name))
    return TimerPreview(instances, simulation.core.state)


def _check_size(versions: Sequence[Version], span: TimeRange, assumptions: Assumptions) -> None:
    _refuse_over((span.end - span.start) / DAY, MAX_DAYS, "days")
    catalog = Catalog().with_online(versions)
    instances = attempts = needs = 0
    for version in (each for each in versions if each.spec.fires):
        attempts_each, needs_each = sum(map(assumptions.most_attempts, version.nodes.values())), 0
        for slot in takewhile(lambda slot: slot.at.timestamp() < span.end, version.timetable.after(span.just_before)):
            # Counting every slot's needs is as slow as the simulation, so estimate from the first slot.
            needs_each = needs_each or len(dependency_needs(version, slot, version.dependencies, catalog, lambda _: ()))
            instances, attempts, needs = instances + 1, attempts + attempts_each, needs + needs_each
            _refuse_over(instances, MAX_INSTANCES, "instances")
            _refuse_over(attempts, MAX_ATTEMPTS, "attempts")
            _refuse_over(needs, MAX_NEEDS, "dependencies")


def _refuse_over(number: float, limit: int, things: str) -> None:
    if number > limit:
        raise InputError(Message(f"forecasts.too_many_{things}", limit=limit))
