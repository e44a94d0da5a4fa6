"""An operation is a user's request to run a set of instances. Its plan lists them as items, in dependency order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal, NamedTuple, TypedDict

from dawnline.core.state.instances import InstanceKey, Order
from dawnline.core.state.states import InstanceState, ItemState, Limit
from dawnline.core.state.workflows import TaskNode

OperationKind = Literal["run", "backfill", "catchup", "repair", "rerun", "resume", "mark-success"]

UNLIMITED = 2**31 - 1
"""As the number of instances that run at once."""


class StepLink(IntEnum):
    """What a step requires of an earlier step, besides that it has ended."""

    ORDER = 0
    RAN = 1
    """The earlier step was run. Its latest state then decides, as the one needed task may have succeeded."""
    SUCCEEDED = 2


class PlanStep(NamedTuple):
    """One instance's entry in a plan."""

    ordinal: int
    key: InstanceKey
    runs: bool = True
    """False for an unselected instance B between selected A and C: C still waits for A, and B does not run."""
    after: tuple[tuple[int, StepLink], ...] = ()
    """The earlier steps that must end before this step starts."""
    passed_over: tuple[InstanceKey, ...] = ()
    """The upstream instances that are not run, or run only in part, and only keep the order."""
    tasks: tuple[str, ...] | None = None
    """The keys of the selected tasks, if not all are."""


class Overwrite(TypedDict):
    """The tasks of a workflow that replace a whole table with one date's rows, in a plan that runs an old date."""

    tasks: list[str]
    """By key, with the checks that follow them."""
    last: int | None
    """The period of the step that restores the latest date."""
    added: bool
    """That step was not asked for."""


@dataclass(frozen=True, slots=True)
class OperationOptions:
    """What a request says about how its instances run."""

    params: Mapping[str, str] = field(default_factory=dict)
    parallel: int | None = None
    ignore_dependencies: bool = False
    no_retry: bool = False
    start_at: float | None = None
    own_version: bool = False
    """Each instance keeps its version, rather than taking the online one."""
    draft: int | None = None
    """The number of the version to run, if that is a draft under test."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """For the tasks that are marked as successes."""
    counts_at_once: bool = False
    """A run before its slot counts for all, as another scheduler has said that the date is ready."""
    first: str | None = None
    last: str | None = None
    """The business dates of the plan. These and `order` are only for display: the steps decide what runs."""
    order: str | None = None
    overwrites: Mapping[str, Overwrite] = field(default_factory=dict)
    """By the workflow's id."""
    refills: Mapping[str, list[str]] = field(default_factory=dict)
    """By `WORKFLOW PERIOD`, the keys of the tasks that a resume runs although they have succeeded."""


@dataclass(eq=False, slots=True)
class Operation:
    kind: OperationKind
    name: str
    user: str
    request_id: str
    """Chosen by the client, so that sending a request twice starts one operation."""
    options: OperationOptions = OperationOptions()

    id: int = 0
    created: float = 0
    ended: float | None = None
    paused: bool = False
    killed: bool = False
    steps: int = 0
    counts: Counter[ItemState] = field(default_factory=Counter)
    """The number of items in each state, without those that only keep the order."""
    since: int = 0
    """A task whose `seen` is at least this was started, or marked, after the operation was submitted."""
    resumed: Literal["request", "fix"] | None = None
    """Why the operation last continued after a stop. Others may have done some of its work meanwhile."""

    admitted: int = 0
    """Every step below this ordinal has ended, or is in `live`."""
    live: dict[int, PlanItem] = field(default_factory=dict)
    unsuccessful: dict[int, ItemState] = field(default_factory=dict)
    ended_after: dict[int, list[int]] = field(default_factory=dict)
    """For each step that has ended, the earlier steps that are being retried."""

    def copy(self) -> Operation:
        """Returns the stored fields, without the steps that are in memory."""
        return replace(self, counts=Counter(self.counts), live={}, unsuccessful={}, ended_after={})

    def measure(self, steps: Collection[PlanStep]) -> None:
        self.steps = len(steps)
        self.counts[ItemState.PENDING] = sum(step.runs for step in steps)

    def restores(self, step: PlanStep) -> bool:
        """Whether the step restores the latest date in its workflow's tables."""
        overwrite = self.options.overwrites.get(str(step.key.workflow))
        return overwrite is not None and overwrite["last"] == step.key.period and not step.key.scope

    def only_restores(self, step: PlanStep) -> bool:
        """Whether the step is in the plan only to restore the latest date."""
        return self.restores(step) and self.options.overwrites[str(step.key.workflow)]["added"]

    @property
    def is_bulk(self) -> bool:
        """Whether the operation has a lower priority than scheduled work."""
        return self.kind in ("backfill", "catchup", "repair")

    @property
    def edits_instances(self) -> bool:
        """Whether the operation changes existing instances, even during a run."""
        return self.kind in ("rerun", "resume", "mark-success")

    @property
    def keeps_values(self) -> bool:
        """Whether each instance runs with the parameter values that it was given before."""
        return self.edits_instances or self.kind == "repair"


@dataclass(eq=False, slots=True)
class PlanItem:
    """A step that has been loaded into memory."""

    operation: Operation
    step: PlanStep
    state: ItemState = ItemState.PENDING
    note: str = ""
    """Why it was not run."""

    result: InstanceState | None = None
    """How its part of the run ended."""
    followers: list[PlanItem] = field(default_factory=list)
    ahead: int = 0
    """How many of the steps before it have not ended."""
    ticket: Order | None = None
    held_by: Limit | None = None
    first_node: TaskNode | None = None
    """Once it is queued, the task for which a worker has to be free."""

    @property
    def tasks(self) -> Collection[str] | None:
        """The keys of the tasks that decide its result, or None for all. A resume or a mark counts all tasks."""
        return None if self.operation.kind in ("resume", "mark-success") else self.step.tasks
