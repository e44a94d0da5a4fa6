"""Marks that tell, after a crash, whether a transaction on a DuckDB file committed.

The transaction replaces a sequence with one that starts at the present time. Lists of tables do not show sequences,
and they are dropped when the file is closed. Each session has its own, or two transactions would conflict.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import duckdb

from dawnline.connectors.base.commits import CommitLog, PendingCommit, is_expired
from dawnline.sql.tokens.quoting import MAIN, TableName

_PREFIX = "_dawnline_commit_"
_MARKS = f"SELECT sequence_name, start_value FROM duckdb_sequences() WHERE starts_with(sequence_name, '{_PREFIX}')"


class CommitMarks:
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
        """Call it in the transaction, just before COMMIT."""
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
        """Lets `remove` drop a mark whose answer has been stored."""
        name = mark.split()[0]
        self._written.add(name)
        self._free.append(name)

    def remove(self, cursor: duckdb.DuckDBPyConnection) -> None:
        """Drops the marks that are no longer needed. No other session may be running."""
        if not self._written:
            return
        free, self._free, self._written = set(self._free), [], set()
        with suppress(duckdb.Error):  # They expire, and are dropped then.
            unused = [name for name, start in cursor.execute(_MARKS).fetchall() if name in free or is_expired(start)]
            drops = "".join(f"DROP SEQUENCE {self._sql(name)}; " for name in unused)
            with cursor.cursor() as own:
                own.execute(f"BEGIN; {drops}COMMIT").complete()

    def _sql(self, name: str) -> str:
        return TableName(self._catalog, MAIN, name).sql
