"""A history in memory, in which everything before some time has succeeded without being stored."""

from collections.abc import Collection, Iterable, Mapping

from dawnline.core.state.dependencies import UpstreamState, outcome_of
from dawnline.core.state.history import Changes, Counters, Hold, SavedState
from dawnline.core.state.instances import Input, Instance, InstanceKey
from dawnline.core.state.operations import Operation, PlanStep
from dawnline.core.state.states import InstanceState, ItemState
from dawnline.core.state.workflows import LiveWorkflow, Version

_DONE = UpstreamState(InstanceState.SUCCESS, None, None, succeeded=True, finished=True, success=0, stale=False)


class TimerHistory:
    """The history of a core that only the timer drives: no restart, operation, deletion or second run.

    So it can keep the core's own objects, which takes far less time than writing them to the store.
    """

    def __init__(self, done: Mapping[int, int]) -> None:
        """`done` has, by each workflow's id, the key of its last period that counts as a success."""
        self._done = done
        self.instances: dict[InstanceKey, Instance] = {}

    def save(self, changes: Changes, counters: Counters) -> None:
        for instance in changes.instances:
            self.instances[instance.key] = instance

    def snapshot(self) -> SavedState:
        return SavedState()

    def outcome(self, key: InstanceKey, task: str | None) -> UpstreamState | None:
        if instance := self.instances.get(key):
            return outcome_of(instance, task)
        return _DONE if key.period <= self._done[key.workflow] else None

    def instance(self, workflow: LiveWorkflow, key: InstanceKey) -> Instance | None:
        return self.instances.get(key)

    def version(self, workflow: LiveWorkflow, number: int) -> Version:
        return workflow.version

    def was_deleted(self, key: InstanceKey) -> bool:
        return False

    def next_period(self, workflow: int, after: int) -> int | None:
        periods = (key.period for key in self.instances if key.workflow == workflow and key.period > after)
        return min(periods, default=None)

    def last_success(self, workflow: int, task: str) -> int | None:
        return None

    def periods(self, workflow: int, keys: range) -> Mapping[int, float]:
        return {}

    def holds(self, workflow: int) -> Iterable[Hold]:
        return ()

    def next_release(self, excluded: Collection[int]) -> tuple[int, int] | None:
        return None

    def has_blocked_steps(self, operation: int) -> bool:
        return False

    def operation(self, operation_id: int) -> Operation | None:
        return None

    def pending_steps(self, key: InstanceKey) -> Iterable[tuple[int, int]]:
        return ()

    def left_unrun_by(self, key: InstanceKey) -> int | None:
        return None

    def fresh_readers(self, *upstreams: InstanceKey) -> Iterable[tuple[InstanceKey, Input]]:
        """Nothing becomes stale, because no instance runs twice."""
        return ()

    def steps(self, operation: int, first: int, count: int) -> Iterable[tuple[PlanStep, ItemState]]:
        return ()
