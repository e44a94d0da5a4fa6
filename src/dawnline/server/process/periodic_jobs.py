"""The leading server's periodic jobs. Each runs on its own thread, outside the engine."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from sqlalchemy.exc import OperationalError

from dawnline.actions.admin.purge import PurgeRound
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.runs.late_writes import LATE_WRITES_SECONDS, review_late_writes
from dawnline.core.state.history import Event
from dawnline.engine.alerts.service import ROUND_SECONDS as ALERT_SECONDS
from dawnline.engine.alerts.service import AlertService
from dawnline.engine.forecasts.deadline_monitor import ROUND_SECONDS, DeadlineMonitor
from dawnline.engine.loop.transaction import Transaction
from dawnline.engine.streams.reconciler import STREAM_ROUND_SECONDS, Reconciler
from dawnline.errors import UnavailableError
from dawnline.store.queries import event_log

log = logging.getLogger(__name__)

_STOP_SECONDS = 2
_PURGE_SECONDS = 600

_Work = Callable[[threading.Event], None]
"""One round of a job. The event is set when the server stops."""


@contextmanager
def running_periodic_jobs(app: AppContext, alerting: AlertService, reconciler: Reconciler) -> Iterator[None]:
    stopping = threading.Event()
    threads: list[threading.Thread] = []

    def start(name: str, pause: float, work: _Work) -> None:
        threads.append(threading.Thread(target=_repeat, args=(app, pause, work, stopping), name=name, daemon=True))
        threads[-1].start()

    start("streams", STREAM_ROUND_SECONDS, reconciler.work)
    start("late writes", LATE_WRITES_SECONDS, partial(review_late_writes, app))
    start("alerts", ALERT_SECONDS, alerting.work)
    if app.engine.timer:  # A background engine has a terminal's settings, which may differ from the server's.
        # Two jobs, so that a long forecast does not delay the report of a missed deadline.
        forecast = app.forecast
        start("deadlines", ROUND_SECONDS, partial(_report_missed, app, DeadlineMonitor(forecast)))
        start("forecasts", ROUND_SECONDS, partial(_report_late, app, DeadlineMonitor(forecast)))
        start("purge", max(min(_PURGE_SECONDS, *app.retention), 1), partial(_purge, app))
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(_STOP_SECONDS)


def _repeat(app: AppContext, pause: float, work: _Work, stopping: threading.Event) -> None:
    while not stopping.wait(pause):
        try:
            if app.engine.leads:
                work(stopping)
        except (UnavailableError, OperationalError):
            pass  # The engine logs this itself, and the next round tries again.
        except Exception:
            log.exception("a round of %s failed", threading.current_thread().name)


def _purge(app: AppContext, stopping: threading.Event) -> None:
    if counts := PurgeRound(app, app.retention, stopping=stopping).run().counts:
        words = ", ".join(f"{name.replace('_', ' ')}: {number:,}" for name, number in counts.items())
        log.info("purged %s", words, extra={"event": "purged", **counts})


def _report_missed(app: AppContext, monitor: DeadlineMonitor, _: threading.Event) -> None:
    if monitor.follow(app.engine.catalog()):
        now = time.time()
        if not monitor.has_passed_any(now):
            return
        app.engine.flush()  # Stores everything that has ended until now.
        with app.database.begin() as connection:
            monitor.missed(connection, now, partial(_record, app))


def _report_late(app: AppContext, monitor: DeadlineMonitor, _: threading.Event) -> None:
    if monitor.follow(app.engine.catalog()):
        with app.database.begin() as connection:
            dues = monitor.to_forecast(connection, time.time())
        if dues:
            forecast = monitor.forecast(dues)
            with app.database.begin() as connection:
                events = monitor.late(connection, dues, forecast, app.engine.catalog())
            _record(app, events)


def _record(app: AppContext, events: list[Event]) -> None:
    def record(transaction: Transaction) -> None:
        transaction.events += (
            each
            for each in events
            if not event_log.has_event(transaction.connection, each.workflow or 0, each.period or 0, each.kind)
        )

    if events:
        app.engine.write(record)
