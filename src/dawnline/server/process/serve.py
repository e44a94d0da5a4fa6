"""Runs the engine and the API of a home."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import uvicorn
from sqlalchemy import Engine as Database
from sqlalchemy.exc import DatabaseError

from dawnline import __version__
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.publishing.activation import ActivationResult, start_catchups
from dawnline.engine.alerts.service import LINGER_SECONDS, AlertService
from dawnline.engine.loop.engine import Engine
from dawnline.engine.loop.leadership import Leadership, Lease
from dawnline.engine.loop.monitors import DiskMonitor
from dawnline.engine.streams.reconciler import Reconciler
from dawnline.errors import UnavailableError
from dawnline.execution.attempts.disk_space import is_full
from dawnline.execution.executors.broker import broker_url
from dawnline.gc_tuning import tune_for_server
from dawnline.home import Home
from dawnline.server.api.app import create_app
from dawnline.server.process.address import announce, find_address
from dawnline.server.process.periodic_jobs import running_periodic_jobs
from dawnline.server.process.settings import keeping_log, read_settings
from dawnline.server.process.startup import advertised_url, listen, own_url, refuse_second_server, take_over
from dawnline.server.process.state_database import locate, open_state, refuse_newer_home, refuse_newer_state
from dawnline.store.accounts import tokens
from dawnline.store.database import Location, connect, describe, for_writing, is_postgresql
from dawnline.store.queries import reads

log = logging.getLogger(__name__)

IDLE_SECONDS = 15
"""How long an engine without a timer keeps running when it has no work and no requests."""
_GRACE_SECONDS = 20
"""How long running requests may take to finish when the server stops."""
_BACKGROUND_GRACE_SECONDS = 5
_TICKS_PER_CHECK = 10
_SWITCH_SECONDS = 0.0005
_SHARED = (
    '%d servers share this database, so tasks run only on workers, by default on those of the queue "default"; '
    "`dawnline servers` lists the servers, and can forget one that is gone for good"
)


class _Server(uvicorn.Server):
    def __init__(self, app: AppContext, token: str, alerting: AlertService, reconciler: Reconciler) -> None:
        api = create_app(app, token, tokens.home_grant(app.home.identify()), self.shut_down)
        grace = _GRACE_SECONDS if app.engine.timer else _BACKGROUND_GRACE_SECONDS
        options = uvicorn.Config(
            api, lifespan="off", ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=grace
        )
        super().__init__(options)
        self._app = app
        self._lock = app.home.lock.stat()
        self._alerting = alerting
        self._reconciler = reconciler
        self._requests = 0
        self._busy_at = time.monotonic()

    def shut_down(self, *_: object) -> None:
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.stopping.set()
        await super().shutdown(sockets)

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_CHECK == 0 and (self._has_lost_home() or self._has_idled()):
            self.shut_down()
        return await super().on_tick(counter)

    def _has_lost_home(self) -> bool:
        """Whether the home was removed or moved. The engine could then overwrite the files of a new home there."""
        try:
            lost = not os.path.samestat(self._app.home.lock.stat(), self._lock)
        except OSError:
            lost = True
        if lost:
            log.error("%s has been removed or moved, so the server stops", self._app.home.root)
        return lost

    def _has_idled(self) -> bool:
        state = self.server_state
        is_working = not self._app.engine.is_idle or self._reconciler.is_busy
        if state.tasks or state.total_requests != self._requests or is_working:
            self._requests, self._busy_at = state.total_requests, time.monotonic()
        limit = IDLE_SECONDS + (LINGER_SECONDS if self._alerting.has_pending_alerts else 0)
        return time.monotonic() - self._busy_at > limit


def serve_in_foreground(
    home: Home, host: str, port: int, advertise: str | None, on_ready: Callable[[str, AppContext], None]
) -> None:
    """Runs all checks before taking the home's lock, so that a refusal leaves a background engine running."""
    settings = read_settings()
    if settings.broker_url:
        broker_url(settings.broker_url)
    refuse_newer_state(home, locate(home))
    _check_environment(locate(home), settings.env)
    refuse_second_server(find_address(home))
    with listen(host, port) as listener:
        home.create()
        with take_over(home):
            serve(home, listener, timer=True, advertise=advertise, on_ready=on_ready)


def serve(
    home: Home,
    listener: socket.socket,
    *,
    timer: bool,
    advertise: str | None = None,
    on_ready: Callable[[str, AppContext], None] | None = None,
) -> None:
    """Runs until the server is told to stop or, without a timer, until it has been idle for a while."""
    settings, location = read_settings(), locate(home)
    broker = broker_url(settings.broker_url) if settings.broker_url else None
    with ExitStack() as stack:
        stack.enter_context(keeping_log(settings, home.engine_log))
        disk = DiskMonitor(home, settings.min_free_mb, keeps_reserve=timer)
        refuse_newer_home(home)
        if is_full(home.root, 2**20):  # Free the reserved disk space, so that the database can open.
            disk.check()
        database = open_state(home, location)
        _check_environment(location, settings.env)
        token = _token(home)
        leadership = _join(home, database, token, advertise or advertised_url(listener), timer=timer)
        env, workers = settings.env, settings.workers
        engine = Engine(
            home, database, leadership, workers=workers, timer=timer, environment=env, broker=broker, disk=disk
        )
        app = AppContext(home, location, database, engine, retention=settings.retention)
        alerting = AlertService(home, database, engine, settings.public_url or advertise or advertised_url(listener))
        reconciler = Reconciler(home, database, engine, app.streams_seen)
        server = _Server(app, token, alerting, reconciler)
        # Uvicorn raises the signal again after it has shut down, but the engine must still be stopped after that.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.shut_down)
        # The address is withdrawn last, so that `stop` returns only after the engine has released the database.
        address = stack.enter_context(ExitStack())
        stack.callback(log.info, "the server has stopped; tasks that were running go on", extra={"event": "stopped"})
        stack.callback(database.dispose)
        stack.callback(engine.stop)
        tune_for_server()
        engine.start(lambda: threading.Thread(target=_start_pending_catchups, args=(app,), daemon=True).start())
        # A request that computes for a while must not make each of the engine's statements wait 5 ms for the GIL.
        sys.setswitchinterval(_SWITCH_SECONDS)
        tune_for_server()
        if timer and leadership.is_shared:
            log.warning(_SHARED, len(leadership.servers))
        stack.enter_context(running_periodic_jobs(app, alerting, reconciler))
        url = own_url(listener)
        address.enter_context(announce(home, url, timer=timer))
        fields = {"event": "started", "version": __version__, "url": url, "pid": os.getpid(), "timer": timer}
        log.info("Dawnline %s has started at %s, on %s", __version__, url, describe(location), extra=fields)
        if on_ready:
            on_ready(url, app)
        server.run([listener])


def _join(home: Home, database: Database, token: str, url: str, *, timer: bool) -> Leadership:
    if not is_postgresql(database):
        return Leadership()
    with for_writing(database).begin() as connection:  # So that the other servers accept this home's token.
        tokens.save(connection, tokens.home_grant(home.identify()), token, time.time())
    return Lease(database, home.identify(), url, timer=timer)


def _start_pending_catchups(app: AppContext) -> None:
    # If this fails, the engine reloads its state, which calls this function again.
    with suppress(UnavailableError, DatabaseError), app.publishing:
        start_catchups(app, ActivationResult())


def _check_environment(location: Location, name: str | None) -> None:
    if name and not (isinstance(location, Path) and not location.exists()):
        with suppress(DatabaseError), connect(location).connect() as connection:  # Opening it reports the error.
            for space in reads.spaces(connection).values():
                space.for_environment(name)


def _token(home: Home) -> str:
    if not home.token.exists() or not home.token.read_text().strip():
        home.token.touch(mode=0o600)
        home.token.write_text(secrets.token_urlsafe(32) + "\n")
    return home.token.read_text().strip()
