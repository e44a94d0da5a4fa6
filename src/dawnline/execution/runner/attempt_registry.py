"""Tracks a runner's attempts, and decides whether to start, follow, recover or just report each one.

On a worker, tasks run only while the worker's lease lasts. Each answer from a server extends the lease. Runners read it
from a file, so they stop the tasks of a worker that has died or hangs. The deadline, on the monotonic clock, is the
file's modification time, which changes atomically and needs no disk space.
"""

import os
import threading
import time
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from dawnline.execution.attempts.attempt import WAIT_NOTE, AttemptFiles, Report, ReportWait, RunningAttempt
from dawnline.execution.attempts.disk_space import is_full
from dawnline.execution.attempts.log_limit import LogLimiter
from dawnline.execution.runner.scratch_files import ScratchFiles
from dawnline.home import Home
from dawnline.model.jobs import Job, LockWait, Result

JobT = TypeVar("JobT", bound=Job, contravariant=True)

_MIN_FREE_BYTES = 128 * 1024
_DISK_POLL_SECONDS = 0.5
_FOLLOW_SECONDS = 0.1


class JobHandler(Protocol[JobT]):
    """Runs one kind of job. Neither method waits."""

    def run(self, attempt: RunningAttempt, job: JobT) -> None:
        """Claims, runs and finishes an attempt that this runner owns and that has never started."""

    def interrupt(self, attempt: RunningAttempt) -> None:
        """`attempt.stop` has just been set. The attempt may have ended, or never have been given to `run`."""


Recover = Callable[[RunningAttempt, Job, float], Result]
"""Ends an attempt whose runner died. The last argument is the time from TERM to KILL."""


class AttemptRegistry(Generic[JobT]):
    def __init__(
        self,
        files: AttemptFiles,
        handler: JobHandler[JobT],
        recover: Recover,
        grace: float,
        report: Report,
        report_wait: ReportWait,
    ) -> None:
        self._files = files
        self._handler = handler
        self._recover = recover
        self._report = report
        self._report_wait = report_wait
        self._grace = grace
        self._attempts: dict[int, RunningAttempt] = {}
        self._scratch_files = ScratchFiles()
        self._log_limiter = LogLimiter(lambda: [each.log for each in list(self._attempts.values())])
        self.has_lease = files.home.tether.exists()

    def is_idle(self) -> bool:
        return not self._attempts

    def start(self, id: int, job: JobT) -> None:
        if id in self._attempts:
            return
        try:
            attempt = self._attempts[id] = RunningAttempt(id, self._files, self._ended, self._report_wait)
        except OSError as error:
            message = f"cannot record the attempt: {error}"
            self._report(id, {"outcome": "error", "ended": time.time(), "message": message, "error_output": message})
            return
        if replaced := _replaced_files(job):
            self._scratch_files.by_attempt[id] = replaced
        self._log_limiter.wake()
        self._decide(attempt, job, wait=False)

    def kill(self, id: int) -> None:
        attempt = self._attempts.get(id)
        if attempt is not None and not attempt.stop.is_set():
            attempt.stop.set()
            self._handler.interrupt(attempt)

    def check_kill_marks(self) -> None:
        """Call this after the engine has gone. The next engine can reach this runner only through the state files."""
        for id in list(self._attempts):
            if self._files.read(id).killed:
                self.kill(id)

    def check_lease(self) -> None:
        if self._has_lease_expired():
            for id in list(self._attempts):
                self.kill(id)

    def _has_lease_expired(self) -> bool:
        try:
            return self.has_lease and time.monotonic() > self._files.home.tether.stat().st_mtime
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
        elif self._files.is_claimed(attempt.id):
            in_background(lambda: attempt.finish(self._recover(attempt, job, self._grace)))
        elif attempt.stop.is_set():
            attempt.finish(attempt.never_started())
        elif is_full(self._files.home.root, _MIN_FREE_BYTES):  # The disk filled after the engine sent the job.
            in_background(lambda: self._await_disk_space(attempt, job))
        elif path := self._scratch_files.conflict(attempt.id):
            in_background(lambda: self._await_file(attempt, job, path))
        else:
            self._handler.run(attempt, job)

    def _await_owner(self, attempt: RunningAttempt, job: JobT) -> None:
        """Waits for an earlier engine's runner, and passes on the lock waits that it cannot report to this engine."""
        reported = None
        while (job["kind"] != "process" or _replaced_files(job)) and attempt.own(wait=False) is None:
            if (wait := self._files.read(attempt.id).notes.get(WAIT_NOTE)) and wait != reported:
                self._report_wait(attempt.id, LockWait(*wait))
                reported = wait
            time.sleep(_FOLLOW_SECONDS)
        self._decide(attempt, job, wait=True)

    def _await_disk_space(self, attempt: RunningAttempt, job: JobT) -> None:
        attempt.stop.wait(_DISK_POLL_SECONDS)
        self._decide(attempt, job, wait=True)

    def _await_file(self, attempt: RunningAttempt, job: JobT, path: str) -> None:
        self._scratch_files.wait(attempt, path)
        if attempt.stop.is_set():
            attempt.finish(attempt.never_started())
        else:
            self._handler.run(attempt, job)

    def _ended(self, id: int, result: Result) -> None:
        self._scratch_files.by_attempt.pop(id, None)
        del self._attempts[id]
        self._report(id, result)


def _replaced_files(job: Job) -> dict[str, bool]:
    return job.get("replaced_files", {}) if job["kind"] == "process" else {}


def in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def extend_lease(home: Home, deadline: float) -> None:
    os.utime(home.tether, (deadline, deadline))
