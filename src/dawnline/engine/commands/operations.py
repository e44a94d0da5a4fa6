"""Commands and queries for operations: runs, backfills, reruns and the like."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from dawnline.core.rules.operations.operation_control import check_steps, find_steerable
from dawnline.core.state.operations import Operation, PlanStep
from dawnline.core.state.states import ItemState
from dawnline.engine.loop.batch import Batch, BatchView, EngineCommand, EngineQuery
from dawnline.store.queries import reads
from dawnline.store.scheduler import publishing


class ReserveOperationId(EngineCommand[int]):
    """A large plan is stored in pieces under this id before it is submitted."""

    def apply(self, batch: Batch) -> int:
        return batch.core.reserve()


@dataclass(frozen=True)
class SubmitOperation(EngineCommand[int | None]):
    """Returns the operation's id, or None if the plan is empty."""

    operation: Operation
    steps: Sequence[PlanStep]
    """Empty if the operation has a reserved id, because its steps are then already stored."""
    workflows: Collection[int]
    catchup_of: int | None = None
    """The workflow whose pending catch-up this operation is."""

    def validate(self, view: BatchView) -> None:
        if self.operation.amends and not self._find_duplicate(view):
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


@dataclass(frozen=True)
class SteerOperation(EngineCommand[None]):
    verb: Literal["pause", "resume", "kill"]
    operation_id: int
    user: str

    def validate(self, view: BatchView) -> None:
        find_steerable(view.state, self.verb, self.operation_id)

    def apply(self, batch: Batch) -> None:
        batch.core.steer(self.verb, self.operation_id, self.user)


@dataclass(frozen=True)
class HasPendingSteps(EngineQuery[bool]):
    operation_id: int

    def read(self, view: BatchView) -> bool:
        operation = view.state.operations.get(self.operation_id)
        return operation is not None and operation.counts[ItemState.PENDING] > 0
