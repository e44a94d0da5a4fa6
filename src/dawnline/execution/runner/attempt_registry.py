"""The attempts that a runner has been given, and the decision what to do with each. Recovery is the same decision."""

import threading
import time
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from dawnline.execution.attempts.attempt import WAIT_NOTE, Report, ReportWait, RunningAttempt
from dawnline.execution.attempts.disk_space import is_full
from dawnline.execution.attempts.log_limit import LogLimiter
from dawnline.execution.attempts.state_file import AttemptFiles
from dawnline.execution.runner import worker_lease
from dawnline.execution.runner.scratch_files import ScratchFiles
from dawnline.model.jobs import Job, LockWait, Result

JobT = TypeVar("JobT", bound=Job, contravariant=True)

_ROOM_TO_START_BYTES = 128 * 1024
_ROOM_POLL_SECONDS = 0.5
_FOLLOW_SECONDS = 0.1


class JobHandler(Protocol[JobT]):
    """Runs one kind of job. Neither method waits."""

    def run(self, attempt: RunningAttempt, job: JobT) -> None:
        """Claim an attempt that is owned and has never started, run it, and see that it is finished."""

    def interrupt(self, attempt: RunningAttempt) -> None:
        """`attempt.stop` has just been set. The attempt may have ended, or never have been given to `run`."""


Recover = Callable[[RunningAttempt, Job, float], Result]
"""Waits for the end of an attempt whose runner died. It takes the time from TERM to KILL."""


class AttemptRegistry(Generic[JobT]):
    def __init__(
        self,
        files: AttemptFiles,
        worker: JobHandler[JobT],
        recover: Recover,
        report: Report,
        grace: float,
        report_wait: ReportWait = lambda id, wait: None,
    ) -> None:
        self._files = files
        self._worker = worker
        self._recover = recover
        self._report = report
        self._report_wait = report_wait
        self._grace = grace
        self._attempts: dict[int, RunningAttempt] = {}
        self._scratch_files = ScratchFiles()
        self._capper = LogLimiter(lambda: [each.log for each in list(self._attempts.values())])
        self.is_tethered = files.home.tether.exists()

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
        self._scratch_files.add(id, _replaced_files(job))
        self._capper.wake()
        self._decide(attempt, job, wait=False)

    def kill(self, id: int) -> None:
        attempt = self._attempts.get(id)
        if attempt is not None and not attempt.stop.is_set():
            attempt.stop.set()
            self._worker.interrupt(attempt)

    def heed_kill_marks(self) -> None:
        """For a runner whose engine has gone: the next engine can reach it only through the state files."""
        for id in list(self._attempts):
            if self._files.read(id).killed:
                self.kill(id)

    def heed_tether(self) -> None:
        if self._must_stop():
            for id in list(self._attempts):
                self.kill(id)

    def _must_stop(self) -> bool:
        return self.is_tethered and worker_lease.has_run_out(self._files.home.tether)

    def _decide(self, attempt: RunningAttempt, job: JobT, *, wait: bool) -> None:
        state = attempt.own(wait=wait)
        if state is None:
            in_background(lambda: self._await_owner(attempt, job))
            return
        if state.killed or self._must_stop():
            attempt.stop.set()
        if state.result is not None:
            attempt.release(state.result)
        elif self._files.is_claimed(attempt.id):
            in_background(lambda: attempt.finish(self._recover(attempt, job, self._grace)))
        elif attempt.stop.is_set():
            attempt.finish(attempt.never_started())
        elif is_full(self._files.home.root, _ROOM_TO_START_BYTES):  # It has filled since the attempt was handed out.
            in_background(lambda: self._await_room(attempt, job))
        elif path := self._scratch_files.conflict(attempt.id):
            in_background(lambda: self._await_file(attempt, job, path))
        else:
            self._worker.run(attempt, job)

    def _await_owner(self, attempt: RunningAttempt, job: JobT) -> None:
        """The runner of an earlier engine has it, and cannot tell this engine of its waits for locks."""
        reported = None
        while (job["kind"] != "process" or _replaced_files(job)) and attempt.own(wait=False) is None:
            if (wait := self._files.read(attempt.id).notes.get(WAIT_NOTE)) and wait != reported:
                self._report_wait(attempt.id, LockWait(*wait))
                reported = wait
            time.sleep(_FOLLOW_SECONDS)
        self._decide(attempt, job, wait=True)

    def _await_room(self, attempt: RunningAttempt, job: JobT) -> None:
        attempt.stop.wait(_ROOM_POLL_SECONDS)
        self._decide(attempt, job, wait=True)

    def _await_file(self, attempt: RunningAttempt, job: JobT, path: str) -> None:
        self._scratch_files.wait(attempt, path)
        if attempt.stop.is_set():
            attempt.finish(attempt.never_started())
        else:
            self._worker.run(attempt, job)

    def _ended(self, id: int, result: Result) -> None:
        self._scratch_files.remove(id)
        del self._attempts[id]
        self._report(id, result)


def _replaced_files(job: Job) -> dict[str, bool]:
    return job.get("replaced_files", {}) if job["kind"] == "process" else {}


def in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()
