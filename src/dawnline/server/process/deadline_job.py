"""The duty of watching deadlines."""

import threading
import time
from functools import partial

from dawnline.actions.common.app_context import AppContext
from dawnline.core.state.history import Event
from dawnline.engine.forecasts.deadline_monitor import ROUND_SECONDS, DeadlineMonitor
from dawnline.engine.loop.engine import Batch
from dawnline.server.process.periodic_jobs import PeriodicJob
from dawnline.store.queries import durations


def deadline_duties(runtime: AppContext) -> list[PeriodicJob]:
    """Two, so that a long forecast does not delay word of a deadline that has passed."""
    forecast = runtime.forecast
    return [
        PeriodicJob("deadlines", ROUND_SECONDS, partial(_tell_missed, runtime, DeadlineMonitor(forecast))),
        PeriodicJob("forecasts", ROUND_SECONDS, partial(_tell_late, runtime, DeadlineMonitor(forecast))),
    ]


def _tell_missed(runtime: AppContext, watch: DeadlineMonitor, _: threading.Event) -> None:
    if watch.follow(runtime.engine.catalog.latest):
        now = time.time()
        if not watch.has_passed_any(now):
            return
        runtime.engine.call(lambda _: None)  # Whatever ended before now is then stored.
        with runtime.database.begin() as connection:
            watch.missed(connection, now, partial(_record, runtime))


def _tell_late(runtime: AppContext, watch: DeadlineMonitor, _: threading.Event) -> None:
    if watch.follow(runtime.engine.catalog.latest):
        with runtime.database.begin() as connection:
            dues = watch.endangered(connection, time.time())
        if dues:
            forecast = watch.foresee(dues)
            with runtime.database.begin() as connection:
                events = watch.late(connection, dues, forecast, runtime.engine.catalog.latest)
            _record(runtime, events)


def _record(runtime: AppContext, events: list[Event]) -> None:
    def record(batch: Batch) -> None:
        batch.core.world.changes.events += (
            each
            for each in events
            if not durations.has_event(batch.connection, each.workflow or 0, each.period or 0, each.kind)
        )

    if events:
        runtime.engine.call(record)
