"""Opens a job's sessions on the DuckDB files that the runner's threads share."""

import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

import duckdb

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.job_sessions import JobSessions
from dawnline.connectors.base.rows import Rows
from dawnline.connectors.base.stage import Handle
from dawnline.connectors.duckdb.warehouse import Cursor, Warehouse, open_files
from dawnline.errors import InputError
from dawnline.model.jobs import SqlJob, SqlQuery, Target

if TYPE_CHECKING:
    from dawnline.connectors.jobs.job_context import JobContext


class DuckDbJobSessions(JobSessions):
    def __init__(self, context: "JobContext") -> None:
        super().__init__(context)
        self._lock = threading.Lock()
        self._open_files = ExitStack()
        self._users = 0
        self._cursors: dict[Warehouse, Cursor] = {}

    def run(self, name: str, job: SqlJob) -> dict[str, str]:
        context = self.context
        return self._warehouse(name).run(job, context.log, context.stop, context.commits, context.mask_output)

    def query(self, name: str, sql: str, limit: int) -> Rows:
        context, warehouse = self.context, self._warehouse(name)
        query = SqlQuery(text=sql, cwd=str(context.cwd), timezone=context.timezone, max_rows=limit)
        if not self._users:
            return warehouse.query(query, context.stop)
        with self._files() as cursors:
            return warehouse.query(query, context.stop, cursors[warehouse])

    @contextmanager
    def open(self, name: str, writes: Collection[str]) -> Iterator[Handle]:
        context, warehouse = self.context, self._warehouse(name)
        try:
            with (
                self._files() as cursors,
                warehouse.routine_session(
                    cursors[warehouse], writes, context.timezone, context.log, context.stop, context.commits
                ) as session,
            ):
                yield Handle(context.connector(context.targets[name]), session.cursor, session.committing)
        except duckdb.Error as error:
            raise InputError(context.mask(" ".join(str(error).split()))) from None

    def settle_commit(self, target: Target, mark: str, seconds: float) -> None:
        commits, database = self.context.commits, self.context.warehouses.find(target["url"]).database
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

    def _warehouse(self, name: str) -> Warehouse:
        return self.context.warehouses.find(self.context.targets[name]["url"])

    @contextmanager
    def _files(self) -> Iterator[dict[Warehouse, Cursor]]:
        """Opens all the job's files once. A second opening could wait for a script that waits for the first."""
        context = self.context
        with self._lock:
            if not self._users:
                files = {
                    self._warehouse(name)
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
