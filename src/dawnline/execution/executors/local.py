"""Runs attempts on this machine, in runner processes that outlive the engine."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from dawnline.execution.attempts.attempt import WAIT_NOTE, Report, ReportWait
from dawnline.execution.attempts.folder import remove_unused_folders
from dawnline.execution.attempts.state_file import AttemptFiles
from dawnline.execution.executors.runner_pool import RunnerPool
from dawnline.execution.executors.supervisor import PendingQuery, Supervisor
from dawnline.execution.run_as.directories import remove_rooms_but
from dawnline.execution.runner.job_traits import may_use_much_memory, uses_duckdb
from dawnline.home import Home
from dawnline.model.jobs import Job, LockWait, Result, SqlQuery

__all__ = ["LocalExecutor", "PendingQuery"]

GRACE_SECONDS = 5.0
SQL_LINGER_SECONDS = 10.0
"""The SQL runner holds about 90 MiB, and takes half a second to start."""


class LocalExecutor:
    """`report` is called from any thread, once for each attempt that was started. It must not block or raise.

    `grace` is the time from TERM to KILL.
    """

    def __init__(
        self,
        home: Home,
        report: Report,
        grace: float = GRACE_SECONDS,
        report_wait: ReportWait = lambda attempt, wait: None,
    ) -> None:
        self._home_name = f"server-{home.identify()}"
        self.name = f"{self._home_name} {boot_id()}"
        self._files = AttemptFiles(home)

        def sql_runner() -> Supervisor:
            isolate = partial(self._pool.start, alone=True)
            return Supervisor("sql", self._files, report, grace, SQL_LINGER_SECONDS, report_wait, isolate)

        self._pool: RunnerPool = RunnerPool(sql_runner)
        self._supervisors = {
            "process": Supervisor("process", self._files, report, grace, linger=None, report_wait=report_wait),
            "duckdb": sql_runner(),
            "sql": sql_runner(),
            "run_as": Supervisor("run_as", self._files, report, grace, SQL_LINGER_SECONDS, report_wait),
        }
        self._supervisors["process"].warm_up()

    def start(self, jobs: Sequence[tuple[int, Job]]) -> None:
        """Run each attempt, unless somebody has: then its end is reported all the same. So this is recovery too."""
        shares: dict[str, list[tuple[int, Job]]] = {}
        for attempt, job in jobs:
            if not any(each.has(attempt) for each in self._pool.supervisors):
                shares.setdefault(_runner_for(job), []).append((attempt, job))
        for kind, share in shares.items():
            (self._pool if kind == "pool" else self._supervisors[kind]).start(share)

    def kill(self, attempt: int) -> None:
        """May come before `start`, which then reports `killed` and runs nothing."""
        # The mark comes first, so a runner that misses the message finds it. On a full disk the message must do.
        with suppress(OSError):
            self._files.mark_killed(attempt)
        for supervisor in (*self._supervisors.values(), *self._pool.supervisors):
            supervisor.kill(attempt)

    def is_of_this_home(self, name: str) -> bool:
        """Whether that is its name, or was before the machine was restarted."""
        return name.partition(" ")[0] == self._home_name

    def has_started(self, attempt: int) -> bool:
        """Whether it was claimed, and so has a log and can never be run again."""
        return self._files.is_claimed(attempt)

    def result(self, attempt: int) -> Result | None:
        return self._files.read(attempt).result

    def lock_wait(self, attempt: int) -> LockWait | None:
        """The last that its runner has reported, perhaps to an earlier engine."""
        stored = self._files.read(attempt).notes.get(WAIT_NOTE)
        return LockWait(*stored) if stored else None

    def forget(self, attempts: Iterable[int]) -> None:
        """Their ends are committed: remove all but their logs."""
        for attempt in attempts:
            self._files.forget(attempt)

    def forget_all_but(self, unended: Iterable[int]) -> None:
        """An engine may have died between committing an end and forgetting its attempt."""
        kept = set(unended)
        self.forget(self.remembered() - kept)
        remove_rooms_but(self._files.home, kept)
        self.remove_unused_folders()

    def remove_unused_folders(self) -> None:
        remove_unused_folders(self._files)

    def remembered(self) -> set[int]:
        return self._files.remembered()

    def query(self, query: SqlQuery) -> PendingQuery:
        return self._supervisors["run_as" if "run_as" in query else "duckdb" if uses_duckdb(query) else "sql"].query(
            query
        )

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
    return "duckdb" if uses_duckdb(job) else "pool" if may_use_much_memory(job) else "sql"


def boot_id() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True).strip()
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
