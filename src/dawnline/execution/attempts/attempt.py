"""An attempt in the hands of a runner, and the two locks that tell who is alive.

The state file's lock is held by the runner that owns the attempt, and by nobody else. The log's lock is inherited by
the attempt's processes, so it outlives a runner that dies.
"""

import fcntl
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dawnline.execution.attempts.disk_space import FULL_ERRORS
from dawnline.execution.attempts.log_limit import close_up, log_limit
from dawnline.execution.attempts.log_reader import read_page
from dawnline.execution.attempts.state_file import (
    AttemptFiles,
    AttemptState,
    create,
    is_locked,
    read_state,
    write_note,
    write_result,
    write_trace,
)
from dawnline.model.jobs import ERROR_OUTPUT_BYTES, LockWait, Result, SessionRef

Report = Callable[[int, Result], None]
ReportWait = Callable[[int, LockWait], None]

WAIT_NOTE = "wait"

_MAX_MESSAGE_CHARACTERS = 500
_RETRY_SECONDS = 0.5


class RunningAttempt:
    def __init__(
        self, id: int, files: AttemptFiles, report: Report, report_wait: ReportWait = lambda id, wait: None
    ) -> None:
        self.id = id
        self.files = files
        self.log = files.log(id)
        self.output = files.output(id)
        self.folder = files.folder(id)
        self.stop = threading.Event()
        """Set once the attempt is to be killed."""
        self._report = report
        self._report_wait = report_wait
        self._has_written = False
        self._state = files.open_state(id)

    def own(self, *, wait: bool) -> AttemptState | None:
        """Become the one who decides, and see what is known. None if another runner is, and `wait` is off."""
        try:
            fcntl.flock(self._state, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return None
        return read_state(self._state)

    def claim(self) -> int:
        """Create the log, after which nobody will ever start this attempt again. Returns its locked descriptor."""
        descriptor = create(self.log, os.O_WRONLY | os.O_APPEND | (0 if self._has_written else os.O_EXCL))
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return descriptor

    def record(self, trace: SessionRef) -> None:
        """Before any statement runs in that session."""
        write_trace(self._state, trace)

    def note(self, name: str, value: object) -> None:
        """Store something for the runner that may have to take over."""
        write_note(self._state, name, value)

    def report_wait(self, wait: LockWait) -> None:
        with suppress(OSError):
            self.note(WAIT_NOTE, wait)
        self._report_wait(self.id, wait)

    def has_writers(self) -> bool:
        """Whether any process still has the descriptor that `claim` returned."""
        return is_locked(self.log)

    def wait_for_writers(self) -> None:
        """Block until `has_writers` is false."""
        with suppress(FileNotFoundError), Path(self.log).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)

    def write(self, text: str) -> None:
        """Add a line to the log, which claims the attempt too. A full disk must not keep it from ending."""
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
        """The same, for a cause that the task has not written to the log itself."""
        self.write(f"dawnline: {message}")
        return self.failure(message)

    def never_started(self) -> Result:
        # Claimed all the same: the mark is removed with the state file, and a slow runner may have the job yet.
        self.write("dawnline: killed before it started")
        return killed("killed before it started")

    def finish(self, result: Result) -> None:
        close_up(self.log, log_limit(), self.has_writers)
        if self._store(result):
            self.release(result)
        else:  # The engine may be unable to commit it as well, or be gone. Not a daemon, so the runner stays for it.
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
        """It stays the owner, so recovery waits for the result. The engine removes the file once it has committed."""
        while os.fstat(self._state).st_nlink and not self._store(result):
            time.sleep(_RETRY_SECONDS)
        os.close(self._state)

    def release(self, result: Result) -> None:
        """Report a result that is on disk already."""
        os.close(self._state)
        self._report(self.id, result)


def killed(message: str = "killed") -> Result:
    return {"outcome": "killed", "ended": time.time(), "message": message}
