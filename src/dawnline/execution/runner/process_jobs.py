"""Runs process jobs. One that succeeds costs a spawn and a wait, with no thread and no other process."""

import fcntl
import os
import signal
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dawnline.connectors.base.file_lock import claim_file
from dawnline.errors import InputError
from dawnline.execution.attempts import folder
from dawnline.execution.attempts.attempt import RunningAttempt, killed, remove
from dawnline.execution.attempts.outputs import exports_path, failure_path, read_outputs
from dawnline.execution.runner.attempt_registry import in_background
from dawnline.execution.runner.cleanup import end_processes, kill
from dawnline.execution.runner.launcher import Launcher, LaunchError, LogPipe
from dawnline.model.jobs import ProcessJob, Result

FLUSH_SECONDS = 0.5
"""How long a background process such as `tee` gets to flush its output after the script ends."""
_FLUSH_POLL_SECONDS = 0.002
_MAX_HELD_PIPES = 32
"""Each held pipe uses two descriptors, and a burst of starts is handled before any exit."""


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
        self._held_pipes: deque[LogPipe] = deque()
        """The pipes that the main thread may still hold, oldest first."""

    def run(self, attempt: RunningAttempt, job: ProcessJob) -> None:
        run = _Run(attempt, folder.use_folder(job, attempt.folder))
        if job["warehouse"] or not folder.is_quick_to_fill(job):
            in_background(lambda: self._prepare(run))
        else:
            self._prepare(run)

    def interrupt(self, attempt: RunningAttempt) -> None:
        self.reap()  # A script that has ended keeps its result.
        with self._lock:
            pid = next((pid for pid, (run, _) in self._running.items() if run.attempt is attempt), None)
            if pid is None:
                return
            run, pipe = self._running.pop(pid)
        pipe.hand_over()
        in_background(lambda: self._kill(run, pid))

    def hand_over_pipes(self) -> float | None:
        """Passes the pipes that are due to `cat`. Returns the seconds until the next one is due."""
        now = time.monotonic()
        while self._held_pipes and not (self._held_pipes[0].is_held and self._held_pipes[0].due > now):
            self._held_pipes.popleft().hand_over()
        return self._held_pipes[0].due - now if self._held_pipes else None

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
            folder.fill_folder(attempt.folder, run.job, attempt.id)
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
                    pid, pipe = self._launcher.launch(*run)
                    self._running[pid] = run, pipe
                    if threading.current_thread() is threading.main_thread():
                        self._held_pipes.append(pipe)
                        if len(self._held_pipes) > _MAX_HELD_PIPES:
                            self._held_pipes.popleft().hand_over()
                    else:  # The main thread may never wake up to do this.
                        pipe.hand_over()
                    return
            result = run.attempt.never_started()
        except LaunchError as error:
            result = run.attempt.explained_failure(str(error))
        _finish(run, result)

    def _exited(self, run: _Run, pipe: LogPipe, pid: int, code: int) -> None:
        attempt, job = run.attempt, run.job
        if pipe.settle() and code == 0:
            # An undeclared output must be refused too, or the next task would get an empty value.
            has_outputs = job["outputs"] or os.access(attempt.output, os.F_OK)
            has_failure = job.get("checks_substitutions") and os.access(failure_path(attempt.folder), os.F_OK)
            if not (has_outputs or has_failure):
                _finish(run, {"outcome": "success", "ended": time.time(), "exit_code": 0})
                return
        in_background(lambda: _finish(run, script_result(attempt, job, pid, code, self._grace)))

    def _kill(self, run: _Run, pid: int) -> None:
        kill(run.attempt, run.job, pid, self._grace)
        wait_for_log(run.attempt)
        _finish(run, killed())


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
    elif not folder.remove_if_only_script(attempt.folder, run.job, attempt.id):
        threading.Thread(target=folder.remove_folder, args=(attempt.folder,), daemon=False).start()


def _remove_folder_when_unused(attempt: RunningAttempt) -> None:
    with suppress(FileNotFoundError), Path(attempt.log).open("rb") as log:
        fcntl.flock(log, fcntl.LOCK_SH)  # Blocks until the last process that inherited the log has ended.
    folder.remove_folder(attempt.folder)


def script_result(
    attempt: RunningAttempt, job: ProcessJob, pid: int, code: int, grace: float, owner: int | None = None
) -> Result:
    """The result of a script that has exited. `owner` is its OS user, if that differs from this process's user."""
    try:
        outputs = read_outputs(attempt, job, owner) if code == 0 else {}
        problem = None
    except InputError as error:
        problem = str(error)
    if code != 0 or problem is not None:  # A retry must not overlap the processes that a failure left.
        end_processes(attempt, pid, grace, after=FLUSH_SECONDS)
    wait_for_log(attempt)
    if code != 0:
        return {**attempt.failure(describe_exit(code)), "exit_code": code if code > 0 else 128 - code}
    if problem is not None:
        return {**attempt.explained_failure(problem), "exit_code": 0}
    result = Result(outcome="success", ended=time.time(), exit_code=0)
    return {**result, "outputs": outputs} if outputs else result


def wait_for_log(attempt: RunningAttempt) -> None:
    """Waits for the log to be complete. The wait is limited, because a daemon may keep the pipe open for ever."""
    deadline = time.monotonic() + FLUSH_SECONDS
    while attempt.has_writers() and time.monotonic() < deadline:
        time.sleep(_FLUSH_POLL_SECONDS)


def describe_exit(code: int) -> str:
    """`code` is negative for a signal. A shell exits with 128 more than the signal that ended its last command."""
    names = {number.value: number.name for number in signal.Signals}
    if code < 0:
        return f"ended by {names.get(-code, f'signal {-code}')}"
    return f"exit status {code} ({names[code - 128]})" if code - 128 in names else f"exit status {code}"
