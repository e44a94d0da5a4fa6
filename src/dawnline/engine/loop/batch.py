"""The two kinds of request that the engine accepts, and the state that they work on. See `engine/commands`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, dataclass_transform

from sqlalchemy import Connection

from dawnline.core.scheduler import Scheduler
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.engine.loop.job_builder import JobBuilder
from dawnline.engine.loop.transaction import Transaction
from dawnline.engine.loop.worker_pool import WorkerPool

T = TypeVar("T")


@dataclass(frozen=True)
class BatchView:
    """The part of a batch that queries and validation may read. They must not change it."""

    state: SchedulerState
    connection: Connection
    worker_pool: WorkerPool
    disk_problem: str | None
    has_work_now: Callable[[], bool]


@dataclass(frozen=True)
class Batch(BatchView):
    core: Scheduler
    job_builder: JobBuilder

    def write(self, change: Callable[[Transaction], T]) -> T:
        """Changes tables in a savepoint. If `change` raises, its rows and events are discarded."""
        transaction = Transaction(self.connection, self.state.now)
        with self.connection.begin_nested():
            result = change(transaction)
        self.state.changes.events += transaction.events
        if transaction.changes_streams:
            self.job_builder.forget_secret_variables()
        return result


@dataclass_transform(frozen_default=True)
class _FrozenRequest:
    """Makes every subclass a frozen dataclass. A request crosses threads, and may run a second time."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(frozen=True)(cls)


class EngineQuery(_FrozenRequest, ABC, Generic[T]):
    """Reads committed state, before the commands of its batch are applied."""

    @abstractmethod
    def read(self, view: BatchView) -> T:
        """Returns copies or immutable values: the caller uses the result on another thread."""


class EngineCommand(_FrozenRequest, ABC, Generic[T]):
    """Changes the scheduler's state. A command runs again if another request makes its batch fail."""

    def validate(self, view: BatchView) -> None:
        """Raises `InputError` to refuse the command."""

    @abstractmethod
    def apply(self, batch: Batch) -> T:
        """Must not refuse. After any exception here the engine rolls back the batch and reloads its state."""
