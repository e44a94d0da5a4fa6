"""Tracks remote workers: which are alive, which attempts each is offered, and which it has claimed.

Only claims are stored. After a restart, the rest is learnt from the reports of the first second.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from dawnline.connectors.registry import reaches_server
from dawnline.core.scheduler import Scheduler
from dawnline.core.state.instances import Attempt
from dawnline.engine.loop.job_builder import JobBuilder
from dawnline.engine.loop.recovery import writes
from dawnline.errors import InputError
from dawnline.execution.executors.broker import Offer
from dawnline.execution.executors.local import GRACE_SECONDS
from dawnline.execution.runner.cleanup import ON_KILL_GRACE_PERIODS
from dawnline.messages import Message
from dawnline.model.jobs import Result, RowCounts
from dawnline.model.worker_protocol import (
    AttemptEnd,
    Instruction,
    Instructions,
    WorkerIdentity,
    WorkerRef,
    WorkerReport,
)

RESEND_SECONDS = 3
SILENCE_SECONDS = 5
"""A worker that has not reported for this long is offered nothing."""
STOPPING_SECONDS = 2 * GRACE_SECONDS
"""How long a worker that has run out of patience needs to stop a task: from TERM to KILL, and as long again."""
_LISTED_SECONDS = 600
_LONGEST_TICK = 2


@dataclass(eq=False)
class RemoteWorker:
    name: str
    queue: str
    heard: float
    id: str = ""
    slots: int = 0
    is_draining: bool = False
    misses_offers: bool = False
    held: dict[int, Attempt] = field(default_factory=dict)
    offered: dict[int, float] = field(default_factory=dict)
    """When each attempt was offered to it."""

    @property
    def room(self) -> int:
        return self.slots - self.busy - len(self.offered)

    @property
    def busy(self) -> int:
        return sum(attempt.holds_worker for attempt in self.held.values())


def worker_key(token: str, worker: WorkerRef) -> str:
    """The key includes the token's name, so that no other token can act for the worker."""
    return f"{worker.name} {hashlib.sha256(f'{token} {worker.id} {worker.queue}'.encode()).hexdigest()[:16]}"


class WorkerPool:
    def __init__(self, core: Scheduler, job_builder: JobBuilder, monotonic: float) -> None:
        self.workers: dict[str, RemoteWorker] = {}
        self._core = core
        self._job_builder = job_builder
        self._monotonic = monotonic
        self._clock = 0.0
        self._unclaimed: dict[int, Attempt] = {}
        for attempt in core.state.attempts.values():
            if attempt.is_unclaimed:
                self._unclaimed[attempt.id] = attempt
            elif attempt.queue:
                worker = RemoteWorker(attempt.worker.partition(" ")[0], attempt.queue, heard=0)
                self.workers.setdefault(attempt.worker, worker).held[attempt.id] = attempt

    def advance(self, monotonic: float) -> None:
        """Time in which the engine stood still is not a worker's silence."""
        self._clock += min(monotonic - self._monotonic, _LONGEST_TICK)
        self._monotonic = monotonic

    def silence(self, worker: RemoteWorker) -> float:
        return self._clock - worker.heard

    def is_silent(self, worker: RemoteWorker) -> bool:
        return not worker.slots or self.silence(worker) > SILENCE_SECONDS

    def is_available(self, worker: RemoteWorker) -> bool:
        return not worker.is_draining and not self.is_silent(worker)

    def report(self, key: str, report: WorkerReport) -> Instructions:
        identity = report.worker
        worker = self.workers.setdefault(key, RemoteWorker(identity.name, identity.queue, self._clock))
        worker.id, worker.slots, worker.heard = identity.id, identity.slots, self._clock
        worker.is_draining = report.state != "ready"
        for id_, progress in report.attempts.items():
            if progress.end and (attempt := worker.held.pop(id_, None)):
                self._core.attempt_ended(id_, _result(attempt, progress.end, self._core.state.now))
            elif progress.wait and id_ in worker.held:
                self._core.attempt_waits(id_, progress.wait)
        for id_ in report.claims:
            self._claim(key, worker, id_, identity.patience)
        instructions = {}
        for id_, attempt in list(worker.held.items()):
            if identity.patience > attempt.patience:  # It was restarted with more. The answer lets it use that.
                self._core.extend_patience(attempt, identity.patience)
            try:
                instructions[id_] = self._instruction(attempt, identity, is_new=id_ not in report.attempts)
            except InputError as error:
                self._end(worker.held.pop(id_), Result(outcome="error", ended=0, message=str(error)))
        if report.state == "leaving" and not worker.held:
            del self.workers[key]
        return Instructions(attempts=instructions)

    def retire(self, keys: Iterable[str]) -> None:
        """Forgets workers that were restarted in the same home. One that still reports uses a copy of that home."""
        for key in keys:
            if (worker := self.workers.get(key)) and self.silence(worker) > SILENCE_SECONDS:
                self.forget(key, Message("engine.worker_restarted", worker=worker.name))

    def forget(self, key: str, cause: str) -> None:
        """Removes a worker whose processes are known to be gone. `cause` begins the message of its lost attempts."""
        for attempt in self.workers.pop(key).held.values():
            self._give_up(attempt, cause)

    def review(self, *, is_reachable: bool) -> Counter[str]:
        """End the attempts that nobody else will, and return how many can run at once in each queue.

        Silence means nothing to an engine whose address workers do not know.
        """
        for attempt in [each for each in self._unclaimed.values() if each.stopping]:
            del self._unclaimed[attempt.id]
            self._end(attempt, Result(outcome="killed", ended=0, message=Message("engine.killed_unclaimed")))
        capacity: Counter[str] = Counter()
        for key, worker in list(self.workers.items()):
            if is_reachable and (silence := self.silence(worker)) > STOPPING_SECONDS:
                for attempt in [each for each in worker.held.values() if silence > _surely_stopped(each)]:
                    self._give_up(
                        worker.held.pop(attempt.id),
                        Message("engine.worker_silent", worker=worker.name, seconds=silence),
                    )
                if silence > _LISTED_SECONDS and not worker.held:
                    del self.workers[key]
            capacity[worker.queue] += max(
                worker.slots * self.is_available(worker), min(worker.busy, worker.slots or worker.busy)
            )
        return capacity

    def offer(self, started: Iterable[Attempt]) -> list[Offer]:
        """The messages to send: for these attempts, and again for those that nobody has claimed in time."""
        self._unclaimed.update((attempt.id, attempt) for attempt in started)
        under_way = {id_ for worker in self.workers.values() for id_ in self._standing_offers(worker)}
        offers = []
        for id_, attempt in self._unclaimed.items():
            if id_ not in under_way and (worker := self._choose(attempt.queue)):
                worker.offered[id_] = self._clock
                offers.append(Offer(worker.id, id_))
        return offers

    def _standing_offers(self, worker: RemoteWorker) -> Iterable[int]:
        for id_, sent in list(worker.offered.items()):
            if id_ not in self._unclaimed or not self.is_available(worker):
                del worker.offered[id_]
            elif self._clock - sent > RESEND_SECONDS:
                del worker.offered[id_]
                worker.misses_offers = True
        return worker.offered

    def _choose(self, queue: str) -> RemoteWorker | None:
        able = (each for each in self.workers.values() if each.queue == queue and self.is_available(each))
        with_room = (each for each in able if each.room > 0)
        return max(with_room, key=lambda each: (not each.misses_offers, each.room / each.slots), default=None)

    def _claim(self, key: str, worker: RemoteWorker, id_: int, patience: float) -> None:
        """The first claim wins, and is on disk before the worker hears of it."""
        worker.offered.pop(id_, None)
        worker.misses_offers = False
        attempt = self._unclaimed.get(id_)
        has_room = not worker.is_draining and worker.busy < worker.slots
        if attempt and has_room and attempt.queue == worker.queue and not attempt.stopping:
            worker.held[id_] = self._unclaimed.pop(id_)
            self._core.claim(attempt, key, patience)

    def _instruction(self, attempt: Attempt, worker: WorkerIdentity, *, is_new: bool) -> Instruction:
        space = self._core.state.spaces[attempt.task.instance.version.name.space]
        assignment = self._job_builder.assignment(attempt, space, worker.place) if is_new else None
        return Instruction(kill=attempt.stopping is not None, assignment=assignment)

    def _give_up(self, attempt: Attempt, cause: str) -> None:
        """A worker that has died or is cut off has stopped its processes, but perhaps not a database's statement."""
        space = self._core.state.spaces[attempt.task.instance.version.name.space]
        result = Result(outcome="lost", ended=0, message=Message("engine.result_unknown", cause=cause))
        if reaches_server(space, attempt.task.node.spec.connections):
            result["message"] += Message("engine.check_statement")
            result["may_be_running"] = True
        else:
            result["may_have_committed"] = writes(attempt)
        self._end(attempt, result)

    def _end(self, attempt: Attempt, result: Result) -> None:
        self._core.attempt_ended(attempt.id, {**result, "ended": self._core.state.now})


def _surely_stopped(attempt: Attempt) -> float:
    """Returns the seconds of silence after which the worker has stopped the attempt and run its cleanup."""
    on_kill = GRACE_SECONDS * ON_KILL_GRACE_PERIODS if attempt.task.node.spec.settings.get("on_kill") else 0
    return attempt.patience + STOPPING_SECONDS + on_kill


def _result(attempt: Attempt, end: AttemptEnd, now: float) -> Result:
    ended = now - end.ago
    if end.outcome == "killed" and attempt.stopping is None:
        message = Message("engine.stopped_by_worker")
        return Result(outcome="lost", ended=ended, message=message, may_have_committed=end.may_have_committed)
    outputs = {name: end.outputs[name] for name in attempt.task.node.spec.own_outputs if name in end.outputs}
    result = Result(outcome=end.outcome, ended=ended, message=end.message, error_output=end.error_output)
    result["outputs"], result["may_be_running"] = outputs, end.may_be_running
    result["may_have_committed"] = end.may_have_committed
    if end.rows is not None:
        result["rows"] = RowCounts(read=end.rows.read, written=end.rows.written, dirty=end.rows.dirty)
    if end.memo is not None:
        result["memo"] = end.memo
    return result if end.exit_code is None else {**result, "exit_code": end.exit_code}
