"""Reads the events after the stored cursor, and returns the alerts and the next cursor. Writes nothing."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from dawnline.core.explain.root_causes import ReasonKind
from dawnline.core.state.workflows import Catalog
from dawnline.engine.alerts import recoveries, streams, summaries
from dawnline.engine.alerts.batch import BatchBuilder
from dawnline.engine.alerts.incidents import Incident, incidents_of, kinds_of
from dawnline.engine.alerts.pending_summaries import FailingOperation, PendingSummaries, StaleSummary, WorkflowFailures
from dawnline.engine.alerts.rules import Recipient, RuleFinder
from dawnline.engine.diagnosis.root_causes import InstanceRef, RootCauseFinder
from dawnline.home import Home
from dawnline.store.queries import reads
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json
from dawnline.store.services import outbox
from dawnline.store.services.outbox import AlertBatch, AlertChannel

log = logging.getLogger(__name__)

EVENTS_PER_READING = 5000
LONGEST_SUMMARY_DELAY = 1800
"""After this many seconds a summary is sent, even if the work has not ended."""
QUIET_SECONDS = 3

_INCIDENTS = ("failed", "suspended", "not_triggered", "late", "deadline")
EVENTS = (*_INCIDENTS, "stale", "held", *recoveries.EVENTS, *streams.EVENTS)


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
        alerts, gathered = (
            AlertBatch(place, sequence, place.gathered),
            PendingSummaries.model_validate_json(place.gathered),
        )
        rules = RuleFinder.read(connection, catalog, self.environment)
        builder = BatchBuilder(
            self.home, self.base, RootCauseFinder(connection, catalog, now, timer=self.timer), rules, alerts
        )

        if recovery_events := [event for event in events if event.kind in recoveries.EVENTS]:
            with _skipping_faulty_alert():
                recoveries.report_recoveries(builder, recovery_events)
        for event in (event for event in events if event.kind in streams.EVENTS):
            with _skipping_faulty_alert():
                streams.report_stream(builder, self.base, event)
        incidents = list(_find_incidents(builder, [event for event in events if event.kind in _INCIDENTS], gathered))
        _sum_up_operations(builder, gathered, now)
        _report_incidents(builder, incidents)
        _sum_up_staleness(builder, gathered, [event for event in events if event.kind == "stale"], now)
        with _skipping_faulty_alert():
            summaries.report_holds(builder, [event for event in events if event.kind == "held"])
            if calendars:
                summaries.report_calendars(builder, now)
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


def _find_incidents(
    builder: BatchBuilder, events: Sequence[AnyRow], gathered: PendingSummaries
) -> Iterator[tuple[Recipient, Incident]]:
    for event in events:
        with _skipping_faulty_alert():
            yield from _incidents_of_event(builder, event, gathered)


def _incidents_of_event(
    builder: BatchBuilder, event: AnyRow, gathered: PendingSummaries
) -> Iterator[tuple[Recipient, Incident]]:
    finder, detail = builder.finder, from_json(event.detail)
    workflow, adhoc = builder.rules.catalog.by_id.get(event.definition_id), detail.get("adhoc")
    if workflow is None or (adhoc is None and not builder.rules.of(workflow)):
        return
    ref = finder.ref(workflow.id, event.period, adhoc)
    # A failed sub-workflow fails its caller, which is reported. A suspended one must be reported for its caller.
    if ref is None or (ref.key.is_called and event.kind != "suspended"):
        return
    subject, kinds = finder.outermost(ref), kinds_of(finder, event.kind, ref)
    if not (recipients := builder.rules.recipients(subject.workflow, kinds)):
        return
    instance = subject.instance
    if instance and instance.version.is_draft:  # Its author is watching.
        return
    if event.kind in ("failed", "suspended") and instance and (id_ := finder.summed_up_by(instance.run.operation)):
        failing = gathered.operations.get(id_)
        if failing is None or (
            event.kind == "suspended" and failing.told and _others_are_resolved(finder, failing, subject)
        ):
            failing = gathered.operations[id_] = FailingOperation(since=event.time)
        failures = failing.workflows.setdefault(subject.workflow.id, WorkflowFailures())
        failures.add(kinds, subject.key.period, instance.id if subject.key.scope else None)
        return
    for incident in incidents_of(finder, kinds[0], subject, detail):
        yield from ((recipient, incident) for recipient in recipients)


def _others_are_resolved(finder: RootCauseFinder, failing: FailingOperation, subject: InstanceRef) -> bool:
    """Whether all other reported suspensions are resolved, so that this suspension is news."""
    told = (finder.ref(id_, *each) for id_, failures in failing.workflows.items() for each in failures.first)
    others = (ref for ref in told if ref and ref.key != subject.key)
    return all(root.kind is not ReasonKind.SUSPENDED for ref in others for root in finder.roots(ref))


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
                summaries.report_operation(builder, operation, failing)


def _sum_up_staleness(builder: BatchBuilder, gathered: PendingSummaries, events: Sequence[AnyRow], now: float) -> None:
    """Reports the instances that are still stale when the work has ended: a backfill may be about to rerun them."""
    connection, catalog = builder.finder.connection, builder.rules.catalog
    for event in events:
        if (workflow := catalog.by_id.get(event.definition_id)) and builder.rules.recipients(workflow, ["stale"]):
            gathered.stale = gathered.stale or StaleSummary(
                after=event.sequence - 1, since=event.time, latest=event.time
            )
            gathered.stale.latest = event.time
    if (spread := gathered.stale) is None:
        return
    is_quiet = now >= spread.latest + QUIET_SECONDS and not outbox.events(
        connection, builder.alerts.sequence, outbox.last_event(connection), ["stale"], 1
    )
    if now >= spread.since + LONGEST_SUMMARY_DELAY or (is_quiet and not outbox.is_spreading(connection, spread.latest)):
        gathered.stale = None
        with _skipping_faulty_alert():
            summaries.report_staleness(builder, outbox.still_stale(connection, spread.after, builder.alerts.sequence))
