"""Runs SQL jobs, routines and queries, each on its own thread."""

import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pkgutil import resolve_name

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.locks import LockQueue, wait_for_all, wait_listener, waiting
from dawnline.connectors.base.results import Rows
from dawnline.connectors.base.stage import Routine
from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.jobs.job_context import JobContext, settle_commit
from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import RunningAttempt, killed
from dawnline.execution.runner.attempt_registry import in_background
from dawnline.execution.runner.cleanup import commit_log, recover, with_commits
from dawnline.model.jobs import (
    Job,
    LockWait,
    Result,
    RoutineJob,
    SqlJob,
    SqlQuery,
    may_use_much_memory,
    records_commits,
)

_STARTED_NOTE = "started"

_POLL_SECONDS = 0.1
_resumed = threading.Semaphore(max(8, os.cpu_count() or 0))
"""Waiting attempts gave up their workers. Hundreds may get their locks at once, and must not all run together."""
_NO_MEMORY = re.compile(r"Out of Memory Error|MemoryError|bad_alloc|(m|re)alloc of size|can't start new thread")
_INVALIDATED = "database has been invalidated"
"""What DuckDB tells every other session after an internal error in one."""
_HIGH_MEMORY_BYTES = 64 * 2**20
_RESTARTING = "dawnline: another task may have caused this, and nothing was committed, so it starts again"


class LockWaits:
    """The `WaitListener` of one attempt. It tells the engine when and how long the attempt waits for locks."""

    def __init__(self, attempt: RunningAttempt, seconds: float = 0) -> None:
        self._attempt = attempt
        self._seconds = seconds
        self._since: float | None = None
        self._is_resumed = False

    def pause(self) -> None:
        self.close()
        self._since = time.monotonic()
        self._attempt.report_wait(LockWait(is_waiting=True, seconds=self._seconds))

    def resume(self, *, has_lock: bool) -> None:
        if self._since is None:
            return
        while has_lock and not self._is_resumed and not self._attempt.stop.is_set():
            self._is_resumed = _resumed.acquire(timeout=_POLL_SECONDS)
        self._seconds += time.monotonic() - self._since
        self._since = None
        self._attempt.report_wait(LockWait(is_waiting=False, seconds=self._seconds))

    def close(self) -> None:
        if self._is_resumed:
            self._is_resumed = False
            _resumed.release()


class SqlJobs:
    """Jobs in one process share its memory and its DuckDB, so a job may fail through another job's fault."""

    def __init__(self, warehouses: Warehouses) -> None:
        self._warehouses = warehouses
        self._running: dict[threading.Event, bool] = {}
        """For each running job: the event that marks its end, and whether it may use much memory outside DuckDB."""
        self._reruns: LockQueue[None] = LockQueue(lambda _, __: True)
        self._memory_errors = 0

    def run(self, attempt: RunningAttempt, job: SqlJob | RoutineJob) -> None:
        in_background(lambda: attempt.finish(self.execute(attempt, job)))

    def interrupt(self, attempt: RunningAttempt) -> None:
        """The job's sessions watch `attempt.stop` themselves."""

    def execute(self, attempt: RunningAttempt, job: SqlJob | RoutineJob) -> Result:
        try:
            os.close(attempt.claim())
            attempt.note(_STARTED_NOTE, time.time())
        except OSError as error:
            return attempt.explained_failure(str(error))
        return self._run_claimed(attempt, job, LockWaits(attempt))

    def recover(self, attempt: RunningAttempt, job: Job, grace: float) -> Result:
        """Ends an attempt whose runner died, or restarts it if that is safe."""
        assert job["kind"] != "process"
        settle = partial(settle_commit, job=job, warehouses=self._warehouses)
        result = recover(attempt, job, grace, settle)
        if not (job.get("shared_a_crash") and _may_restart(attempt, job, result)):
            return result
        attempt.write(f"dawnline: its runner died\n{_RESTARTING}")
        # Its timeout starts again too.
        elapsed = max(time.time() - attempt.files.read(attempt.id).notes.get(_STARTED_NOTE, time.time()), 0)
        attempt.report_wait(LockWait(is_waiting=False, seconds=elapsed))
        return self._run_claimed(attempt, job, LockWaits(attempt, elapsed))

    def _run_claimed(self, attempt: RunningAttempt, job: SqlJob | RoutineJob, waits: LockWaits) -> Result:
        wait_listener.set(waits)
        with closing(waits):
            memory_errors = self._memory_errors
            result = self._run_once(attempt, job)
            if not (self._may_be_caused_by_others(result, memory_errors) and _may_restart(attempt, job, result)):
                return result
            attempt.write(_RESTARTING)
            # Restarted jobs run one at a time, each after the jobs that are running now.
            with suppress(StoppedError), self._reruns.take(None, attempt.stop, attempt.write):
                with waiting(attempt.write):
                    wait_for_all(list(self._running), attempt.stop)
                return self._run_once(attempt, job)
            return killed()

    def _may_be_caused_by_others(self, result: Result, memory_errors_before: int) -> bool:
        """Call this after the job has freed its own memory."""
        if result["outcome"] != "error":
            return False
        if not _NO_MEMORY.search(result["message"]):
            return _INVALIDATED in result["message"]
        is_shared, self._memory_errors = self._memory_errors > memory_errors_before, self._memory_errors + 1
        others = list(self._running.values())
        return is_shared or any(others) or (bool(others) and self._warehouses.working_memory() > _HIGH_MEMORY_BYTES)

    @contextmanager
    def _tracking(self, job: SqlJob | RoutineJob) -> Iterator[None]:
        ended = threading.Event()
        self._running[ended] = may_use_much_memory(job)
        try:
            yield
        finally:
            del self._running[ended]
            ended.set()

    def _run_once(self, attempt: RunningAttempt, job: SqlJob | RoutineJob) -> Result:
        commits = commit_log(attempt)
        context = JobContext(job, self._warehouses, attempt.write, attempt.stop, attempt.record_session, commits)
        try:
            with self._tracking(job):
                # A job that returns has committed, so a kill that came meanwhile is too late.
                return _execute(job, context)
        except Exception as error:  # A fault in one job must not lose the others.
            result = _failure(attempt, context, error)
            if rows := getattr(error, "rows", None):
                result["rows"] = rows
        if context.uncertainty:
            return {**result, "outcome": "lost", "message": context.uncertainty, "may_be_running": True}
        if context.was_cut_off and result["outcome"] == "error":
            result["outcome"] = "lost"
        if context.was_cut_off and not records_commits(job):
            result["may_have_committed"] = True
        settle_commit(commits, job, self._warehouses)
        return with_commits(result, commits.state, attempt.write)


def _may_restart(attempt: RunningAttempt, job: SqlJob | RoutineJob, result: Result) -> bool:
    has_effects = result["outcome"] == "success" or result.get("may_have_committed") or result.get("may_be_running")
    can_restart = records_commits(job) and (job["kind"] == "sql" or job.get("can_restart", False))
    return can_restart and not has_effects and not attempt.stop.is_set()


def _execute(job: SqlJob | RoutineJob, context: JobContext) -> Result:
    if job["kind"] == "sql":
        outputs = context.run(job)
        result = Result(outcome="success", ended=time.time())
        return {**result, "outputs": outputs} if outputs else result
    routine: Routine = resolve_name(job["routine"])
    done = routine(job["arguments"], context)
    if done.not_yet is not None and context.stop.is_set():
        raise StoppedError
    return context.result_of(done)


def _failure(attempt: RunningAttempt, context: JobContext, error: Exception) -> Result:
    if attempt.stop.is_set():
        return killed()
    if isinstance(error, InputError | OSError):
        return attempt.explained_failure(context.mask(str(error)))
    context.log(traceback.format_exc())
    return attempt.failure(context.mask(f"{type(error).__name__}: {error}"))


def answer_query(warehouses: Warehouses, query: SqlQuery, stop: threading.Event) -> tuple[str, Rows | str]:
    context = JobContext(query, warehouses, lambda line: None, stop)
    try:
        return "rows", context.query(context.connection, query["text"], query["max_rows"])
    except StoppedError:
        return "refused", "the query was cancelled"
    except InputError as error:
        return "refused", context.mask(str(error))
    except Exception as error:  # A fault in one query must not lose the jobs.
        sys.stderr.write(context.mask(traceback.format_exc()))
        return "refused", context.mask(f"{type(error).__name__}: {error}")
