"""The ends of an attempt that take time: a kill, a failure's leftovers, and what a dead runner left behind."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from dawnline.connectors.base.commits import CommitLog
from dawnline.execution.attempts.attempt import RunningAttempt, killed
from dawnline.execution.attempts.commit_results import COMMITS_NOTE, commit_log, with_commits
from dawnline.execution.attempts.folder import remove_folder, use_folder
from dawnline.execution.attempts.outputs import exports_path
from dawnline.execution.attempts.state_file import remove
from dawnline.execution.runner.job_traits import records_commits
from dawnline.execution.runner.launcher import inherited_environment, task_environment
from dawnline.execution.runner.process_tree import ProcessTree
from dawnline.model.jobs import Job, ProcessJob, Result

ON_KILL_GRACE_PERIODS = 6

_POLL_SECONDS = 0.05
# Through a pipe, so that `> /dev/stderr` in the line cannot truncate the log.
ON_KILL = '{ bash -c "$1" || echo "dawnline: on_kill ended with status $?"; } 2>&1 | cat'


def sweep(attempt: RunningAttempt, session: int | None, grace: float, *, patience: float = 0) -> None:
    """End whatever of the attempt has not ended by itself after `patience` seconds."""
    family = ProcessTree(attempt, session)
    if not family.wait(patience):
        family.end(grace)


def kill(attempt: RunningAttempt, job: ProcessJob, session: int | None, grace: float) -> None:
    sweep(attempt, session, grace)
    if job["on_kill"]:
        _run_on_kill(attempt, job, job["on_kill"], grace)


def recover(
    attempt: RunningAttempt, job: Job, grace: float, settle: Callable[[CommitLog], None] = lambda commits: None
) -> Result:
    """The end of an attempt whose runner died. Its processes may run on, but their exit status has gone.

    `settle` asks a database whether a commit took effect.
    """
    while (running := attempt.has_writers()) and not attempt.stop.is_set():
        attempt.stop.wait(_POLL_SECONDS)
    if job["kind"] == "process":
        if attempt.stop.is_set():
            kill(attempt, use_folder(job, attempt.folder), None, grace)
        else:
            sweep(attempt, None, grace)
        remove(exports_path(attempt.output))
        remove_folder(attempt.folder)
        if running:
            return killed()
        return _lost()
    state = attempt.files.read(attempt.id)
    if state.traces:
        from dawnline.connectors.jobs.orphan_sessions import end_sessions  # Only the SQL runner may import drivers.

        if doubt := end_sessions(state.traces, job.get("targets", {}), attempt.write):
            return {"outcome": "lost", "ended": time.time(), "message": doubt, "may_be_running": True}
    commits = commit_log(attempt, state.notes.get(COMMITS_NOTE))
    settle(commits)
    is_unrecorded = bool(job.get("targets")) and not records_commits(job)
    return with_commits(
        {**_lost(), "may_have_committed": True} if is_unrecorded else _lost(), commits.state, attempt.write
    )


def _lost() -> Result:
    return {"outcome": "lost", "ended": time.time(), "message": "its runner died, so its result is not known"}


def _run_on_kill(attempt: RunningAttempt, job: ProcessJob, line: str, grace: float) -> None:
    try:
        with Path(attempt.log).open("ab") as log:
            process = subprocess.Popen(
                ["bash", "-c", ON_KILL, "on_kill", line],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=job["cwd"],
                env=task_environment(inherited_environment(), attempt, job),
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        attempt.write(f"dawnline: cannot run on_kill: {error}")
        return
    limit = grace * ON_KILL_GRACE_PERIODS
    try:
        process.wait(limit)
    except subprocess.TimeoutExpired:
        attempt.write(f"dawnline: on_kill did not end within {limit:g}s")
    sweep(attempt, process.pid, grace)
    process.poll()
