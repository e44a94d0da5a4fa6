"""An instance, its runs, its tasks and their attempts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dawnline.core.state import states
from dawnline.core.state.states import LOCAL, Cause, Freeze, Halt, InstanceState, Limit, LimitKind, Origin, TaskState
from dawnline.core.state.workflows import LiveWorkflow, TaskNode, Version
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import Edge, ParamType
from dawnline.model.jobs import LockWait, RowCounts

Order = tuple[float, ...]
"""A place in the queue; lower goes first."""

_CALL_PREFIX = "call "
_NO_WAIT = LockWait(is_waiting=False, seconds=0)

WRONG_CLOCK = -1
"""A value of `early_for` that is no operation's id, so the run counts for no request."""


class CallScope(NamedTuple):
    """The scope of a sub-workflow's instance, which names the calling task. Its text is stored."""

    zone: str
    """The time zone of the caller's slot, which the sub-workflow shares."""
    instance_id: int
    task_key: str

    def __str__(self) -> str:
        return f"{_CALL_PREFIX}{self.zone} {self.instance_id} {self.task_key}"


def adhoc_scope(kind: Literal["run", "test"], request_id: str) -> str:
    """The scope of an ad hoc run, or of a test of a draft."""
    return f"{kind} {request_id}"


class InstanceKey(NamedTuple):
    workflow: int
    period: int
    """The slot's key."""
    scope: str = ""
    """Empty for a scheduled instance. Otherwise an `adhoc_scope`, or the text of a `CallScope`."""

    @property
    def is_called(self) -> bool:
        return self.scope.startswith(_CALL_PREFIX)

    @property
    def call(self) -> CallScope | None:
        if not self.is_called:
            return None
        zone, instance_id, task_key = self.scope.removeprefix(_CALL_PREFIX).split(" ", 2)
        return CallScope(zone, int(instance_id), task_key)

    @property
    def zone(self) -> str | None:
        """The time zone of a sub-workflow's slot."""
        return call.zone if (call := self.call) else None


class Deferral(NamedTuple):
    """The state of a task that waits without a worker: between two polls, or for a sub-workflow."""

    since: float
    poll_state: str = ""
    """Passed from one poll to the next. For a sub-workflow, the stage of the call."""
    reason: str = ""
    """What the last poll found."""
    poll_attempt: int = 0
    """The id of the last poll's attempt, which the next poll replaces. 0 for the first poll, which is kept."""
    stopping: Cause | None = None


class Input(NamedTuple):
    """A success in another instance that a task read."""

    upstream: InstanceKey
    task: str | None
    """The task's key."""
    success: int
    """The sequence number of the success; 0 if there was none to read."""


@dataclass(eq=False, slots=True)
class Run:
    instance_id: int
    number: int
    version: int
    created: float
    scheduled: bool
    """The timer opened the run. The run keeps its priority over backfills even if a backfill takes it over."""
    operation: int | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    started: float | None = None
    ended: float | None = None
    state: InstanceState | None = None
    """How it ended."""
    origin: Origin | None = None


@dataclass(eq=False, slots=True)
class Attempt:
    id: int
    task: TaskRun
    run: int
    number: int
    started: float
    queue: str = LOCAL
    worker: str = ""
    """The worker that has claimed the attempt. The first word is the name to show."""
    patience: float = 0
    """How many seconds the worker lets the attempt run without contact with a server."""
    values: Mapping[str, tuple[str, ParamType]] = field(default_factory=dict)
    """The text and type of each parameter, as resolved."""
    stopping: Cause | None = None
    """Why it has been asked to stop."""
    ended: float | None = None
    cause: Cause | None = None
    exit_code: int | None = None
    message: str = ""
    rows: RowCounts | None = None
    queued: float = 0
    """When the task became ready. After that, only a limit or the lack of a worker held it back."""
    holds: tuple[Limit, ...] = ()
    lock_wait: LockWait = _NO_WAIT

    @property
    def holds_worker(self) -> bool:
        return Limit(LimitKind.WORKERS, self.queue) in self.holds

    @property
    def is_unclaimed(self) -> bool:
        """It is offered to a queue's workers, and none has taken it yet."""
        return self.queue != LOCAL and not self.worker

    def counts_against(self, limit: Limit) -> bool:
        is_of_space = limit.kind is LimitKind.SPACE_INSTANCES and limit.scope == self.task.instance.version.name.space
        return is_of_space or limit in self.holds


@dataclass(eq=False, slots=True)
class TaskRun:
    """The latest state of one task in one instance."""

    instance: Instance
    node: TaskNode
    state: TaskState = TaskState.WAITING
    cause: Cause | None = None
    attempts: int = 0
    failures: int = 0
    """Failed attempts since its last reset."""
    retry_at: float | None = None
    outputs: Mapping[str, str] = field(default_factory=dict)
    success: int = 0
    """The sequence number of its latest success, which a reset keeps."""
    seen: int = 0
    """The sequence number of the newest success anywhere when it last started."""
    unread: tuple[str, ...] = ()
    """The tasks before it that had not ended when it started, under `join: any` or a trigger."""
    stale: bool = False
    inputs: tuple[Input, ...] = ()
    rewired: Mapping[str, Edge] | None = None
    """Its edges in this run, where they pass through tasks that were not selected."""
    deferral: Deferral | None = None
    has_unannounced_updates: bool = False
    """The task has written datasets, and the workflows that wait for them are not yet notified."""
    queued: float | None = None
    """When the task was last queued."""

    attempt: Attempt | None = None
    """The attempt that has not ended."""
    children: Sequence[tuple[str, Edge]] = ()
    open_edges: int = 0
    ticket: Order | None = None
    held_by: Limit | None = None

    @property
    def edges(self) -> Mapping[str, Edge]:
        return self.node.spec.after if self.rewired is None else self.rewired

    @property
    def poll_state(self) -> str:
        return self.deferral.poll_state if self.deferral else ""

    @property
    def is_between_polls(self) -> bool:
        return self.deferral is not None and self.node.polling is not None

    @property
    def called(self) -> InstanceKey:
        """The instance of the sub-workflow that it runs."""
        instance = self.instance
        scope = str(CallScope(str(instance.slot.at.tzinfo), instance.id, self.node.key))
        return InstanceKey(instance.version.callee(self.node), instance.key.period, scope)

    @property
    def upstream_outputs(self) -> dict[str, str]:
        tasks, sources = self.instance.tasks, self.instance.version.spec.output_sources(self.node.name)
        return {name: tasks[source].outputs[name] for name, source in sources.items() if name in tasks[source].outputs}

    @property
    def is_done(self) -> bool:
        """Whether the task's state is one that a successful instance can have."""
        return self.succeeded or (self.state is TaskState.NOT_TAKEN and self.cause is not Cause.UNSELECTED)

    @property
    def is_frozen(self) -> bool:
        instance = self.instance
        is_named = self.node.key in instance.workflow.frozen_tasks
        return instance.is_frozen or (is_named and instance.freeze is not Freeze.RELEASED)

    @property
    def tolerated(self) -> bool:
        return self.state is TaskState.FAILED and self.node.spec.allow_failure

    @property
    def succeeded(self) -> bool:
        """Whether tasks that need its success may start."""
        return self.state is TaskState.SUCCESS or self.state is TaskState.SKIPPED or self.tolerated

    def move(self, state: TaskState) -> None:
        """The only place where a task's state changes."""
        if state not in states.TRANSITIONS[self.state]:
            raise AssertionError(f"task {self.node.name} cannot go from {self.state} to {state}")
        self.instance.count(self.state, -1)
        self.instance.count(state, 1)
        self.state = state


@dataclass(eq=False, slots=True)
class Instance:
    id: int
    key: InstanceKey
    workflow: LiveWorkflow
    version: Version
    slot: Slot
    run: Run
    state: InstanceState = InstanceState.WAITING
    halt: Halt | None = None
    success: int = 0
    """The sequence number of its latest success, which a reset keeps."""
    stale: bool = False
    early_for: int | None = None
    """The operation that ran the instance before its slot was due. The run counts only for that operation."""
    is_scheduled_run_pending: bool = False
    """The slot became due during that early run, so a scheduled run follows."""
    freeze: Freeze | None = None
    tasks: dict[str, TaskRun] = field(default_factory=dict)

    unended: int = 0
    busy: int = 0
    running: int = 0
    cleared: bool = False
    """The needs of the workflow as a whole are met."""
    overdue: bool = False
    """It has waited for its needs past its limit."""
    permit: Limit | None = None
    caller: TaskRun | None = None
    """The task that called this sub-workflow, while that task waits."""

    @property
    def outermost(self) -> Instance:
        """The top-level instance that called this one, or this instance if it is no sub-workflow."""
        instance = self
        while instance.caller is not None:
            instance = instance.caller.instance
        return instance

    def covers(self, version: Version, slot: Slot) -> bool:
        """Whether the instance covers the same period as `slot`. A sub-workflow has its caller's slot."""
        return self.slot is slot or version.timetable.is_period_of(slot, self.slot.seconds)

    @property
    def is_of_other_period(self) -> bool:
        """Whether the online schedule gives this scheduled instance another period than the one that it covers."""
        online = self.workflow.version
        slot = None if self.key.scope else online.timetable.by_key(self.key.period)
        return slot is not None and not self.covers(online, slot)

    def add(self, task: TaskRun) -> None:
        self.tasks[task.node.name] = task
        self.count(task.state, 1)

    def count(self, state: TaskState, step: int) -> None:
        if state not in states.ENDED:
            self.unended += step
            self.busy += step * (state in states.BUSY)
            self.running += step * (state is TaskState.RUNNING)

    def task(self, key: str) -> TaskRun | None:
        name = self.version.task_names.get(key)
        return None if name is None else self.tasks[name]

    @property
    def is_frozen(self) -> bool:
        return self.workflow.frozen if self.freeze is None else self.freeze is Freeze.HELD

    def failed_tasks(self) -> list[TaskRun]:
        """Returns the failed tasks, except those with `allow_failure`."""
        return [task for task in self.tasks.values() if task.state is TaskState.FAILED and not task.tolerated]

    def frozen_tasks(self) -> list[TaskRun]:
        """Returns the individually frozen tasks that the run has reached."""
        named = filter(None, map(self.task, self.workflow.frozen_tasks))
        return [task for task in named if task.state is TaskState.WAITING and not task.open_edges and task.is_frozen]

    @property
    def begun(self) -> bool:
        return self.run.started is not None

    @property
    def over(self) -> bool:
        """Nothing more will happen to it unless it is reset."""
        return not self.unended and self.halt is not Halt.SUSPENDED


def instance_state(instance: Instance) -> InstanceState:
    """Derives an instance's state. No other code decides it."""
    if instance.halt is Halt.SUSPENDED and not instance.running:
        return InstanceState.SUSPENDED
    if instance.unended:
        if not instance.running and (instance.is_frozen or (not instance.busy and instance.frozen_tasks())):
            return InstanceState.FROZEN
        if instance.overdue and not instance.busy:
            return InstanceState.NOT_TRIGGERED
        return InstanceState.RUNNING if instance.begun else InstanceState.WAITING
    if instance.halt is Halt.NOTHING_SELECTED:
        return InstanceState.NOT_TRIGGERED
    bad = {task.state for task in instance.tasks.values() if not task.is_done}
    if not bad:
        return InstanceState.SUCCESS
    if instance.halt is not Halt.KILLED and bad & {TaskState.FAILED, TaskState.BLOCKED}:
        return InstanceState.FAILED
    if instance.halt is Halt.KILLED or TaskState.CANCELLED in bad:
        return InstanceState.CANCELLED
    return InstanceState.NOT_TRIGGERED  # Only some of its tasks were ever asked for.
