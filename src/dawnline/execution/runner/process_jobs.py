"""Runs process jobs. One that succeeds costs a spawn and a wait, with no thread and no other process."""

import fcntl
import os
import signal
import threading
import time
from collections import deque
from typing import NamedTuple

from dawnline.connectors.base.file_lock import claim_file
from dawnline.execution.attempts.attempt import RunningAttempt, killed
from dawnline.execution.attempts.folder import (
    fill_folder,
    is_quick_to_fill,
    remove_folder,
    remove_if_only_script,
    use_folder,
)
from dawnline.execution.attempts.log_pipe import LogPipe
from dawnline.execution.attempts.outputs import (
    OutputError,
    check_substitutions,
    exports_path,
    failure_path,
    read_outputs,
)
from dawnline.execution.attempts.state_file import remove
from dawnline.execution.runner.attempt_registry import in_background
from dawnline.execution.runner.cleanup import kill, sweep
from dawnline.execution.runner.launcher import Launcher, LaunchError
from dawnline.model.jobs import ProcessJob, Result

FLUSH_SECONDS = 0.5
"""How long a `tee` or the like, which a script leaves behind, gets to write out what it has."""
_FLUSH_POLL_SECONDS = 0.002
_MAX_YOUNG = 32
"""Each holds two descriptors, and a burst of starts is obeyed before any exit is seen."""


class _Run(NamedTuple):
    attempt: RunningAttempt
    job: ProcessJob
    warehouse: int | None = None
    """The descriptor whose lock keeps others out of the warehouse's file."""


class ProcessJobs:
    def __init__(self, grace: float) -> None:
        self._grace = grace
        self._launcher = Launcher()
        self._lock = threading.Lock()
        """Held from before a spawn until it is recorded, so that neither an exit nor a kill falls in between."""
        self._running: dict[int, tuple[_Run, LogPipe]] = {}
        self._young: deque[LogPipe] = deque()
        """The relays that the main thread may still hold, the oldest first."""

    def run(self, attempt: RunningAttempt, job: ProcessJob) -> None:
        run = _Run(attempt, use_folder(job, attempt.folder))
        if job["warehouse"] or not is_quick_to_fill(job):
            in_background(lambda: self._prepare(run))
        else:
            self._prepare(run)

    def interrupt(self, attempt: RunningAttempt) -> None:
        self.reap()  # A script that has ended keeps its result.
        with self._lock:
            pid = next((pid for pid, (run, _) in self._running.items() if run.attempt is attempt), None)
            if pid is None:
                return
            run, relay = self._running.pop(pid)
        relay.hand_over()
        in_background(lambda: self._kill(run, pid))

    def hand_over_relays(self) -> float | None:
        """Those that are due. Returns the seconds until the next one is."""
        now = time.monotonic()
        while self._young and not (self._young[0].is_held and self._young[0].due > now):
            self._young.popleft().hand_over()
        return self._young[0].due - now if self._young else None

    def reap(self) -> None:
        """Deal with every child that has exited."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            with self._lock:
                running = self._running.pop(pid, None)
            if running is not None:
                self._exited(*running, pid, os.waitstatus_to_exitcode(status))

    def _prepare(self, run: _Run) -> None:
        attempt, step = run.attempt, "copy the published files"
        try:
            fill_folder(attempt.folder, run.job, attempt.id)
            if run.job["warehouse"]:
                step = "lock the warehouse"
                run = run._replace(warehouse=claim_file(attempt.files.home.warehouse, attempt.stop, attempt.write))
        except (OSError, ValueError) as error:
            _finish(run, attempt.explained_failure(f"cannot {step}: {error}"))
        else:
            self._launch(run)

    def _launch(self, run: _Run) -> None:
        try:
            with self._lock:
                if not run.attempt.stop.is_set():
                    pid, relay = self._launcher.launch(*run)
                    self._running[pid] = run, relay
                    if threading.current_thread() is threading.main_thread():
                        self._young.append(relay)
                        if len(self._young) > _MAX_YOUNG:
                            self._young.popleft().hand_over()
                    else:  # The main thread may be asleep for good.
                        relay.hand_over()
                    return
            result = run.attempt.never_started()
        except LaunchError as error:
            result = run.attempt.explained_failure(str(error))
        _finish(run, result)

    def _exited(self, run: _Run, relay: LogPipe, pid: int, code: int) -> None:
        if relay.settle() and code == 0 and not _has_outputs(run) and not _has_failure(run):
            _finish(run, {"outcome": "success", "ended": time.time(), "exit_code": 0})
        else:
            in_background(lambda: _finish(run, self._conclude(run, pid, code)))

    def _conclude(self, run: _Run, pid: int, code: int) -> Result:
        attempt, job = run.attempt, run.job
        if code != 0:
            self._clear_up(run, pid)
            return {**attempt.failure(describe_exit(code)), "exit_code": code if code > 0 else 128 - code}
        try:
            check_substitutions(attempt.folder)
            outputs = read_outputs(attempt.output, job) if _has_outputs(run) else None
        except OutputError as error:
            self._clear_up(run, pid)
            return {**attempt.explained_failure(str(error)), "exit_code": 0}
        wait_for_log(run.attempt)
        result: Result = {"outcome": "success", "ended": time.time(), "exit_code": 0}
        return result if outputs is None else {**result, "outputs": outputs}

    def _clear_up(self, run: _Run, pid: int) -> None:
        """A retry must not overlap what a failure left running."""
        sweep(run.attempt, pid, self._grace, patience=FLUSH_SECONDS)
        wait_for_log(run.attempt)

    def _kill(self, run: _Run, pid: int) -> None:
        kill(run.attempt, run.job, pid, self._grace)
        wait_for_log(run.attempt)
        _finish(run, killed())


def _has_outputs(run: _Run) -> bool:
    """One that is written and not declared has to be refused, or the next task would get an empty value."""
    return bool(run.job["outputs"]) or os.access(run.attempt.output, os.F_OK)


def _has_failure(run: _Run) -> bool:
    return run.job.get("checks_substitutions", False) and os.access(failure_path(run.attempt.folder), os.F_OK)


def _finish(run: _Run, result: Result) -> None:
    attempt = run.attempt
    if run.job["outputs"]:
        remove(exports_path(attempt.output))
    if run.warehouse is not None:
        # Closing is not enough: a daemon that the script left shares the lock.
        fcntl.flock(run.warehouse, fcntl.LOCK_UN)
        os.close(run.warehouse)
    if threading.current_thread() is threading.main_thread():  # The engine commits meanwhile.
        attempt.finish(result)
        _remove_folder(run)
    else:  # The runner may exit as soon as the result is reported.
        _remove_folder(run)
        attempt.finish(result)


def _remove_folder(run: _Run) -> None:
    attempt = run.attempt
    if attempt.has_writers():  # A process that the script left running may still use its files.
        in_background(lambda: _remove_folder_when_unused(attempt))
    elif not remove_if_only_script(attempt.folder, run.job, attempt.id):
        threading.Thread(target=remove_folder, args=(attempt.folder,), daemon=False).start()


def _remove_folder_when_unused(attempt: RunningAttempt) -> None:
    attempt.wait_for_writers()
    remove_folder(attempt.folder)


def wait_for_log(attempt: RunningAttempt) -> None:
    """So that it is whole when the result is reported. A daemon may keep the relay going for ever."""
    deadline = time.monotonic() + FLUSH_SECONDS
    while attempt.has_writers() and time.monotonic() < deadline:
        time.sleep(_FLUSH_POLL_SECONDS)


def describe_exit(code: int) -> str:
    """`code` is negative for a signal. A shell exits with 128 more than the signal that ended its last command."""
    names = {number.value: number.name for number in signal.Signals}
    if code < 0:
        return f"ended by {names.get(-code, f'signal {-code}')}"
    return f"exit status {code} ({names[code - 128]})" if code - 128 in names else f"exit status {code}"
