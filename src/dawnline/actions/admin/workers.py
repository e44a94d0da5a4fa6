"""Taking workers' reports, and listing workers and queues."""

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import Localized, View
from dawnline.engine.commands.workers import (
    FindQueueUsingFile,
    ForgetWorker,
    ListWorkers,
    TakeWorkerReport,
    WorkerState,
)
from dawnline.errors import ForbiddenError, InputError
from dawnline.messages import Message
from dawnline.model.worker_protocol import MAX_PIECE_BYTES, Instructions, WorkerReport
from dawnline.store.accounts.tokens import TokenGrant
from dawnline.store.scheduler.publishing import read_blob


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
    """The worker has not claimed its last offer, so its broker may be down, or not the server's."""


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
    broker_problem: Localized | None


class WorkerName(ApiRequest):
    name: str


def take_report(app: AppContext, grant: TokenGrant, report: WorkerReport) -> Instructions:
    _require_worker(app, grant)
    _require_queue(grant, report.worker.queue)
    if app.engine.sender is None and not report.attempts:  # Running attempts need no broker.
        raise InputError(Message("admin.no_broker"))
    if any(each.log and len(each.log.data) > MAX_PIECE_BYTES for each in report.attempts.values()):
        raise InputError(f"a piece of a log is over {MAX_PIECE_BYTES:,} bytes; send less at a time")
    return app.engine.execute(TakeWorkerReport(grant.name, report))


def read_file(app: AppContext, grant: TokenGrant, attempt_id: int, digest: str) -> bytes:
    """Allowed only while an attempt that needs the file runs on one of the token's queues."""
    _require_worker(app, grant)
    if (queue := app.engine.ask(FindQueueUsingFile(attempt_id, digest))) is None:
        raise ForbiddenError("no attempt of that id, and with that file, is running on a worker")
    _require_queue(grant, queue)
    with app.database.connect() as connection:
        return read_blob(connection, digest)


def _require_worker(app: AppContext, grant: TokenGrant) -> None:
    if grant.role != "worker":
        app.caller.require_admin()


def _require_queue(grant: TokenGrant, queue: str) -> None:
    if grant.role == "worker" and queue not in grant.queues:
        raise ForbiddenError(f'the token "{grant.name}" may serve only these queues: {", ".join(grant.queues)}')


def list_workers(app: AppContext) -> WorkerOverview:
    sender = app.engine.sender
    queues, workers = app.engine.ask(ListWorkers())
    problem = sender.problem if sender else Message("admin.no_broker") if any(each.name for each in queues) else None
    overview = {"queues": queues, "workers": workers, "broker_problem": problem}
    return WorkerOverview.model_validate(overview, from_attributes=True)


def forget_worker(app: AppContext, request: WorkerName) -> WorkerOverview:
    app.caller.require_admin()
    app.engine.execute(ForgetWorker(request.name, app.caller.name))
    app.record("forget_worker", name=request.name)
    return list_workers(app)
