"""Commands and queries for remote workers, and for the copies of files that attempts run from."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from dawnline.core.state.states import LimitKind
from dawnline.engine.loop.batch import Batch, BatchView, EngineCommand, EngineQuery
from dawnline.engine.loop.job_builder import files_digest
from dawnline.engine.loop.worker_pool import SILENCE_SECONDS, worker_key
from dawnline.errors import InputError, NotFoundError
from dawnline.execution.attempts.log_limit import log_limit
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.model.worker_protocol import Instructions, WorkerReport
from dawnline.store.scheduler import worker_logs

WorkerState = Literal["ready", "draining", "silent"]
TRASH_PREFIX = ".purged"


class TakeWorkerReport(EngineCommand[Instructions]):
    token_name: str
    report: WorkerReport

    def apply(self, batch: Batch) -> Instructions:
        pool, key = batch.worker_pool, worker_key(self.token_name, self.report.worker)
        held = worker.held if (worker := pool.workers.get(key)) else {}
        log_sizes = {
            id_: worker_logs.append(batch.connection, id_, progress.log.offset, progress.log.data, log_limit())
            for id_, progress in self.report.attempts.items()
            if progress.log and id_ in held
        }
        pool.retire(worker_key(self.token_name, each) for each in self.report.replaces)
        instructions = pool.report(key, self.report)
        for id_, instruction in instructions.attempts.items():
            instruction.logged = log_sizes.get(id_)
        return instructions


class ForgetWorker(EngineCommand[None]):
    name: str
    user: str

    def validate(self, view: BatchView) -> None:
        if all(each.name != self.name for each in view.worker_pool.workers.values()):
            raise NotFoundError(Message("engine.unknown_worker", name=quote(self.name)))
        if not self._silent_keys(view):
            raise InputError(Message("engine.worker_not_silent", name=quote(self.name)))

    def apply(self, batch: Batch) -> None:
        for key in self._silent_keys(batch):
            batch.worker_pool.forget(key, Message("engine.worker_forgotten", worker=self.name, user=self.user))

    def _silent_keys(self, view: BatchView) -> list[str]:
        pool = view.worker_pool
        return [key for key, it in pool.workers.items() if it.name == self.name and pool.silence(it) > SILENCE_SECONDS]


class FindQueueUsingFile(EngineQuery[str | None]):
    """Returns the attempt's queue, if the attempt runs on a worker and needs the file."""

    attempt_id: int
    digest: str

    def read(self, view: BatchView) -> str | None:
        attempt = view.state.attempts.get(self.attempt_id)
        if attempt and attempt.worker and self.digest in attempt.task.instance.version.definition.files.values():
            return attempt.queue or None
        return None


class QueueStatus(NamedTuple):
    name: str
    slots: int
    running: int
    waiting: int


class WorkerStatus(NamedTuple):
    id: str
    name: str
    queue: str
    state: WorkerState
    slots: int
    running: int
    silent_for: float
    misses_offers: bool


class ListWorkers(EngineQuery[tuple[list[QueueStatus], list[WorkerStatus]]]):
    def read(self, view: BatchView) -> tuple[list[QueueStatus], list[WorkerStatus]]:
        state, pool = view.state, view.worker_pool
        running = Counter(attempt.queue for attempt in state.attempts.values() if not attempt.is_unclaimed)
        waiting = Counter(attempt.queue for attempt in state.attempts.values() if attempt.is_unclaimed)
        waiting.update({str(limit.scope): count for limit, count in state.ready.count_parked(LimitKind.WORKERS)})
        workers = []
        for it in sorted(pool.workers.values(), key=lambda each: (each.queue, each.name)):
            status: WorkerState = "silent" if pool.is_silent(it) else "draining" if it.is_draining else "ready"
            load = it.slots, len(it.held), round(pool.silence(it), 1)
            workers.append(WorkerStatus(it.id, it.name, it.queue, status, *load, it.misses_offers))
        names = sorted({state.default_queue, *running, *+waiting, *(each.queue for each in workers)})
        return [QueueStatus(name, state.workers.get(name, 0), running[name], waiting[name]) for name in names], workers


class CountAttempts(EngineQuery[int]):
    def read(self, view: BatchView) -> int:
        return len(view.state.attempts)


class TrashFileCopies(EngineCommand[int]):
    """Renames and counts the folders that no active instance uses. After a rollback, a folder is copied again."""

    folders: Sequence[Path]
    dry_run: bool

    def apply(self, batch: Batch) -> int:
        in_use = {files_digest(version) for version in {each.version for each in batch.state.active.values()}}
        unused = [each for each in self.folders if each.name not in in_use]
        if not self.dry_run:
            batch.job_builder.forget_copies({each.name for each in unused})
            for folder in unused:
                with suppress(OSError):
                    folder.rename(folder.with_name(f"{TRASH_PREFIX}-{folder.name}"))
        return len(unused)
