"""The duty of watching deadlines."""

import threading
import time
from functools import partial

from dawnline.actions.common.app_context import AppContext
from dawnline.core.state.history import Event
from dawnline.engine.forecasts.deadline_monitor import ROUND_SECONDS, DeadlineMonitor
from dawnline.engine.loop.transaction import Transaction
from dawnline.server.process.periodic_jobs import PeriodicJob
from dawnline.store.queries import event_log


def deadline_duties(app: AppContext) -> list[PeriodicJob]:
    """Two, so that a long forecast does not delay word of a deadline that has passed."""
    forecast = app.forecast
    return [
        PeriodicJob("deadlines", ROUND_SECONDS, partial(_tell_missed, app, DeadlineMonitor(forecast))),
        PeriodicJob("forecasts", ROUND_SECONDS, partial(_tell_late, app, DeadlineMonitor(forecast))),
    ]


def _tell_missed(app: AppContext, watch: DeadlineMonitor, _: threading.Event) -> None:
    if watch.follow(app.engine.catalog()):
        now = time.time()
        if not watch.has_passed_any(now):
            return
        app.engine.flush()  # Whatever ended before now is then stored.
        with app.database.begin() as connection:
            watch.missed(connection, now, partial(_record, app))


def _tell_late(app: AppContext, watch: DeadlineMonitor, _: threading.Event) -> None:
    if watch.follow(app.engine.catalog()):
        with app.database.begin() as connection:
            dues = watch.endangered(connection, time.time())
        if dues:
            forecast = watch.foresee(dues)
            with app.database.begin() as connection:
                events = watch.late(connection, dues, forecast, app.engine.catalog())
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
