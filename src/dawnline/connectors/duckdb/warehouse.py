"""The DuckDB files of a runner. A file is open only while in use, because an open file blocks all other processes."""

import os
import resource
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import duckdb

from dawnline.connectors.base.commits import CommitLog, PendingCommit, is_expired
from dawnline.connectors.base.connection import Log
from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.file_lock import POLL_SECONDS, claim_file, is_wanted
from dawnline.connectors.base.locks import LockQueue, waiting
from dawnline.connectors.duckdb.write_set import locks_conflict
from dawnline.sql.tokens.quoting import MAIN, TableName

_PREFIX = "_dawnline_commit_"
_MARKS = f"SELECT sequence_name, start_value FROM duckdb_sequences() WHERE starts_with(sequence_name, '{_PREFIX}')"


class CommitMarks:
    """Marks that tell, after a crash, whether a transaction committed.

    The transaction replaces a sequence with a new one that starts at the current time. Sequences are not listed as
    tables, and are dropped when the file is closed. Each session has its own, so that transactions do not conflict.
    """

    def __init__(self, path: Path, catalog: str) -> None:
        self._path = path
        self._catalog = catalog
        self._free: list[str] = []
        self._written: set[str] = set()

    @contextmanager
    def reserve(self, commits: CommitLog) -> Iterator[str]:
        """Reserves a mark's name for one session. Call this before BEGIN, so that the transaction sees its last use."""
        try:
            name = self._free.pop()
        except IndexError:
            name = _PREFIX + uuid4().hex
        try:
            yield name
        finally:
            if not commits.needs_mark:
                self._free.append(name)

    def write(self, cursor: duckdb.DuckDBPyConnection, name: str, *, may_have_attached: bool) -> PendingCommit:
        """Writes a mark. Call this in the transaction, just before COMMIT."""
        others = "SELECT 1 FROM duckdb_databases() WHERE NOT internal AND database_name <> ?"
        if may_have_attached and cursor.execute(others, [self._catalog]).fetchall():
            return PendingCommit("duckdb", str(self._path))  # A transaction may write to only one database.
        now = time.time_ns()
        self._written.add(name)
        cursor.execute(f"CREATE OR REPLACE SEQUENCE {self._sql(name)} START {now}").complete()
        return PendingCommit("duckdb", str(self._path), f"{name} {now}")

    def is_committed(self, cursor: duckdb.DuckDBPyConnection, mark: str) -> bool | None:
        name, written = mark.split()
        if (name, int(written)) in cursor.execute(_MARKS).fetchall():
            return True
        return None if is_expired(int(written)) else False

    def release(self, mark: str) -> None:
        """Lets `remove` drop a mark after the result of its commit has been stored."""
        name = mark.split()[0]
        self._written.add(name)
        self._free.append(name)

    def remove(self, cursor: duckdb.DuckDBPyConnection) -> None:
        """Drops the marks that are no longer needed. No other session may be running."""
        if not self._written:
            return
        free, self._free, self._written = set(self._free), [], set()
        with suppress(duckdb.Error):  # Marks that stay are dropped later, when they expire.
            unused = [name for name, start in cursor.execute(_MARKS).fetchall() if name in free or is_expired(start)]
            drops = "".join(f"DROP SEQUENCE {self._sql(name)}; " for name in unused)
            with cursor.cursor() as own:
                own.execute(f"BEGIN; {drops}COMMIT").complete()

    def _sql(self, name: str) -> str:
        return TableName(self._catalog, MAIN, name).sql


Cursor = duckdb.DuckDBPyConnection

IDLE_SECONDS = 0.1
"""Long enough to cover the gap between two tasks. Each task then saves the 20 ms that opening the file takes."""

_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    # Otherwise DuckDB looks for a missing table among this process's Python variables.
    "python_enable_replacements": False,
    # DuckDB would otherwise take these two settings from the machine.
    "TimeZone": "UTC",
    "Calendar": "gregorian",
}
_WORKING_MEMORY = (
    "SELECT sum(memory_usage_bytes) FROM duckdb_memory() WHERE tag <> 'BASE_TABLE' AND tag NOT LIKE '%CACHE'"
)


class DuckDbFile:
    """A process has one object for each file, shared by all threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        name = path.name.lstrip(".").partition(".")[0]
        self.catalog = f"{name}_db" if name.lower() in ("main", "temp", "system") else name
        """The catalog name that DuckDB gives to the file."""
        self.marks = CommitMarks(path, self.catalog)
        self.writers = LockQueue(locks_conflict)
        self._open_lock: LockQueue[None] = LockQueue(lambda _, __: True)
        self._changed = threading.Condition()
        self._connection: Cursor | None = None
        self._users = 0
        self._last_used = 0.0
        self._closing = False

    @contextmanager
    def connect(self, log: Log, stop: threading.Event, *, then_close: bool) -> Iterator[Cursor]:
        """Opens a session. `then_close` closes the file afterwards, to undo statements such as SET GLOBAL or ATTACH."""
        with self._open_lock.take(None, stop, log):
            connection = self._join(log, stop) or self._open(log, stop)
        try:
            with connection.cursor() as cursor:
                yield cursor
        except duckdb.FatalException:
            then_close = True  # DuckDB refuses all statements until the file is reopened.
            raise
        finally:
            with self._changed:
                self._users -= 1
                self._last_used = time.monotonic()
                self._closing |= then_close
                self._changed.notify_all()
                if then_close and not self._users:  # An attached file must be free when the script ends.
                    self._changed.wait_for(lambda: self._connection is not connection or self._users)

    def working_memory(self) -> int:
        """Returns the bytes of memory that the file's sessions use, without the cache."""
        with self._changed, suppress(duckdb.Error):
            if self._connection is not None:
                with self._connection.cursor() as cursor:
                    return int(cursor.execute(_WORKING_MEMORY).fetchall()[0][0])
        return 0

    def close(self) -> None:
        """Waits for the sessions that are open, and closes the file."""
        with self._changed:
            connection = self._connection
            if connection is not None:
                self._closing = True
                self._changed.wait_for(lambda: self._connection is not connection)

    def _join(self, log: Log, stop: threading.Event) -> Cursor | None:
        """Returns the open connection. If the file must be closed first, waits for the close and returns None."""
        with self._changed:
            if self._connection is None or not self._must_close():
                self._users += self._connection is not None
                return self._connection
        with waiting(log), self._changed:
            while self._connection is not None and self._must_close():
                if stop.is_set():
                    raise StoppedError
                self._changed.wait(POLL_SECONDS)
        return self._join(log, stop)

    def _open(self, log: Log, stop: threading.Event) -> Cursor:
        while True:
            with waiting(log):
                if (descriptor := claim_file(self.path, stop, log)) is None:
                    raise StoppedError
            with ExitStack() as held:
                held.callback(os.close, descriptor)
                try:
                    connection = held.enter_context(duckdb.connect(self.path, config=_CONFIG | _memory_limit()))
                except duckdb.IOException as error:
                    if "Conflicting lock" not in str(error):
                        raise
                    stop.wait(POLL_SECONDS)  # Another program opened the file after the claim.
                    continue
                held.callback(self.marks.remove, connection)
                with self._changed:
                    self._connection, self._users, self._closing = connection, 1, False
                threading.Thread(target=self._close_when_due, args=(held.pop_all(),), daemon=False).start()
                return connection

    def _must_close(self) -> bool:
        return self._closing or is_wanted(self.path)

    def _close_when_due(self, held: ExitStack) -> None:
        with self._changed:
            try:
                with held:
                    while self._users or not (time.monotonic() > self._last_used + IDLE_SECONDS or self._must_close()):
                        self._changed.wait(None if self._users else POLL_SECONDS)
            finally:
                self._connection = None
                self._changed.notify_all()


def _memory_limit() -> dict[str, str]:
    """DuckDB respects a cgroup's limit but not `ulimit`. At its own limit it spills to disk or fails a statement."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    lower = [limit for limit in limits if 0 <= limit < physical]
    return {"memory_limit": f"{min(lower) // 2}B"} if lower else {}


class _FileClaim(NamedTuple):
    cwd: str
    """DuckDB resolves relative names from the process's working directory, so concurrent scripts must share `cwd`."""
    files: frozenset[Path]
    is_whole: bool

    def conflicts(self, other: "_FileClaim") -> bool:
        return self.cwd != other.cwd or ((self.is_whole or other.is_whole) and not self.files.isdisjoint(other.files))


_file_claims = LockQueue(_FileClaim.conflicts)


class Warehouses:
    """The DuckDB files that a process has used."""

    def __init__(self, embedded: Path) -> None:
        self._embedded = embedded
        self._known: dict[Path, DuckDbFile] = {}

    def find(self, path: str) -> DuckDbFile:
        """An empty path stands for the embedded warehouse."""
        file = Path(path or self._embedded).resolve()
        return self._known.setdefault(file, DuckDbFile(file))

    def working_memory(self) -> int:
        return sum(file.working_memory() for file in list(self._known.values()))

    def close(self) -> None:
        for file in list(self._known.values()):
            file.close()


@contextmanager
def open_files(
    files: Collection[DuckDbFile], cwd: str, log: Log, stop: threading.Event, *, alone: bool
) -> Iterator[dict[DuckDbFile, Cursor]]:
    """Opens files and changes the working directory. A job opens its files at once, in order, to avoid deadlocks."""
    claim = _FileClaim(cwd, frozenset(each.path for each in files), alone)
    with ExitStack() as stack:
        stack.enter_context(_file_claims.take(claim, stop, log, "Waiting for other tasks on the warehouse."))
        os.chdir(cwd)
        ordered = sorted(files, key=lambda each: each.path)
        yield {each: stack.enter_context(each.connect(log, stop, then_close=alone)) for each in ordered}
