"""Taking workers' reports, and listing workers and queues."""

from collections import Counter
from typing import Literal

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import View
from dawnline.core.state.limits import LimitKind
from dawnline.engine.loop.engine import Batch
from dawnline.engine.loop.worker_pool import SILENCE_SECONDS, RemoteWorker, WorkerPool, worker_key
from dawnline.errors import ForbiddenError, InputError, NotFoundError
from dawnline.execution.attempts.log_limit import log_limit
from dawnline.model.fields import quote
from dawnline.model.worker_protocol import MAX_PIECE_BYTES, Instructions, WorkerReport
from dawnline.store.accounts.tokens import TokenGrant
from dawnline.store.scheduler import worker_logs
from dawnline.store.scheduler.publishing import read_blob

WorkerState = Literal["ready", "draining", "silent"]


class WorkerView(View):
    id: str
    """Its queue on the broker is `dawnline.ID`."""
    name: str
    queue: str
    state: WorkerState
    slots: int
    running: int
    silent_for: float
    """Seconds since its last report."""
    misses_offers: bool
    """It has not claimed what it was last offered, so its broker may be down, or not the server's."""


class QueueView(View):
    name: str
    """Empty for the tasks that the server runs itself."""
    slots: int
    running: int
    waiting: int
    """Tasks, and instances of plans, that lack only a worker."""


class WorkerOverview(View):
    queues: list[QueueView]
    workers: list[WorkerView]
    broker_problem: str | None


class WorkerName(ApiRequest):
    name: str


_NO_BROKER = "the server has no broker; start it with DAWNLINE_BROKER_URL set to the workers' one"


def take_report(app: AppContext, grant: TokenGrant, report: WorkerReport) -> Instructions:
    _require_worker(app, grant)
    _require_queue(grant, report.worker.queue)
    if app.engine.sender is None and not report.attempts:  # What is running needs no broker.
        raise InputError(_NO_BROKER)
    pieces = {id_: progress.log for id_, progress in report.attempts.items() if progress.log}
    if any(len(piece.data) > MAX_PIECE_BYTES for piece in pieces.values()):
        raise InputError(f"a piece of a log is over {MAX_PIECE_BYTES:,} bytes; send less at a time")
    key = worker_key(grant.name, report.worker)

    def apply(batch: Batch) -> Instructions:
        held = worker.held if (worker := batch.worker_pool.workers.get(key)) else {}
        sizes = {
            id_: worker_logs.append(batch.connection, id_, piece.offset, piece.data, log_limit())
            for id_, piece in pieces.items()
            if id_ in held
        }
        batch.worker_pool.retire(worker_key(grant.name, each) for each in report.replaces)
        orders = batch.worker_pool.report(key, report)
        for id_, order in orders.attempts.items():
            order.logged = sizes.get(id_)
        return orders

    return app.engine.call(apply)


def read_file(app: AppContext, grant: TokenGrant, attempt_id: int, digest: str) -> bytes:
    """Only while an attempt that needs it runs on one of the token's queues."""
    _require_worker(app, grant)

    def check(batch: Batch) -> None:
        attempt = batch.core.state.attempts.get(attempt_id)
        files = attempt.task.instance.version.definition.files if attempt and attempt.queue and attempt.worker else {}
        if attempt is None or digest not in files.values():
            raise ForbiddenError("no attempt of that id, and with that file, is running on a worker")
        _require_queue(grant, attempt.queue)

    app.engine.look(check)
    with app.database.connect() as connection:
        return read_blob(connection, digest)


def _require_worker(app: AppContext, grant: TokenGrant) -> None:
    if grant.role != "worker":
        app.caller.require_admin("do a worker's work without a worker's token")


def _require_queue(grant: TokenGrant, queue: str) -> None:
    if grant.role == "worker" and queue not in grant.queues:
        raise ForbiddenError(f'the token "{grant.name}" may serve only these queues: {", ".join(grant.queues)}')


def list_workers(app: AppContext) -> WorkerOverview:
    sender = app.engine.sender

    def look(batch: Batch) -> WorkerOverview:
        state = batch.core.state
        running = Counter(attempt.queue for attempt in state.attempts.values() if not attempt.is_unclaimed)
        waiting = Counter(attempt.queue for attempt in state.attempts.values() if attempt.is_unclaimed)
        waiting.update({str(limit.scope): count for limit, count in state.ready.count_parked(LimitKind.WORKERS)})
        workers = sorted(batch.worker_pool.workers.values(), key=lambda each: (each.queue, each.name))
        names = {state.default_queue, *running, *+waiting, *(each.queue for each in workers)}
        return WorkerOverview(
            queues=[
                QueueView(name=name, slots=state.workers.get(name, 0), running=running[name], waiting=waiting[name])
                for name in sorted(names)
            ],
            workers=[_view(batch.worker_pool, each) for each in workers],
            broker_problem=sender.problem if sender else _NO_BROKER if any(names) else None,
        )

    return app.engine.look(look)


def forget_worker(app: AppContext, request: WorkerName) -> WorkerOverview:
    app.caller.require_admin("forget a worker")

    def forget(batch: Batch) -> None:
        worker_pool = batch.worker_pool
        named = {key: each for key, each in worker_pool.workers.items() if each.name == request.name}
        if not named:
            raise NotFoundError(f"there is no worker {quote(request.name)}; `dawnline workers` lists them")
        gone = [key for key, each in named.items() if worker_pool.silence(each) > SILENCE_SECONDS]
        if not gone:
            raise InputError(f"the worker {quote(request.name)} is not silent; stop it first, or kill its tasks")
        for key in gone:
            worker_pool.forget(key, f"was forgotten by {app.caller.name}")

    app.engine.call(forget)
    app.record("forget_worker", name=request.name)
    return list_workers(app)


def _view(worker_pool: WorkerPool, worker: RemoteWorker) -> WorkerView:
    return WorkerView(
        id=worker.id,
        name=worker.name,
        queue=worker.queue,
        state="silent" if worker_pool.is_silent(worker) else "draining" if worker.is_draining else "ready",
        slots=worker.slots,
        running=len(worker.held),
        silent_for=round(worker_pool.silence(worker), 1),
        misses_offers=worker.misses_offers,
    )
