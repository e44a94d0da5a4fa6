"""Opens a new `DbConnection` for each script, query or session of a job."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path

from dawnline.connectors.base.commits import CommitLog
from dawnline.connectors.base.connection import DbConnection, with_password
from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.locks import LockQueue
from dawnline.connectors.base.results import Rows
from dawnline.connectors.base.stage import Handle, JobSessions
from dawnline.connectors.base.steps import FunctionStep
from dawnline.connectors.sessions.script_parser import Script, parse_query, parse_task
from dawnline.connectors.sessions.script_runner import run_query, run_task
from dawnline.connectors.sessions.session import ServerSession
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import SessionRef, SqlJob, Target
from dawnline.sql.tokens.quoting import TEMPORARY

CANCEL_SECONDS = 4.0
"""If a statement still runs this long after a cancel, its connection is closed."""
_WATCH_SECONDS = 0.05
_REPEAT_SECONDS = 0.5

_file_writers: LockQueue[Path] = LockQueue(Path.__eq__)


class DbApiJobSessions(JobSessions):
    def run(self, name: str, job: SqlJob) -> dict[str, str]:
        context = self.context
        script = parse_task(job, context.connector(context.target(name)))
        with self._session(name, script, context.commits) as session:
            return run_task(script, session, context.log, context.mask_output)

    def query(self, name: str, sql: str, limit: int) -> Rows:
        script = parse_query(sql, self.context.connector(self.context.target(name)))
        with self._session(name, script, CommitLog()) as session:
            return run_query(script, session, limit)

    @contextmanager
    def open(self, name: str, writes: Collection[str]) -> Iterator[Handle]:
        with self._connect(name, writes=bool(writes), loads_files=bool(writes)) as connection:
            yield Handle(connection.connector, connection.driver, partial(connection.committing, self.context.commits))

    def settle_commit(self, target: Target, mark: str, seconds: float) -> None:
        commits, connector = self.context.commits, self.context.connector(target)
        deadline = time.monotonic() + seconds
        while True:
            try:
                connection = connector.open_connection(with_password(target))
                break
            except InputError:
                if time.monotonic() > deadline:
                    return
                time.sleep(_REPEAT_SECONDS)
        with closing(connection), suppress(*connection.errors):
            if (committed := connection.is_committed(mark)) is not None:
                commits.settle(committed=committed)
            if not commits.needs_mark:
                connection.remove_mark(mark)

    @contextmanager
    def _session(self, name: str, script: Script, commits: CommitLog) -> Iterator[ServerSession]:
        context, writes = self.context, script.writes
        steps = (each.step for each in script.statements if isinstance(each.step, FunctionStep))
        shared = {table for step in steps for table in step.writes if table.catalog != TEMPORARY}
        with self._connect(name, writes=writes) as connection:
            connector = connection.connector
            session = connector.session_class()(connection, context.stop, context.mask, commits, writes=writes)
            if shared and (target_class := connector.hive_target_class()):
                target_class().lock_tables(session, shared, context.log)
            yield session

    @contextmanager
    def _connect(self, name: str, *, writes: bool, loads_files: bool = False) -> Iterator[DbConnection]:
        context, target = self.context, self.context.target(name)
        connector, stop = context.connector(target), context.stop
        with self._lock_file(Path(target["url"]).resolve()) if writes and connector.is_file else nullcontext():
            try:
                connection = connector.open_connection(target, context.log, loads_files=loads_files)
            except InputError as error:
                raise InputError(context.mask(Message("connectors.cannot_open", name=name, reason=error))) from None
            session = None
            try:
                with (
                    closing(connection),
                    _cancelling_on_stop(connection, stop) if connector.can_cancel else nullcontext(),
                ):
                    if session_id := connection.prepare(context.timezone):
                        context.record_session(session := SessionRef(name, target["kind"], target["url"], session_id))
                    if stop.is_set():
                        raise StoppedError
                    yield connection
            except Exception as error:
                if session and connection.is_broken:
                    context.end_broken_session(session, target)
                if not isinstance(error, connection.errors):
                    raise
                reason = context.mask(connection.explain(error))
                raise (StoppedError() if stop.is_set() else InputError(reason)) from None

    @cached_property
    def _locked_files(self) -> set[Path]:
        return set()

    @contextmanager
    def _lock_file(self, path: Path) -> Iterator[None]:
        """Waits for the other jobs that write the file. A job may lock a file that it has locked already."""
        if path in self._locked_files:
            yield
            return
        with _file_writers.take(path, self.context.stop, self.context.log, f"Waiting for the write lock on {path}."):
            self._locked_files.add(path)
            try:
                yield
            finally:
                self._locked_files.remove(path)


@contextmanager
def _cancelling_on_stop(connection: DbConnection, stop: threading.Event) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not stop.is_set():
            if done.wait(_WATCH_SECONDS):
                return
        deadline = time.monotonic() + CANCEL_SECONDS
        # Repeated, because a cancel that arrives between two statements is lost.
        while not done.is_set():
            with suppress(InputError, *connection.errors):
                connection.cancel()
            if not done.wait(_REPEAT_SECONDS) and time.monotonic() > deadline:
                connection.disconnect()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
