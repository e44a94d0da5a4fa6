"""The embedded warehouse, and any other DuckDB file: each is shared by the threads that run tasks."""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import duckdb

from dawnline.connectors.base.commits import CommitLog
from dawnline.connectors.base.errors import StatementError
from dawnline.connectors.base.locks import LockQueue
from dawnline.connectors.base.results import as_rows
from dawnline.connectors.base.rows import Rows
from dawnline.connectors.base.steps import SqlStep, Step
from dawnline.connectors.duckdb.database import DuckDbFile
from dawnline.connectors.duckdb.hive_target import DuckDbHiveTarget
from dawnline.connectors.duckdb.session import DuckDbSession
from dawnline.connectors.duckdb.write_set import WriteSet, locks_conflict
from dawnline.connectors.hiveql.script import HiveScript
from dawnline.connectors.sessions.script_parser import (
    ScriptStatement,
    check_script,
    has_transactions,
    merge_transactions,
    read_statements,
    read_unsplit,
    translated,
)
from dawnline.connectors.sessions.script_runner import ScriptRunner, source_of_outputs, source_of_rows
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import SqlJob, SqlQuery
from dawnline.sql.tokens.quoting import literal
from dawnline.sql.tokens.tokenizer import OWN_DIALECT, is_hive

Cursor = duckdb.DuckDBPyConnection


class _FileClaim(NamedTuple):
    cwd: str
    """DuckDB starts relative names at the process's working directory, so scripts that run together share it."""
    files: frozenset[Path]
    is_whole: bool

    def conflicts(self, other: "_FileClaim") -> bool:
        return self.cwd != other.cwd or ((self.is_whole or other.is_whole) and not self.files.isdisjoint(other.files))


_file_claims = LockQueue(_FileClaim.conflicts)


class Warehouse:
    """A process has one object for each file, shared by all threads. It changes the process's working directory."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._catalog = _catalog_of(path)
        self.database = DuckDbFile(self.path, self._catalog)
        self._writers = LockQueue(locks_conflict)

    def run(
        self,
        job: SqlJob,
        log: Callable[[str], None],
        stop: threading.Event,
        commits: CommitLog | None = None,
        mask: Callable[[str], str] = str,
    ) -> dict[str, str]:
        """Run a task's script and return its outputs. Raises StatementError, or Stopped soon after `stop` is set."""
        # DuckDB has no savepoints: an error ends the transaction, and so a script that goes on cannot be one.
        atomic = job["transaction"] and job["stop_on_error"]
        statements = self._read(job, atomic=atomic)
        answer = source_of_outputs(statements, job["outputs"])
        with self._session(statements, job, log, stop, commits or CommitLog(), atomic=atomic) as session:
            return ScriptRunner(session, log).run_task(
                statements, answer, job["outputs"], mask, stop_on_error=job["stop_on_error"], is_atomic=atomic
            )

    def query(self, query: SqlQuery, stop: threading.Event, within: Cursor | None = None) -> Rows:
        """Run a script, as one transaction unless it has its own, and return the rows of its last query.

        `within` is from `open_files`, for a caller that is making one.
        """
        statements = _read_script(query["text"], None, self._catalog)
        check_script(statements, stop_on_error=True)
        answer = source_of_rows(statements)
        atomic = not has_transactions(statements)
        with self._session(statements, query, _ignore, stop, CommitLog(), atomic=atomic, within=within) as session:
            return as_rows(
                ScriptRunner(session, _ignore).run(statements, answer, query["max_rows"], stop_on_error=True)
            )

    @contextmanager
    def routine_session(
        self,
        within: Cursor,
        writes: Collection[str],
        timezone: str,
        log: Callable[[str], None],
        stop: threading.Event,
        commits: CommitLog,
    ) -> Iterator[DuckDbSession]:
        """Opens a session for a routine. `within` comes from `open_files`."""
        write_set = WriteSet((SqlStep(f"TRUNCATE {table}") for table in writes), self._catalog)
        with (
            self._locked_session(within.cursor(), write_set, timezone, log, stop, commits) as session,
            session.interruptible(),
        ):
            yield session

    def close(self) -> None:
        """Wait for the scripts that are running, and close the file."""
        self.database.close()

    def _read(self, job: SqlJob, *, atomic: bool) -> list[ScriptStatement]:
        if not job["split"] and job["dialect"] in (None, OWN_DIALECT):
            return read_unsplit(job["text"], in_transaction=atomic)
        statements = _read_script(job["text"], job["dialect"], self._catalog)
        check_script(statements, stop_on_error=job["stop_on_error"])
        return merge_transactions(statements) if atomic else statements

    @contextmanager
    def _session(
        self,
        statements: list[ScriptStatement],
        work: SqlJob | SqlQuery,
        log: Callable[[str], None],
        stop: threading.Event,
        commits: CommitLog,
        *,
        atomic: bool,
        within: Cursor | None = None,
    ) -> Iterator[DuckDbSession]:
        """Opens a session. All scripts take their locks in the same order, and begin their transaction afterwards."""
        write_set = WriteSet((statement.step for statement in statements), self._catalog)
        try:
            with ExitStack() as stack:
                if within is None:
                    within = stack.enter_context(open_files([self], work["cwd"], log, stop, alone=write_set.is_whole))[
                        self
                    ]
                    if write_set.is_whole:  # It may export or copy the database.
                        self.database.marks.remove(within)
                session = stack.enter_context(
                    self._locked_session(within.cursor(), write_set, work["timezone"], log, stop, commits)
                )
                with session.transaction() if atomic else nullcontext():
                    yield session
        except (duckdb.Error, OSError) as error:
            raise StatementError(Message("connectors.warehouse_failed", reason=" ".join(str(error).split()))) from None

    @contextmanager
    def _locked_session(
        self,
        cursor: Cursor,
        write_set: WriteSet,
        timezone: str,
        log: Callable[[str], None],
        stop: threading.Event,
        commits: CommitLog,
    ) -> Iterator[DuckDbSession]:
        with closing(cursor):
            cursor.execute(f"SET SESSION TimeZone = {literal(timezone)}")
            session = DuckDbSession(cursor, stop, commits)
            locks = write_set.locks(session)
            message = f"Waiting for a turn to write {', '.join(sorted(locks))}."
            # Closing rolls back a script's own open transaction before the next writer gets the lock.
            marks = self.database.marks
            with self._writers.take(locks, stop, log, message), marks.reserve(commits) as name, closing(cursor):
                session.write_mark = partial(marks.write, cursor, name, may_have_attached=write_set.is_whole)
                yield session


class Warehouses:
    """The DuckDB files that a process has used."""

    def __init__(self, embedded: Path) -> None:
        self._embedded = embedded
        self._known: dict[Path, Warehouse] = {}

    def find(self, path: str) -> Warehouse:
        """Without a path, the embedded one."""
        file = Path(path or self._embedded).resolve()
        return self._known.setdefault(file, Warehouse(file))

    def working_memory(self) -> int:
        return sum(warehouse.database.working_memory() for warehouse in list(self._known.values()))

    def close(self) -> None:
        for warehouse in list(self._known.values()):
            warehouse.close()


@contextmanager
def open_files(
    warehouses: Collection[Warehouse], cwd: str, log: Callable[[str], None], stop: threading.Event, *, alone: bool
) -> Iterator[dict[Warehouse, Cursor]]:
    """Opens some files. A job opens all its files at once and in order, so that two jobs cannot deadlock."""
    claim = _FileClaim(cwd, frozenset(each.path for each in warehouses), alone)
    with ExitStack() as stack:
        stack.enter_context(_file_claims.take(claim, stop, log, "Waiting for other tasks on the warehouse."))
        os.chdir(cwd)
        ordered = sorted(warehouses, key=lambda each: each.path)
        yield {each: stack.enter_context(each.database.connect(log, stop, then_close=alone)) for each in ordered}


def _read_script(text: str, dialect: str | None, catalog: str) -> list[ScriptStatement]:
    if dialect is None or dialect == OWN_DIALECT:
        return read_statements(text, None, _untranslated)
    if is_hive(dialect):
        return read_statements(text, dialect, HiveScript(dialect, DuckDbHiveTarget(), catalog).step)
    return read_statements(text, dialect, lambda statement: translated(statement, dialect, OWN_DIALECT))


def _untranslated(text: str) -> Step:
    step = SqlStep(text)
    if ("INSERT", "OVERWRITE") in pairwise(word.key for word in step.words):
        raise InputError(Message("connectors.no_insert_overwrite"))
    return step


def _catalog_of(path: Path) -> str:
    """Returns the catalog name that DuckDB gives to a file."""
    name = path.name.lstrip(".").partition(".")[0]
    return f"{name}_db" if name.lower() in ("main", "temp", "system") else name


def _ignore(line: str) -> None:
    """A query has no log."""
