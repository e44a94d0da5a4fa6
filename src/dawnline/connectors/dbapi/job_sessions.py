"""Opens a new `DbConnection` for each script, query or session of a job."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path

from dawnline.connectors.base.connection import DbConnection, with_password
from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.job_sessions import JobSessions
from dawnline.connectors.base.locks import LockQueue
from dawnline.connectors.base.rows import Rows
from dawnline.connectors.base.stage import Handle
from dawnline.connectors.dbapi import scripts
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.jobs import SessionRef, SqlJob, Target

CANCEL_SECONDS = 4.0
"""If a statement still runs this long after a cancel, its connection is closed."""
_WATCH_SECONDS = 0.05
_REPEAT_SECONDS = 0.5

_file_writers: LockQueue[Path] = LockQueue(Path.__eq__)


class DbApiJobSessions(JobSessions):
    def run(self, name: str, job: SqlJob) -> dict[str, str]:
        context = self.context
        script = scripts.for_task(job, context.connector(context.target(name)))
        with self._connect(name, writes=script.writes) as connection:
            return script.outputs(
                connection, context.stop, context.mask, context.mask_output, context.commits, job["outputs"]
            )

    def query(self, name: str, sql: str, limit: int) -> Rows:
        script = scripts.for_query(sql, self.context.connector(self.context.target(name)))
        with self._connect(name, writes=script.writes) as connection:
            return script.rows(connection, self.context.stop, self.context.mask, limit)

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
                raise (
                    StoppedError() if stop.is_set() else InputError(context.mask(connection.explain(error)))
                ) from None

    @cached_property
    def _locked_files(self) -> set[Path]:
        return set()

    @contextmanager
    def _lock_file(self, path: Path) -> Iterator[None]:
        """Waits for the other jobs that write the file. A job may lock a file that it has locked already."""
        if path in self._locked_files:
            yield
            return
        with _file_writers.take(path, self.context.stop, self.context.log, f"Waiting for a turn to write {path}."):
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
