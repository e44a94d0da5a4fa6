"""Removing old logs and history. Rows are found here, and the engine deletes them a small batch at a time."""

import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Engine as Database
from sqlalchemy import Table

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import View
from dawnline.engine.commands.workers import TRASH_PREFIX, TrashFileCopies
from dawnline.engine.loop.job_builder import files_digest
from dawnline.engine.loop.transaction import Transaction
from dawnline.home import LOGS_PER_FOLDER, Home
from dawnline.model.definitions.retention import Retention, parse_age
from dawnline.store.schema import tables as t
from dawnline.store.services import retention

T = TypeVar("T")

_BYTES_PER_BATCH = 8 * 2**20


class PurgeRequest(ApiRequest):
    dry_run: bool = False
    logs: str | None = None
    """The age from which logs are removed, such as `7d`. The default is the server's setting."""
    history: str | None = None
    """The age from which attempts, earlier runs, plans and the scheduler's events are removed."""

    def applied_to(self, settings: Retention) -> Retention:
        return settings._replace(**{name: parse_age(text) for name, text in self if isinstance(text, str)})


class PurgeResult(View):
    """How much was removed or, in a dry run, would be removed."""

    dry_run: bool
    logs: int = 0
    log_bytes: int = 0
    attempts: int = 0
    runs: int = 0
    events: int = 0
    audit_events: int = 0
    plan_steps: int = 0
    file_copies: int = 0

    @property
    def counts(self) -> dict[str, int]:
        return {name: number for name, number in self if name != "dry_run" and number}


def purge(app: AppContext, request: PurgeRequest) -> PurgeResult:
    app.caller.require_admin()
    purged = PurgeRound(app, request.applied_to(app.retention), dry_run=request.dry_run).run(is_requested=True)
    if not request.dry_run:
        app.record("purge", **purged.counts)
    return purged


class PurgeRound:
    """One round of purging. If it is interrupted at any point, the next round finishes its work."""

    def __init__(
        self, app: AppContext, keep: Retention, *, dry_run: bool = False, stopping: threading.Event | None = None
    ) -> None:
        self._app = app
        self._database = app.database
        self._keep = keep
        self._stopping = stopping or threading.Event()
        self._done = PurgeResult(dry_run=dry_run)

    def run(self, *, is_requested: bool = False) -> PurgeResult:
        """On a full disk, the command that requests a purge may have removed the log files already."""
        now, keep, done, database = time.time(), self._keep, self._done, self._database
        logs, history = now - min(keep.logs, keep.history), now - keep.history
        # Remove files first. That needs no free disk space, and leaves no file without the row that names it.
        if logs > 0:
            remembered = self._app.engine.executor.files.stored_ids
            purge_log_files(self._app.home, database, logs, remembered, done, self._stopping)
            self._purge_log_pieces(logs)
            self._purge_copies(logs)
            if (done.logs or is_requested) and not done.dry_run:
                self._app.engine.write(lambda transaction: retention.record_logs_purged(transaction.connection, logs))
        if history > 0:
            done.attempts = self._delete(t.attempt, retention.attempts(database, history))
            done.runs = self._delete(t.run, retention.runs(database, history))
            done.events = self._delete(t.event, retention.events(database, history, now, of_users=False))
            done.plan_steps = self._delete(t.plan_item, retention.plans(database, history))
        if keep.audit < now:
            audited = retention.events(database, now - keep.audit, now, of_users=True)
            done.audit_events = self._delete(t.event, audited)
        done.plan_steps += self._delete(t.plan_item, retention.orphaned_plans(database, now))
        return done

    def _delete(self, table: Table, batches: Iterable[retention.Keys]) -> int:
        count = 0
        for keys in self._until_stopped(batches):
            if not self._done.dry_run:
                self._app.engine.write(partial(_delete_rows, table, keys))
            count += len(keys)
        return count

    def _until_stopped(self, batches: Iterable[T]) -> Iterator[T]:
        return takewhile(lambda _: not self._stopping.is_set(), batches)

    def _purge_log_pieces(self, before: float) -> None:
        for pieces in self._until_stopped(retention.log_pieces(self._database, before)):
            self._done.logs += sum(start == 0 for _, start, _ in pieces)
            self._done.log_bytes += sum(size for _, _, size in pieces)
            step = max(_BYTES_PER_BATCH // max(size for _, _, size in pieces), 1)
            keys = [piece[:2] for piece in pieces]
            self._delete(t.log_piece, (keys[start : start + step] for start in range(0, len(keys), step)))

    def _purge_copies(self, before: float) -> None:
        """Removes old copies of published files. A copy is made again from the store when its version runs."""
        home, engine = self._app.home, self._app.engine
        old = [each for each in home.files.glob("[!.]*") if _modified_at(each) < before]
        if old:
            with self._app.read_context() as context:
                online = {files_digest(version) for version in context.catalog.online_versions()}
            unused = [each for each in old if each.name not in online]
            for start in self._until_stopped(range(0, len(unused), retention.BATCH)):
                folders = unused[start : start + retention.BATCH]
                self._done.file_copies += engine.execute(TrashFileCopies(folders, self._done.dry_run))
        if not self._done.dry_run:
            for folder in home.files.glob(f"{TRASH_PREFIX}*"):
                shutil.rmtree(folder, ignore_errors=True)


def purge_log_files(
    home: Home,
    database: Database,
    before: float,
    remembered: Callable[[], set[int]],
    done: PurgeResult,
    stopping: threading.Event | None = None,
) -> None:
    """Counts the files in `done`. A log also proves that its attempt started, so `remembered` attempts keep theirs."""
    last = retention.last_attempt_before(database, before) // LOGS_PER_FOLDER
    for folder in (each for each in home.logs.glob("*") if each.name.isdecimal() and int(each.name) <= last):
        if stopping and stopping.is_set():
            return
        files = {path: int(id_) for path in folder.glob("*.log*") if (id_ := path.name.split(".")[0]).isdecimal()}
        kept = retention.attempts_to_keep(database, files.values(), before) if files else set()
        kept |= remembered()
        for path in (path for path, id_ in files.items() if id_ not in kept):
            with suppress(FileNotFoundError):
                status = path.stat()
                if not done.dry_run:
                    path.unlink()
                done.logs += 1
                done.log_bytes += min(status.st_size, status.st_blocks * 512)
        if int(folder.name) < last and not done.dry_run:
            with suppress(OSError):  # The folder still has logs.
                folder.rmdir()


def _delete_rows(table: Table, keys: retention.Keys, transaction: Transaction) -> None:
    retention.delete(transaction.connection, table, keys)


def _modified_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # Another purge has removed the file.
        return time.time()
