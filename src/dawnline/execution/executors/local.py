"""Runs attempts on this machine, in runner processes that outlive the engine."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import WAIT_NOTE, AttemptFiles, Report, ReportWait, remove
from dawnline.execution.attempts.folder import remove_unused_folders
from dawnline.execution.executors.supervisor import PendingQuery, Supervisor
from dawnline.execution.run_as.os_user import remove_attempt_dirs_except
from dawnline.home import Home
from dawnline.model.jobs import Job, LockWait, Result, RoutineJob, SqlJob, SqlQuery, may_use_much_memory

MAX_RUNNERS = max(16, 2 * (os.cpu_count() or 0))
"""Each runner of the pool takes over 100 MiB. Beyond this number, jobs share runners."""
GRACE_SECONDS = 5.0
SQL_LINGER_SECONDS = 10.0
"""The SQL runner holds about 90 MiB, and takes half a second to start."""


class RunnerPool:
    """SQL runners that take one job at a time, so that one job's crash or memory use ends no other job."""

    def __init__(self, make: Callable[[], Supervisor]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self._closed = False
        self.supervisors: list[Supervisor] = []

    def start(self, jobs: Iterable[tuple[int, Job]], *, alone: bool = False) -> None:
        """Prefers the first idle runner, whose process is the most likely to be still running."""
        with self._lock:
            for job in () if self._closed else jobs:
                chosen = min(self.supervisors, key=lambda each: each.load, default=None)
                if chosen is None or (chosen.load and (alone or len(self.supervisors) < MAX_RUNNERS)):
                    self.supervisors.append(chosen := self._make())
                chosen.start([job])

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for supervisor in self.supervisors:
            supervisor.close()


class LocalExecutor:
    """`report` is called from any thread, once for each attempt that was started. It must not block or raise.

    `grace` is the time from TERM to KILL.
    """

    def __init__(
        self, home: Home, report: Report, grace: float = GRACE_SECONDS, report_wait: ReportWait = lambda *_: None
    ) -> None:
        self._home_name = f"server-{home.identify()}"
        self.name = f"{self._home_name} {boot_id()}"
        self.files = AttemptFiles(home)

        def sql_runner() -> Supervisor:
            isolate = partial(self._pool.start, alone=True)
            return Supervisor("sql", self.files, report, report_wait, grace, SQL_LINGER_SECONDS, isolate)

        self._pool: RunnerPool = RunnerPool(sql_runner)
        self._supervisors = {
            "process": Supervisor("process", self.files, report, report_wait, grace, linger=None),
            "duckdb": sql_runner(),
            "sql": sql_runner(),
            "run_as": Supervisor("run_as", self.files, report, report_wait, grace, SQL_LINGER_SECONDS),
        }
        self._supervisors["process"].warm_up()

    def start(self, jobs: Sequence[tuple[int, Job]]) -> None:
        """Runs each attempt. One that was started before is only followed and reported, so this also does recovery."""
        shares: dict[str, list[tuple[int, Job]]] = {}
        for attempt, job in jobs:
            if not any(each.has(attempt) for each in self._pool.supervisors):
                shares.setdefault(_runner_for(job), []).append((attempt, job))
        for kind, share in shares.items():
            (self._pool if kind == "pool" else self._supervisors[kind]).start(share)

    def kill(self, attempt: int) -> None:
        """May come before `start`, which then reports `killed` and runs nothing."""
        # Mark first, so a runner that misses the message finds the mark. On a full disk only the message works.
        with suppress(OSError):
            self.files.mark_killed(attempt)
        for supervisor in (*self._supervisors.values(), *self._pool.supervisors):
            supervisor.kill(attempt)

    def is_of_this_home(self, name: str) -> bool:
        """Whether `name` is this executor's name, now or before the machine was restarted."""
        return name.partition(" ")[0] == self._home_name

    def has_started(self, attempt: int) -> bool:
        """Whether the attempt was claimed. It then has a log and can never run again."""
        return self.files.is_claimed(attempt)

    def result(self, attempt: int) -> Result | None:
        return self.files.read(attempt).result

    def lock_wait(self, attempt: int) -> LockWait | None:
        """The last wait that the runner reported, perhaps to an earlier engine."""
        stored = self.files.read(attempt).notes.get(WAIT_NOTE)
        return LockWait(*stored) if stored else None

    def forget(self, attempts: Iterable[int]) -> None:
        """Removes all files but the logs. Call this after the results are committed."""
        for attempt in attempts:
            remove(f"{self.files.state(attempt)}.output")
            remove(self.files.state(attempt))

    def forget_all_but(self, unended: Iterable[int]) -> None:
        """An engine may have died between committing an end and forgetting its attempt."""
        kept = set(unended)
        self.forget(self.files.stored_ids() - kept)
        remove_attempt_dirs_except(self.files.home, kept)
        remove_unused_folders(self.files)

    def query(self, query: SqlQuery) -> PendingQuery:
        kind = "run_as" if "run_as" in query else "duckdb" if _uses_duckdb(query) else "sql"
        return self._supervisors[kind].query(query)

    def close(self) -> None:
        """Running attempts go on, and leave their results on disk."""
        for supervisor in self._supervisors.values():
            supervisor.close()
        self._pool.close()


def _runner_for(job: Job) -> str:
    if "run_as" in job:
        return "run_as"
    if job["kind"] == "process":
        return "process"
    return "duckdb" if _uses_duckdb(job) else "pool" if may_use_much_memory(job) else "sql"


def _uses_duckdb(job: SqlJob | RoutineJob | SqlQuery) -> bool:
    """Only one process can have a DuckDB file open, so these jobs share one runner."""
    from dawnline.connectors.registry import connector_named  # A worker that runs only scripts never needs it.

    try:
        kinds = (each["kind"] for each in job.get("targets", {}).values())
        return "targets" not in job or any(connector_named(kind).needs_single_process for kind in kinds)
    except InputError:  # A connector is not installed, and the job will say so.
        return False


def boot_id() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True).strip()
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
