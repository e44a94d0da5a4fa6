"""Sends a recovery alert to the channels that were told of an incident."""

from collections.abc import Iterator, Sequence

from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.engine.alerts.batch import BatchBuilder
from dawnline.engine.alerts.delivery.formatting import AlertText
from dawnline.engine.alerts.incidents import SUMMED_UP, instance_topic, workflow_topic
from dawnline.engine.diagnosis.root_causes import InstanceRef
from dawnline.store.queries import reads
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json
from dawnline.store.services import outbox
from dawnline.store.services.outbox import AlertChannel, SentNotice

EVENTS = ("success", "unfreeze", "online")

_Recovered = InstanceRef | LiveWorkflow | AnyRow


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
                message = builder.composer(recipient).recovery(
                    recovered[notice], AlertText.model_validate_json(row.content)
                )
                builder.send(channel, row.definition_id, "recovered", message, follows=alert)


def _recovered(builder: BatchBuilder, events: Sequence[AnyRow]) -> Iterator[tuple[SentNotice, _Recovered]]:
    finder, connection = builder.finder, builder.finder.connection
    by_topic = {_topic(event): event for event in events}
    for notice in outbox.notices(connection, by_topic):
        event = by_topic[notice.topic]
        if event.kind == "success":
            ref = finder.ref(event.definition_id, event.period, from_json(event.detail).get("adhoc"))
            if ref and ref.instance and ref.instance.state is InstanceState.SUCCESS:
                yield notice, ref
        elif (each := builder.rules.catalog.by_id.get(event.definition_id)) and _can_run(each):
            yield notice, each
    for topic in outbox.topics_marked(connection, SUMMED_UP):
        operation = reads.operation(connection, int(topic.split()[1]))
        if operation is not None and operation.ended and outbox.is_mended(connection, operation.id):
            yield from ((notice, operation) for notice in outbox.notices(connection, [topic]))


def _can_run(workflow: LiveWorkflow) -> bool:
    return workflow.online and not workflow.frozen and not workflow.frozen_tasks


def _topic(event: AnyRow) -> str:
    if event.kind != "success":
        return workflow_topic(event.definition_id)
    return instance_topic(event.definition_id, event.period, from_json(event.detail).get("adhoc"))
