"""Forecasts when each of a day's instances will succeed, and shows the critical path."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import islice, takewhile
from typing import Literal

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import Localized, PlannedInstance, Time, View, optional_time, planned, time_in
from dawnline.actions.queries.dashboard import upcoming_slots
from dawnline.actions.queries.instances.why import RootCause, cause_view, hidden, sees_operation
from dawnline.core.explain.fixes import Explanation
from dawnline.core.state.states import ACTIVE, InstanceState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.engine.forecasts.deadline_monitor import DueDeadline, deadline_applies
from dawnline.engine.forecasts.models import CriticalTask, Forecast, InstanceForecast
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.wall_clock import day_start, to_day
from dawnline.store.queries import durations, event_log, reads

MAX_INSTANCES = 100_000
_SLOTS_AHEAD = 24
"""The maximum number of past slots, and of future slots, that are shown for one workflow."""

Verdict = Literal["missed", "stuck", "late", "unknown", "on_time", "met"]


_WORST_FIRST: tuple[Verdict | None, ...] = ("missed", "stuck", "late", "unknown", "on_time", None, "met")
_SEVERITY = {verdict: rank for rank, verdict in enumerate(_WORST_FIRST)}


class ForecastQuery(SpaceRequest):
    workflow: str | None = None
    tomorrow: bool = False
    """Tomorrow's slots instead of today's and the unfinished instances. Days are in each workflow's zone."""
    deadlines: bool = False
    """Only workflows that have a deadline."""
    limit: int = Field(default=200, ge=1, le=MAX_INSTANCES)
    """The instances at the highest risk come first."""


class CriticalTaskView(View):
    """A task on a critical path. For a workflow that the caller may not see, only the times are given."""

    instance: PlannedInstance | None
    task: str | None
    started: Time
    ended: Time
    queued: float
    """The seconds in which the task waits only for a limit or for a worker."""


class InstanceForecastView(PlannedInstance):
    state: InstanceState | None
    """The current state. Empty before the slot."""
    expected: Time | None
    """When the instance will succeed, or did succeed."""
    deadline: Time | None
    verdict: Verdict | None
    """`stuck` needs an operator, and `unknown` needs an external request. Other verdicts require a deadline."""
    obstacles: list[RootCause]
    path: list[CriticalTaskView]
    """The critical path, starting at its first unfinished task."""


class ForecastView(View):
    made: Time
    total: int
    instances: list[InstanceForecastView]
    last: InstanceForecastView | None
    """The instance that ends last."""
    notes: list[Localized]


def forecast(app: AppContext, query: ForecastQuery) -> ForecastView:
    with app.read_context() as context:
        subjects = {each.key: each for each in islice(_subjects(context, query), MAX_INSTANCES + 1)}
        if len(subjects) > MAX_INSTANCES:
            raise InputError(Message("queries.too_many_to_forecast", limit=MAX_INSTANCES))
    made = app.forecast({key: each.slot for key, each in subjects.items()}) if subjects else Forecast(context.now)
    with app.read_context() as context:
        judged = [(each, _verdict(context, each, made.instances[key])) for key, each in subjects.items()]
        judged.sort(key=lambda it: (_SEVERITY[it[1]], it[0].slot.at.timestamp(), it[0].workflow.version.name))
        ending = (each for each in judged if made.instances[each[0].key].last is not None)
        last = max(ending, default=None, key=lambda each: made.instances[each[0].key].ended or 0)
        notes = made.notes_for(lambda id_: context.may_all("viewer", [id_]), partial(sees_operation, context))
        return ForecastView(
            made=time_in(UTC, made.made),
            total=len(judged),
            instances=[_view(context, made, *each) for each in judged[: query.limit]],
            last=_view(context, made, *last) if last else None,
            notes=list(notes),
        )


def _subjects(context: ReadContext, query: ForecastQuery) -> Iterator[NamedInstance]:
    named = context.workflow(query.workflow, query.space, online=True) if query.workflow else None
    workflows = [named] if named else context.visible(query.space)
    wanted = {
        each.id: each for each in workflows if each.online and (each.version.spec.deadline or not query.deadlines)
    }
    for workflow in wanted.values():
        spec = workflow.version.spec
        if named or workflow.fires or spec.deadline or spec.on_datasets:
            today = datetime.fromtimestamp(context.now, workflow.version.timetable.zone).date()
            yield from _of_day(workflow, today + timedelta(days=query.tomorrow), context)
    where = reads.InstanceFilter(workflow=named.id if named else None, states=[*ACTIVE, InstanceState.NOT_TRIGGERED])
    for row in () if query.tomorrow else reads.instances(context.connection, where, None, MAX_INSTANCES):
        if row.definition_id in wanted and not row.over:
            yield context.of_row(row)


def _of_day(workflow: LiveWorkflow, day: date, context: ReadContext) -> Iterator[NamedInstance]:
    """Past slots count only if they have an instance, or if a request may still start them."""
    timetable = workflow.version.timetable
    coming = upcoming_slots(workflow.version, day, context.now)
    yield from (NamedInstance(workflow, slot) for slot in islice(coming, _SLOTS_AHEAD))
    first, latest = day_start(to_day(day), timetable.zone), timetable.latest(context.now)
    past = takewhile(lambda slot: slot.at.timestamp() >= first, timetable.preceding(latest.key + 1) if latest else ())
    for each in (NamedInstance(workflow, slot) for slot in islice(past, _SLOTS_AHEAD)):
        if not workflow.fires or context.history.outcome(each.key, None):
            yield each


def _verdict(context: ReadContext, named: NamedInstance, result: InstanceForecast) -> Verdict | None:
    deadline = named.workflow.version.deadline(named.slot)
    if deadline is not None:
        succeeded = durations.first_success(context.connection, named.key.workflow, named.key.period)
        if succeeded is not None and succeeded <= deadline:
            return "met"
    if deadline is not None and _deadline_applies(context, named, deadline):
        if deadline <= context.now:
            return "missed"
        if result.ended is not None:
            return "late" if result.ended > deadline else "on_time"
    if result.ended is None:
        return "stuck" if result.is_known else "unknown"
    return None


def _deadline_applies(context: ReadContext, named: NamedInstance, deadline: float) -> bool:
    """Uses the rule of the alerts. A deadline that was reported as missed stays missed under a later version."""
    due = DueDeadline(named.workflow.version, named.slot, deadline)
    connection = context.connection
    return deadline_applies(connection, due) or event_log.has_event(connection, *due.key[:2], "deadline")


def _view(context: ReadContext, made: Forecast, named: NamedInstance, verdict: Verdict | None) -> InstanceForecastView:
    version, result = named.workflow.version, made.instances[named.key]
    zone, outcome = version.timetable.zone, context.history.outcome(named.key, None)
    deadline = version.deadline(named.slot)
    if deadline is not None and verdict != "met" and not _deadline_applies(context, named, deadline):
        deadline = None

    def step_view(step: CriticalTask) -> CriticalTaskView:
        owner = context.catalog.by_id[step.workflow].version
        is_seen = context.caller.sees(owner)
        return CriticalTaskView(
            instance=planned(owner, step.slot) if is_seen else None,
            task=step.task if is_seen else None,
            started=time_in(zone, step.started),
            ended=time_in(zone, step.ended),
            queued=round(step.queued, 3),
        )

    return planned(
        version,
        named.slot,
        InstanceForecastView,
        state=outcome.instance_state if outcome else None,
        expected=optional_time(result.ended, zone),
        deadline=optional_time(deadline, zone),
        verdict=verdict,
        obstacles=[_obstacle_view(context, named, each) for each in result.obstacles],
        path=[step_view(step) for step in made.path(result)],
    )


def _obstacle_view(context: ReadContext, named: NamedInstance, obstacle: Explanation) -> RootCause:
    sees_plan = obstacle.operation is None or sees_operation(context, obstacle.operation)
    if sees_plan and context.may_all("viewer", obstacle.workflows):
        return cause_view(context.catalog.by_id[obstacle.workflows[0]].version, obstacle)
    return hidden("causes.hidden_work", named.workflow.version, named.slot)
