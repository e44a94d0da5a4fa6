"""The files of an attempt, and the attempt as its runner sees it.

The state file is append-only. It holds kill marks, database sessions, notes and a result.

Two locks show who is alive. Only the runner that owns the attempt holds the state file's lock. The attempt's processes
inherit the log's lock, so that lock outlives a runner that dies.
"""

import errno
import fcntl
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dawnline.execution.attempts.disk_space import FULL_ERRORS
from dawnline.execution.attempts.log_limit import compact_log, log_limit
from dawnline.execution.attempts.log_reader import read_page
from dawnline.home import LOGS_PER_FOLDER, Home
from dawnline.model.jobs import ERROR_OUTPUT_BYTES, LockWait, Result, SessionRef

_KILL_MARK = b"kill"
_SESSION_MARK = b"trace "
_NOTE_MARK = b"note "
Report = Callable[[int, Result], None]
ReportWait = Callable[[int, LockWait], None]

WAIT_NOTE = "wait"

_MAX_MESSAGE_CHARACTERS = 500
_RETRY_SECONDS = 0.5


class AttemptState(NamedTuple):
    result: Result | None = None
    killed: bool = False
    sessions: tuple[SessionRef, ...] = ()
    notes: Mapping[str, Any] = {}
    """The latest value of each name."""


class AttemptFiles:
    """The paths of each attempt's files.

    They are resolved, so that every runner spells them alike. They are strings, because making a `Path` costs more
    than the system call that uses it.
    """

    def __init__(self, home: Home) -> None:
        self.home = Home(home.root.resolve())
        self._attempts = str(self.home.attempts)
        self._logs = str(self.home.logs)

    def state(self, attempt: int) -> str:
        return f"{self._attempts}/{attempt}"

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
            return  # The attempt has ended and its state file is gone, so nobody would remove the mark.
        descriptor = self.open_state(attempt)
        try:
            _append(descriptor, _KILL_MARK)
        finally:
            os.close(descriptor)

    def stored_ids(self) -> set[int]:
        """The attempts that still have a state file."""
        return {int(path.name) for path in self.home.attempts.glob("*") if path.name.isdigit()}

    def has_running(self) -> bool:
        """Whether a runner owns any attempt."""
        return any(is_locked(self.state(attempt)) for attempt in self.stored_ids())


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
    return parse_state(os.pread(descriptor, size, 0)) if size else AttemptState()


def parse_state(data: bytes) -> AttemptState:
    lines = data.split(b"\n")
    sessions = tuple(SessionRef(*each) for each in _json_values(lines, _SESSION_MARK))
    notes = {name: value for each in _json_values(lines, _NOTE_MARK) for name, value in dict(each).items()}
    return AttemptState(next(_json_values(lines), None), _KILL_MARK in lines, sessions, notes)


def _json_values(lines: list[bytes], mark: bytes = b"") -> Iterator[Any]:
    for line in lines:
        if line.startswith(mark):
            with suppress(ValueError):  # A line is written before its action, so a partial line means no action.
                yield json.loads(line.removeprefix(mark))


def write_result(descriptor: int, result: Result) -> None:
    _append(descriptor, json.dumps(result).encode())


def create(path: str, flags: int) -> int:
    """Opens a file, and creates the file and its folder if needed."""
    try:
        return os.open(path, flags | os.O_CREAT, 0o600)
    except FileNotFoundError:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return os.open(path, flags | os.O_CREAT, 0o600)


def remove(path: str) -> None:
    """Ignores errors: a leftover file is no reason to fail."""
    with suppress(OSError):
        os.unlink(path)  # noqa: PTH108


def _append(descriptor: int, line: bytes) -> None:
    # The first newline separates this line from a partial line left by a crash or a full disk.
    if os.write(descriptor, b"\n" + line + b"\n") < len(line) + 2:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class RunningAttempt:
    def __init__(self, id: int, files: AttemptFiles, report: Report, report_wait: ReportWait) -> None:
        self.id = id
        self.files = files
        self.log = files.log(id)
        self.output = f"{files.state(id)}.output"
        self.folder = f"{files.state(id)}.files"
        self.stop = threading.Event()
        """Set once the attempt is to be killed."""
        self._report = report
        self._report_wait = report_wait
        self._has_written = False
        self._state = files.open_state(id)

    def own(self, *, wait: bool) -> AttemptState | None:
        """Takes ownership and reads the state. Returns None if another runner is the owner and `wait` is false."""
        try:
            fcntl.flock(self._state, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
        return read_state(self._state)

    def claim(self) -> int:
        """Creates the log and returns its locked descriptor. An attempt that has a log is never started again."""
        descriptor = create(self.log, os.O_WRONLY | os.O_APPEND | (0 if self._has_written else os.O_EXCL))
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return descriptor

    def record_session(self, session: SessionRef) -> None:
        """Call this before any statement runs in the session."""
        _append(self._state, _SESSION_MARK + json.dumps(session).encode())

    def note(self, name: str, value: object) -> None:
        """Stores a value for a runner that may have to take over."""
        _append(self._state, _NOTE_MARK + json.dumps({name: value}).encode())

    def report_wait(self, wait: LockWait) -> None:
        with suppress(OSError):
            self.note(WAIT_NOTE, wait)
        self._report_wait(self.id, wait)

    def has_writers(self) -> bool:
        """Whether any process still has the descriptor that `claim` returned."""
        return is_locked(self.log)

    def write(self, text: str) -> None:
        """Adds a line to the log, which also claims the attempt. A full disk must not keep the attempt from ending."""
        self._has_written = True
        with suppress(OSError), os.fdopen(create(self.log, os.O_WRONLY | os.O_APPEND), "ab") as file:
            file.write(text.removesuffix("\n").encode(errors="replace") + b"\n")

    def failure(self, message: str) -> Result:
        """An `error` result, with the end of the log as it is now."""
        try:
            tail = read_page(Path(self.log), -ERROR_OUTPUT_BYTES, ERROR_OUTPUT_BYTES).data.decode(errors="replace")
        except OSError:
            tail = message
        line = message.strip().partition("\n")[0][:_MAX_MESSAGE_CHARACTERS]
        return {"outcome": "error", "ended": time.time(), "message": line, "error_output": tail}

    def explained_failure(self, message: str) -> Result:
        """Like `failure`, but first writes the cause to the log."""
        self.write(f"dawnline: {message}")
        return self.failure(message)

    def never_started(self) -> Result:
        # Writing claims the attempt. The kill mark is removed with the state file, and a slow runner may have the job.
        self.write("dawnline: killed before it started")
        return killed("killed before it started")

    def finish(self, result: Result) -> None:
        compact_log(self.log, log_limit(), self.has_writers)
        if self._store(result):
            self.release(result)
        else:  # The engine may be gone, or also unable to write. The thread is no daemon, so the runner waits for it.
            threading.Thread(target=self._store_later, args=(result,), daemon=False).start()
            self._report(self.id, result)

    def _store(self, result: Result) -> bool:
        """False if the disk is full."""
        try:
            write_result(self._state, result)
        except OSError as error:
            return error.errno not in FULL_ERRORS
        return True

    def _store_later(self, result: Result) -> None:
        """The runner stays the owner, so recovery waits. The engine removes the file after committing the result."""
        while os.fstat(self._state).st_nlink and not self._store(result):
            time.sleep(_RETRY_SECONDS)
        os.close(self._state)

    def release(self, result: Result) -> None:
        """Report a result that is on disk already."""
        os.close(self._state)
        self._report(self.id, result)


def killed(message: str = "killed") -> Result:
    return {"outcome": "killed", "ended": time.time(), "message": message}


def lost(cause: str = "its runner died") -> Result:
    return {"outcome": "lost", "ended": time.time(), "message": f"{cause}, so its result is not known"}
