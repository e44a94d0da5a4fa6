"""Adds alerts to a batch: summaries of many instances, recoveries, and the incidents of streams."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import count
from urllib.parse import quote

from dawnline.core.rules.workflows.publish_warnings import unknown_years
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.engine.alerts import incidents
from dawnline.engine.alerts.composer import AlertComposer
from dawnline.engine.alerts.delivery.alert_text import AlertText
from dawnline.engine.alerts.incidents import SUMMARY_MARK, FailingOperation, WorkflowFailures
from dawnline.engine.alerts.log_excerpts import Masker
from dawnline.engine.alerts.rules import Recipient, RuleFinder, known_secrets
from dawnline.engine.diagnosis import InstanceRef, RootCauseFinder
from dawnline.home import Home
from dawnline.messages import Message
from dawnline.model.dates.schedules.timetable import UnknownYear
from dawnline.model.definitions.alerts import AlertKind
from dawnline.store.queries import reads
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json
from dawnline.store.services import outbox
from dawnline.store.services.outbox import AlertBatch, AlertChannel, OutboxMessage, SentNotice

_LAST_NOTICE = 7 * 86400
RECOVERY_EVENTS = ("success", "unfreeze", "online")
_STREAM_INCIDENTS = ("stream_failed", "stream_lost", "stream_cancelled", "stream_rejected", "stream_failing")
_STREAM_RECOVERIES = ("stream_running", "stream_recovered")
STREAM_EVENTS = (*_STREAM_INCIDENTS, "stream_unreachable", *_STREAM_RECOVERIES)
_NO_WORKFLOW = 0

_Recovered = InstanceRef | LiveWorkflow | AnyRow


class BatchBuilder:
    """Collects the alerts of one pass over the events, and records which channel has been told of which topic."""

    def __init__(self, home: Home, base: str, finder: RootCauseFinder, rules: RuleFinder, alerts: AlertBatch) -> None:
        connection = finder.connection
        self.base, self.finder, self.rules, self.alerts = base, finder, rules, alerts
        self._home = home
        self._ids = count(outbox.last_id(connection) + 1)
        self._masker = cache(lambda space: Masker(known_secrets(home, connection, rules, space)))
        self._told = cache(lambda topic: {each[1:4] for each in outbox.notices(connection, [topic])})

    def composer(self, recipient: Recipient) -> AlertComposer:
        (space, _), language = recipient
        return AlertComposer(self.finder, self._home, self.base, partial(self._masker, space), space, language)

    def has_notified(self, channel: AlertChannel, topic: str, mark: str) -> bool:
        return (*channel, mark) in self._told(topic)

    def send(
        self,
        channel: AlertChannel,
        workflow: int,
        kind: str,
        message: AlertText,
        tells_of: Iterable[tuple[str, str]] = (),
        follows: int | None = None,
    ) -> None:
        """Adds an alert to the batch. `tells_of` has the topics that it reports, each with its mark."""
        entry = OutboxMessage(next(self._ids), *channel, workflow, kind, message.localized().model_dump_json(), follows)
        self.alerts.messages.append(entry)
        for topic, mark in tells_of:
            if not self.has_notified(channel, topic, mark):
                self._told(topic).add((*channel, mark))
                self.alerts.told.append(SentNotice(topic, *channel, mark, entry.id))


def report_operation(builder: BatchBuilder, operation: AnyRow, failing: FailingOperation) -> None:
    shares: dict[Recipient, list[tuple[LiveWorkflow, WorkflowFailures]]] = defaultdict(list)
    for id_, failures in failing.workflows.items():
        if workflow := builder.rules.catalog.by_id.get(id_):
            for recipient in builder.rules.recipients(workflow, failures.kinds):
                shares[recipient].append((workflow, failures))
    topic = incidents.operation_topic(operation.id)
    for recipient, share in shares.items():
        if recipient.channel not in failing.told:
            failing.told.append(recipient.channel)
            message = builder.composer(recipient).summary(operation, share)
            builder.send(recipient.channel, share[0][0].id, "failed", message, [(topic, SUMMARY_MARK)])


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
            if not builder.has_notified(recipient.channel, *_calendar_notice(workflow, unknown, now)):
                shares[recipient, unknown.year].append((workflow, unknown))
    for (recipient, _), share in shares.items():
        notices = [_calendar_notice(*each, now) for each in share]
        message = builder.composer(recipient).calendar(share)
        builder.send(recipient.channel, share[0][0].id, "calendar", message, notices)


def _calendar_notice(workflow: LiveWorkflow, unknown: UnknownYear, now: float) -> tuple[str, str]:
    return f"calendar {workflow.id} {unknown.year}", "near" if unknown.begins < now + _LAST_NOTICE else "far"


def report_recoveries(builder: BatchBuilder, events: Sequence[AnyRow]) -> None:
    """An alert about several incidents gets one recovery, when the last incident is over."""
    connection = builder.finder.connection
    recovered = dict(_recovered(builder, events))
    builder.alerts.recovered += recovered
    # Of several messages about one topic, as when a rerun has failed too, the latest is answered.
    latest = {each[:3]: each for each in sorted(recovered, key=lambda each: each.alert_id)}
    for alert, notice in {each.alert_id: each for each in latest.values()}.items():
        if not all(each in recovered for each in outbox.notices_of(connection, alert)):
            continue
        row, channel = outbox.message(connection, alert), AlertChannel(notice.space, notice.channel)
        workflow = builder.rules.catalog.by_id.get(row.definition_id)
        for recipient in builder.rules.recipients(workflow, ["recovered"]) if workflow else ():
            if recipient.channel == channel:
                earlier = AlertText.model_validate_json(row.content)
                message = builder.composer(recipient).recovery(recovered[notice], earlier)
                builder.send(channel, row.definition_id, "recovered", message, follows=alert)


def _recovered(builder: BatchBuilder, events: Sequence[AnyRow]) -> Iterator[tuple[SentNotice, _Recovered]]:
    finder, connection, workflows = builder.finder, builder.finder.connection, builder.rules.catalog.by_id
    by_topic = {_recovered_topic(event): event for event in events}
    for notice in outbox.notices(connection, by_topic):
        event = by_topic[notice.topic]
        if event.kind == "success":
            ref = finder.ref(event.definition_id, event.period, from_json(event.detail).get("adhoc"))
            if ref and ref.instance and ref.instance.state is InstanceState.SUCCESS:
                yield notice, ref
        elif (each := workflows.get(event.definition_id)) and each.online and not (each.frozen or each.frozen_tasks):
            yield notice, each
    for topic in outbox.topics_marked(connection, SUMMARY_MARK):
        operation = reads.operation(connection, int(topic.split()[1]))
        if operation is not None and operation.ended and outbox.has_recovered(connection, operation.id):
            yield from ((notice, operation) for notice in outbox.notices(connection, [topic]))


def _recovered_topic(event: AnyRow) -> str:
    if event.kind != "success":
        return incidents.workflow_topic(event.definition_id)
    return incidents.instance_topic(event.definition_id, event.period, from_json(event.detail).get("adhoc"))


def report_stream(builder: BatchBuilder, event: AnyRow) -> None:
    """Reports a stream's incident once, and reports its recovery."""
    detail = from_json(event.detail)
    id_, space, name = detail["stream_id"], detail["space"], detail["stream"]
    topic, is_over = f"stream {id_}", event.kind in _STREAM_RECOVERIES
    kind: AlertKind = "recovered" if is_over else "failed" if event.kind in _STREAM_INCIDENTS else "unreachable"
    if detail.get("asked"):
        return
    told = {each.channel: each.alert_id for each in _take_notices(builder, topic)} if is_over else {}
    title = Message(f"alerts.event_{'stream_recovered' if is_over else event.kind}", stream=name)
    error, argument = "" if is_over else detail.get("message", ""), shlex.quote(name)
    for channel, language in builder.rules.of_stream(id_, space, kind):
        message = AlertText(
            title=f"[{space}] " + title,
            lines=[Message("alerts.cause", cause=error)] if error else [],
            ending=[] if is_over else [Message("alerts.see_more", command=f"dawnline stream status {argument}")],
            link=f"{builder.base}/#/streams/{quote(space)}/{quote(name)}",
            language=language,
            error=error,
        )
        if not is_over:
            builder.send(channel, _NO_WORKFLOW, kind, message, [(topic, str(event.sequence))])
        elif channel.name in told:
            builder.send(channel, _NO_WORKFLOW, kind, message, follows=told[channel.name])


def _take_notices(builder: BatchBuilder, topic: str) -> Sequence[SentNotice]:
    """Removes and returns a topic's notices, including those of this batch, which are not stored yet."""
    alerts = builder.alerts
    stored = [each for each in outbox.notices(builder.finder.connection, [topic]) if each not in alerts.recovered]
    fresh = [each for each in alerts.told if each.topic == topic]
    alerts.recovered += stored
    alerts.told = [each for each in alerts.told if each.topic != topic]
    return sorted([*stored, *fresh], key=lambda each: each.alert_id)
