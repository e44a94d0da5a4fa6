"""Finds out whether a commit took effect, when its answer never came."""

import os
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

import duckdb

from dawnline.connectors.base.commits import CommitLog, PendingCommit
from dawnline.connectors.base.connection import open_connection, with_password
from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.sessions import orphan_sessions
from dawnline.errors import InputError
from dawnline.model.jobs import Target

_PAUSE_SECONDS = 0.5


def settle_commit(commits: CommitLog, targets: Mapping[str, Target], warehouses: Warehouses) -> None:
    """The session that sent it must be gone. If nobody can tell, the commit stays pending."""
    pending = commits.state.pending
    if pending is None or not pending.mark:
        return
    if pending.kind == "file":
        _settle_rename(commits, pending)
    elif pending.kind == "duckdb":
        _settle_duckdb(commits, pending, warehouses)
    else:
        # The connection may have been changed since. Its password is not for the server that it named then.
        same = (each for each in targets.values() if each["url"] == pending.url)
        _settle_link(commits, next(same, Target(kind=pending.kind, url=pending.url, password=None)), pending.mark)


def pending_rename(draft: Path, path: Path) -> PendingCommit:
    return PendingCommit("file", str(path), f"{_identity(draft)} {draft}")


def _settle_rename(commits: CommitLog, pending: PendingCommit) -> None:
    identity, draft = pending.mark.split(" ", 1)
    for place, committed in ((pending.url, True), (draft, False)):
        with suppress(OSError):
            if _identity(Path(place)) == identity:
                commits.settle(committed=committed)


def _identity(path: Path) -> str:
    status = os.lstat(path)
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"


def _settle_duckdb(commits: CommitLog, pending: PendingCommit, warehouses: Warehouses) -> None:
    database, give_up = warehouses.find(pending.url).database, threading.Event()
    timer = threading.Timer(orphan_sessions.PATIENCE_SECONDS, give_up.set)
    timer.start()
    try:
        with (
            suppress(StoppedError, duckdb.Error, OSError),
            database.connect(_ignore, give_up, then_close=False) as cursor,
        ):
            if (committed := database.marks.is_committed(cursor, pending.mark)) is not None:
                commits.settle(committed=committed)
            if not commits.needs_mark:
                database.marks.release(pending.mark)
    finally:
        timer.cancel()


def _settle_link(commits: CommitLog, target: Target, mark: str) -> None:
    deadline = time.monotonic() + orphan_sessions.PATIENCE_SECONDS
    while True:
        try:
            link = open_connection(with_password(target))
            break
        except InputError:
            if time.monotonic() > deadline:
                return
            time.sleep(_PAUSE_SECONDS)
    with closing(link), suppress(*link.errors):
        if (committed := link.is_committed(mark)) is not None:
            commits.settle(committed=committed)
        if not commits.needs_mark:
            link.remove_mark(mark)


def _ignore(line: str) -> None:
    """Waiting for the file is not worth a line here."""
