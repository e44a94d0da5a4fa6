"""The data that the core exchanges with its store."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, Protocol

from dawnline.core.state.dependencies import ALL_PERIODS, UpstreamState, best_runs
from dawnline.core.state.instances import Attempt, Input, Instance, InstanceKey, Run, TaskRun
from dawnline.core.state.operations import Operation, PlanItem, PlanStep
from dawnline.core.state.states import ItemState
from dawnline.core.state.workflows import LiveWorkflow, Version
from dawnline.model.definitions.space import Space


class Event(NamedTuple):
    time: float
    kind: str
    workflow: int | None = None
    period: int | None = None
    operation: int | None = None
    user: str | None = None
    detail: Mapping[str, object] | None = None


HoldCause = Literal["missed", "schedule", "restore"]


class Hold(NamedTuple):
    """Slots that the timer has passed without running them, and that wait for an operator.

    They were too many or too old, or a change of schedule left them out, or they may have run after a restored backup.
    """

    workflow: int
    first: int
    last: int
    cause: HoldCause

    @property
    def keys(self) -> range:
        return range(self.first, self.last + 1)


class LateWrite(NamedTuple):
    """A task ran for an older date than its latest success, and no plan expected that. It may replace a table."""

    workflow: int
    task: str
    seen: int


class LateRead(NamedTuple):
    """A task has succeeded at a time when another date may have replaced a table that it reads."""

    workflow: int
    period: int
    task: str
    success: int
    last_attempt: int
    """The id of the newest attempt of any task when this task ended."""


@dataclass(slots=True)
class ClockRecord:
    latest: float = 0
    """The latest time that is believed to be real."""
    jumps: list[tuple[float, float]] = field(default_factory=list)
    """The latest jumps forward, as (from, to). A time in which no engine ran counts as a jump."""
    last_read: float = 0
    """What the clock last showed. It is less than `latest` after a step back that was no correction."""


@dataclass(frozen=True, slots=True)
class DatasetUpdates:
    """The datasets that an instance waits for, and that have been written since its last whole run."""

    written: frozenset[str] = frozenset()
    unchecked: frozenset[str] = frozenset()
    """The datasets whose writers have not ended, or have not passed their checks."""


@dataclass(slots=True)
class Changes:
    """What one batch changed. The effects, `starts` and `kills`, must wait until the rest is committed.

    The dictionaries without values are sets that keep their order.
    """

    workflows: dict[LiveWorkflow, None] = field(default_factory=dict)
    instances: dict[Instance, None] = field(default_factory=dict)
    runs: dict[Run, None] = field(default_factory=dict)
    tasks: dict[TaskRun, None] = field(default_factory=dict)
    dropped: list[TaskRun] = field(default_factory=list)
    """Tasks that their instance's new version lacks."""
    inputs: dict[TaskRun, None] = field(default_factory=dict)
    attempts: dict[Attempt, None] = field(default_factory=dict)
    operations: dict[Operation, None] = field(default_factory=dict)
    plans: dict[Operation, Sequence[PlanStep]] = field(default_factory=dict)
    items: dict[PlanItem, None] = field(default_factory=dict)
    sweeps: dict[InstanceKey, bool] = field(default_factory=dict)
    """Whether the readers of an instance have still to be checked for staleness."""
    deleted: list[Instance] = field(default_factory=list)
    reopened: list[Operation] = field(default_factory=list)
    """Operations whose unsuccessful steps are pending again."""
    released: list[Operation] = field(default_factory=list)
    """Operations whose blocked steps are pending again."""
    blocked: dict[PlanItem, InstanceKey] = field(default_factory=dict)
    """Steps that have ended unrun, each with the instance whose success would let it run."""
    fixed: dict[InstanceKey, None] = field(default_factory=dict)
    """Instances that have a new success, and that may have blocked a step."""
    superseded: list[int] = field(default_factory=list)
    """The attempts of polls that later polls have replaced."""
    updates: dict[InstanceKey, DatasetUpdates] = field(default_factory=dict)
    dropped_holds: list[int] = field(default_factory=list)
    """Workflows whose stored holds are replaced by those in `holds`."""
    holds: list[Hold] = field(default_factory=list)
    late_writes: list[LateWrite] = field(default_factory=list)
    late_reads: list[LateRead] = field(default_factory=list)
    clock: ClockRecord | None = None
    events: list[Event] = field(default_factory=list)
    draft_registered: bool = False
    """A draft that is tested has become a workflow of the catalog, which no event records."""
    timer_started: bool = False
    reserved: bool = False
    """A counter has advanced."""

    starts: list[Attempt] = field(default_factory=list)
    kills: list[Attempt] = field(default_factory=list)

    @property
    def alters_catalog(self) -> bool:
        """Whether a workflow has changed in more than its `fired` value."""
        of_workflows = (event.workflow and event.period is None for event in self.events)
        return self.draft_registered or (bool(self.workflows) and any(of_workflows))

    def forget(self, instance: Instance) -> None:
        """Records a deletion, and drops all other changes of the instance."""
        self.deleted.append(instance)
        self.instances.pop(instance, None)
        for run in [run for run in self.runs if run.instance_id == instance.id]:
            del self.runs[run]
        for attempt in [attempt for attempt in self.attempts if attempt.task.instance is instance]:
            del self.attempts[attempt]
        for task in instance.tasks.values():
            self.tasks.pop(task, None)
            self.inputs.pop(task, None)


@dataclass(slots=True)
class Counters:
    """The last id or sequence number of each kind."""

    instance: int = 0
    attempt: int = 0
    operation: int = 0
    success: int = 0


@dataclass(slots=True)
class SavedState:
    """All that the core holds in memory, as last committed."""

    spaces: Sequence[Space] = ()
    workflows: Sequence[LiveWorkflow] = ()
    instances: Sequence[Instance] = ()
    """The instances that are not over."""
    permits: Collection[InstanceKey] = ()
    """The instances that hold a permit. One that has begun may have none: it releases it if it waits too long."""
    operations: Sequence[Operation] = ()
    """The operations that have not ended, with their running items in `live`."""
    sweeps: Sequence[InstanceKey] = ()
    updates: Mapping[InstanceKey, DatasetUpdates] = field(default_factory=dict)
    counters: Counters = field(default_factory=Counters)
    timer_has_run: bool = False
    restored: bool = False
    """The state is from a backup, and no timer has run on it."""
    clock: ClockRecord = field(default_factory=ClockRecord)
    blockers: Collection[int] = ()
    """The workflows of which an instance has blocked a step."""


class History(Protocol):
    """Saves the core's changes, and looks up saved state by key. The default answers are those of an empty history."""

    def save(self, changes: Changes, counters: Counters) -> None: ...

    def snapshot(self) -> SavedState:
        return SavedState()

    def outcome(self, key: InstanceKey, task: str | None) -> UpstreamState | None: ...

    def instance(self, workflow: LiveWorkflow, key: InstanceKey) -> Instance | None: ...

    def version(self, workflow: LiveWorkflow, number: int) -> Version:
        return workflow.version

    def was_deleted(self, key: InstanceKey) -> bool:
        return False

    def next_period(self, workflow: int, after: int) -> int | None:
        """Returns the period of the workflow's next instance."""

    def last_success(self, workflow: int, task: str) -> int | None:
        """Returns the latest period in which the task has succeeded."""
        return None

    def periods(self, workflow: int, keys: range) -> Mapping[int, float]:
        """Returns each instance's length in seconds, by period, except those that a schedule change cancelled."""
        return {}

    def holds(self, workflow: int) -> Iterable[Hold]:
        return ()

    def next_release(self, excluded: Collection[int]) -> tuple[int, int] | None:
        """Returns an operation with a blocked step whose cause is fixed, and its number of blocked instances.

        An operation is skipped while another operation has still to run one of those instances, to avoid two runs.
        """
        return None

    def has_blocked_steps(self, operation: int) -> bool:
        return False

    def operation(self, operation_id: int) -> Operation | None:
        """Loads an operation, with its running items in `live`."""
        return None

    def pending_steps(self, key: InstanceKey) -> Iterable[tuple[int, int]]:
        """The operation and the ordinal of each step that has yet to run an instance."""
        return ()

    def left_unrun_by(self, key: InstanceKey) -> int | None:
        """The last backfill or catch-up that ended without running an instance of its plan."""
        return None

    def fresh_readers(self, *upstreams: InstanceKey) -> Iterable[tuple[InstanceKey, Input]]:
        """Returns the instances that have read `upstreams` and are not stale, each with the input that it read."""
        return ()

    def steps(self, operation: int, first: int, count: int) -> Iterable[tuple[PlanStep, ItemState]]:
        return ()


def stored_best_runs(history: History, workflow: LiveWorkflow) -> list[int]:
    periods = history.periods(workflow.id, ALL_PERIODS)
    return best_runs(workflow.id, periods, history.outcome, partial(history.instance, workflow))
