"""Keeps one kind of runner alive while it has work. If the runner dies, a new one gets its unfinished jobs."""

import itertools
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

from dawnline.connectors.base.results import Rows
from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import AttemptFiles, Report, ReportWait, RunningAttempt, create
from dawnline.execution.attempts.log_limit import LIMIT_VARIABLE, log_limit
from dawnline.execution.run_as.jobs import recover_as_user
from dawnline.execution.runner import cleanup
from dawnline.execution.runner.attempt_registry import AttemptRegistry
from dawnline.execution.runner.channel import Channel, RunnerMessage
from dawnline.execution.runner.launcher import inherited_environment
from dawnline.model.jobs import Job, LockWait, Result, SqlQuery, may_use_much_memory

MAX_RUNNERS_PER_JOB = 3

_EXIT_SECONDS = 5


class PendingQuery(NamedTuple):
    future: Future[Rows]
    """Fails with `InputError`, also when the query is cancelled."""
    cancel: Callable[[], None]


@dataclass(slots=True)
class _Pending:
    job: Job
    dead_runners: int = 0
    is_waiting: bool = False
    """Whether the job waits for a lock. Such a job cannot have crashed its runner."""


class _Refusal:
    """The job handler after runners have died too often. It fails each job without running it."""

    cause = ""

    def run(self, attempt: RunningAttempt, job: Job) -> None:
        attempt.finish(attempt.explained_failure(f"not started, because {self.cause}"))

    def interrupt(self, attempt: RunningAttempt) -> None:
        """Nothing runs."""


@dataclass(eq=False)
class Supervisor:
    """With `linger`, a runner exits after that many idle seconds, to free its memory.

    `isolate` gives each job a runner of its own. It receives the jobs that may have crashed a shared runner.
    """

    kind: str
    files: AttemptFiles
    report: Report
    report_wait: ReportWait
    grace: float
    linger: float | None
    isolate: Callable[[list[tuple[int, Job]]], None] | None = None

    def __post_init__(self) -> None:
        self._idle_timer: threading.Timer | None = None
        self._lock = threading.RLock()
        self._runner: Channel | None = None
        self._listener: threading.Thread
        self._closed = False
        self._pending: dict[int, _Pending] = {}
        self._queries: dict[int, Future[Rows]] = {}
        self._query_numbers = itertools.count()
        self._refusal = _Refusal()
        recover = recover_as_user if self.kind == "run_as" else cleanup.recover
        # An earlier runner may still run a job that is given up, so the job goes through a registry like any other.
        self._given_up = AttemptRegistry(self.files, self._refusal, recover, self.grace, self._ended, self.report_wait)

    @property
    def load(self) -> int:
        return len(self._pending)

    def has(self, attempt: int) -> bool:
        return attempt in self._pending

    def warm_up(self) -> None:
        with self._lock:
            self._send([])

    def start(self, jobs: Iterable[tuple[int, Job]]) -> None:
        with self._lock:
            messages: list[RunnerMessage] = []
            for attempt, job in jobs:
                if attempt not in self._pending:
                    self._pending[attempt] = _Pending(job)
                    messages.append(["start", attempt, job])
            if messages:
                self._send(messages)

    def kill(self, attempt: int) -> None:
        with self._lock:
            if attempt in self._pending:
                self._given_up.kill(attempt)
                self._report_if_running(["kill", attempt])

    def query(self, query: SqlQuery) -> PendingQuery:
        future: Future[Rows] = Future()
        future.set_running_or_notify_cancel()  # Only the runner can tell whether a cancel came in time.
        with self._lock:
            number = next(self._query_numbers)
            self._queries[number] = future
            self._send([["query", number, query]])
        return PendingQuery(future, lambda: self._report_if_running(["cancel", number]))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            runner, self._runner = self._runner, None
            self._fail_queries("the engine is stopping")
            # Wait for an idle runner, so that the warehouse's file is free when the engine has stopped.
            wait = 0 if self._pending else _EXIT_SECONDS
        if runner is not None:
            runner.hang_up()  # The runner exits when its jobs have ended.
            self._listener.join(wait)

    def _send(self, messages: list[RunnerMessage]) -> None:
        if self._closed:
            self._fail_queries("the engine is stopping")
            return
        if self._runner is None:
            try:
                self._runner = self._start_runner()
            except OSError as error:
                self._replace_runner(f"the {self.kind} runner cannot be started: {error}")
                return
        self._runner.send(messages)

    def _start_runner(self) -> Channel:
        arguments = [self.kind, str(self.files.home.root), str(self.grace)]
        with os.fdopen(create(str(self.files.home.engine_log), os.O_WRONLY | os.O_APPEND), "ab") as log:
            ours, theirs = socket.socketpair()
            try:
                with theirs:
                    process = subprocess.Popen(
                        # With -P and this directory, a user's file cannot replace a module.
                        [sys.executable, "-P", "-m", "dawnline.execution.runner_main", *arguments],
                        cwd="/",
                        env=inherited_environment() | {LIMIT_VARIABLE.encode(): b"%d" % (log_limit() // 2**20)},
                        stdin=theirs.fileno(),
                        stdout=log,
                        stderr=log,
                        start_new_session=True,
                    )
            except OSError:
                ours.close()
                raise
        runner, name = Channel(ours), f"{self.kind} runner"
        self._listener = threading.Thread(target=self._listen, args=(runner, process), name=name, daemon=True)
        self._listener.start()
        return runner

    def _listen(self, runner: Channel, process: cleanup.ChildProcess) -> None:
        while (messages := runner.receive()) is not None:
            for message in messages:
                self._received(message)
        runner.close()
        self._exited(runner, process.wait())

    def _report_if_running(self, message: RunnerMessage) -> None:
        if runner := self._runner:
            runner.send([message])

    def _received(self, message: RunnerMessage) -> None:
        verb, number, content = message
        if verb == "ended":
            self._ended(number, content)
            return
        if verb == "waiting":
            wait = LockWait(*content)
            if pending := self._pending.get(number):
                pending.is_waiting = wait.is_waiting
                self.report_wait(number, wait)
            return
        with self._lock:
            future = self._queries.pop(number, None)
            self._restart_idle_timer()
        if future is None:
            return
        if verb == "rows":
            future.set_result(content)
        else:
            future.set_exception(InputError(content))

    def _ended(self, attempt: int, result: Result) -> None:
        with self._lock:
            awaited = self._pending.pop(attempt, None) is not None and not self._closed
            self._restart_idle_timer()
        if awaited:
            self.report(attempt, result)

    def _restart_idle_timer(self) -> None:
        if self.linger is not None and not (self._pending or self._queries):
            if self._idle_timer is not None:
                self._idle_timer.cancel()
            self._idle_timer = threading.Timer(self.linger, self._stop_if_idle)
            self._idle_timer.daemon = True
            self._idle_timer.start()

    def _stop_if_idle(self) -> None:
        with self._lock:
            if self._runner is not None and not (self._pending or self._queries):
                self._runner.hang_up()
                self._runner = None

    def _exited(self, runner: Channel, status: int) -> None:
        with self._lock:
            if runner is not self._runner:  # The runner was told to exit.
                return
            self._runner = None
            suspects = self._take_suspects() if self.isolate else []
            self._replace_runner(f"the {self.kind} runner died (status {status}); see {self.files.home.engine_log}")
        if self.isolate:
            self.isolate(suspects)

    def _take_suspects(self) -> list[tuple[int, Job]]:
        """Marks the jobs that shared the dead runner, which may restart. Returns those that must restart alone.

        Plain SQL first gets one more try in this runner, since alone it would lock other tasks out of its DuckDB file.
        """
        was_shared = sum(not each.is_waiting for each in self._pending.values()) + len(self._queries) > 1
        suspects: list[tuple[int, Job]] = []
        for attempt, pending in list(self._pending.items()):
            assert pending.job["kind"] != "process"
            job = pending.job = pending.job.copy()
            job["shared_a_crash"] = was_shared or pending.is_waiting
            if was_shared and not pending.is_waiting and (pending.dead_runners or may_use_much_memory(job)):
                suspects.append((attempt, self._pending.pop(attempt).job))
        return suspects

    def _replace_runner(self, cause: str) -> None:
        """Starts a new runner only for unfinished jobs, and only a few times for each, so there is no crash loop."""
        self._fail_queries(cause)  # A query is not sent again, because it may have written.
        self._refusal.cause = cause
        messages: list[RunnerMessage] = []
        for attempt, pending in list(self._pending.items()):
            pending.dead_runners += not pending.is_waiting
            pending.is_waiting = False
            if pending.dead_runners < MAX_RUNNERS_PER_JOB:
                messages.append(["start", attempt, pending.job])
            elif pending.dead_runners == MAX_RUNNERS_PER_JOB:
                self._given_up.start(attempt, pending.job)
        if messages:
            self._send(messages)

    def _fail_queries(self, cause: str) -> None:
        while self._queries:
            _, future = self._queries.popitem()
            future.set_exception(InputError(f"the query has no answer, because {cause}"))
