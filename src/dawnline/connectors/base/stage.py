"""What a routine works with. A routine is the part of a task type that runs in a runner's thread."""

import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from dawnline.connectors.base.rows import Rows
from dawnline.model.jobs import RowCounts

if TYPE_CHECKING:
    from dawnline.connectors.connector import Connector


class Handle(NamedTuple):
    connector: "Connector"
    driver: Any
    """The driver's own connection, in autocommit mode and the job's time zone. Closing undoes an open transaction."""
    committing: Callable[[], AbstractContextManager[None]] = nullcontext
    """Wrap a COMMIT in it. The attempt is then not retried if that commit may have taken effect."""

    @property
    def kind(self) -> str:
        return self.connector.name


class Stage(Protocol):
    """Its errors are `InputError`, without passwords, and `Stopped` once `stop` is set."""

    @property
    def stop(self) -> threading.Event: ...

    @property
    def cwd(self) -> Path:
        """Where relative file names start. The process's own working directory is not this job's."""

    @property
    def timezone(self) -> str: ...

    def log(self, line: str) -> None: ...

    def secret(self, name: str) -> str:
        """The value of what one of the task's `*_env` keys names. It is masked in the log, errors and outputs."""

    def open(self, connection: str, *, writes: Collection[str] = ()) -> AbstractContextManager[Handle]:
        """A session on one of the job's connections, whose statement `stop` cancels.

        On DuckDB it first waits for its turn at the tables that it `writes`, which are spelt as in SQL. On
        SQLite it waits for the file's other writers. On MySQL only a session that writes may LOAD DATA LOCAL.
        """

    def renaming(self, draft: Path, path: Path) -> AbstractContextManager[None]:
        """The same as `Handle.committing`, for the rename that gives a new file its name."""

    def finish_with(self, done: "Done") -> None:
        """The next commit ends the routine's work. If it takes effect, this is the result, even after a crash."""

    def query(self, connection: str, sql: str, limit: int) -> Rows:
        """Run a script in the connection's own dialect, and return the first rows of its last query."""


class Done(NamedTuple):
    outputs: Mapping[str, str] = {}
    rows: RowCounts | None = None
    not_yet: str | None = None
    """What it is waiting for has not happened, for this reason. It is to look again later."""
    memo: str = ""
    """For its next look."""


Routine = Callable[[Mapping[str, Any], Stage], Done]
"""Takes the job's `arguments`. It fails by raising `InputError`, whose attribute `rows` is recorded if it has one."""
