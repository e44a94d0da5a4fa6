"""The leading server's loop that turns events into alerts and delivers them.

It reads on its own thread. Its few writes pass through the engine, which is SQLite's one writer, and whose every commit
on PostgreSQL checks that this server still leads.
"""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection
from sqlalchemy import Engine as Database

from dawnline.core.state.workflows import Catalog
from dawnline.engine.alerts.delivery.dispatcher import Dispatcher
from dawnline.engine.alerts.event_reader import EVENTS, EventReader
from dawnline.engine.alerts.incidents import PendingSummaries
from dawnline.engine.alerts.rules import RuleFinder, address_of
from dawnline.engine.loop.batch import BatchView, EngineQuery
from dawnline.engine.loop.engine import Engine
from dawnline.home import Home
from dawnline.model.definitions.alerts import AlertAddress
from dawnline.store.services import outbox
from dawnline.store.services.outbox import AlertBatch, AlertChannel

T = TypeVar("T")

ROUND_SECONDS = 1
LINGER_SECONDS = 60
"""How much longer an engine without a timer stays for alerts that have yet to be delivered."""
KEPT_SECONDS = 30 * 86400
_MAINTENANCE_SECONDS = 3600


class AlertService:
    def __init__(self, home: Home, database: Database, engine: Engine, base: str) -> None:
        self.has_pending_alerts = False
        """Whether an alert would be sent within `LINGER_SECONDS`."""
        self._home = home
        self._database = database
        self._engine = engine
        self._reader = EventReader(home, base.rstrip("/"), engine.environment, engine.timer)
        self._dispatcher = Dispatcher(self._write, self._locate)
        self._maintained_at = 0.0
        self._has_rules: tuple[Catalog | None, bool] = None, False

    def work(self, stopping: threading.Event) -> None:
        now = time.time()
        is_maintenance_due = abs(now - self._maintained_at) >= _MAINTENANCE_SECONDS
        with self._database.begin() as connection:
            place, waiting = outbox.place(connection), outbox.waiting_channels(connection)
            is_behind = outbox.last_event(connection) != place.sequence
        is_gathering = PendingSummaries.model_validate_json(place.gathered).has_pending_alerts
        self._dispatcher.dispatch(waiting, stopping)
        if is_behind or is_gathering or is_maintenance_due:
            alerts = self._read(calendars=is_maintenance_due)
            if not alerts.is_empty:
                self._write(partial(outbox.save, alerts=alerts, now=now))
            if alerts.messages:
                with self._database.begin() as connection:
                    waiting = outbox.waiting_channels(connection)
                self._dispatcher.dispatch(waiting, stopping)
        if is_maintenance_due:
            while self._write(partial(outbox.purge, before=now - KEPT_SECONDS)) and not stopping.is_set():
                pass
            self._maintained_at = now
        is_due_soon = any(due < now + LINGER_SECONDS for due in waiting.values())
        self.has_pending_alerts = is_behind or is_gathering or is_due_soon

    def _read(self, *, calendars: bool) -> AlertBatch:
        engine = self._engine
        # Asked between two batches, so no event of the engine's with a lower number has yet to be committed.
        until = engine.ask(_ReadLastEvent())
        with self._database.begin() as connection:
            place = outbox.place(connection)
            is_gathering = PendingSummaries.model_validate_json(place.gathered).has_pending_alerts
            has_news = calendars or outbox.events(connection, place.sequence, until, EVENTS, 1)
            if not (is_gathering or (has_news and self._has_any_rule(connection))):
                return AlertBatch(place, until, place.gathered)
            has_incidents = bool(outbox.events(connection, place.sequence, until, set(EVENTS) - {"success"}, 1))
        # Root causes depend on how far the timer has got, which only the engine's own catalog shows.
        catalog = engine.catalog(timer_lag=0 if has_incidents else None)
        with self._database.begin() as connection:
            return self._reader.read(connection, catalog, until, time.time(), calendars=calendars)

    def _has_any_rule(self, connection: Connection) -> bool:
        catalog = self._engine.catalog()
        if self._has_rules[0] is not catalog:
            self._has_rules = catalog, any(each.version.spec.alerts for each in catalog.by_id.values())
        if self._has_rules[1]:
            return True
        rules = self._rules(connection)
        return any(space.alerts for space in rules.spaces.values()) or any(rules.of_streams.values())

    def _rules(self, connection: Connection) -> RuleFinder:
        return RuleFinder.read(connection, self._engine.catalog(connection), self._engine.environment)

    def _locate(self, channel: AlertChannel) -> AlertAddress | None:
        with self._database.begin() as connection:
            rule = self._rules(connection).find(channel)
            return address_of(self._home, connection, channel.space, rule) if rule else None

    def _write(self, change: Callable[[Connection], T], /) -> T:
        return self._engine.write(lambda transaction: change(transaction.connection))


class _ReadLastEvent(EngineQuery[int]):
    def read(self, view: BatchView) -> int:
        return outbox.last_event(view.connection)
