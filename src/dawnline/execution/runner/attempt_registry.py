"""Tracks a runner's attempts, and decides whether to start, follow, recover or just report each one.

On a worker, tasks run only while the worker's lease lasts. Each answer from a server extends the lease. Runners read it
from a file, so they stop the tasks of a worker that has died or hangs. The deadline, on the monotonic clock, is the
file's modification time, which changes atomically and needs no disk space.
"""

import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from dawnline.execution.attempts.attempt import WAIT_NOTE, AttemptFiles, Report, ReportWait, RunningAttempt
from dawnline.execution.attempts.disk_space import is_full
from dawnline.execution.attempts.log_limit import LogLimiter
from dawnline.home import Home
from dawnline.model.jobs import Job, LockWait, Result

JobT = TypeVar("JobT", bound=Job, contravariant=True)

_MIN_FREE_BYTES = 128 * 1024
_DISK_POLL_SECONDS = 0.5
_FOLLOW_SECONDS = 0.1
_FILE_POLL_SECONDS = 0.01


class JobHandler(Protocol[JobT]):
    """Runs one kind of job. Neither method waits."""

    def run(self, attempt: RunningAttempt, job: JobT) -> None:
        """Claims, runs and finishes an attempt that this runner owns and that has never started."""

    def interrupt(self, attempt: RunningAttempt) -> None:
        """`attempt.stop` has just been set. The attempt may have ended, or never have been given to `run`."""


Recover = Callable[[RunningAttempt, Job, float], Result]
"""Ends an attempt whose runner died. The last argument is the time from TERM to KILL."""


@dataclass
class AttemptRegistry(Generic[JobT]):
    files: AttemptFiles
    handler: JobHandler[JobT]
    recover: Recover
    grace: float
    report: Report
    report_wait: ReportWait

    def __post_init__(self) -> None:
        self._attempts: dict[int, RunningAttempt] = {}
        self._replaced_files: dict[int, Mapping[str, bool]] = {}
        """The `replaced_files` of each attempt that has any, in order of arrival."""
        self._log_limiter = LogLimiter(lambda: [each.log for each in list(self._attempts.values())])
        self.has_lease = self.files.home.worker_lease.exists()

    def is_idle(self) -> bool:
        return not self._attempts

    def start(self, id: int, job: JobT) -> None:
        if id in self._attempts:
            return
        try:
            attempt = self._attempts[id] = RunningAttempt(id, self.files, self._ended, self.report_wait)
        except OSError as error:
            message = f"cannot record the attempt: {error}"
            self.report(id, {"outcome": "error", "ended": time.time(), "message": message, "error_output": message})
            return
        if replaced := _replaced_files(job):
            self._replaced_files[id] = replaced
        self._log_limiter.wake()
        self._decide(attempt, job, wait=False)

    def kill(self, id: int) -> None:
        attempt = self._attempts.get(id)
        if attempt is not None and not attempt.stop.is_set():
            attempt.stop.set()
            self.handler.interrupt(attempt)

    def check_kill_marks(self) -> None:
        """Call this after the engine has gone. The next engine can reach this runner only through the state files."""
        for id in list(self._attempts):
            if self.files.read(id).killed:
                self.kill(id)

    def check_lease(self) -> None:
        if self._has_lease_expired():
            for id in list(self._attempts):
                self.kill(id)

    def _has_lease_expired(self) -> bool:
        try:
            return self.has_lease and time.monotonic() > self.files.home.worker_lease.stat().st_mtime
        except OSError:
            return True

    def _decide(self, attempt: RunningAttempt, job: JobT, *, wait: bool) -> None:
        state = attempt.own(wait=wait)
        if state is None:
            in_background(lambda: self._await_owner(attempt, job))
            return
        if state.killed or self._has_lease_expired():
            attempt.stop.set()
        if state.result is not None:
            attempt.release(state.result)
        elif self.files.is_claimed(attempt.id):
            in_background(lambda: attempt.finish(self.recover(attempt, job, self.grace)))
        elif attempt.stop.is_set():
            attempt.finish(attempt.never_started())
        elif is_full(self.files.home.root, _MIN_FREE_BYTES):  # The disk filled after the engine sent the job.
            in_background(lambda: self._await_disk_space(attempt, job))
        elif path := self._file_conflict(attempt.id):
            in_background(lambda: self._await_file(attempt, job, path))
        else:
            self.handler.run(attempt, job)

    def _await_owner(self, attempt: RunningAttempt, job: JobT) -> None:
        """Waits for an earlier engine's runner, and passes on the lock waits that it cannot report to this engine."""
        reported = None
        while (job["kind"] != "process" or _replaced_files(job)) and attempt.own(wait=False) is None:
            if (wait := self.files.read(attempt.id).notes.get(WAIT_NOTE)) and wait != reported:
                self.report_wait(attempt.id, LockWait(*wait))
                reported = wait
            time.sleep(_FOLLOW_SECONDS)
        self._decide(attempt, job, wait=True)

    def _await_disk_space(self, attempt: RunningAttempt, job: JobT) -> None:
        attempt.stop.wait(_DISK_POLL_SECONDS)
        self._decide(attempt, job, wait=True)

    def _file_conflict(self, id: int) -> str | None:
        """Finds a file that this script and an earlier one both overwrite, and that one of them reads back.

        Scripts share a working directory, so two that use `tmp.csv` would get each other's rows. Only earlier attempts
        count, so there is no deadlock. They include those of an earlier runner, which are sent before any new one.
        """
        mine = self._replaced_files.get(id, {})
        for other, theirs in self._replaced_files.copy().items() if mine else ():
            if other == id:
                break
            for path in mine.keys() & theirs.keys():
                if mine[path] or theirs[path]:
                    return path
        return None

    def _await_file(self, attempt: RunningAttempt, job: JobT, path: str) -> None:
        attempt.write(f"Waiting for another task that uses {path}. To run both at once, give each a file of its own.")
        since = time.monotonic()
        attempt.report_wait(LockWait(is_waiting=True, seconds=0))
        while self._file_conflict(attempt.id) and not attempt.stop.wait(_FILE_POLL_SECONDS):
            pass
        attempt.report_wait(LockWait(is_waiting=False, seconds=time.monotonic() - since))
        if attempt.stop.is_set():
            attempt.finish(attempt.never_started())
        else:
            self.handler.run(attempt, job)

    def _ended(self, id: int, result: Result) -> None:
        self._replaced_files.pop(id, None)
        del self._attempts[id]
        self.report(id, result)


def _replaced_files(job: Job) -> dict[str, bool]:
    return job.get("replaced_files", {}) if job["kind"] == "process" else {}


def in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


def extend_lease(home: Home, deadline: float) -> None:
    os.utime(home.worker_lease, (deadline, deadline))
