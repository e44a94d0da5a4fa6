"""The server itself."""

import os
from contextlib import suppress

from fastapi import APIRouter, Request

from dawnline import __version__
from dawnline.actions.admin import servers
from dawnline.actions.common.responses import View
from dawnline.engine.loop.leadership import NotLeadingError
from dawnline.errors import UnavailableError
from dawnline.server.api.context import Running

router = APIRouter(tags=["server"])
health = APIRouter(tags=["server"])


class ServerStatus(View):
    version: str
    pid: int
    timer: bool
    """False for an engine that a command started in the background."""
    leads: bool
    """False for one that passes commands on to another."""
    workers: int
    running: int
    """How many tasks are running."""
    idle: bool
    """It has no timer, and nothing would go on without an operator."""
    environment: str | None
    problem: str | None
    """Why no new work starts, if none does."""


@health.get("/healthz")
async def healthz() -> str:
    """The process answers."""
    return "ok"


@health.get("/readyz")
async def readyz(request: Request) -> str:
    """The engine takes commands, or there is a leader to pass them to. It answers within two seconds."""
    if problem := await request.app.state.readiness.problem():
        raise UnavailableError(problem)
    return "ok"


@router.get("/server")
def status(app: Running) -> ServerStatus:
    engine, running = app.engine, 0
    with suppress(UnavailableError):
        running = engine.look(lambda batch: len(batch.core.state.attempts))
    return ServerStatus(
        version=__version__,
        pid=os.getpid(),
        timer=engine.timer,
        leads=engine.leads,
        workers=engine.workers,
        running=running,
        idle=engine.is_idle,
        environment=engine.environment,
        problem=engine.lack_of_room or engine.fault,
    )


@router.get("/pulse")
async def pulse(app: Running) -> float:
    """A number that changes whenever anything has happened. It costs next to nothing, so it may be asked for often."""
    if not app.engine.leads:
        raise NotLeadingError
    return app.engine.changed_at


@router.get("/servers")
def list_servers(app: Running) -> list[servers.ServerView]:
    """Those that share the PostgreSQL database."""
    return servers.list_servers(app)


@router.post("/servers/forget")
def forget_server(app: Running, request: servers.ServerId) -> list[servers.ServerView]:
    """Strike off a server that is gone for good. When only one is left, it runs tasks itself again."""
    return servers.forget_server(app, request)


@router.post("/server/stop")
def stop(app: Running, request: Request) -> ServerStatus:
    """End the server. Running tasks go on, and the next one collects their results."""
    servers.allow_stop(app)
    try:
        return status(app)
    finally:
        request.app.state.shut_down()
