"""Reads the events after the stored cursor, and returns the alerts and the next cursor. Writes nothing."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from dawnline.core.state.workflows import Catalog
from dawnline.engine.alerts import reports
from dawnline.engine.alerts.incidents import Incident, PendingSummaries, StaleSummary, incidents_of_event
from dawnline.engine.alerts.reports import BatchBuilder
from dawnline.engine.alerts.rules import Recipient, RuleFinder
from dawnline.engine.diagnosis.root_causes import RootCauseFinder
from dawnline.home import Home
from dawnline.store.queries import reads
from dawnline.store.queries.reads import AnyRow
from dawnline.store.services import outbox
from dawnline.store.services.outbox import AlertBatch, AlertChannel

log = logging.getLogger(__name__)

EVENTS_PER_READING = 5000
LONGEST_SUMMARY_DELAY = 1800
"""After this many seconds a summary is sent, even if the work has not ended."""
QUIET_SECONDS = 3

_INCIDENTS = ("failed", "suspended", "not_triggered", "late", "deadline")
EVENTS = (*_INCIDENTS, "stale", "held", *reports.RECOVERY_EVENTS, *reports.STREAM_EVENTS)


@dataclass(frozen=True)
class EventReader:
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
        gathered = PendingSummaries.model_validate_json(place.gathered)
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
                incidents += incidents_of_event(finder, rules, event, gathered)
        _sum_up_operations(builder, gathered, now)
        _report_incidents(builder, incidents)
        _sum_up_staleness(builder, gathered, [event for event in events if event.kind == "stale"], now)
        with _skipping_faulty_alert():
            reports.report_holds(builder, [event for event in events if event.kind == "held"])
            if calendars:
                reports.report_calendars(builder, now)
        alerts.gathered = gathered.model_dump_json(exclude_defaults=True)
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
        if news := [(who, each) for who, each in group if not builder.has_told(channel, each.topic, each.mark)]:
            with _skipping_faulty_alert():
                recipient, first = news[0]
                message = builder.composer(recipient).incident([each for _, each in news])
                topics = [(each.topic, each.mark) for _, each in news]
                builder.send(channel, first.subject.workflow.id, first.kind, message, topics)


def _sum_up_operations(builder: BatchBuilder, gathered: PendingSummaries, now: float) -> None:
    """Reports an operation when it ends, or at once if an instance is suspended, as it then needs an operator."""
    for id_, failing in list(gathered.operations.items()):
        operation = reads.operation(builder.finder.connection, id_)
        if operation is None or operation.ended:
            del gathered.operations[id_]
        if operation is None or (operation.ended and outbox.is_mended(builder.finder.connection, id_)):
            continue
        is_stuck = any("suspended" in each.kinds for each in failing.workflows.values())
        if operation.ended or is_stuck or now >= failing.since + LONGEST_SUMMARY_DELAY:
            with _skipping_faulty_alert():
                reports.report_operation(builder, operation, failing)


def _sum_up_staleness(builder: BatchBuilder, gathered: PendingSummaries, events: Sequence[AnyRow], now: float) -> None:
    """Reports the instances that are still stale when the work has ended: a backfill may be about to rerun them."""
    connection, catalog = builder.finder.connection, builder.rules.catalog
    for event in events:
        if (workflow := catalog.by_id.get(event.definition_id)) and builder.rules.recipients(workflow, ["stale"]):
            first = gathered.stale or StaleSummary(after=event.sequence - 1, since=event.time, latest=event.time)
            gathered.stale, first.latest = first, event.time
    if (spread := gathered.stale) is None:
        return
    is_quiet = now >= spread.latest + QUIET_SECONDS and not outbox.events(
        connection, builder.alerts.sequence, outbox.last_event(connection), ["stale"], 1
    )
    if now >= spread.since + LONGEST_SUMMARY_DELAY or (is_quiet and not outbox.is_spreading(connection, spread.latest)):
        gathered.stale = None
        with _skipping_faulty_alert():
            reports.report_staleness(builder, outbox.still_stale(connection, spread.after, builder.alerts.sequence))
