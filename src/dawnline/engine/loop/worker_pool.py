"""Tracks remote workers: which are alive, which attempts each is offered, and which it has claimed.

Only claims are stored. After a restart, the rest is learnt from the reports of the first second.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

from dawnline.core.scheduler import Scheduler
from dawnline.core.state.instances import Attempt
from dawnline.engine.loop.job_builder import JobBuilder
from dawnline.engine.loop.recovery import lost_result
from dawnline.errors import InputError
from dawnline.execution.executors.broker import Offer
from dawnline.execution.executors.local import GRACE_SECONDS
from dawnline.execution.runner.cleanup import ON_KILL_GRACE_PERIODS
from dawnline.messages import Message
from dawnline.model.jobs import Result
from dawnline.model.worker_protocol import AttemptEnd, Instruction, Instructions, WorkerRef, WorkerReport

RESEND_SECONDS = 3
SILENCE_SECONDS = 5
"""A worker that has not reported for this long is offered nothing."""
STOPPING_SECONDS = 2 * GRACE_SECONDS
"""How long a worker whose lease has expired needs to stop a task: twice the time from TERM to KILL."""
_LISTED_SECONDS = 600
_MAX_STEP_SECONDS = 2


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
    """When each attempt was offered to the worker."""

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
        """A pause of the engine does not count as a worker's silence."""
        self._clock += min(monotonic - self._monotonic, _MAX_STEP_SECONDS)
        self._monotonic = monotonic

    def silence(self, worker: RemoteWorker) -> float:
        return self._clock - worker.heard

    def is_silent(self, worker: RemoteWorker) -> bool:
        return not worker.slots or self.silence(worker) > SILENCE_SECONDS

    def is_available(self, worker: RemoteWorker) -> bool:
        return not worker.is_draining and not self.is_silent(worker)

    def report(self, key: str, report: WorkerReport) -> Instructions:
        identity, now = report.worker, self._core.state.now
        worker = self.workers.setdefault(key, RemoteWorker(identity.name, identity.queue, self._clock))
        worker.id, worker.slots, worker.heard = identity.id, identity.slots, self._clock
        worker.is_draining = report.state != "ready"
        for id_, progress in report.attempts.items():
            if progress.end and (attempt := worker.held.pop(id_, None)):
                self._core.attempt_ended(id_, _result(attempt, progress.end, now))
            elif progress.wait and id_ in worker.held:
                self._core.attempt_waits(id_, progress.wait)
        for id_ in report.claims:
            self._claim(key, worker, id_, identity.patience)
        instructions = {}
        for id_, attempt in list(worker.held.items()):
            if identity.patience > attempt.patience:  # The worker was restarted with a longer lease.
                self._core.extend_patience(attempt, identity.patience)
            try:
                assignment = None if id_ in report.attempts else self._job_builder.assignment(attempt, identity.place)
                instructions[id_] = Instruction(kill=attempt.stopping is not None, assignment=assignment)
            except InputError as error:
                del worker.held[id_]
                self._core.attempt_ended(id_, Result(outcome="error", ended=now, message=str(error)))
        if report.state == "leaving" and not worker.held:
            del self.workers[key]
        return Instructions(attempts=instructions)

    def retire(self, keys: Iterable[str]) -> None:
        """Forgets workers that were restarted in the same home. A worker that still reports has a copy of the home."""
        for key in keys:
            if (worker := self.workers.get(key)) and self.silence(worker) > SILENCE_SECONDS:
                self.forget(key, Message("engine.worker_restarted", worker=worker.name))

    def forget(self, key: str, cause: str) -> None:
        """Removes a worker whose processes are known to be gone. `cause` begins the message of its lost attempts."""
        for attempt in self.workers.pop(key).held.values():
            self._give_up(attempt, cause)

    def review(self, *, is_reachable: bool) -> Counter[str]:
        """Ends killed offers and the attempts of silent workers. Returns how many attempts each queue can run.

        Silence is ignored unless `is_reachable`, which says that workers know this engine's address.
        """
        for attempt in [each for each in self._unclaimed.values() if each.stopping]:
            del self._unclaimed[attempt.id]
            message = Message("engine.killed_unclaimed")
            self._core.attempt_ended(attempt.id, Result(outcome="killed", ended=self._core.state.now, message=message))
        capacity: Counter[str] = Counter()
        for key, worker in list(self.workers.items()):
            if is_reachable and (silence := self.silence(worker)) > STOPPING_SECONDS:
                for attempt in [each for each in worker.held.values() if silence > _seconds_to_stop(each)]:
                    cause = Message("engine.worker_silent", worker=worker.name, seconds=silence)
                    self._give_up(worker.held.pop(attempt.id), cause)
                if silence > _LISTED_SECONDS and not worker.held:
                    del self.workers[key]
            in_use = min(worker.busy, worker.slots or worker.busy)
            capacity[worker.queue] += worker.slots if self.is_available(worker) else in_use
        return capacity

    def offer(self, started: Iterable[Attempt]) -> list[Offer]:
        """Returns the offers to send: for the started attempts, and for those that were not claimed in time."""
        self._unclaimed.update((attempt.id, attempt) for attempt in started)
        for worker in self.workers.values():
            for id_, sent in list(worker.offered.items()):
                if id_ not in self._unclaimed or not self.is_available(worker):
                    del worker.offered[id_]
                elif self._clock - sent > RESEND_SECONDS:
                    del worker.offered[id_]
                    worker.misses_offers = True
        offers, offered = [], {id_ for worker in self.workers.values() for id_ in worker.offered}
        for id_, attempt in self._unclaimed.items():
            if id_ not in offered and (chosen := self._choose(attempt.queue)):
                chosen.offered[id_] = self._clock
                offers.append(Offer(chosen.id, id_))
        return offers

    def _choose(self, queue: str) -> RemoteWorker | None:
        able = (each for each in self.workers.values() if each.queue == queue and self.is_available(each))
        free = {each: count for each in able if (count := each.slots - each.busy - len(each.offered)) > 0}
        return max(free, key=lambda each: (not each.misses_offers, free[each] / each.slots), default=None)

    def _claim(self, key: str, worker: RemoteWorker, id_: int, patience: float) -> None:
        """The first claim wins, and is committed before the worker gets the answer."""
        worker.offered.pop(id_, None)
        worker.misses_offers = False
        attempt = self._unclaimed.get(id_)
        has_room = not worker.is_draining and worker.busy < worker.slots
        if attempt and has_room and attempt.queue == worker.queue and not attempt.stopping:
            worker.held[id_] = self._unclaimed.pop(id_)
            self._core.claim(attempt, key, patience)

    def _give_up(self, attempt: Attempt, cause: str) -> None:
        message = Message("engine.result_unknown", cause=cause)
        self._core.attempt_ended(attempt.id, lost_result(self._core, attempt, message))


def _seconds_to_stop(attempt: Attempt) -> float:
    """Returns the seconds of silence after which the worker has stopped the attempt and run its cleanup."""
    on_kill = GRACE_SECONDS * ON_KILL_GRACE_PERIODS if attempt.task.node.spec.settings.get("on_kill") else 0
    return attempt.patience + STOPPING_SECONDS + on_kill


def _result(attempt: Attempt, end: AttemptEnd, now: float) -> Result:
    ended = now - end.ago
    if end.outcome == "killed" and attempt.stopping is None:
        message = Message("engine.stopped_by_worker")
        return Result(outcome="lost", ended=ended, message=message, may_have_committed=end.may_have_committed)
    outputs = {name: end.outputs[name] for name in attempt.task.node.spec.own_outputs if name in end.outputs}
    return cast(Result, end.model_dump(exclude={"ago"}, exclude_none=True) | {"ended": ended, "outputs": outputs})
