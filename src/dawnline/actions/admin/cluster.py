"""The servers that share a database, and the workers and their queues."""

import time
from contextlib import suppress
from typing import Literal

from sqlalchemy.exc import DBAPIError

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import Localized, View
from dawnline.core.state.history import Event
from dawnline.engine.commands.workers import (
    FindQueueUsingFile,
    ForgetWorker,
    ListWorkers,
    TakeWorkerReport,
    WorkerState,
)
from dawnline.errors import ForbiddenError, InputError, NotFoundError, UnavailableError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.model.worker_protocol import MAX_PIECE_BYTES, Instructions, WorkerReport
from dawnline.store.accounts import tokens
from dawnline.store.accounts.tokens import TokenGrant
from dawnline.store.database import for_writing, is_postgresql
from dawnline.store.queries import audit
from dawnline.store.scheduler import leases
from dawnline.store.scheduler.publishing import read_blob


class ServerView(View):
    id: str
    url: str
    state: Literal["leader", "follower", "down"]
    silent_for: float


class ServerId(ApiRequest):
    id: str


def list_servers(app: AppContext) -> list[ServerView]:
    """The list is empty with SQLite."""
    app.caller.require_admin()
    if not is_postgresql(app.database):
        return []
    with app.database.connect() as connection:
        return [
            ServerView(
                id=each.id,
                url=each.url,
                state="leader" if each.leads else "follower" if each.is_up else "down",
                silent_for=round(max(each.silent_for, 0), 1),
            )
            for each in leases.servers(connection)
        ]


def forget_server(app: AppContext, request: ServerId) -> list[ServerView]:
    """Needs no leader, because there may be none until the dead server is removed."""
    server = next((each for each in list_servers(app) if each.id == request.id), None)
    if server is None:
        raise NotFoundError(Message("admin.no_server", id=quote(request.id)))
    if server.state != "down":
        raise InputError(Message("admin.server_running", id=server.id, url=server.url))
    with for_writing(app.database).begin() as connection:
        leases.forget(connection, server.id)
        tokens.revoke(connection, tokens.home_grant(server.id).name)
        audit.append(connection, Event(time.time(), "forget_server", user=app.caller.name, detail={"id": server.id}))
    return list_servers(app)


def allow_stop(app: AppContext) -> None:
    app.caller.require_admin()
    with suppress(UnavailableError, DBAPIError):  # The server must stop even if its database is down.
        app.record("stop_server")


class WorkerView(View):
    id: str
    """The worker's queue on the broker is `dawnline.ID`."""
    name: str
    queue: str
    state: WorkerState
    slots: int
    running: int
    silent_for: float
    """The seconds since the worker's last report."""
    misses_offers: bool
    """The worker has not claimed its last offer. Its broker may be down, or may differ from the server's broker."""


class QueueView(View):
    name: str
    """Empty for the tasks that the server runs itself."""
    slots: int
    running: int
    waiting: int
    """The number of tasks, and of planned instances, that wait only for a worker."""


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
