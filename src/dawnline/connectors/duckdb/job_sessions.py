"""Opens a job's sessions on the DuckDB files that the runner's threads share."""

import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING

import duckdb

from dawnline.connectors.base.commits import CommitLog
from dawnline.connectors.base.connection import Log
from dawnline.connectors.base.errors import StatementError, StoppedError
from dawnline.connectors.base.results import Rows
from dawnline.connectors.base.stage import Handle, JobSessions
from dawnline.connectors.base.steps import SqlStep
from dawnline.connectors.duckdb.session import DuckDbSession
from dawnline.connectors.duckdb.warehouse import Cursor, DuckDbFile, open_files
from dawnline.connectors.duckdb.write_set import WriteSet
from dawnline.connectors.sessions.script_parser import Script, parse_query, parse_task
from dawnline.connectors.sessions.script_runner import run_query, run_task
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import SqlJob, Target
from dawnline.sql.tokens.quoting import literal

if TYPE_CHECKING:
    from dawnline.connectors.jobs.job_context import JobContext

Cursors = dict[DuckDbFile, Cursor]


class DuckDbJobSessions(JobSessions):
    def __init__(self, context: "JobContext") -> None:
        super().__init__(context)
        self._lock = threading.Lock()
        self._open_files = ExitStack()
        self._users = 0
        self._cursors: Cursors = {}

    def run(self, name: str, job: SqlJob) -> dict[str, str]:
        context, file = self.context, self._file(name)
        script = parse_task(job, context.connector(context.targets[name]), file.catalog)
        with self._script_session(file, script, context.log, context.commits) as session:
            return run_task(script, session, context.log, context.mask_output)

    def query(self, name: str, sql: str, limit: int) -> Rows:
        context, file = self.context, self._file(name)
        script = parse_query(sql, context.connector(context.targets[name]), file.catalog, wraps_single=True)
        with (
            self._files() if self._users else nullcontext(None) as cursors,
            self._script_session(file, script, lambda line: None, CommitLog(), cursors) as session,
        ):
            return run_query(script, session, limit)

    @contextmanager
    def open(self, name: str, writes: Collection[str]) -> Iterator[Handle]:
        context, file = self.context, self._file(name)
        write_set = WriteSet((SqlStep(f"TRUNCATE {table}") for table in writes), file.catalog)
        try:
            with (
                self._files() as cursors,
                self._locked_session(file, cursors[file], write_set, context.log, context.commits) as session,
                session.interruptible(),
            ):
                yield Handle(context.connector(context.targets[name]), session.cursor, session.committing)
        except duckdb.Error as error:
            raise InputError(context.mask(" ".join(str(error).split()))) from None

    def settle_commit(self, target: Target, mark: str, seconds: float) -> None:
        commits, database = self.context.commits, self.context.warehouses.find(target["url"])
        give_up = threading.Event()
        timer = threading.Timer(seconds, give_up.set)
        timer.start()
        try:
            with (
                suppress(StoppedError, duckdb.Error, OSError),
                database.connect(lambda line: None, give_up, then_close=False) as cursor,
            ):
                if (committed := database.marks.is_committed(cursor, mark)) is not None:
                    commits.settle(committed=committed)
                if not commits.needs_mark:
                    database.marks.release(mark)
        finally:
            timer.cancel()

    def _file(self, name: str) -> DuckDbFile:
        return self.context.warehouses.find(self.context.targets[name]["url"])

    @contextmanager
    def _script_session(
        self, file: DuckDbFile, script: Script, log: Log, commits: CommitLog, cursors: Cursors | None = None
    ) -> Iterator[DuckDbSession]:
        """All scripts take their locks in the same order. `cursors` has the job's files, if they are open already."""
        write_set = WriteSet((statement.step for statement in script.statements), file.catalog)
        try:
            with ExitStack() as stack:
                if cursors is None:
                    opened = open_files([file], str(self.context.cwd), log, self.context.stop, alone=write_set.is_whole)
                    cursors = stack.enter_context(opened)
                    if write_set.is_whole:  # The script may export or copy the database.
                        file.marks.remove(cursors[file])
                yield stack.enter_context(self._locked_session(file, cursors[file], write_set, log, commits))
        except (duckdb.Error, OSError) as error:
            raise StatementError(Message("connectors.warehouse_failed", reason=" ".join(str(error).split()))) from None

    @contextmanager
    def _locked_session(
        self, file: DuckDbFile, parent: Cursor, write_set: WriteSet, log: Log, commits: CommitLog
    ) -> Iterator[DuckDbSession]:
        stop, marks = self.context.stop, file.marks
        with closing(parent.cursor()) as cursor:
            cursor.execute(f"SET SESSION TimeZone = {literal(self.context.timezone)}")
            session = DuckDbSession(cursor, stop, commits)
            locks = write_set.locks(session)
            message = f"Waiting for the write lock on {', '.join(sorted(locks))}."
            # Closing rolls back a script's own open transaction before the next writer gets the lock.
            with file.writers.take(locks, stop, log, message), marks.reserve(commits) as name, closing(cursor):
                session.write_mark = partial(marks.write, cursor, name, may_have_attached=write_set.is_whole)
                yield session

    @contextmanager
    def _files(self) -> Iterator[Cursors]:
        """Opens all the job's files once. Opening them twice could deadlock with another script."""
        context = self.context
        with self._lock:
            if not self._users:
                files = {
                    self._file(name)
                    for name, target in context.targets.items()
                    if context.connector(target).job_sessions_class() is type(self)
                }
                opened = open_files(files, str(context.cwd), context.log, context.stop, alone=False)
                self._cursors = self._open_files.enter_context(opened)
            self._users += 1
        fatal: duckdb.Error | None = None
        try:
            yield self._cursors
        except duckdb.FatalException as error:
            fatal = error  # The file has to be opened again.
            raise
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._open_files.__exit__(type(fatal) if fatal else None, fatal, None)
