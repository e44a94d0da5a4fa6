"""The engine's thread. It takes a batch of events, applies them, commits once, and then starts tasks and replies."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection
from sqlalchemy import Engine as Database
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from dawnline.core.rules.workflows.timer import LATE
from dawnline.core.scheduler import Scheduler
from dawnline.core.state.history import Changes
from dawnline.core.state.instances import Attempt
from dawnline.core.state.states import LOCAL
from dawnline.core.state.workflows import Catalog
from dawnline.engine.loop.batch import Batch, BatchView, EngineCommand, EngineQuery
from dawnline.engine.loop.counters import EngineCounters
from dawnline.engine.loop.job_builder import JobBuilder
from dawnline.engine.loop.leadership import Leadership, NotLeadingError
from dawnline.engine.loop.monitors import DiskMonitor, SteadyClock
from dawnline.engine.loop.recovery import recover
from dawnline.engine.loop.shared_catalog import SharedCatalog
from dawnline.engine.loop.transaction import Transaction
from dawnline.engine.loop.worker_pool import WorkerPool
from dawnline.errors import InputError, UnavailableError
from dawnline.execution.executors.broker import OfferSender
from dawnline.execution.executors.local import LocalExecutor
from dawnline.home import Home
from dawnline.messages import Message
from dawnline.model.definitions.space import DEFAULT_QUEUE, WAREHOUSE
from dawnline.model.jobs import Job, LockWait, Result
from dawnline.store.database import first_line, for_writing
from dawnline.store.scheduler.history import StoredHistory
from dawnline.store.schema.statements import Cursor
from dawnline.tasks.registry import task_type

T = TypeVar("T")
_Work = EngineQuery[T] | EngineCommand[T] | Callable[[Transaction], T]
log = logging.getLogger(__name__)

_LONGEST_SLEEP = 1.0
"""Alarms are set by the wall clock, which may jump while the engine sleeps."""
_PAUSE_AFTER_FAULT = 1.0
_CLOCK_BEHIND = (
    "the clock is %.0f s earlier than the timer has already been, and no slot fires twice; if the clock is right, "
    "`dawnline timer off` and `timer on` start a workflow's timer from now"
)


class _Ended(NamedTuple):
    attempt: int
    result: Result


class _Waits(NamedTuple):
    attempt: int
    wait: LockWait


class _Request(NamedTuple):
    work: _Work[Any]
    reply: Future[Any]


_Input = _Ended | _Waits | _Request


class _RequestFailedError(Exception):
    """A request has raised, and may have left the batch half changed."""

    def __init__(self, request: _Request, cause: Exception) -> None:
        self.request, self.cause = request, cause


class _CopyCatalog(EngineQuery[Catalog]):
    def read(self, view: BatchView) -> Catalog:
        return view.state.catalog.copy()


class Engine:
    def __init__(
        self,
        home: Home,
        database: Database,
        leadership: Leadership,
        *,
        workers: int,
        timer: bool,
        environment: str | None,
        broker: str | None,
        disk: DiskMonitor | None = None,
    ) -> None:
        self.leadership = leadership
        self.workers = workers
        self.timer = timer
        self.environment = environment
        self.sender = OfferSender(broker) if broker else None
        self._catalog = SharedCatalog()
        self._timer_copy: tuple[Catalog | None, float, Catalog] = None, 0, Catalog()
        """The published catalog and the time at which the engine's own catalog was last copied, and the copy."""
        self.counters = EngineCounters(self._catalog)
        self.fault: str | None = None
        """Why the last batch failed, if it did."""
        self.disk_problem: str | None = None
        """The message for users while the disk is too full for new work."""
        self.is_idle = False
        """Whether no work can proceed without a timer or an operator."""
        self.changed_at = time.time()
        """When a batch last changed anything."""
        self.operation_ended = threading.Condition()
        self._home = home
        self._disk = disk or DiskMonitor(home, None, keeps_reserve=False)
        self._database = database
        self._inbox: SimpleQueue[_Input | None] = SimpleQueue()
        self._retries: list[_Input] = []
        """The other requests of a batch that one request made fail. They go first in the next batch."""
        self._loaded: Callable[[], None] = lambda: None
        self._thread = threading.Thread(target=self._run, name="engine")
        self._accepting = threading.Lock()
        self._stopping = False
        self.executor = LocalExecutor(
            home,
            lambda attempt, result: self._inbox.put(_Ended(attempt, result)),
            report_wait=lambda attempt, wait: self._inbox.put(_Waits(attempt, wait)),
        )

    @property
    def leads(self) -> bool:
        return self.leadership.term is not None

    def start(self, loaded: Callable[[], None]) -> None:
        """Returns once the stored state is in memory. The engine's thread calls `loaded` after every loading."""
        self._loaded = loaded
        self.counters.start()
        self._thread.start()
        self.leadership.start(partial(self._inbox.put, None))
        self._inbox.put(None)
        with suppress(NotLeadingError):
            self.flush()

    def stop(self) -> None:
        """Running attempts go on, and the next engine collects their results."""
        with self._accepting:
            self._stopping = True
            self._inbox.put(None)
        self._thread.join()
        self.leadership.stop()
        self.executor.close()
        self.counters.stop()

    def ask(self, query: EngineQuery[T]) -> T:
        return self._send(query)

    def execute(self, command: EngineCommand[T]) -> T:
        """Returns after the command's changes are committed."""
        return self._send(command)

    def write(self, change: Callable[[Transaction], T]) -> T:
        """Like `execute`, for tables that the scheduler does not keep in memory. `change` may be run again."""
        return self._send(change)

    def flush(self) -> None:
        """Returns after all that has happened so far is committed."""
        self.write(lambda _: None)

    def catalog(self, connection: Connection | None = None, *, timer_lag: float | None = None) -> Catalog:
        """Returns the committed workflows. A server that does not lead needs `connection` to see the latest changes.

        Each workflow's timer position and earliest instance change too often to be kept up to date here. A caller that
        needs them gives `timer_lag`, their maximum age in seconds. The engine may then have to copy every workflow.
        """
        latest = self._catalog.read(connection) if connection else self._catalog.latest
        if timer_lag is None:
            return latest
        published, copied_at, copy = self._timer_copy
        if published is not latest or time.monotonic() - copied_at >= timer_lag:
            self._timer_copy = _, _, copy = latest, time.monotonic(), self.ask(_CopyCatalog())
        return copy

    def _send(self, work: _Work[T]) -> T:
        reply: Future[T] = Future()
        with self._accepting:
            if self._stopping:
                raise UnavailableError(Message("engine.stopping"))
            if not self.leads:
                raise NotLeadingError
            self._inbox.put(_Request(work, reply))
        return reply.result()

    def _run(self) -> None:
        while not self._stopping:
            try:
                if (term := self.leadership.term) is None:
                    self._stand_by()
                else:
                    with for_writing(self._database).connect() as connection:
                        self._serve(connection, term)
            except _RequestFailedError as failure:
                self._note_fault(failure.cause)
                _refuse([failure.request], failure.cause, self.disk_problem)
            except Exception as error:
                self._note_fault(error)
                _refuse(self._take(0), error, self.disk_problem)
                time.sleep(_PAUSE_AFTER_FAULT)
        _refuse(self._take(0), UnavailableError(Message("engine.stopping")))

    def _note_fault(self, error: Exception) -> None:
        """An outage is logged once, when it begins."""
        self._catalog.withdraw()
        if isinstance(error, NotLeadingError):
            return
        self.counters.faults += 1
        if not isinstance(error, OperationalError | UnavailableError | InputError):
            log.error("a batch failed; none of its effects happened, and memory is rebuilt", exc_info=error)
        elif self.fault is None:
            message = "the state cannot be read or written, so no new work starts until it can: %s"
            log.error(message, first_line(error), extra={"event": "state_unavailable"})
        self.fault = first_line(error)
        self._check_disk()

    def _note_success(self) -> None:
        if self.fault is not None:
            self.fault = None
            log.warning("the state is available again, and work continues", extra={"event": "state_available"})

    def _check_disk(self) -> None:
        """A server in a cluster keeps no state on its own disk and runs no tasks, so its disk is not checked."""
        self.disk_problem = None if self.leadership.is_shared else self._disk.check()

    def _stand_by(self) -> None:
        """Keeps the workflows compiled, because compiling them is the slowest part of taking over."""
        self.is_idle = not self.timer
        messages = self._take(_LONGEST_SLEEP)
        if self.leads:
            for message in messages:
                self._inbox.put(message)
            return
        _refuse(messages, NotLeadingError())
        with self._database.begin() as connection:
            self._catalog.read(connection)
        self._note_success()

    def _serve(self, connection: Connection, term: int) -> None:
        history, cursor = StoredHistory(connection, task_type, self._catalog.latest), Cursor(connection)
        with connection.begin():
            self.leadership.take_over(connection, term)
            clock = SteadyClock()
            core = Scheduler(history, self.workers, clock.now)
        for space in list(core.state.spaces.values()):
            core.configure(space.for_environment(self.environment))
        self._catalog.publish(core.state.catalog)
        if self.timer:
            core.start_timer()
        if (behind := core.state.clock.latest - clock.now) > LATE:
            log.warning(_CLOCK_BEHIND, behind, extra={"event": "clock_behind"})
        job_builder = JobBuilder(self._home, connection, core.state.spaces, self._catalog)
        worker_pool = WorkerPool(core, job_builder, time.monotonic())
        self.executor.forget_all_but(core.state.attempts)
        messages: list[_Input] = [_Ended(*ended) for ended in recover(core, self.executor)]
        self._loaded()
        while True:
            self._check_disk()
            try:
                with connection.begin():
                    self.leadership.fence(cursor, term)
                    jumped = clock.advance()
                    core.begin(clock.now, jumped=jumped)
                    worker_pool.advance(time.monotonic())
                    view = core.state, connection, worker_pool, self.disk_problem, lambda: core.next_batch == clock.now
                    replies = self._apply_all(messages, Batch(*view, core, job_builder))
                    default_queue = DEFAULT_QUEUE if self.leadership.is_shared else LOCAL
                    workers = {**worker_pool.review(is_reachable=self.timer), LOCAL: self.workers}
                    core.set_workers({} if self.disk_problem else workers, default_queue)
                    changes = core.finish()
                    jobs, failures = self._make_jobs(core, changes.starts, job_builder)
                    history.save(changes, core.state.counters)
            except _RequestFailedError as failure:
                # Results of attempts are not kept: they are on disk, where recovery finds them.
                others = (each for each in messages if isinstance(each, _Request) and each is not failure.request)
                self._retries = [each for each in others if not each.reply.done()]
                raise
            except Exception as error:
                _refuse(messages, error, self.disk_problem)
                raise
            self._note_success()
            # Commit first: a crash after a spawn must find its attempt, and an answer means that it is on disk.
            try:
                self._take_effect(changes, jobs, worker_pool)
            finally:
                self._announce(core, changes, replies)
            if self._stopping:
                return
            self.is_idle = not self.timer and core.is_idle and not (self.disk_problem and core.state.active)
            due = clock.now if failures else core.next_batch
            messages = failures + self._take(_LONGEST_SLEEP if due is None else min(clock.until(due), _LONGEST_SLEEP))

    def _take(self, timeout: float) -> list[_Input]:
        """Empties the inbox. Waits up to `timeout` seconds if there is nothing to do."""
        messages: list[_Input | None] = [*self._retries]
        self._retries = []
        with suppress(Empty):
            messages.append(self._inbox.get(timeout=0 if messages else max(timeout, 0)))
        messages += (self._inbox.get() for _ in range(self._inbox.qsize()))
        return [message for message in messages if message is not None]

    def _apply_all(self, messages: list[_Input], batch: Batch) -> list[Callable[[], None]]:
        """Answers the queries, and then applies the rest in order. Returns what to do after the commit."""
        for message in messages:
            if isinstance(message, _Request) and isinstance(message.work, EngineQuery):
                _handle(message, batch)()
        replies: list[Callable[[], None]] = []
        for message in messages:
            if isinstance(message, _Ended):
                batch.core.attempt_ended(*message)
                replies.append(partial(self.executor.forget, [message.attempt]))
            elif isinstance(message, _Waits):
                batch.core.attempt_waits(*message)
            elif not isinstance(message.work, EngineQuery):
                replies.append(_handle(message, batch))
        return replies

    def _make_jobs(
        self, core: Scheduler, attempts: list[Attempt], job_builder: JobBuilder
    ) -> tuple[list[tuple[int, Job]], list[_Input]]:
        """Returns the jobs for this machine, and a failure for each attempt whose job cannot be built."""
        jobs: list[tuple[int, Job]] = []
        failures: list[_Input] = []
        for attempt in (each for each in attempts if each.queue == LOCAL):
            is_new, attempt.worker = not attempt.worker, self.executor.name
            try:
                if is_new and self.leadership.is_shared and WAREHOUSE in attempt.task.node.spec.connections:
                    raise InputError(Message("engine.warehouse_not_shared"))
                jobs.append((attempt.id, job_builder.job(attempt)))
            except InputError as error:
                failures.append(_Ended(attempt.id, Result(outcome="error", ended=core.state.now, message=str(error))))
        return jobs, failures

    def _take_effect(self, changes: Changes, jobs: list[tuple[int, Job]], worker_pool: WorkerPool) -> None:
        offers = worker_pool.offer(attempt for attempt in changes.starts if attempt.queue != LOCAL)
        if jobs or offers:
            self.leadership.confirm()
        for attempt in changes.kills:
            if attempt.queue == LOCAL:
                self.executor.kill(attempt.id)
            elif attempt.is_unclaimed:
                self._inbox.put(None)  # The worker pool ends it in the next batch.
        if jobs:
            self.executor.start(jobs)
        for poll in changes.superseded:
            self._home.log(poll).unlink(missing_ok=True)
        if self.sender:
            self.sender.send(offers)

    def _announce(self, core: Scheduler, changes: Changes, replies: list[Callable[[], None]]) -> None:
        if changes.alters_catalog:
            self._catalog.publish(core.state.catalog)
        self.counters.committed(changes.events, core.state.now)
        if changes.tasks or changes.events or changes.instances or changes.operations or changes.attempts:
            self.changed_at = core.state.now
        for reply in replies:
            reply()
        if any(operation.ended is not None for operation in changes.operations):
            with self.operation_ended:
                self.operation_ended.notify_all()


def _handle(request: _Request, batch: Batch) -> Callable[[], None]:
    """Runs one request, and returns the function that sends its reply."""
    work, has_changed_state = request.work, False
    try:
        if isinstance(work, EngineQuery):
            result = work.read(batch)
        elif isinstance(work, EngineCommand):
            work.validate(batch)
            has_changed_state = True
            result = work.apply(batch)
        else:
            result = batch.write(work)  # Needs no validation, because a savepoint undoes a change that fails.
    except Exception as error:
        # After a database error the transaction may be unusable, even if the request only read.
        if has_changed_state or isinstance(error, SQLAlchemyError):
            raise _RequestFailedError(request, error) from error
        if not isinstance(error, InputError | UnavailableError):
            log.exception("a request to the engine failed, and changed nothing")
        return partial(request.reply.set_exception, error if isinstance(error, InputError) else _unavailable(error))
    return partial(request.reply.set_result, result)


def _refuse(messages: list[_Input], cause: Exception, disk_problem: str | None = None) -> None:
    """Fails the requests. The results of attempts that are dropped here are on disk, where recovery finds them."""
    for message in messages:
        if isinstance(message, _Request) and not message.reply.done():
            message.reply.set_exception(_unavailable(cause, disk_problem))


def _unavailable(cause: Exception, disk_problem: str | None = None) -> UnavailableError:
    if isinstance(cause, UnavailableError):
        return cause
    # If the connection broke during a commit, nobody knows whether the commit succeeded.
    if getattr(cause, "connection_invalidated", False):
        problem = Message("engine.outcome_unknown", cause=first_line(cause))
    else:
        problem = Message("engine.request_failed", cause=first_line(cause))
    if isinstance(cause, OperationalError):
        problem += "\n" + (disk_problem or Message("engine.database_outage"))
    return UnavailableError(problem)
