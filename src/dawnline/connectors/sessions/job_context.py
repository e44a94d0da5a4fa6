"""The `Stage` of one job: its connections, its log, and the secrets that must stay out of that."""

import json
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import cast
from urllib.parse import quote

import duckdb

from dawnline.connectors.base.commits import CommitLog
from dawnline.connectors.base.connection import DbConnection, Log, open_connection, own_variable, with_password
from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.locks import LockQueue
from dawnline.connectors.base.rows import Rows
from dawnline.connectors.base.stage import Done, Handle
from dawnline.connectors.duckdb.warehouse import Cursor, Warehouse, Warehouses, visit
from dawnline.connectors.sessions import server_scripts
from dawnline.connectors.sessions.commit_recovery import pending_rename
from dawnline.connectors.sessions.orphan_sessions import end_sessions
from dawnline.errors import InputError
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.jobs import MAX_OUTPUT_BYTES, Result, RoutineJob, SessionRef, SqlJob, SqlQuery, Target

MASK = "***"
CANCEL_SECONDS = 4.0
"""A statement that has not heeded a cancel by then, as one that catches it, loses its session."""

_CUT = "…"
_TELLING_CHARACTERS = 4
_DUCKDB_KINDS = ("warehouse", "duckdb")
_WATCH_SECONDS = 0.05
_REPEAT_SECONDS = 0.5

_sqlite_writers: LockQueue[Path] = LockQueue(Path.__eq__)


class JobContext:
    def __init__(
        self,
        job: SqlJob | SqlQuery | RoutineJob,
        warehouses: Warehouses,
        log: Log,
        stop: threading.Event,
        record: Callable[[SessionRef], None] = lambda trace: None,
        commits: CommitLog | None = None,
    ) -> None:
        self.commits = commits or CommitLog()
        self.stop = stop
        self.cwd = Path(job["cwd"])
        self.timezone = job["timezone"]
        self.was_cut_off = False
        """A session broke, so what became of its last statement is not known."""
        self.doubt: str | None = None
        """Nor could it be made sure that the statement is gone."""
        self._targets = job.get("targets", {WAREHOUSE: Target(kind="warehouse", url="", password=None)})
        self._secrets = cast("dict[str, str]", job.get("secrets", {}))
        self._warehouses = warehouses
        self._log = log
        self._record = record
        self._masked: list[str] = []
        for value in (*self._secrets.values(), *(each["password"] for each in self._targets.values())):
            self._hide(value)
        self._visiting = threading.Lock()
        self._visit = ExitStack()
        self._visitors = 0
        self._cursors: dict[Warehouse, Cursor] = {}
        self._sqlite_turns: set[Path] = set()

    @property
    def connection(self) -> str:
        """The only one of a script."""
        (name,) = self._targets
        return name

    def log(self, line: str) -> None:
        self._log(self.mask(line))

    def mask(self, text: str) -> str:
        for value in self._masked:
            text = text.replace(value, MASK)
        *cut, rest = text.split(_CUT)
        return _CUT.join([*map(self._mask_end, cut), rest])

    def secret(self, name: str) -> str:
        value = self._secrets[name] if name in self._secrets else own_variable(name)
        self._hide(value)
        return value

    def run(self, job: SqlJob) -> dict[str, str]:
        """Run a task's script, and return its outputs."""
        target = self._target(self.connection)
        if target["kind"] in _DUCKDB_KINDS:
            return self._warehouses.find(target["url"]).run(job, self.log, self.stop, self.commits, self._mask_output)
        script = server_scripts.for_task(job, target["kind"])
        with self._link(self.connection, writes=script.writes) as link:
            return script.outputs(link, self.stop, self.mask, self._mask_output, self.commits, job["outputs"])

    def result_of(self, done: Done) -> Result:
        """What a routine has returned, checked and without secrets."""
        for name, text in (*done.outputs.items(), ("memo", done.memo)):
            if len(text.encode()) > MAX_OUTPUT_BYTES or "\0" in text:
                raise InputError(f'"{name}" is over {MAX_OUTPUT_BYTES // 1024} KiB or holds a NUL; pass it in a table')
        result = Result(outcome="success", ended=time.time())
        if done.not_yet is not None:
            result |= Result(outcome="not_yet", ended=time.time(), message=self.mask(done.not_yet), memo=done.memo)
        if done.outputs:
            result["outputs"] = {name: self._mask_output(text) for name, text in done.outputs.items()}
        if done.rows is not None:
            result["rows"] = done.rows
        return result

    def finish_with(self, done: Done) -> None:
        self.commits.finish_with(self.result_of(done))

    @contextmanager
    def renaming(self, draft: Path, path: Path) -> Iterator[None]:
        with self.commits.committing(pending_rename(draft, path)):
            try:
                yield
            except OSError:
                self.commits.settle(committed=False)
                raise

    def query(self, connection: str, sql: str, limit: int) -> Rows:
        target = self._target(connection)
        if target["kind"] not in _DUCKDB_KINDS:
            script = server_scripts.for_query(sql, target["kind"])
            with self._link(connection, writes=script.writes) as link:
                return script.rows(link, self.stop, self.mask, limit)
        warehouse = self._warehouses.find(target["url"])
        query = SqlQuery(text=sql, cwd=str(self.cwd), timezone=self.timezone, max_rows=limit)
        if not self._visitors:
            return warehouse.query(query, self.stop)
        with self._duckdb_files() as cursors:
            return warehouse.query(query, self.stop, cursors[warehouse])

    @contextmanager
    def open(self, connection: str, *, writes: Collection[str] = ()) -> Iterator[Handle]:
        target = self._target(connection)
        if target["kind"] not in _DUCKDB_KINDS:
            with self._link(connection, writes=bool(writes), loads_files=bool(writes)) as link:
                yield Handle(target["kind"], link.driver, partial(link.committing, self.commits))
            return
        warehouse = self._warehouses.find(target["url"])
        try:
            with (
                self._duckdb_files() as cursors,
                warehouse.lend(cursors[warehouse], writes, self.timezone, self.log, self.stop, self.commits) as session,
            ):
                yield Handle(target["kind"], session.cursor, session.committing)
        except duckdb.Error as error:
            raise InputError(self.mask(" ".join(str(error).split()))) from None

    def _target(self, connection: str) -> Target:
        if self.stop.is_set():
            raise StoppedError
        if connection not in self._targets:
            raise InputError(f'the task does not name the connection "{connection}"')
        target = with_password(self._targets[connection])
        self._hide(target["password"])
        if target["kind"] in ("duckdb", "sqlite") and not Path(target["url"]).parent.is_dir():
            raise InputError(f'the connection "{connection}" is the file {target["url"]}; create its folder first')
        return target

    def _mask_output(self, text: str) -> str:
        if (masked := self.mask(text)) != text:
            if any(re.search(rf"\w(?={each})|{each}\w", text) for each in map(re.escape, self._masked)):
                raise InputError(
                    "an output has the value of a secret inside a longer word or number, which masking would change; "
                    "choose a password that does not occur in your data"
                )
            self.log(f"dawnline: an output holds the value of a secret, so later tasks get {MASK} in its place")
        return masked

    def _mask_end(self, text: str) -> str:
        """Previews and messages cut a long text short, which may leave the start of a secret."""
        for value in self._masked:
            start = text.find(value[:_TELLING_CHARACTERS], max(len(text) - len(value), 0))
            while start >= 0 and not value.startswith(text[start:]):
                start = text.find(value[:_TELLING_CHARACTERS], start + 1)
            if start >= 0:
                return text[:start] + MASK
        return text

    def _hide(self, value: str | None) -> None:
        if value and value not in self._masked:
            spellings = {value, value.strip(), quote(value, safe="", errors="replace"), json.dumps(value)[1:-1]}
            spellings |= {
                " ".join(value.split()),
                value.replace("'", "''"),
                json.dumps(value, ensure_ascii=False)[1:-1],
            }
            self._masked = sorted({*self._masked, *spellings, repr(value)[1:-1]} - {""}, key=len, reverse=True)

    @contextmanager
    def _duckdb_files(self) -> Iterator[dict[Warehouse, Cursor]]:
        """Its sessions share one visit. A second could wait for a script that waits for the end of the first."""
        with self._visiting:
            if not self._visitors:
                paths = (each["url"] for each in self._targets.values() if each["kind"] in _DUCKDB_KINDS)
                files = visit(set(map(self._warehouses.find, paths)), str(self.cwd), self.log, self.stop, alone=False)
                self._cursors = self._visit.enter_context(files)
            self._visitors += 1
        fault: duckdb.Error | None = None
        try:
            yield self._cursors
        except duckdb.FatalException as error:
            fault = error  # The file has to be opened again.
            raise
        finally:
            with self._visiting:
                self._visitors -= 1
                if not self._visitors:
                    self._visit.__exit__(type(fault) if fault else None, fault, None)

    @contextmanager
    def _link(self, connection: str, *, writes: bool, loads_files: bool = False) -> Iterator[DbConnection]:
        target = self._target(connection)
        with self._sqlite_turn(target, writes=writes):
            try:
                link = open_connection(target, self.log, loads_files=loads_files)
            except InputError as error:
                raise InputError(self.mask(f'the connection "{connection}" cannot be opened: {error}')) from None
            trace = None
            try:
                with closing(link), _stopping(link, self.stop):
                    if session := link.prepare(self.timezone):
                        self._record(trace := SessionRef(connection, target["kind"], target["url"], session))
                    if self.stop.is_set():
                        raise StoppedError
                    yield link
            except Exception as error:
                if trace and link.is_broken:
                    self.was_cut_off = True
                    self.doubt = end_sessions([trace], {connection: target}, self.log) or self.doubt
                if not isinstance(error, link.errors):
                    raise
                raise (StoppedError() if self.stop.is_set() else InputError(self.mask(link.explain(error)))) from None

    @contextmanager
    def _sqlite_turn(self, target: Target, *, writes: bool) -> Iterator[None]:
        path = Path(target["url"]).resolve() if writes and target["kind"] == "sqlite" else None
        if path is None or path in self._sqlite_turns:
            yield
            return
        with _sqlite_writers.take(path, self.stop, self.log, f"Waiting for a turn to write {path}."):
            self._sqlite_turns.add(path)
            try:
                yield
            finally:
                self._sqlite_turns.remove(path)


@contextmanager
def _stopping(link: DbConnection, stop: threading.Event) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not stop.is_set():
            if done.wait(_WATCH_SECONDS):
                return
        deadline = time.monotonic() + CANCEL_SECONDS
        # Again and again: a cancel that comes between two statements is lost.
        while not done.is_set():
            with suppress(InputError, *link.errors):
                link.cancel()
            if not done.wait(_REPEAT_SECONDS) and time.monotonic() > deadline:
                link.sever()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
