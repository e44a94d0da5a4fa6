"""A connection through a DB-API driver: how it runs and cancels a statement, and how it marks a commit."""

import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar

from dawnline.connectors.base.commits import CommitLog, PendingCommit
from dawnline.connectors.base.results import ResultPreview, StatementResult
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import Target

if TYPE_CHECKING:
    from dawnline.connectors.connector import Connector

CONNECT_SECONDS = 10
_PLAIN_TYPES = (str, int, float, Decimal, list, dict, type(None))

Log = Callable[[str], None]


class DbConnection(ABC):
    """Only `cancel` and `disconnect` may be called from another thread. A subclass needs `errors` and `connect`."""

    errors: ClassVar[tuple[type[Exception], ...]]
    """The exceptions that the driver raises."""
    driver: Any

    def __init__(self, connector: "Connector", target: Target, log: Log) -> None:
        self.connector = connector
        self.target = target
        self.log = log
        self._socket: socket.socket | None = None
        self._is_disconnected = False

    @abstractmethod
    def connect(self, *, loads_files: bool) -> None:
        """Sets `driver` to a connection in autocommit mode. `loads_files` lets the server ask for local files."""

    def prepare(self, timezone: str) -> str | None:
        """Sets up the session for a task. On a server, returns the id by which `end` finds the session."""
        return None

    def run(self, sql: str, keep: int, *, to_the_end: bool) -> StatementResult:
        """Runs a statement and keeps its first rows. Without `to_the_end`, the other rows need not be fetched."""
        with closing(self.driver.cursor()) as cursor:
            cursor.execute(sql)
            if cursor.description:
                return first_rows([column[0] for column in cursor.description], cursor, keep, to_the_end=to_the_end)
            return StatementResult(cursor.rowcount if cursor.rowcount >= 0 else None)

    def cancel(self) -> None:  # noqa: B027
        """Cancels the running statement, if there is one."""

    def end(self, session: str) -> bool:
        """Asks the server to end another session. Returns whether that session is gone."""
        return True

    def write_mark(self, *, has_changes: bool) -> str | None:
        """Call this just before COMMIT. Returns the mark for `is_committed`, or "" if the database has no marks.

        Returns None if there is nothing to commit. Without `has_changes`, only queries have run.
        """
        return "" if has_changes else None

    def is_committed(self, mark: str) -> bool | None:
        """Whether another session's transaction committed, or None if that cannot be known."""
        return None

    def remove_mark(self, mark: str) -> None:  # noqa: B027
        """Deletes a mark that is no longer needed."""

    def is_undone(self, error: Exception) -> bool:
        """Whether a single statement that failed with this error is known to have changed nothing."""
        return not self.is_broken

    @contextmanager
    def committing(self, commits: CommitLog, *, has_changes: bool = True) -> Iterator[None]:
        """Wraps a COMMIT."""
        mark = self.write_mark(has_changes=has_changes) if commits.tracks_next_commit else None
        if mark is None:
            yield
            return
        with commits.committing(PendingCommit(self.target["kind"], self.target["url"], mark)):
            try:
                yield
            except Exception:
                if not mark and not self.is_broken:  # The server refused the COMMIT.
                    commits.settle(committed=False)
                raise
        if not commits.needs_mark:
            with suppress(*self.errors):
                self.remove_mark(mark)

    def explain(self, error: Exception) -> str:
        return str(error).strip()

    @property
    def is_broken(self) -> bool:
        """Whether the connection was lost, so that its session may still exist on the server."""
        return self._is_disconnected

    def disconnect(self) -> None:
        """Shuts down the socket, which frees the thread that waits for an answer."""
        if self._socket is not None:
            self._is_disconnected = True
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with suppress(*self.errors):
            self.driver.close()
        if self._socket is not None:
            self._socket.close()

    def _hold_socket(self, descriptor: int) -> None:
        """Keeps a copy of the descriptor. The driver may close its own, and another file may get that number."""
        self._socket = socket.socket(fileno=os.dup(descriptor))
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)


def with_password(target: Target) -> Target:
    """Fills in the password from this process's environment: a worker may have a variable that the server lacks."""
    if target["password"] is None and "password_env" in target:
        return {**target, "password": environment_value(target["password_env"])}
    return target


def environment_value(name: str) -> str:
    if name not in os.environ:
        raise InputError(Message("connectors.no_secret", name=name))
    return os.environ[name]


def first_rows(columns: list[str], rows: Iterable[Sequence[object]], keep: int, *, to_the_end: bool) -> StatementResult:
    """Keeps the first rows. Counts all rows if `to_the_end`, or else only checks whether there are more."""
    remaining = iter(rows)
    table = ResultPreview(columns, [tuple(map(_plain, row)) for row in islice(remaining, keep)])
    if to_the_end:
        return StatementResult(len(table.rows) + sum(1 for _ in remaining), table=table)
    return StatementResult(len(table.rows), next(remaining, None) is not None, table)


def _plain(value: object) -> object:
    """Converts a driver's value for JSON. Bytes are shown as DuckDB shows them."""
    if isinstance(value, bytes):
        return "".join(chr(byte) if 32 <= byte < 127 and byte != 92 else f"\\x{byte:02X}" for byte in value)
    return value if isinstance(value, _PLAIN_TYPES) else str(value)
