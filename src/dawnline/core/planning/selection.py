"""The instances and tasks that a request selects."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

from dawnline.core.state.dependencies import Need, NeedStatus, dependency_needs, need_status, previous_needs
from dawnline.core.state.descriptions import describe_need
from dawnline.core.state.history import History, stored_best_runs
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.task_subsets import names_of, with_following
from dawnline.core.state.workflows import Catalog, Version
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import LABEL_TASK, PARAMS_TASK, params_task


class PlanLimits(NamedTuple):
    instances: int = 200_000
    dependencies: int = 2_000_000
    """Counts the pairs of an instance and an upstream instance."""


LARGEST_PLAN = PlanLimits()
MAX_INSTANCES = LARGEST_PLAN.instances
ZONES_AND_LAG = timedelta(days=2)
"""An upstream instance's slot or period is at most this much later than its reader's."""
_SAMPLED = 9


class PlanTooLargeError(InputError):
    """A selection has grown past its limit."""


@dataclass(frozen=True)
class PlanSnapshot:
    """The state from which a plan is made."""

    catalog: Catalog
    history: History
    now: float
    _runs: dict[int, list[int]] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def upstream_first(self) -> list[Version]:
        """The online versions, each after its upstream workflows."""
        graph = {version.workflow_id: version.upstream_ids for version in self.catalog.online_versions()}
        return list(filter(None, map(self.catalog.online, TopologicalSorter(graph).static_order())))

    def downstream(self, workflows: Collection[int]) -> set[int]:
        """Returns `workflows` and all online workflows downstream of them."""
        found = set(workflows)
        for version in self.upstream_first:
            if version.upstream_ids & found:
                found.add(version.workflow_id)
        return found

    def instance(self, key: InstanceKey) -> Instance | None:
        return self.history.instance(self.catalog.by_id[key.workflow], key)

    def runs(self, workflow: int) -> list[int]:
        """Returns the workflow's `best_runs`, cached."""
        if workflow not in self._runs:
            self._runs[workflow] = stored_best_runs(self.history, self.catalog.by_id[workflow])
        return self._runs[workflow]

    def suffices(self, need: Need) -> bool:
        """Whether an upstream instance outside the plan meets the need, is active, or is in an earlier plan."""
        status = need_status(need, self.history.outcome(need.key, need.task), None)
        return status in (NeedStatus.MET, NeedStatus.ACTIVE) or any(self.history.pending_steps(need.key))

    def record_of(self, pick: "SelectedSlot") -> Instance | None:
        """Returns the stored instance, unless that instance covered another period."""
        instance = self.instance(pick.key)
        return instance if instance and instance.covers(pick.version, pick.slot) else None

    def has_succeeded(self, pick: "SelectedSlot", task: str | None) -> bool:
        outcome = self.history.outcome(pick.key, task)
        return bool(outcome and outcome.succeeded and pick.version.timetable.is_period_of(pick.slot, outcome.seconds))

    def follows_selected(self, pick: "SelectedSlot", need: Need) -> bool:
        """Whether the needed task is selected or follows a selected task."""
        if pick.names is None or need.task is None:
            return True
        return pick.version.task_names.get(need.task) in with_following(pick.version, pick.names)

    def provides(self, pick: "SelectedSlot", need: Need) -> bool:
        """Whether every needed task of a selected instance is selected or has already succeeded."""
        if pick.tasks is None or need.task is not None:
            return pick.tasks is None or need.task in pick.tasks
        rest = pick.version.task_names.keys() - pick.tasks - {LABEL_TASK, PARAMS_TASK}
        rest -= {pick.version.task_key(params_task(name)) for name in pick.names or ()}  # The plan adds these tasks.
        instance = self.record_of(pick) if rest else None
        return all(instance and (task := instance.task(key)) and task.is_done for key in rest)

    def describe(self, need: Need) -> str:
        outcome = self.history.outcome(need.key, need.task)
        return describe_need(need, need_status(need, outcome, None), outcome)


class SelectedSlot(NamedTuple):
    version: Version
    """The version that the instance will run."""
    slot: Slot
    tasks: frozenset[str] | None = None
    """The keys of the selected tasks, or None for all."""
    scope: str = ""

    @property
    def key(self) -> InstanceKey:
        return InstanceKey(self.version.workflow_id, self.slot.key, self.scope)

    @property
    def names(self) -> set[str] | None:
        return None if self.tasks is None else names_of(self.version, self.tasks)

    def with_names(self, names: Iterable[str]) -> "SelectedSlot":
        keys = frozenset(map(self.version.task_key, names))
        return self._replace(tasks=None if len(keys) == len(self.version.nodes) else keys)


def estimate(picks: Sequence[SelectedSlot], neighbours: Callable[[SelectedSlot], Sized]) -> float:
    """Estimates the total number of neighbours from a sample. Returns 0 for a short list."""
    if len(picks) < 2 * _SAMPLED:
        return 0
    sample = picks[:: len(picks) // _SAMPLED]
    return len(picks) * sum(len(neighbours(pick)) for pick in sample) / len(sample)


class Selection:
    def __init__(self, snapshot: PlanSnapshot, limits: PlanLimits = LARGEST_PLAN) -> None:
        self.snapshot = snapshot
        self.left_out: dict[InstanceKey, tuple[SelectedSlot, str]] = {}
        """The instances that were considered and not selected, each with the reason."""
        self._shared_reasons: dict[str, str] = {}
        self._picks: dict[int, dict[InstanceKey, SelectedSlot]] = {}
        self._earliest: dict[int, int] = {}
        self._proposed: dict[int, list[int]] = {}
        self._limits, self._room = limits, limits.instances

    def __iter__(self) -> Iterator[SelectedSlot]:
        return (pick for picks in self._picks.values() for pick in picks.values())

    def __bool__(self) -> bool:
        return any(self._picks.values())

    def of(self, workflow_id: int) -> list[SelectedSlot]:
        return list(self._picks.get(workflow_id, {}).values())

    def count(self, workflow_id: int) -> int:
        return len(self._picks.get(workflow_id, ()))

    def in_order(self) -> list[SelectedSlot]:
        """Returns the selected instances, each after all instances that it may depend on."""
        workflows = (self.of(version.workflow_id) for version in self.snapshot.upstream_first)
        return [pick for picks in workflows for pick in sorted(picks, key=lambda pick: pick.slot.key)]

    def get(self, key: InstanceKey) -> SelectedSlot | None:
        picks = self._picks.get(key.workflow)
        return picks.get(key) if picks else None

    def add(self, pick: SelectedSlot) -> None:
        """An instance that is selected twice gets the tasks of both."""
        key = pick.key
        if (other := self.get(key)) is None:
            self._room -= 1
            if self._room < 0:
                raise PlanTooLargeError(Message("plans.too_many_instances", limit=self._limits.instances))
        elif pick.tasks is not None:
            pick = pick._replace(tasks=None if other.tasks is None else pick.tasks | other.tasks)
        self.put(pick)
        self.left_out.pop(key, None)
        if not key.scope:
            self._earliest[key.workflow] = min(key.period, self._earliest.get(key.workflow, key.period))

    def put(self, pick: SelectedSlot) -> None:
        self._picks.setdefault(pick.version.workflow_id, {})[pick.key] = pick

    def leave_out(self, pick: SelectedSlot, reason: str) -> None:
        self._picks.get(pick.version.workflow_id, {}).pop(pick.key, None)
        self.left_out[pick.key] = pick, self._shared_reasons.setdefault(reason, reason)

    def check_dependencies(self, count: float) -> None:
        if count > self._limits.dependencies:
            raise PlanTooLargeError(Message("plans.too_many_dependencies", limit=self._limits.dependencies))

    def estimate_dependencies(self) -> None:
        """Refuses too many dependencies early, because listing them all would take much time and memory."""
        self.check_dependencies(sum(estimate(list(picks.values()), self.needs) for picks in self._picks.values()))

    def runs(self, workflow: int) -> list[int]:
        """For readers with `once`: the last selected period, or else the best runs, or else one shared proposal."""
        selected = [key.period for key in self._picks.get(workflow, ()) if not key.scope]
        return [max(selected)] if selected else self.snapshot.runs(workflow) or self._proposed.get(workflow, [])

    def needs(self, pick: SelectedSlot) -> list[Need]:
        version, slot = pick.version, pick.slot
        needs = dependency_needs(version, slot, version.dependencies_of(pick.names), self.snapshot.catalog, self.runs)
        if version.once_upstream_ids:
            self._proposed |= {need.key.workflow: [need.key.period] for need in needs if need.once}
        if version.spec.previous is None or pick.scope:
            return needs
        before = next(version.timetable.preceding(slot.key), None)
        if before and self.get(InstanceKey(version.workflow_id, before.key)):
            return [*needs, Need(version, before, None, version.spec.previous)]  # Even if it was cancelled as missed.
        known = (self.snapshot.catalog.by_id[version.workflow_id].earliest, self._earliest.get(version.workflow_id))
        earliest = min((key for key in known if key is not None), default=None)
        return needs + previous_needs(version, slot, earliest, self.snapshot.history.outcome)

    def unmet_outside(self, pick: SelectedSlot) -> Iterator[Need]:
        for need in self.needs(pick):
            upstream = self.get(need.key)
            if not (upstream and self.snapshot.provides(upstream, need)) and not self.snapshot.suffices(need):
                yield need
