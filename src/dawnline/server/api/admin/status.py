"""The server itself: its state, health, metrics and maintenance."""

import os
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from dawnline import __version__
from dawnline.actions.admin import cluster, metrics, purge
from dawnline.actions.common.responses import Localized, View
from dawnline.engine.commands.workers import CountAttempts
from dawnline.engine.loop.leadership import NotLeadingError
from dawnline.errors import UnavailableError
from dawnline.server.api.context import CurrentApp, CurrentGrant
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.admin import SERVERS

router = ActionRouter(tags=["server"])
health_router = APIRouter(tags=["server"])
root_router = APIRouter(tags=["server"])
router.add_post("/purges", purge.purge, "Remove expired logs and history. The answer comes when that is done.")
router.add_list(SERVERS, cluster.list_servers)
router.add_post(
    "/servers/forget", cluster.forget_server, "Remove a dead server. A server left alone runs tasks itself again."
)


class ServerStatus(View):
    version: str
    pid: int
    timer: bool
    """False for an engine that a command started in the background."""
    leads: bool
    """False for a follower, which forwards commands to the leader."""
    workers: int
    running: int
    """How many tasks are running."""
    idle: bool
    """The engine has no timer, and no work can continue without an operator."""
    environment: str | None
    problem: Localized | None
    """The reason, if the engine starts no new work."""


@health_router.get("/healthz")
async def healthz() -> str:
    """Check that the process answers."""
    return "ok"


@health_router.get("/readyz")
async def readyz(request: Request) -> str:
    """Check that the engine, or the leader, accepts commands. The answer comes within two seconds."""
    if problem := await request.app.state.readiness.problem():
        raise UnavailableError(problem)
    return "ok"


@router.get("/server")
def status(app: CurrentApp) -> ServerStatus:
    """Get this server's version and state."""
    engine, running = app.engine, 0
    with suppress(UnavailableError):
        running = engine.ask(CountAttempts())
    return ServerStatus(
        version=__version__,
        pid=os.getpid(),
        timer=engine.timer,
        leads=engine.leads,
        workers=engine.workers,
        running=running,
        idle=engine.is_idle,
        environment=engine.environment,
        problem=engine.disk_problem or engine.fault,
    )


@router.get("/pulse")
async def pulse(app: CurrentApp) -> float:
    """Get a number that changes whenever the state changes. It is cheap enough to poll."""
    if not app.engine.leads:
        raise NotLeadingError
    return app.engine.changed_at


@router.post("/server/stop")
def stop(app: CurrentApp, request: Request) -> ServerStatus:
    """Stop the server. Running tasks continue, and the next server collects their results."""
    cluster.allow_stop(app)
    try:
        return status(app)
    finally:
        request.app.state.shut_down()


class MetricsResponse(Response):
    media_type = CONTENT_TYPE_PLAIN_0_0_4


@root_router.get("/metrics", response_class=MetricsResponse)
def read_metrics(app: CurrentApp, grant: CurrentGrant) -> MetricsResponse:
    """Get this server's metrics in the Prometheus text format."""
    if grant.role != "metrics":  # The metrics name every space and queue.
        app.caller.require_admin("metrics")
    return MetricsResponse(metrics.scrape(app))
