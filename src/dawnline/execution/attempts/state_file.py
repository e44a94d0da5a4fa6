"""What is on disk about an attempt. Its state file only grows: kill marks, traces, notes and a result."""

import errno
import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dawnline.home import LOGS_PER_FOLDER, Home
from dawnline.model.jobs import Result, SessionRef

_KILL_MARK = b"kill"
_TRACE_MARK = b"trace "
_NOTE_MARK = b"note "


class AttemptState(NamedTuple):
    result: Result | None = None
    killed: bool = False
    traces: tuple[SessionRef, ...] = ()
    notes: Mapping[str, Any] = {}
    """The latest of each name."""


class AttemptFiles:
    """Where each attempt's files are.

    The paths are canonical, so that every runner spells them alike. They are text, since making a `Path` costs more
    than the system call that it is for.
    """

    def __init__(self, home: Home) -> None:
        self.home = Home(home.root.resolve())
        self._attempts = str(self.home.attempts)
        self._logs = str(self.home.logs)

    def state(self, attempt: int) -> str:
        return f"{self._attempts}/{attempt}"

    def output(self, attempt: int) -> str:
        return f"{self._attempts}/{attempt}.output"

    def folder(self, attempt: int) -> str:
        """Its own copy of the published files."""
        return f"{self._attempts}/{attempt}.files"

    def log(self, attempt: int) -> str:
        return f"{self._logs}/{attempt // LOGS_PER_FOLDER}/{attempt}.log"

    def is_claimed(self, attempt: int) -> bool:
        return os.access(self.log(attempt), os.F_OK)

    def open_state(self, attempt: int) -> int:
        return create(self.state(attempt), os.O_RDWR | os.O_APPEND)

    def read(self, attempt: int) -> AttemptState:
        try:
            with Path(self.state(attempt)).open("rb") as file:
                return read_state(file.fileno())
        except (FileNotFoundError, NotADirectoryError):
            return AttemptState()

    def mark_killed(self, attempt: int) -> None:
        if self.is_claimed(attempt) and not os.access(self.state(attempt), os.F_OK):
            return  # It has ended and been forgotten, so nobody would remove the mark.
        descriptor = self.open_state(attempt)
        try:
            _append(descriptor, _KILL_MARK)
        finally:
            os.close(descriptor)

    def remembered(self) -> set[int]:
        """The attempts that have not been forgotten."""
        return {int(path.name) for path in self.home.attempts.glob("*") if path.name.isdigit()}

    def has_running(self) -> bool:
        """Whether a runner owns any attempt."""
        return any(is_locked(self.state(attempt)) for attempt in self.remembered())

    def forget(self, attempt: int) -> None:
        remove(self.output(attempt))
        remove(self.state(attempt))


def is_locked(path: str) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def read_state(descriptor: int) -> AttemptState:
    size = os.lseek(descriptor, 0, os.SEEK_END)
    if not size:
        return AttemptState()
    return parse_state(os.pread(descriptor, size, 0))


def parse_state(data: bytes) -> AttemptState:
    lines = data.split(b"\n")
    return AttemptState(_first_result(lines), _KILL_MARK in lines, tuple(_traces(lines)), _notes(lines))


def write_note(descriptor: int, name: str, value: object) -> None:
    _append(descriptor, _NOTE_MARK + json.dumps({name: value}).encode())


def write_result(descriptor: int, result: Result) -> None:
    _append(descriptor, json.dumps(result).encode())


def write_trace(descriptor: int, trace: SessionRef) -> None:
    line = b"\n" + _TRACE_MARK + json.dumps(trace).encode() + b"\n"
    if os.write(descriptor, line) < len(line):
        raise OSError("the disk is full, so the attempt's session cannot be recorded")


def create(path: str, flags: int) -> int:
    """Open a file, making it and its folder if need be."""
    try:
        return os.open(path, flags | os.O_CREAT, 0o600)
    except FileNotFoundError:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return os.open(path, flags | os.O_CREAT, 0o600)


def remove(path: str) -> None:
    """A file that is left behind is no reason to fail."""
    with suppress(OSError):
        os.unlink(path)  # noqa: PTH108


def _append(descriptor: int, line: bytes) -> None:
    # The first newline parts this line from one that a crash or a full disk tore.
    if os.write(descriptor, b"\n" + line + b"\n") < len(line) + 2:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _traces(lines: list[bytes]) -> Iterator[SessionRef]:
    for line in lines:
        if line.startswith(_TRACE_MARK):
            with suppress(ValueError):  # Nothing has run in a session whose line is torn.
                yield SessionRef(*json.loads(line.removeprefix(_TRACE_MARK)))


def _notes(lines: list[bytes]) -> dict[str, Any]:
    notes: dict[str, Any] = {}
    for line in lines:
        if line.startswith(_NOTE_MARK):
            with suppress(ValueError):  # What a torn note was to announce has not been done.
                notes |= json.loads(line.removeprefix(_NOTE_MARK))
    return notes


def _first_result(lines: list[bytes]) -> Result | None:
    for line in lines:
        with suppress(ValueError):
            result: Result = json.loads(line)
            return result
    return None
