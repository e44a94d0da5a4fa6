"""The engine: take a batch of events, apply the core, commit once, and only then start tasks and answer."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection
from sqlalchemy import Engine as Database
from sqlalchemy.exc import OperationalError

from dawnline.core.rules.workflows.timer import LATE
from dawnline.core.scheduler import Scheduler
from dawnline.core.state.history import Changes
from dawnline.core.state.instances import Attempt
from dawnline.core.state.limits import LOCAL
from dawnline.engine.loop.clock import SteadyClock
from dawnline.engine.loop.counters import EngineCounters
from dawnline.engine.loop.disk_monitor import DiskMonitor
from dawnline.engine.loop.job_builder import JobBuilder
from dawnline.engine.loop.job_secrets import JobSecrets
from dawnline.engine.loop.leadership import Leadership, NotLeadingError
from dawnline.engine.loop.recovery import recover
from dawnline.engine.loop.shared_catalog import SharedCatalog
from dawnline.engine.loop.worker_pool import WorkerPool
from dawnline.errors import InputError, UnavailableError
from dawnline.execution.executors.broker import OfferSender
from dawnline.execution.executors.local import LocalExecutor
from dawnline.home import Home
from dawnline.model.definitions.space import DEFAULT_QUEUE, WAREHOUSE, WAREHOUSE_IS_NOT_SHARED
from dawnline.model.jobs import Job, LockWait, Result
from dawnline.store.database import first_line, for_writing
from dawnline.store.scheduler.history import StoredHistory
from dawnline.store.scheduler.publishing import read_blob
from dawnline.store.schema.statements import Cursor
from dawnline.tasks.registry import task_type

T = TypeVar("T")
log = logging.getLogger(__name__)

_LONGEST_SLEEP = 1.0
"""Alarms are set by the wall clock, which may jump while the engine sleeps."""
_PAUSE_AFTER_FAULT = 1.0
_BEHIND = (
    "the clock is %.0f s earlier than the timer has already been, and no slot fires twice; if the clock is right, "
    "`dawnline timer off` and `timer on` start a workflow's timer from now"
)
_OUTAGE = "no new work starts until the state database can be written again; then it goes on by itself"


class Batch(NamedTuple):
    """What a command works with. One that refuses, by raising `InputError`, must do so before it changes anything."""

    core: Scheduler
    connection: Connection
    now: float
    worker_pool: WorkerPool
    maker: JobBuilder
    lack_of_room: str | None


class _Ended(NamedTuple):
    attempt: int
    result: Result


class _Waits(NamedTuple):
    attempt: int
    wait: LockWait


class _Command(NamedTuple):
    apply: Callable[[Batch], Any]
    reply: Future[Any]
    only_looks: bool


_Message = _Ended | _Waits | _Command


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
        self.catalog = SharedCatalog()
        self.tally = EngineCounters(self.catalog)
        self.fault: str | None = None
        """Why the last batch failed, if it did."""
        self.lack_of_room: str | None = None
        """What to tell a user while the disk is too full for new work."""
        self.is_idle = False
        """Whether nothing would go on without a timer or an operator."""
        self.changed_at = time.time()
        """When a batch last changed anything."""
        self.operation_ended = threading.Condition()
        self._home = home
        self._disk = disk or DiskMonitor(home, None, keeps_reserve=False)
        self._database = database
        self._loaded: Callable[[], None] = lambda: None
        self._inbox: SimpleQueue[_Message | None] = SimpleQueue()
        self._accepting = threading.Lock()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="engine")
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
        self.tally.start()
        self._thread.start()
        self.leadership.start(partial(self._inbox.put, None))
        self._inbox.put(None)
        with suppress(NotLeadingError):
            self.call(lambda _: None)

    def stop(self) -> None:
        """Running attempts go on, and the next engine collects their results."""
        with self._accepting:
            self._stopping = True
            self._inbox.put(None)
        self._thread.join()
        self.leadership.stop()
        self.executor.close()
        self.tally.stop()

    def call(self, command: Callable[[Batch], T]) -> T:
        """Apply a command on the engine's thread. When this returns, what it changed is on disk."""
        return self._ask(command, only_looks=False)

    def look(self, question: Callable[[Batch], T]) -> T:
        """The same for what changes nothing. It is answered from what is committed, ahead of its batch's work."""
        return self._ask(question, only_looks=True)

    def _ask(self, command: Callable[[Batch], T], *, only_looks: bool) -> T:
        reply: Future[T] = Future()
        with self._accepting:
            if self._stopping:
                raise UnavailableError("the engine is stopping; try again")
            if not self.leads:
                raise NotLeadingError
            self._inbox.put(_Command(command, reply, only_looks))
        return reply.result()

    def _run(self) -> None:
        while not self._stopping:
            try:
                if (term := self.leadership.term) is None:
                    self._stand_by()
                else:
                    with for_writing(self._database).connect() as connection:
                        self._serve(connection, term)
            except Exception as error:
                self.catalog.withdraw()
                self._note_fault(error)
                _refuse(self._take(0), error, self.lack_of_room)
                time.sleep(_PAUSE_AFTER_FAULT)
        _refuse(self._take(0), UnavailableError("the engine is stopping; try again"))

    def _note_fault(self, error: Exception) -> None:
        """An outage is logged as it begins, and not with each try."""
        if isinstance(error, NotLeadingError):
            return
        self.tally.faults += 1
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
            log.warning("the state is within reach again, and work goes on", extra={"event": "state_available"})

    def _check_disk(self) -> None:
        """One of several servers runs no tasks, and has no state, on its own disk."""
        self.lack_of_room = None if self.leadership.is_shared else self._disk.check()

    def _stand_by(self) -> None:
        """Keep the workflows compiled, which is most of what taking over would cost."""
        self.is_idle = not self.timer
        messages = self._take(_LONGEST_SLEEP)
        if self.leads:
            for message in messages:
                self._inbox.put(message)
            return
        _refuse(messages, NotLeadingError())
        with self._database.begin() as connection:
            self.catalog.read(connection)
        self._note_success()

    def _serve(self, connection: Connection, term: int) -> None:
        history, cursor = StoredHistory(connection, task_type, self.catalog.latest), Cursor(connection)
        with connection.begin():
            self.leadership.take_charge(connection, term)
            clock = SteadyClock()
            core = Scheduler(history, self.workers, clock.now)
        for space in list(core.state.spaces.values()):
            core.configure(space.for_environment(self.environment))
        self.catalog.publish(core.state.catalog)
        if self.timer:
            core.start_timer()
        if (behind := core.state.clock.latest - clock.now) > LATE:
            log.warning(_BEHIND, behind, extra={"event": "clock_behind"})
        job_secrets = JobSecrets(self._home, connection, core.state.spaces, self.catalog)
        maker = JobBuilder(self._home, partial(read_blob, connection), job_secrets)
        worker_pool = WorkerPool(core, maker, time.monotonic())
        self.executor.forget_all_but(core.state.attempts)
        messages: list[_Message] = [_Ended(*ended) for ended in recover(core, self.executor)]
        self._loaded()
        while True:
            self._check_disk()
            try:
                with connection.begin():
                    self.leadership.fence(cursor, term)
                    jumped = clock.advance()
                    core.begin(clock.now, jumped=jumped)
                    worker_pool.advance(time.monotonic())
                    batch = Batch(core, connection, core.state.now, worker_pool, maker, self.lack_of_room)
                    for message in filter(_only_looks, messages):
                        self._apply(message, batch)()
                    replies = [self._apply(message, batch) for message in filterfalse(_only_looks, messages)]
                    default_queue = DEFAULT_QUEUE if self.leadership.is_shared else LOCAL
                    workers = {**worker_pool.review(is_reachable=self.timer), LOCAL: self.workers}
                    core.set_workers({} if self.lack_of_room else workers, default_queue)
                    changes = core.finish()
                    jobs, unmade = self._make_jobs(core, changes.starts, maker)
                    history.save(changes, core.state.counters)
            except Exception as error:
                _refuse(messages, error, self.lack_of_room)
                raise
            self._note_success()
            # Commit first: a crash after a spawn must find its attempt, and an answer means that it is on disk.
            try:
                self._take_effect(changes, jobs, worker_pool)
            finally:
                self._announce(core, changes, replies)
            if self._stopping:
                return
            self.is_idle = not self.timer and core.is_idle and not (self.lack_of_room and core.state.active)
            due = clock.now if unmade else core.next_batch
            messages = unmade + self._take(_LONGEST_SLEEP if due is None else min(clock.until(due), _LONGEST_SLEEP))

    def _take(self, timeout: float) -> list[_Message]:
        """All that is in the inbox, waiting that long for the first message."""
        try:
            messages = [self._inbox.get(timeout=max(timeout, 0))]
        except Empty:
            return []
        messages += (self._inbox.get() for _ in range(self._inbox.qsize()))
        return [message for message in messages if message is not None]

    def _apply(self, message: _Message, batch: Batch) -> Callable[[], None]:
        """Returns what to do about the message once the batch is committed."""
        if isinstance(message, _Ended):
            batch.core.attempt_ended(*message)
            return partial(self.executor.forget, [message.attempt])
        if isinstance(message, _Waits):
            batch.core.attempt_waits(*message)
            return lambda: None
        try:
            return partial(message.reply.set_result, message.apply(batch))
        except InputError as refusal:
            return partial(message.reply.set_exception, refusal)

    def _make_jobs(
        self, core: Scheduler, attempts: list[Attempt], maker: JobBuilder
    ) -> tuple[list[tuple[int, Job]], list[_Message]]:
        """The jobs for this machine, and the failures of those attempts of which none can be made."""
        jobs: list[tuple[int, Job]] = []
        failures: list[_Message] = []
        for attempt in (each for each in attempts if each.queue == LOCAL):
            is_new, attempt.worker = not attempt.worker, self.executor.name
            space = core.state.spaces[attempt.task.instance.version.name.space]
            try:
                if is_new and self.leadership.is_shared and WAREHOUSE in attempt.task.node.spec.connections:
                    raise InputError(WAREHOUSE_IS_NOT_SHARED)
                jobs.append((attempt.id, maker.job(attempt, space)))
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
                self._inbox.put(None)  # The fleet ends it in the next batch.
        if jobs:
            self.executor.start(jobs)
        for look in changes.superseded:
            self._home.log(look).unlink(missing_ok=True)
        if self.sender:
            self.sender.send(offers)

    def _announce(self, core: Scheduler, changes: Changes, replies: list[Callable[[], None]]) -> None:
        if changes.alters_catalog:
            self.catalog.publish(core.state.catalog)
        self.tally.committed(changes.events, core.state.now)
        if changes.tasks or changes.events or changes.instances or changes.operations or changes.attempts:
            self.changed_at = core.state.now
        for reply in replies:
            reply()
        if any(operation.ended is not None for operation in changes.operations):
            with self.operation_ended:
                self.operation_ended.notify_all()


def _only_looks(message: _Message) -> bool:
    return isinstance(message, _Command) and message.only_looks


def _refuse(messages: list[_Message], cause: Exception, lack_of_room: str | None = None) -> None:
    """Results that are dropped here are still on disk, where recovery finds them."""
    if not isinstance(cause, UnavailableError):
        # A connection that breaks during a commit leaves it unknown.
        verdict = "may not have carried" if getattr(cause, "connection_invalidated", False) else "did not carry"
        problem = f"the engine {verdict} out the request: {first_line(cause)}"
        if isinstance(cause, OperationalError):
            problem += f"\n{lack_of_room or _OUTAGE}"
        cause = UnavailableError(problem)
    for message in messages:
        if isinstance(message, _Command) and not message.reply.done():
            message.reply.set_exception(cause)
