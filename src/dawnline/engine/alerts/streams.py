"""Reports a stream's incident once, and reports its recovery."""

from collections.abc import Sequence
from shlex import quote as quote_word
from urllib.parse import quote

from dawnline.engine.alerts.batch import BatchBuilder
from dawnline.engine.alerts.delivery.formatting import AlertText
from dawnline.messages import Message
from dawnline.model.definitions.alerts import AlertKind
from dawnline.store.queries.reads import AnyRow
from dawnline.store.schema.statements import from_json
from dawnline.store.services import outbox
from dawnline.store.services.outbox import SentNotice

_INCIDENTS = ("stream_failed", "stream_lost", "stream_cancelled", "stream_rejected", "stream_failing")
_RECOVERIES = ("stream_running", "stream_recovered")
EVENTS = (*_INCIDENTS, "stream_unreachable", *_RECOVERIES)
_NO_WORKFLOW = 0


def report_stream(builder: BatchBuilder, base: str, event: AnyRow) -> None:
    detail = from_json(event.detail)
    id_, space, name = detail["stream_id"], detail["space"], detail["stream"]
    topic, is_over = f"stream {id_}", event.kind in _RECOVERIES
    kind: AlertKind = "recovered" if is_over else "failed" if event.kind in _INCIDENTS else "unreachable"
    if detail.get("asked"):
        return
    told = {each.channel: each.alert_id for each in _take_notices(builder, topic)} if is_over else {}
    title = Message(f"alerts.event_{'stream_recovered' if is_over else event.kind}", stream=name)
    error = "" if is_over else detail.get("message", "")
    for channel, language in builder.rules.of_stream(id_, space, kind):
        message = AlertText(
            title=f"[{space}] " + title,
            lines=[Message("alerts.cause", cause=error)] if error else [],
            ending=[]
            if is_over
            else [Message("alerts.see_more", command=f"dawnline stream status {quote_word(name)}")],
            link=f"{base}/#/streams/{quote(space)}/{quote(name)}",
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
