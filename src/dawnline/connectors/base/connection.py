"""One session on a database other than DuckDB. Each kind says how it runs a statement and how that is stopped."""

import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pkgutil import resolve_name
from typing import Any, ClassVar, Literal

from dawnline.connectors.base.commits import CommitLog, PendingCommit
from dawnline.connectors.base.results import ResultPreview, StatementResult
from dawnline.errors import InputError
from dawnline.extras import require_extra
from dawnline.model.jobs import DatabaseKind, Target

CONNECT_SECONDS = 10

Log = Callable[[str], None]

_CLASSES = {
    "postgres": "PostgresConnection",
    "mysql": "MysqlConnection",
    "hive": "HiveConnection",
    "sqlite": "SqliteConnection",
}
_EXTRAS: dict[DatabaseKind, Literal["postgres", "mysql", "hive"]] = {
    "postgres": "postgres",
    "mysql": "mysql",
    "hive": "hive",
}


class DbConnection(ABC):
    """It belongs to one thread, but for `cancel` and `sever`."""

    errors: ClassVar[tuple[type[Exception], ...]]
    """Those of its driver."""
    driver: Any
    is_spark = False

    def __init__(self, target: Target, log: Log) -> None:
        self.target = target
        self.log = log
        self._socket: socket.socket | None = None
        self._is_severed = False

    @abstractmethod
    def connect(self, *, loads_files: bool) -> None:
        """`loads_files` lets the server ask for a file of this machine."""

    @abstractmethod
    def prepare(self, timezone: str) -> str | None:
        """Make the session ready for a task. Returns what `end` finds it by, if it is on a server."""

    @abstractmethod
    def run(self, sql: str, keep: int, *, to_the_end: bool) -> StatementResult:
        """Keep the first rows. Unless it is to run `to_the_end`, a query may be left once it has given more."""

    @abstractmethod
    def cancel(self) -> None:
        """Ask for the end of the statement that is running, if one is."""

    def end(self, session: str) -> bool:
        """Ask for the end of another session, and say whether it is gone."""
        return True

    def write_mark(self, *, has_changes: bool) -> str | None:
        """Call it just before COMMIT. Returns what `is_committed` takes, which is empty if the database cannot tell.

        Returns None if there is nothing to commit. Without `has_changes`, only queries have run.
        """
        return "" if has_changes else None

    def is_committed(self, mark: str) -> bool | None:
        """Whether another session's transaction committed, or None if that cannot be known."""
        return None

    def remove_mark(self, mark: str) -> None:  # noqa: B027
        """Nobody will ask for it any more."""

    def is_undone(self, error: Exception) -> bool:
        """Whether a single statement that failed in this way is known to have changed nothing."""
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
                if not mark and not self.is_broken:  # The server refused it.
                    commits.settle(committed=False)
                raise
        if not commits.needs_mark:
            with suppress(*self.errors):
                self.remove_mark(mark)

    def explain(self, error: Exception) -> str:
        return str(error).strip()

    @property
    def is_broken(self) -> bool:
        """The server may not have heard that the session is over."""
        return self._is_severed

    def sever(self) -> None:
        """Free the thread that waits for an answer."""
        if self._socket is not None:
            self._is_severed = True
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with suppress(*self.errors):
            self.driver.close()
        if self._socket is not None:
            self._socket.close()

    def _hold_socket(self, descriptor: int) -> None:
        """A copy, as the number of the driver's own may be another file's by the time that it is severed."""
        self._socket = socket.socket(fileno=os.dup(descriptor))
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)


def open_connection(target: Target, log: Log = lambda line: None, *, loads_files: bool = False) -> DbConnection:
    kind = target["kind"]
    if kind in _EXTRAS:
        require_extra(_EXTRAS[kind], f"a {kind} connection")
    link: DbConnection = resolve_name(f"dawnline.connectors.{kind}.connection:{_CLASSES[kind]}")(target, log)
    try:
        link.connect(loads_files=loads_files)
    except link.errors as error:
        raise InputError(" ".join(link.explain(error).split())) from None
    return link


def with_password(target: Target) -> Target:
    """A worker may have a variable that the server lacks."""
    if target["password"] is None and "password_env" in target:
        return {**target, "password": own_variable(target["password_env"])}
    return target


def own_variable(name: str) -> str:
    if name not in os.environ:
        raise InputError(
            f"{name} has no value; set it in the server's environment, or store it with `dawnline secret set {name}`"
        )
    return os.environ[name]


def gather(columns: list[str], rows: Iterable[Sequence[object]], keep: int, *, to_the_end: bool) -> StatementResult:
    """The first rows, and the count of all or whether there are more."""
    remaining = iter(rows)
    table = ResultPreview(columns, [tuple(map(_plain, row)) for row in islice(remaining, keep)])
    if to_the_end:
        return StatementResult(len(table.rows) + sum(1 for _ in remaining), table=table)
    return StatementResult(len(table.rows), next(remaining, None) is not None, table)


def _plain(value: object) -> object:
    """Bytes are written as DuckDB writes them."""
    if isinstance(value, bytes):
        return "".join(chr(byte) if 32 <= byte < 127 and byte != 92 else f"\\x{byte:02X}" for byte in value)
    return value
