"""Locks a DuckDB file between processes. DuckDB lets one process open a file, and refuses all others.

Two lock files are beside the database. The process that uses the database holds `.lock`. The next process in line holds
`.next`, which asks the current user to close the database and keeps that user from reopening it at once.
"""

import fcntl
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

POLL_SECONDS = 0.01
"""How often a wait polls. Another thread could not stop a blocking `flock`."""


def claim_file(path: Path, stop: threading.Event, log: Callable[[str], None] | None = None) -> int | None:
    """Waits for the file. Returns a descriptor that locks it until closed, or None if `stop` is set first."""
    next_lock = _wait_for_lock(path.with_name(f"{path.name}.next"), stop)
    if next_lock is None:
        return None
    try:
        descriptor = _wait_for_lock(path.with_name(f"{path.name}.lock"), stop)
    finally:
        os.close(next_lock)
    if descriptor is None:
        return None
    with ExitStack() as unless_claimed:
        unless_claimed.callback(os.close, descriptor)
        if log and _has_client(path):
            log(f"Waiting: another program has {path} open. Close it there to go on.")
        while _has_client(path):
            if stop.wait(POLL_SECONDS):
                return None
        unless_claimed.pop_all()
    return descriptor


def is_wanted(path: Path) -> bool:
    """Whether another process or thread waits in `claim_file`."""
    next_lock = _try_lock(path.with_name(f"{path.name}.next"))
    if next_lock is not None:
        os.close(next_lock)
    return next_lock is None


def _wait_for_lock(path: Path, stop: threading.Event) -> int | None:
    while not stop.is_set():
        if (descriptor := _try_lock(path)) is not None:
            return descriptor
        stop.wait(POLL_SECONDS)
    return None


def _try_lock(path: Path) -> int | None:
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def _has_client(path: Path) -> bool:
    """Whether a program that ignores these lock files, such as the user's own DuckDB, has the file open."""
    try:
        with path.open("r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
