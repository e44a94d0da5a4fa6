"""Runs SQL jobs, routines and queries, a thread each."""

import os
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name

from dawnline.connectors.base.errors import StoppedError
from dawnline.connectors.base.lock_waits import wait_listener
from dawnline.connectors.base.rows import Rows
from dawnline.connectors.base.stage import Routine
from dawnline.connectors.duckdb.warehouse import Warehouses
from dawnline.connectors.jobs.job_context import JobContext, settle_commit
from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import RunningAttempt, killed
from dawnline.execution.attempts.commit_results import commit_log, with_commits
from dawnline.execution.runner import cleanup
from dawnline.execution.runner.attempt_registry import in_background
from dawnline.execution.runner.concurrent_jobs import ConcurrentJobs
from dawnline.execution.runner.job_traits import can_restart, may_use_much_memory, records_commits
from dawnline.execution.runner.lock_waits import STARTED_NOTE, LockWaits
from dawnline.model.jobs import Job, LockWait, Result, RoutineJob, SqlJob, SqlQuery

_RESTARTING = "dawnline: another task may have caused this, and nothing was committed, so it starts again"


class SqlJobs:
    def __init__(self, warehouses: Warehouses) -> None:
        self._warehouses = warehouses
        self._others = ConcurrentJobs(warehouses)

    def run(self, attempt: RunningAttempt, job: SqlJob | RoutineJob) -> None:
        in_background(lambda: attempt.finish(self.execute(attempt, job)))

    def interrupt(self, attempt: RunningAttempt) -> None:
        """Its sessions watch `attempt.stop` themselves."""

    def execute(self, attempt: RunningAttempt, job: SqlJob | RoutineJob) -> Result:
        try:
            os.close(attempt.claim())
            attempt.note(STARTED_NOTE, time.time())
        except OSError as error:
            return attempt.explained_failure(str(error))
        return self._run_claimed(attempt, job, LockWaits(attempt))

    def recover(self, attempt: RunningAttempt, job: Job, grace: float) -> Result:
        """The end of an attempt whose runner died."""
        assert job["kind"] != "process"
        settle = partial(settle_commit, job=job, warehouses=self._warehouses)
        result = cleanup.recover(attempt, job, grace, settle)
        if not (job.get("shared_a_crash") and _may_restart(attempt, job, result)):
            return result
        attempt.write(f"dawnline: its runner died\n{_RESTARTING}")
        # Its timeout starts again too.
        lost = time.time() - attempt.files.read(attempt.id).notes.get(STARTED_NOTE, time.time())
        attempt.report_wait(LockWait(is_waiting=False, seconds=max(lost, 0)))
        return self._run_claimed(attempt, job, LockWaits(attempt, max(lost, 0)))

    def _run_claimed(self, attempt: RunningAttempt, job: SqlJob | RoutineJob, waits: LockWaits) -> Result:
        wait_listener.set(waits)
        try:
            shortages = self._others.shortages
            result = self._run_once(attempt, job)
            is_error = result["outcome"] == "error"
            if (
                is_error
                and self._others.may_have_caused(result["message"], shortages)
                and _may_restart(attempt, job, result)
            ):
                attempt.write(_RESTARTING)
                result = killed()
                with suppress(StoppedError), self._others.after_others(attempt.stop, attempt.write):
                    result = self._run_once(attempt, job)
            return result
        finally:
            waits.close()

    def _run_once(self, attempt: RunningAttempt, job: SqlJob | RoutineJob) -> Result:
        commits = commit_log(attempt)
        bench = JobContext(job, self._warehouses, attempt.write, attempt.stop, attempt.record, commits)
        try:
            with self._others.running(is_heavy=may_use_much_memory(job)):
                # If it returns it has committed, so a kill that came meanwhile came too late.
                return _perform(job, bench)
        except Exception as error:  # A fault in one job must not lose the others.
            result = _failure(attempt, bench, error)
            if rows := getattr(error, "rows", None):
                result["rows"] = rows
        if bench.doubt:
            return {**result, "outcome": "lost", "message": bench.doubt, "may_be_running": True}
        if bench.was_cut_off and result["outcome"] == "error":
            result["outcome"] = "lost"
        if bench.was_cut_off and not records_commits(job):
            result["may_have_committed"] = True
        settle_commit(commits, job, self._warehouses)
        return with_commits(result, commits.state, attempt.write)


def _may_restart(attempt: RunningAttempt, job: SqlJob | RoutineJob, result: Result) -> bool:
    has_effects = result["outcome"] == "success" or result.get("may_have_committed") or result.get("may_be_running")
    return can_restart(job) and not has_effects and not attempt.stop.is_set()


def _perform(job: SqlJob | RoutineJob, bench: JobContext) -> Result:
    if job["kind"] == "sql":
        outputs = bench.run(job)
        result = Result(outcome="success", ended=time.time())
        return {**result, "outputs": outputs} if outputs else result
    routine: Routine = resolve_name(job["routine"])
    done = routine(job["arguments"], bench)
    if done.not_yet is not None and bench.stop.is_set():
        raise StoppedError
    return bench.result_of(done)


def _failure(attempt: RunningAttempt, bench: JobContext, error: Exception) -> Result:
    if attempt.stop.is_set():
        return killed()
    if isinstance(error, InputError | OSError):
        return attempt.explained_failure(bench.mask(str(error)))
    bench.log(traceback.format_exc())
    return attempt.failure(bench.mask(f"{type(error).__name__}: {error}"))


def answer_query(warehouses: Warehouses, query: SqlQuery, stop: threading.Event) -> tuple[str, Rows | str]:
    bench = JobContext(query, warehouses, lambda line: None, stop)
    try:
        return "rows", bench.query(bench.connection, query["text"], query["max_rows"])
    except StoppedError:
        return "refused", "the query was cancelled"
    except InputError as error:
        return "refused", bench.mask(str(error))
    except Exception as error:  # A fault in one query must not lose the jobs.
        sys.stderr.write(bench.mask(traceback.format_exc()))
        return "refused", bench.mask(f"{type(error).__name__}: {error}")
