"""Commands and queries for single instances."""

from collections.abc import Sequence
from dataclasses import dataclass

from dawnline.core.rules.operations.removal import check_deletable
from dawnline.core.rules.tasks.overwrites import mark_misread, mark_set_back
from dawnline.core.state.history import LateRead, LateWrite
from dawnline.core.state.instances import InstanceKey
from dawnline.engine.loop.batch import Batch, BatchView, EngineCommand, EngineQuery
from dawnline.store.queries import reads
from dawnline.store.scheduler import late_writes


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class ReleaseInstances(EngineCommand[set[InstanceKey]]):
    """Returns the instances that were frozen."""

    keys: Sequence[InstanceKey]
    user: str
    skip_held: bool

    def apply(self, batch: Batch) -> set[InstanceKey]:
        return {each.key for each in batch.core.release(self.keys, self.user, skip_held=self.skip_held)}


@dataclass(frozen=True)
class CheckDeletable(EngineQuery[None]):
    keys: Sequence[InstanceKey]

    def read(self, view: BatchView) -> None:
        check_deletable(view.state, self.keys)


@dataclass(frozen=True)
class DeleteInstances(EngineCommand[list[int]]):
    """Returns the ids of the deleted attempts, so that the caller can remove their logs."""

    keys: Sequence[InstanceKey]
    user: str

    def validate(self, view: BatchView) -> None:
        check_deletable(view.state, self.keys)

    def apply(self, batch: Batch) -> list[int]:
        batch.core.delete(self.keys, self.user)
        return [attempt for key in self.keys for attempt in reads.attempt_ids(batch.connection, key)]


@dataclass(frozen=True)
class ResolveLateAccesses(EngineCommand[None]):
    """Marks the results that out-of-order writes and reads made wrong, and forgets all that were reviewed."""

    reviewed_writes: Sequence[LateWrite]
    reviewed_reads: Sequence[LateRead]
    harmful_writes: Sequence[LateWrite]
    harmful_reads: Sequence[LateRead]

    def apply(self, batch: Batch) -> None:
        for write in self.harmful_writes:
            mark_set_back(batch.state, write)
        for read in self.harmful_reads:
            mark_misread(batch.state, read)
        late_writes.forget(batch.connection, self.reviewed_writes, self.reviewed_reads)
