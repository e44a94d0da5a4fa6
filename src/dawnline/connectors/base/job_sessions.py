"""The sessions that one job opens through one connector."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from dawnline.connectors.base.results import Rows
from dawnline.connectors.base.stage import Handle
from dawnline.model.jobs import SqlJob, Target

if TYPE_CHECKING:
    from dawnline.connectors.jobs.job_context import JobContext


class JobSessions(ABC):
    """A job has one object of each subclass that it uses. `name` is the name of one of the job's connections."""

    def __init__(self, context: "JobContext") -> None:
        self.context = context

    @abstractmethod
    def run(self, name: str, job: SqlJob) -> dict[str, str]:
        """Runs a task's script, and returns its outputs."""

    @abstractmethod
    def query(self, name: str, sql: str, limit: int) -> Rows:
        """Implements `Stage.query`."""

    @abstractmethod
    def open(self, name: str, writes: Collection[str]) -> AbstractContextManager[Handle]:
        """Implements `Stage.open`."""

    @abstractmethod
    def settle_commit(self, target: Target, mark: str, seconds: float) -> None:
        """Asks the database whether the job's pending commit took effect. Waits up to `seconds` to connect."""
