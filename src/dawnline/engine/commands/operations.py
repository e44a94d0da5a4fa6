"""Commands and queries for operations (runs, backfills, reruns and the like) and for single instances."""

from collections.abc import Collection, Sequence
from typing import Literal

from dawnline.core.rules.operations.control import check_deletable, check_steps, find_for_verb
from dawnline.core.rules.tasks.staleness import mark_latest_replaced, mark_misread
from dawnline.core.state.history import LateRead, LateWrite
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.operations import Operation, PlanStep
from dawnline.core.state.states import ItemState
from dawnline.engine.loop.batch import Batch, BatchView, EngineCommand, EngineQuery
from dawnline.store.queries import reads
from dawnline.store.scheduler import late_writes, publishing


class ReserveOperationId(EngineCommand[int]):
    """A large plan is stored in pieces under this id before it is submitted."""

    def apply(self, batch: Batch) -> int:
        return batch.core.reserve()


class SubmitOperation(EngineCommand[int | None]):
    """Returns the operation's id, or None if the plan is empty."""

    operation: Operation
    steps: Sequence[PlanStep]
    """Empty if the operation has a reserved id, because its steps are then already stored."""
    workflows: Collection[int]
    catchup_of: int | None = None
    """The workflow whose pending catch-up this operation is."""

    def validate(self, view: BatchView) -> None:
        if self.operation.edits_instances and not self._find_duplicate(view):
            check_steps(view.state, self.operation, self.steps)

    def apply(self, batch: Batch) -> int | None:
        if duplicate := self._find_duplicate(batch):
            return duplicate
        operation = self.operation.copy()  # The scheduler changes the operation that it is given.
        if self.steps or operation.id:
            batch.core.submit(operation, self.steps)
            publishing.save_subjects(batch.connection, operation.id, self.workflows)
        if self.catchup_of is not None:
            publishing.update_workflows(batch.connection, {self.catchup_of: {"owes_catchup": False}})
        return operation.id or None

    def _find_duplicate(self, view: BatchView) -> int | None:
        """The same request may have been sent again while this one was planned, even within this batch."""
        request_id = self.operation.request_id
        in_memory = (each.id for each in view.state.operations.values() if each.request_id == request_id)
        return next(in_memory, None) or reads.operation_for_request(view.connection, request_id)


class SteerOperation(EngineCommand[None]):
    verb: Literal["pause", "resume", "kill"]
    operation_id: int
    user: str

    def validate(self, view: BatchView) -> None:
        find_for_verb(view.state, self.verb, self.operation_id)

    def apply(self, batch: Batch) -> None:
        batch.core.apply_verb(self.verb, self.operation_id, self.user)


class HasPendingSteps(EngineQuery[bool]):
    operation_id: int

    def read(self, view: BatchView) -> bool:
        operation = view.state.operations.get(self.operation_id)
        return operation is not None and operation.counts[ItemState.PENDING] > 0


class KillInstances(EngineCommand[list[InstanceKey]]):
    """Returns the instances in which something was killed. No selected task can start between two of the kills."""

    targets: Sequence[tuple[InstanceKey, str | None]]
    """Each has the key of a task, or None for the whole instance."""
    user: str

    def apply(self, batch: Batch) -> list[InstanceKey]:
        by_task: dict[str | None, list[InstanceKey]] = {}
        for key, task in self.targets:
            by_task.setdefault(task, []).append(key)
        return [key for task, keys in by_task.items() for key in batch.core.kill(keys, task, self.user)]


class ReleaseInstances(EngineCommand[set[InstanceKey]]):
    """Returns the instances that were frozen."""

    keys: Sequence[InstanceKey]
    user: str
    skip_held: bool

    def apply(self, batch: Batch) -> set[InstanceKey]:
        return {each.key for each in batch.core.release(self.keys, self.user, skip_held=self.skip_held)}


class CheckDeletable(EngineQuery[None]):
    keys: Sequence[InstanceKey]

    def read(self, view: BatchView) -> None:
        check_deletable(view.state, self.keys)


class DeleteInstances(EngineCommand[list[int]]):
    """Returns the ids of the deleted attempts, so that the caller can remove their logs."""

    keys: Sequence[InstanceKey]
    user: str

    def validate(self, view: BatchView) -> None:
        check_deletable(view.state, self.keys)

    def apply(self, batch: Batch) -> list[int]:
        batch.core.delete(self.keys, self.user)
        return [attempt for key in self.keys for attempt in reads.attempt_ids(batch.connection, key)]


class ResolveLateAccesses(EngineCommand[None]):
    """Marks the results that out-of-order writes and reads made wrong, and forgets all that were reviewed."""

    reviewed_writes: Sequence[LateWrite]
    reviewed_reads: Sequence[LateRead]
    harmful_writes: Sequence[LateWrite]
    harmful_reads: Sequence[LateRead]

    def apply(self, batch: Batch) -> None:
        for write in self.harmful_writes:
            mark_latest_replaced(batch.state, write)
        for read in self.harmful_reads:
            mark_misread(batch.state, read)
        late_writes.forget(batch.connection, self.reviewed_writes, self.reviewed_reads)
