"""The interface for routines. A routine is the part of a task type that runs in a runner's thread."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from dawnline.connectors.base.results import Rows
from dawnline.model.jobs import RowCounts, SqlJob, Target

if TYPE_CHECKING:
    from dawnline.connectors.connector import Connector
    from dawnline.connectors.jobs.job_context import JobContext


class Handle(NamedTuple):
    connector: "Connector"
    driver: Any
    """The driver's own connection, in autocommit mode and the job's time zone. Closing undoes an open transaction."""
    committing: Callable[[], AbstractContextManager[None]] = nullcontext
    """Wrap each COMMIT in this context. The attempt is then not retried if that commit may have taken effect."""


class Stage(Protocol):
    """A routine's services. Methods raise `InputError`, with passwords masked, or `StoppedError` after `stop`."""

    @property
    def stop(self) -> threading.Event: ...

    @property
    def cwd(self) -> Path:
        """The base folder of relative file names. The process's own working directory may belong to another job."""

    @property
    def timezone(self) -> str: ...

    def log(self, line: str) -> None: ...

    def secret(self, name: str) -> str:
        """Returns the secret that one of the task's `*_env` keys names. It is masked in the log, errors and outputs."""

    def open(self, connection: str, *, writes: Collection[str] = ()) -> AbstractContextManager[Handle]:
        """Opens a session on one of the job's connections. `stop` cancels its running statement.

        `writes` names the tables to be written, as in SQL. DuckDB first locks them, and any other file database locks
        the whole file. On MySQL only a session that writes may use LOAD DATA LOCAL.
        """

    def renaming(self, draft: Path, path: Path) -> AbstractContextManager[None]:
        """The same as `Handle.committing`, for the rename that gives a new file its name."""

    def finish_with(self, done: "Done") -> None:
        """The next commit ends the routine's work. If it takes effect, this is the result, even after a crash."""

    def query(self, connection: str, sql: str, limit: int) -> Rows:
        """Runs a script in the connection's own dialect, and returns the first rows of its last query."""


class Done(NamedTuple):
    outputs: Mapping[str, str] = {}
    rows: RowCounts | None = None
    not_yet: str | None = None
    """The reason why the awaited condition does not hold yet. The routine will be polled again."""
    memo: str = ""
    """State to pass to the next poll."""


Routine = Callable[[Mapping[str, Any], Stage], Done]
"""Takes the job's `arguments`. It fails by raising `InputError`, whose attribute `rows` is recorded if it has one."""


class JobSessions(ABC):
    """Opens a job's sessions through one connector. `name` is the name of one of the job's connections."""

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
