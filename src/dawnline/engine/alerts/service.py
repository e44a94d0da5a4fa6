"""The leading server's loop that turns events into alerts and delivers them.

It reads on its own thread. Its few writes pass through the engine, which is SQLite's one writer, and whose every commit
on PostgreSQL checks that this server still leads.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection
from sqlalchemy import Engine as Database
from sqlalchemy.exc import SQLAlchemyError

from dawnline.core.state.workflows import Catalog
from dawnline.engine.alerts import reports
from dawnline.engine.alerts.delivery.dispatcher import Dispatcher
from dawnline.engine.alerts.incidents import Incident, PendingSummaries, StaleSummary, incidents_of_event
from dawnline.engine.alerts.reports import BatchBuilder
from dawnline.engine.alerts.rules import Recipient, RuleFinder, address_of
from dawnline.engine.diagnosis import RootCauseFinder
from dawnline.engine.loop.batch import BatchView, EngineQuery
from dawnline.engine.loop.engine import Engine
from dawnline.home import Home
from dawnline.model.definitions.alerts import AlertAddress
from dawnline.store.queries import reads
from dawnline.store.queries.reads import AnyRow
from dawnline.store.services import outbox
from dawnline.store.services.outbox import AlertBatch, AlertChannel

T = TypeVar("T")
log = logging.getLogger(__name__)

ROUND_SECONDS = 1
LINGER_SECONDS = 60
"""How much longer an engine without a timer stays for alerts that have yet to be delivered."""
KEPT_SECONDS = 30 * 86400
_MAINTENANCE_SECONDS = 3600
EVENTS_PER_READING = 5000
LONGEST_SUMMARY_DELAY = 1800
"""After this many seconds a summary is sent, even if the work has not ended."""
QUIET_SECONDS = 3

_INCIDENTS = ("failed", "suspended", "not_triggered", "late", "deadline")
EVENTS = (*_INCIDENTS, "stale", "held", *reports.RECOVERY_EVENTS, *reports.STREAM_EVENTS)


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
        has_summaries = PendingSummaries.model_validate_json(place.gathered).has_pending_alerts
        self._dispatcher.dispatch(waiting, stopping)
        if is_behind or has_summaries or is_maintenance_due:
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
        self.has_pending_alerts = is_behind or has_summaries or is_due_soon

    def _read(self, *, calendars: bool) -> AlertBatch:
        engine = self._engine
        # Asked between two batches, so no event of the engine's with a lower number has yet to be committed.
        until = engine.ask(_ReadLastEvent())
        with self._database.begin() as connection:
            place = outbox.place(connection)
            has_summaries = PendingSummaries.model_validate_json(place.gathered).has_pending_alerts
            has_news = calendars or outbox.events(connection, place.sequence, until, EVENTS, 1)
            if not (has_summaries or (has_news and self._has_any_rule(connection))):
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


@dataclass(frozen=True)
class EventReader:
    """Reads the events after the stored cursor, and returns the alerts and the next cursor. Writes nothing."""

    home: Home
    base: str
    """The base URL of links."""
    environment: str | None
    timer: bool

    def read(self, connection: Connection, catalog: Catalog, until: int, now: float, *, calendars: bool) -> AlertBatch:
        """Reads up to event `until`. The cursor advances even without rules, so a new rule gets no old alerts."""
        place = outbox.place(connection)
        events = outbox.events(connection, place.sequence, until, EVENTS, EVENTS_PER_READING)
        sequence = events[-1].sequence if len(events) == EVENTS_PER_READING else until
        alerts = AlertBatch(place, sequence, place.gathered)
        pending = PendingSummaries.model_validate_json(place.gathered)
        finder = RootCauseFinder(connection, catalog, now, timer=self.timer)
        rules = RuleFinder.read(connection, catalog, self.environment)
        builder = BatchBuilder(self.home, self.base, finder, rules, alerts)

        if recovery_events := [event for event in events if event.kind in reports.RECOVERY_EVENTS]:
            with _skipping_faulty_alert():
                reports.report_recoveries(builder, recovery_events)
        for event in (event for event in events if event.kind in reports.STREAM_EVENTS):
            with _skipping_faulty_alert():
                reports.report_stream(builder, event)
        incidents: list[tuple[Recipient, Incident]] = []
        for event in (event for event in events if event.kind in _INCIDENTS):
            with _skipping_faulty_alert():
                incidents += incidents_of_event(finder, rules, event, pending)
        _report_operations(builder, pending, now)
        _report_incidents(builder, incidents)
        _report_staleness(builder, pending, [event for event in events if event.kind == "stale"], now)
        with _skipping_faulty_alert():
            reports.report_holds(builder, [event for event in events if event.kind == "held"])
            if calendars:
                reports.report_calendars(builder, now)
        alerts.gathered = pending.model_dump_json(exclude_defaults=True)
        return alerts


@contextmanager
def _skipping_faulty_alert() -> Iterator[None]:
    """Logs and skips a faulty alert, which would otherwise block all later alerts. Database errors are raised."""
    try:
        yield
    except SQLAlchemyError:
        raise
    except Exception:
        log.exception("an alert could not be written, and is left out")


def _report_incidents(builder: BatchBuilder, incidents: Sequence[tuple[Recipient, Incident]]) -> None:
    groups: dict[tuple[AlertChannel, object], list[tuple[Recipient, Incident]]] = defaultdict(list)
    for recipient, incident in sorted(incidents, key=lambda each: each[1].rank):
        groups[recipient.channel, incident.group].append((recipient, incident))
    for (channel, _), group in groups.items():
        if news := [(who, each) for who, each in group if not builder.has_notified(channel, each.topic, each.mark)]:
            with _skipping_faulty_alert():
                recipient, first = news[0]
                message = builder.composer(recipient).incident([each for _, each in news])
                topics = [(each.topic, each.mark) for _, each in news]
                builder.send(channel, first.subject.workflow.id, first.kind, message, topics)


def _report_operations(builder: BatchBuilder, pending: PendingSummaries, now: float) -> None:
    """Reports an operation when it ends, or at once if an instance is suspended, as it then needs an operator."""
    for id_, failing in list(pending.operations.items()):
        operation = reads.operation(builder.finder.connection, id_)
        if operation is None or operation.ended:
            del pending.operations[id_]
        if operation is None or (operation.ended and outbox.has_recovered(builder.finder.connection, id_)):
            continue
        is_stuck = any("suspended" in each.kinds for each in failing.workflows.values())
        if operation.ended or is_stuck or now >= failing.since + LONGEST_SUMMARY_DELAY:
            with _skipping_faulty_alert():
                reports.report_operation(builder, operation, failing)


def _report_staleness(builder: BatchBuilder, pending: PendingSummaries, events: Sequence[AnyRow], now: float) -> None:
    """Reports the instances that are still stale when the work has ended: a backfill may be about to rerun them."""
    connection, catalog, until = builder.finder.connection, builder.rules.catalog, builder.alerts.sequence
    for event in events:
        if (workflow := catalog.by_id.get(event.definition_id)) and builder.rules.recipients(workflow, ["stale"]):
            pending.stale = pending.stale or StaleSummary(after=event.sequence - 1, since=event.time, latest=event.time)
            pending.stale.latest = event.time
    if (spread := pending.stale) is None:
        return
    is_quiet = now >= spread.latest + QUIET_SECONDS
    is_quiet = is_quiet and not outbox.events(connection, until, outbox.last_event(connection), ["stale"], 1)
    if now >= spread.since + LONGEST_SUMMARY_DELAY or (
        is_quiet and not outbox.is_staleness_spreading(connection, spread.latest)
    ):
        pending.stale = None
        with _skipping_faulty_alert():
            reports.report_staleness(builder, outbox.still_stale(connection, spread.after, until))
