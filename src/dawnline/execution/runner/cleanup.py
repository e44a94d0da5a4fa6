"""The slow ways in which an attempt ends: a kill, processes left by a failure, and recovery after a runner died."""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from dawnline.connectors.base.commits import CommitLog, CommitState
from dawnline.execution.attempts.attempt import AttemptState, RunningAttempt, killed, lost, remove
from dawnline.execution.attempts.folder import remove_folder, use_folder
from dawnline.execution.attempts.outputs import exports_path
from dawnline.execution.runner.launcher import inherited_environment, task_environment
from dawnline.execution.runner.process_tree import ProcessTree
from dawnline.model.jobs import Job, ProcessJob, Result, RoutineJob, SqlJob, records_commits

ON_KILL_GRACE_PERIODS = 6

ChildProcess = subprocess.Popen[bytes]
_Settle = Callable[[CommitLog], None]

_POLL_SECONDS = 0.05
# Through a pipe, so that `> /dev/stderr` in the line cannot truncate the log.
ON_KILL = '{ bash -c "$1" || echo "dawnline: on_kill ended with status $?"; } 2>&1 | cat'
COMMITS_NOTE = "commits"


def end_processes(attempt: RunningAttempt, session: int | None, grace: float, *, after: float = 0) -> None:
    """Ends the attempt's processes that still run `after` so many seconds."""
    tree = ProcessTree(attempt, session)
    if not tree.wait(after):
        tree.end(grace)


def end_follow_up(attempt: RunningAttempt, name: str, process: ChildProcess, limit: float, grace: float) -> None:
    """Waits up to `limit` seconds for a command such as `on_kill`, and then ends its processes."""
    try:
        process.wait(limit)
    except subprocess.TimeoutExpired:
        attempt.write(f"dawnline: {name} did not end within {limit:g}s")
    end_processes(attempt, process.pid, grace)
    process.poll()


def kill(attempt: RunningAttempt, job: ProcessJob, session: int | None, grace: float) -> None:
    end_processes(attempt, session, grace)
    if not job["on_kill"]:
        return
    try:
        with Path(attempt.log).open("ab") as log:
            process = subprocess.Popen(
                ["bash", "-c", ON_KILL, "on_kill", job["on_kill"]],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=job["cwd"],
                env=task_environment(inherited_environment(), attempt, job),
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        attempt.write(f"dawnline: cannot run on_kill: {error}")
    else:
        end_follow_up(attempt, "on_kill", process, grace * ON_KILL_GRACE_PERIODS, grace)


def wait_for_orphans(attempt: RunningAttempt) -> bool:
    """Waits for the processes that a dead runner left. Returns True if a kill came while they still ran."""
    while (is_running := attempt.has_writers()) and not attempt.stop.is_set():
        attempt.stop.wait(_POLL_SECONDS)
    return is_running


def recover(attempt: RunningAttempt, job: Job, grace: float, settle: _Settle = lambda commits: None) -> Result:
    """Ends an attempt whose runner died. Its processes may still run, but their exit status is lost."""
    was_killed = wait_for_orphans(attempt)
    if job["kind"] != "process":
        return recover_sql(attempt, attempt.files.read(attempt.id), job, settle)
    if attempt.stop.is_set():
        kill(attempt, use_folder(job, attempt.folder), None, grace)
    else:
        end_processes(attempt, None, grace)
    remove(exports_path(attempt.output))
    remove_folder(attempt.folder)
    return killed() if was_killed else lost()


def recover_sql(attempt: RunningAttempt, state: AttemptState, job: SqlJob | RoutineJob, settle: _Settle) -> Result:
    """Ends the sessions that a dead process left. `settle` asks the database whether a commit took effect."""
    if state.sessions:
        from dawnline.connectors.jobs.orphan_sessions import end_sessions  # Only the SQL runner may import drivers.

        if uncertainty := end_sessions(state.sessions, job.get("targets", {}), attempt.write):
            return {**lost(), "message": uncertainty, "may_be_running": True}
    commits = commit_log(attempt, state.notes.get(COMMITS_NOTE))
    settle(commits)
    result = lost()
    if job.get("targets") and not records_commits(job):
        result["may_have_committed"] = True
    return with_commits(result, commits.state, attempt.write)


def commit_log(attempt: RunningAttempt, stored: object = None) -> CommitLog:
    return CommitLog(partial(attempt.note, COMMITS_NOTE), CommitState.from_json(stored))


def with_commits(result: Result, state: CommitState, log: Callable[[str], None]) -> Result:
    """Corrects the result of an unsuccessful attempt by what the attempt committed."""
    if state.pending is not None:
        log("dawnline: it is not known whether its last change was committed")
    elif state.result is not None:
        log("dawnline: all its work had been committed, so it has succeeded")
        return {**state.result, "ended": time.time()}
    elif state.has_committed:
        log("dawnline: some of its changes were committed, and they stay")
    else:
        return result
    return {**result, "may_have_committed": True}
