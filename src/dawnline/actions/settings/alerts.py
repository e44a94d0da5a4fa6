"""Lists the alerts in the outbox, and tests the addresses of alert rules. No response contains an address."""

from concurrent.futures import ThreadPoolExecutor
from datetime import tzinfo

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest, Id
from dawnline.actions.common.responses import Localized, Page, Time, View, optional_time, time_in
from dawnline.engine.alerts.delivery.alert_text import AlertText
from dawnline.engine.alerts.delivery.dispatcher import try_once
from dawnline.engine.alerts.rules import RuleFinder, address_of, by_channel
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_zone
from dawnline.model.definitions.alerts import AlertKind, AlertRule
from dawnline.model.fields import Name
from dawnline.store.queries import reads
from dawnline.store.schema.stored_messages import decode_message
from dawnline.store.services import outbox

_TRIED_AT_ONCE = 4


class AlertFilter(ApiRequest):
    space: Name = "default"
    workflow: Name | None = None


class AlertQuery(AlertFilter):
    state: list[outbox.State] = []
    after: Id | None = None
    limit: int = Field(default=100, ge=1, le=1000)


class AlertTestRequest(AlertFilter):
    """With a workflow, tests its rules. Otherwise, tests the rules of the space and of all its online workflows."""

    channel: str | None = None
    """Test only this channel."""


class AlertView(View):
    id: int
    space: str
    workflow: str | None
    """The workflow whose rules caused the alert. The text may mention other workflows."""
    kind: AlertKind
    channel: str
    """The name in `to_env`, or the scheme and a digest of `to`."""
    title: str
    text: str
    link: str
    state: outbox.State
    created: Time
    tries: int
    next_try: Time | None
    ended: Time | None
    """When the alert was sent, or when its retries ended."""
    error: Localized | None
    """Why the channel's last try failed. For a message that was sent, which recipients did not get it."""


class AlertTestResult(View):
    channel: str
    on: list[AlertKind]
    sent: bool
    error: Localized | None


def list_alerts(app: AppContext, query: AlertQuery) -> Page[AlertView]:
    """Lists alerts, newest first. An alert may quote any log of its space, so a grant on one workflow is not enough."""
    app.caller.require("viewer", query.space)
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space).id if query.workflow else None
        rows = outbox.listing(context.connection, query.space, workflow, query.state, query.after, query.limit)
        space = reads.spaces(context.connection).get(query.space)
        views = [_view(context, row, parse_zone(space.timezone if space else "UTC")) for row in rows]
    return Page(items=views, next=rows[-1].id if len(rows) == query.limit else None)


def _view(context: ReadContext, row: reads.AnyRow, zone: tzinfo) -> AlertView:
    message, workflow = AlertText.model_validate_json(row.content), context.catalog.by_id.get(row.definition_id)
    title, text = message.text("webhook")
    return AlertView(
        id=row.id,
        space=row.space,
        workflow=workflow.version.name.name if workflow else None,
        kind=row.kind,
        channel=row.channel,
        title=title,
        text=text,
        link=message.link,
        state=row.state,
        created=time_in(zone, row.created),
        tries=row.tries,
        next_try=optional_time(row.due if row.state == "pending" else None, zone),
        ended=optional_time(row.ended, zone),
        error=decode_message(row.error, row.error_code) or None,
    )


def try_alerts(app: AppContext, trial: AlertTestRequest) -> list[AlertTestResult]:
    """Sends one test message to each channel, without the outbox."""
    app.caller.require("operator", trial.space)
    with app.read_context() as context:
        rules = RuleFinder.read(context.connection, context.catalog, context.environment)
        if trial.workflow:
            found = list(rules.of(context.workflow(trial.workflow, trial.space)))
        else:
            found = list(rules.of_space(trial.space)) if trial.space in rules.spaces else []
    channels = by_channel(found)
    if trial.channel is not None:
        if trial.channel not in channels:
            hint = did_you_mean(trial.channel, channels)
            if channels and not hint:
                hint = Message("settings.known_channels", channels=list(channels))
            raise NotFoundError(Message("settings.no_channel") + hint)
        channels = {trial.channel: channels[trial.channel]}
    app.record("test_alerts", space=trial.space, channels=list(channels))
    title, line = f"[{trial.space}] " + Message("alerts.test_title"), Message("alerts.test", user=app.caller.name)

    def attempt(rule: AlertRule) -> AlertTestResult:
        try:
            with app.database.begin() as connection:
                address = address_of(app.home, connection, trial.space, rule)
            error = try_once(address, AlertText(title=title, lines=[line], language=rule.language).localized()).error
        except InputError as refusal:
            error = str(refusal)
        kinds = dict.fromkeys(kind for each in found if each.channel == rule.channel for kind in each.on)
        return AlertTestResult(channel=rule.channel, on=list(kinds), sent=error is None, error=error)

    with ThreadPoolExecutor(_TRIED_AT_ONCE) as pool:
        return list(pool.map(attempt, channels.values()))
