"""The states of tasks, instances and plan items, which may follow which, and the limits that hold back work."""

from enum import StrEnum
from typing import NamedTuple

LOCAL = ""
"""The queue of the tasks that the server runs itself."""


class TaskState(StrEnum):
    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    RETRYING = "retrying"
    SUCCESS = "success"
    SKIPPED = "skipped"
    FAILED = "failed"
    BLOCKED = "blocked"
    NOT_TAKEN = "not_taken"
    CANCELLED = "cancelled"


class InstanceState(StrEnum):
    WAITING = "waiting"
    FROZEN = "frozen"
    RUNNING = "running"
    SUSPENDED = "suspended"
    SUCCESS = "success"
    FAILED = "failed"
    CANCELLED = "cancelled"
    NOT_TRIGGERED = "not_triggered"


class ItemState(StrEnum):
    """The state of one instance in a plan."""

    PENDING = "pending"
    RUNNING = "running"
    SUCCESS = "success"
    FAILED = "failed"
    CANCELLED = "cancelled"
    NOT_TRIGGERED = "not_triggered"
    NOT_RUN = "not_run"


class Cause(StrEnum):
    """Why an attempt did not succeed, or why a task ended without one."""

    ERROR = "error"
    TIMEOUT = "timeout"
    LOST = "lost"
    KILLED = "killed"
    PRECONDITION = "precondition_unmet"
    NOT_YET = "not_yet"
    """The task polled, and the awaited event had not happened."""
    MARKED = "marked"
    """An operator recorded its success."""
    UNSELECTED = "unselected"
    """It has never run, as only other tasks of its instance were asked for."""


class Origin(StrEnum):
    """What opened a run, if neither the timer nor a request."""

    CALL = "call"
    DATASETS = "datasets"


class Freeze(StrEnum):
    """Overrides the workflow's frozen state for one instance."""

    HELD = "held"
    """It stays frozen, as one of too many missed slots, or because it may have run after a restored backup."""
    RELEASED = "released"


class Halt(StrEnum):
    """Why an instance starts no more tasks."""

    SUSPENDED = "suspended"
    TERMINATED = "terminated"
    KILLED = "killed"
    MISSED = "missed"
    WITHDRAWN = "withdrawn"
    """Its workflow went offline, or no longer has this period."""
    NOTHING_SELECTED = "nothing_selected"
    """One of its offsets selects no upstream instance at all."""


_T = TaskState

BUSY = frozenset({_T.QUEUED, _T.RUNNING, _T.RETRYING})
"""The states of tasks that continue without an upstream success or an operator."""
ENDED = frozenset(TaskState) - BUSY - {_T.WAITING}

TRANSITIONS: dict[TaskState, frozenset[TaskState]] = {
    _T.WAITING: frozenset({_T.WAITING, _T.QUEUED, _T.BLOCKED, _T.NOT_TAKEN, _T.CANCELLED, _T.SUCCESS}),
    _T.QUEUED: frozenset({_T.WAITING, _T.RUNNING, _T.SKIPPED, _T.CANCELLED}),
    _T.RUNNING: frozenset({_T.SUCCESS, _T.RETRYING, _T.FAILED, _T.CANCELLED, _T.WAITING}),
    _T.RETRYING: frozenset({_T.WAITING, _T.CANCELLED}),
    **dict.fromkeys(ENDED, frozenset({_T.WAITING})),  # Only a reset leads out of an end.
}

ACTIVE = frozenset({InstanceState.WAITING, InstanceState.FROZEN, InstanceState.RUNNING, InstanceState.SUSPENDED})
FINISHED = frozenset({InstanceState.SUCCESS, InstanceState.FAILED, InstanceState.CANCELLED})


def has_finished(state: str, cause: str | None) -> bool:
    """Whether a task has finished, as another workflow sees it. A task that was never selected has not."""
    return state in ENDED and cause != Cause.UNSELECTED


class LimitKind(StrEnum):
    MAX_PARALLEL = "max_parallel"
    """Instances of a workflow; the scope is its id."""
    PARALLEL = "parallel"
    """Instances of a backfill; the scope is its id."""
    TASK_LIMIT = "task_limit"
    """Tasks of an instance; the scope is its id."""
    SPACE_TASKS = "space_tasks"
    SPACE_INSTANCES = "space_instances"
    CONNECTION = "connection"
    """The scope is `space/connection`."""
    WAREHOUSE_FILE = "warehouse_file"
    """SQL tasks share the embedded warehouse's file; a script needs it alone."""
    WORKERS = "workers"
    """The scope is a queue's name."""


class Limit(NamedTuple):
    kind: LimitKind
    scope: int | str = ""


WAREHOUSE_FILE = Limit(LimitKind.WAREHOUSE_FILE)
WAREHOUSE_FILE_ALONE = Limit(LimitKind.WAREHOUSE_FILE, "alone")
