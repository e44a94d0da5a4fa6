"""Writes one alert for many instances: a failing operation, staleness, held slots, or a calendar that ends."""

from collections import defaultdict
from collections.abc import Sequence

from dawnline.core.rules.workflows.publish_warnings import unknown_years
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.engine.alerts.batch import BatchBuilder
from dawnline.engine.alerts.incidents import SUMMED_UP, operation_topic
from dawnline.engine.alerts.pending_summaries import FailingOperation, WorkflowFailures
from dawnline.engine.alerts.rules import Recipient
from dawnline.engine.diagnosis.root_causes import InstanceRef
from dawnline.model.dates.schedules.timetable import UnknownYear
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json

_LAST_NOTICE = 7 * 86400


def report_operation(builder: BatchBuilder, operation: AnyRow, failing: FailingOperation) -> None:
    shares: dict[Recipient, list[tuple[LiveWorkflow, WorkflowFailures]]] = defaultdict(list)
    for id_, failures in failing.workflows.items():
        if workflow := builder.rules.catalog.by_id.get(id_):
            for recipient in builder.rules.recipients(workflow, failures.kinds):
                shares[recipient].append((workflow, failures))
    for recipient, share in shares.items():
        if recipient.channel not in failing.told:
            failing.told.append(recipient.channel)
            message = builder.composer(recipient).summary(operation, share)
            builder.send(
                recipient.channel, share[0][0].id, "failed", message, [(operation_topic(operation.id), SUMMED_UP)]
            )


def report_staleness(builder: BatchBuilder, keys: Sequence[InstanceKey]) -> None:
    catalog = builder.rules.catalog
    known = catalog.by_id.keys() & {key.workflow for key in keys}
    recipients = {id_: builder.rules.recipients(catalog.by_id[id_], ["stale"]) for id_ in known}
    shares: dict[Recipient, list[InstanceKey]] = defaultdict(list)
    for key in keys:
        for recipient in recipients.get(key.workflow, ()):
            shares[recipient].append(key)
    for recipient, share in shares.items():
        builder.send(recipient.channel, share[0].workflow, "stale", builder.composer(recipient).stale(share))


def report_holds(builder: BatchBuilder, events: Sequence[AnyRow]) -> None:
    shares: dict[Recipient, list[tuple[InstanceRef, InstanceRef]]] = defaultdict(list)
    for event in events:
        first = builder.finder.ref(event.definition_id, event.period)
        last = builder.finder.ref(event.definition_id, from_json(event.detail)["last"])
        if first and last:
            for recipient in builder.rules.recipients(first.workflow, ["held"]):
                shares[recipient].append((first, last))
    for recipient, share in shares.items():
        builder.send(recipient.channel, share[0][0].workflow.id, "held", builder.composer(recipient).held(share))


def report_calendars(builder: BatchBuilder, now: float) -> None:
    """Reports an unknown calendar year twice: when it is first noticed, and in the last week before it."""
    shares: dict[tuple[Recipient, int], list[tuple[LiveWorkflow, UnknownYear]]] = defaultdict(list)
    for workflow, unknown in unknown_years(builder.rules.catalog.by_id.values(), now):
        for recipient in builder.rules.recipients(workflow, ["calendar"]):
            if not builder.has_told(recipient.channel, *_calendar_notice(workflow, unknown, now)):
                shares[recipient, unknown.year].append((workflow, unknown))
    for (recipient, _), share in shares.items():
        notices = [_calendar_notice(*each, now) for each in share]
        builder.send(
            recipient.channel, share[0][0].id, "calendar", builder.composer(recipient).calendar(share), notices
        )


def _calendar_notice(workflow: LiveWorkflow, unknown: UnknownYear, now: float) -> tuple[str, str]:
    return f"calendar {workflow.id} {unknown.year}", "near" if unknown.begins < now + _LAST_NOTICE else "far"
