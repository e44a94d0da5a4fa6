"""The `Stage` of one job: its connections, its log, and the secrets to mask in that log."""

import json
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import cast
from urllib.parse import quote

from dawnline.connectors.base.commits import RENAME, CommitLog, pending_rename, settle_rename
from dawnline.connectors.base.connection import Log, environment_value, with_password
from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.results import Rows
from dawnline.connectors.base.stage import Done, Handle, JobSessions
from dawnline.connectors.connector import Connector
from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.jobs import orphan_sessions
from dawnline.connectors.registry import EMBEDDED, connector_named
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.space import WAREHOUSE
from dawnline.model.jobs import MAX_OUTPUT_BYTES, Result, RoutineJob, SessionRef, SqlJob, SqlQuery, Target

MASK = "***"

_CUT = "…"
_SECRET_PREFIX_CHARACTERS = 4


class JobContext:
    def __init__(
        self,
        job: SqlJob | SqlQuery | RoutineJob,
        warehouses: Warehouses,
        log: Log,
        stop: threading.Event,
        record: Callable[[SessionRef], None] = lambda session: None,
        commits: CommitLog | None = None,
    ) -> None:
        self.commits = commits or CommitLog()
        self.stop = stop
        self.cwd = Path(job["cwd"])
        self.timezone = job["timezone"]
        self.was_cut_off = False
        """A connection was lost, so the result of its last statement is not known."""
        self.uncertainty: str | None = None
        """A warning for the operator, if the statement of a lost connection may still be running."""
        self.targets = job.get("targets", {WAREHOUSE: Target(kind=EMBEDDED.name, url="", password=None)})
        self._secrets = cast("dict[str, str]", job.get("secrets", {}))
        self.warehouses = warehouses
        self._log = log
        self.record_session = record
        self._masked: list[str] = []
        for value in (*self._secrets.values(), *(each["password"] for each in self.targets.values())):
            self._hide(value)
        self._sessions: dict[type[JobSessions], JobSessions] = {}

    @property
    def connection(self) -> str:
        """The name of a SQL job's only connection."""
        (name,) = self.targets
        return name

    def log(self, line: str) -> None:
        self._log(self.mask(line))

    def mask(self, text: str) -> str:
        masked = text
        for value in self._masked:
            masked = masked.replace(value, MASK)
        *cut, rest = masked.split(_CUT)
        masked = _CUT.join([*map(self._mask_end, cut), rest])
        return text if masked == text else masked  # An unchanged `Message` keeps its code.

    def secret(self, name: str) -> str:
        value = self._secrets[name] if name in self._secrets else environment_value(name)
        self._hide(value)
        return value

    def run(self, job: SqlJob) -> dict[str, str]:
        """Runs a task's script, and returns its outputs."""
        return self._sessions_for(self.target(self.connection)).run(self.connection, job)

    def result_of(self, done: Done) -> Result:
        """Validates a routine's return value, and masks the secrets in it."""
        for name, text in (*done.outputs.items(), ("memo", done.memo)):
            if len(text.encode()) > MAX_OUTPUT_BYTES or "\0" in text:
                raise InputError(Message("connectors.result_too_large", name=name, size=MAX_OUTPUT_BYTES // 1024))
        result = Result(outcome="success", ended=time.time())
        if done.not_yet is not None:
            result |= Result(outcome="not_yet", ended=time.time(), message=self.mask(done.not_yet), memo=done.memo)
        if done.outputs:
            result["outputs"] = {name: self.mask_output(text) for name, text in done.outputs.items()}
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
        return self._sessions_for(self.target(connection)).query(connection, sql, limit)

    def open(self, connection: str, *, writes: Collection[str] = ()) -> AbstractContextManager[Handle]:
        return self._sessions_for(self.target(connection)).open(connection, writes)

    def connector(self, target: Target) -> Connector:
        return connector_named(target["kind"])

    def end_broken_session(self, session: SessionRef, target: Target) -> None:
        self.was_cut_off = True
        self.uncertainty = (
            orphan_sessions.end_sessions([session], {session.connection: target}, self.log) or self.uncertainty
        )

    def settle_commit(self) -> None:
        """Asks whether the pending commit took effect, after its session has ended. If unknown, it stays pending."""
        pending = self.commits.state.pending
        if pending is None or not pending.mark:
            return
        if pending.kind == RENAME:
            settle_rename(self.commits, pending)
            return
        # The connection may have been edited since then. Its new password must not go to the old server.
        unchanged = (each for each in self.targets.values() if each["url"] == pending.url)
        target = next(unchanged, Target(kind=pending.kind, url=pending.url, password=None))
        with suppress(InputError):  # The connector may have been uninstalled.
            self._sessions_for(target).settle_commit(target, pending.mark, orphan_sessions.PATIENCE_SECONDS)

    def _sessions_for(self, target: Target) -> JobSessions:
        sessions_class = self.connector(target).job_sessions_class()
        return self._sessions.setdefault(sessions_class, sessions_class(self))

    def target(self, connection: str) -> Target:
        if self.stop.is_set():
            raise StoppedError
        if connection not in self.targets:
            raise InputError(Message("connectors.not_named_by_task", name=connection))
        target = with_password(self.targets[connection])
        self._hide(target["password"])
        if self.connector(target).is_file and target["url"] and not Path(target["url"]).parent.is_dir():
            raise InputError(Message("connectors.no_folder", name=connection, path=target["url"]))
        return target

    def mask_output(self, text: str) -> str:
        if (masked := self.mask(text)) != text:
            if any(re.search(rf"\w(?={each})|{each}\w", text) for each in map(re.escape, self._masked)):
                raise InputError(Message("connectors.secret_in_output"))
            self.log(f"dawnline: an output holds the value of a secret, so later tasks get {MASK} in its place")
        return masked

    def _mask_end(self, text: str) -> str:
        """Masks the start of a secret at the end of a text. Previews and messages may cut a secret short."""
        for value in self._masked:
            start = text.find(value[:_SECRET_PREFIX_CHARACTERS], max(len(text) - len(value), 0))
            while start >= 0 and not value.startswith(text[start:]):
                start = text.find(value[:_SECRET_PREFIX_CHARACTERS], start + 1)
            if start >= 0:
                return text[:start] + MASK
        return text

    def _hide(self, value: str | None) -> None:
        if value and value not in self._masked:
            spellings = {value, value.strip(), quote(value, safe="", errors="replace"), json.dumps(value)[1:-1]}
            spellings |= {" ".join(value.split()), value.replace("'", "''"), repr(value)[1:-1]}
            spellings.add(json.dumps(value, ensure_ascii=False)[1:-1])
            self._masked = sorted({*self._masked, *spellings} - {""}, key=len, reverse=True)


def settle_commit(commits: CommitLog, job: SqlJob | RoutineJob, warehouses: Warehouses) -> None:
    """Settles the pending commit of an attempt that has ended."""
    JobContext(job, warehouses, lambda line: None, threading.Event(), commits=commits).settle_commit()
