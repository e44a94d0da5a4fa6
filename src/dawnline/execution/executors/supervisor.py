"""Keeps a runner of one kind going for as long as it has work, and remembers what to give its successor."""

import itertools
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass

from dawnline.connectors.base.rows import Rows
from dawnline.errors import InputError
from dawnline.execution.attempts.attempt import Report, ReportWait, RunningAttempt
from dawnline.execution.attempts.state_file import AttemptFiles
from dawnline.execution.executors.runner_process import RunnerProcess
from dawnline.execution.run_as import jobs as deputies
from dawnline.execution.runner import cleanup
from dawnline.execution.runner.attempt_registry import AttemptRegistry
from dawnline.execution.runner.channel import Message
from dawnline.execution.runner.job_traits import may_use_much_memory
from dawnline.model.jobs import Job, LockWait, Result, SqlQuery

MAX_RUNNERS_PER_JOB = 3

_EXIT_SECONDS = 5


@dataclass(frozen=True, slots=True)
class PendingQuery:
    future: Future[Rows]
    """Fails with `InputError`, also when the query is cancelled."""
    cancel: Callable[[], None]


@dataclass(slots=True)
class _Pending:
    job: Job
    dead_runners: int = 0
    is_waiting: bool = False
    """For a lock, so it has not made its runner die."""


class _Refusal:
    """Stands in for runners that keep dying. It runs nothing."""

    cause = ""

    def run(self, attempt: RunningAttempt, job: Job) -> None:
        attempt.finish(attempt.explained_failure(f"not started, because {self.cause}"))

    def interrupt(self, attempt: RunningAttempt) -> None:
        """Nothing runs."""


class Supervisor:
    """With `linger`, a runner is let go when it has had no work for that many seconds, and gives its memory back.

    `isolate` gives each job a runner of its own. It gets those that may have made a shared runner die.
    """

    def __init__(
        self,
        kind: str,
        files: AttemptFiles,
        report: Report,
        grace: float,
        linger: float | None,
        report_wait: ReportWait = lambda attempt, wait: None,
        isolate: Callable[[list[tuple[int, Job]]], None] | None = None,
    ) -> None:
        self._report_wait = report_wait
        self._isolate = isolate
        self._kind = kind
        self._linger = linger
        self._retirement: threading.Timer | None = None
        self._home = files.home
        self._report = report
        self._grace = grace
        self._lock = threading.RLock()
        self._link: RunnerProcess | None = None
        self._closed = False
        self._pending: dict[int, _Pending] = {}
        self._queries: dict[int, Future[Rows]] = {}
        self._query_numbers = itertools.count()
        self._refusal = _Refusal()
        recover = deputies.recover if kind == "run_as" else cleanup.recover
        # A job that is given up may be running under an earlier runner, so it gets the same decision as any other.
        self._given_up = AttemptRegistry(files, self._refusal, recover, self._ended, grace)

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
            messages: list[Message] = []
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
                self._tell_if_running(["kill", attempt])

    def query(self, query: SqlQuery) -> PendingQuery:
        future: Future[Rows] = Future()
        future.set_running_or_notify_cancel()  # Only the runner can tell whether a cancel came in time.
        with self._lock:
            number = next(self._query_numbers)
            self._queries[number] = future
            self._send([["query", number, query]])
        return PendingQuery(future, lambda: self._tell_if_running(["cancel", number]))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            link, self._link = self._link, None
            self._fail_queries("the engine is stopping")
            # An idle runner is waited for, so that the warehouse's file is free when the engine has stopped.
            wait = 0 if self._pending else _EXIT_SECONDS
        if link is not None:
            link.close(wait)

    def _send(self, messages: list[Message]) -> None:
        if self._closed:
            self._fail_queries("the engine is stopping")
            return
        if self._link is None:
            try:
                self._link = RunnerProcess(self._kind, self._home, self._grace, self._received, self._exited)
            except OSError as error:
                self._replace_runner(f"the {self._kind} runner cannot be started: {error}")
                return
        self._link.send(messages)

    def _tell_if_running(self, message: Message) -> None:
        if link := self._link:
            link.send([message])

    def _received(self, message: Message) -> None:
        verb, number, content = message
        if verb == "ended":
            self._ended(number, content)
            return
        if verb == "waiting":
            wait = LockWait(*content)
            if pending := self._pending.get(number):
                pending.is_waiting = wait.is_waiting
                self._report_wait(number, wait)
            return
        with self._lock:
            future = self._queries.pop(number, None)
            self._plan_retirement()
        if future is None:
            return
        if verb == "rows":
            future.set_result(content)
        else:
            future.set_exception(InputError(content))

    def _ended(self, attempt: int, result: Result) -> None:
        with self._lock:
            awaited = self._pending.pop(attempt, None) is not None and not self._closed
            self._plan_retirement()
        if awaited:
            self._report(attempt, result)

    def _plan_retirement(self) -> None:
        if self._linger is not None and not (self._pending or self._queries):
            if self._retirement is not None:
                self._retirement.cancel()
            self._retirement = threading.Timer(self._linger, self._retire)
            self._retirement.daemon = True
            self._retirement.start()

    def _retire(self) -> None:
        with self._lock:
            if self._link is not None and not (self._pending or self._queries):
                link, self._link = self._link, None
                link.close(0)

    def _exited(self, link: RunnerProcess, status: int) -> None:
        with self._lock:
            if link is not self._link:  # It was let go.
                return
            self._link = None
            suspects = self._take_suspects() if self._isolate else []
            self._replace_runner(f"the {self._kind} runner died (status {status}); see {self._home.engine_log}")
        if self._isolate:
            self._isolate(suspects)

    def _take_suspects(self) -> list[tuple[int, Job]]:
        """A job that was not alone in the dead runner may start again. Returns those that are to do so alone.

        Plain SQL first gets one more try in this runner, since alone it would keep all other tasks off its DuckDB file.
        """
        had_company = sum(not each.is_waiting for each in self._pending.values()) + len(self._queries) > 1
        suspects: list[tuple[int, Job]] = []
        for attempt, pending in list(self._pending.items()):
            assert pending.job["kind"] != "process"
            job = pending.job = pending.job.copy()
            job["shared_a_crash"] = had_company or pending.is_waiting
            if had_company and not pending.is_waiting and (pending.dead_runners or may_use_much_memory(job)):
                suspects.append((attempt, self._pending.pop(attempt).job))
        return suspects

    def _replace_runner(self, cause: str) -> None:
        """Only unfinished jobs call for another runner, and each only so often: there can be no hot loop."""
        self._fail_queries(cause)  # Not sent again, since one may have written.
        self._refusal.cause = cause
        messages: list[Message] = []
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
