"""When each of a day's instances will have succeeded, and what decides that."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile
from typing import Literal

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import Localized, PlannedInstance, Time, View, optional_time, planned, time_in
from dawnline.actions.queries.instances.why import RootCause, cause_view, hidden
from dawnline.core.explain.fixes import Explanation
from dawnline.core.state.states import ACTIVE, InstanceState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.engine.forecasts.deadline_monitor import DueDeadline, counts
from dawnline.engine.forecasts.models import CriticalTask, Forecast, InstanceForecast
from dawnline.errors import InputError
from dawnline.model.dates.wall_clock import day_start, to_day
from dawnline.store.queries import durations, event_log, reads

MAX_INSTANCES = 100_000
_SLOTS_AHEAD = 24
"""Of a workflow that fires more often than that, only so many past and coming slots are shown."""

Verdict = Literal["missed", "stuck", "late", "unknown", "on_time", "met"]


_SEVERITY: dict[Verdict | None, int] = {
    "missed": 0,
    "stuck": 1,
    "late": 2,
    "unknown": 3,
    "on_time": 4,
    None: 5,
    "met": 6,
}


class ForecastQuery(SpaceRequest):
    workflow: str | None = None
    tomorrow: bool = False
    """Tomorrow's slots, not today's and what is unfinished. Days are those of each workflow's zone."""
    deadlines: bool = False
    """Only workflows that have a deadline."""
    limit: int = Field(default=200, ge=1, le=MAX_INSTANCES)
    """Those in most danger come first."""


class CriticalTaskView(View):
    """A task on a critical path. Of a workflow that the caller may not see, only the times."""

    instance: PlannedInstance | None
    task: str | None
    started: Time
    ended: Time
    queued: float
    """The seconds for which only a limit, or the lack of a worker, holds it back."""


class InstanceForecastView(PlannedInstance):
    state: InstanceState | None
    """As it is now; empty before its slot."""
    expected: Time | None
    """When it will have succeeded, or did."""
    deadline: Time | None
    verdict: Verdict | None
    """`stuck` needs an operator, and `unknown` a request from outside. The rest are for one with a deadline."""
    obstacles: list[RootCause]
    path: list[CriticalTaskView]
    """The critical path, from its first task that has yet to end."""


class ForecastView(View):
    made: Time
    total: int
    instances: list[InstanceForecastView]
    last: InstanceForecastView | None
    """The one that ends last."""
    notes: list[Localized]


def forecast(app: AppContext, query: ForecastQuery) -> ForecastView:
    with app.read_context() as context:
        subjects = {each.key: each for each in islice(_subjects(context, query), MAX_INSTANCES + 1)}
        if len(subjects) > MAX_INSTANCES:
            raise InputError(f"that is more than {MAX_INSTANCES:,} instances; name a workflow, or add --deadlines")
    made = app.forecast({key: each.slot for key, each in subjects.items()}) if subjects else Forecast(context.now)
    with app.read_context() as context:
        judged = [(each, _verdict(context, each, made.instances[key])) for key, each in subjects.items()]
        judged.sort(key=lambda it: (_SEVERITY[it[1]], it[0].slot.at.timestamp(), it[0].workflow.version.name))
        last = max(
            (it for it in judged if made.instances[it[0].key].last is not None),
            default=None,
            key=lambda it: made.instances[it[0].key].ended or 0,
        )
        notes = made.notes_for(
            lambda workflow: context.may_all("viewer", [workflow]),
            lambda operation: context.may_all("viewer", reads.subjects(context.connection, operation)),
        )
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
    """Past slots count only if they have an instance, or may yet be asked for."""
    timetable = workflow.version.timetable
    first, end = (day_start(to_day(day) + more, timetable.zone) for more in (0, 1))
    coming = takewhile(lambda slot: slot.at.timestamp() < end, timetable.after(max(context.now, first - 1)))
    yield from (NamedInstance(workflow, slot) for slot in islice(coming, _SLOTS_AHEAD))
    latest = timetable.latest(context.now)
    past = takewhile(lambda slot: slot.at.timestamp() >= first, timetable.preceding(latest.key + 1) if latest else ())
    for each in (NamedInstance(workflow, slot) for slot in islice(past, _SLOTS_AHEAD)):
        if not workflow.fires or context.history.outcome(each.key, None):
            yield each


def _verdict(context: ReadContext, named: NamedInstance, outlook: InstanceForecast) -> Verdict | None:
    deadline = named.workflow.version.deadline(named.slot)
    if deadline is not None:
        succeeded = durations.first_success(context.connection, named.key.workflow, named.key.period)
        if succeeded is not None and succeeded <= deadline:
            return "met"
    if deadline is not None and _is_held_to(context, named, deadline):
        if deadline <= context.now:
            return "missed"
        if outlook.ended is not None:
            return "late" if outlook.ended > deadline else "on_time"
    if outlook.ended is None:
        return "stuck" if outlook.is_known else "unknown"
    return None


def _is_held_to(context: ReadContext, named: NamedInstance, deadline: float) -> bool:
    """As by the alerts. One that was told as missed stays so under a later version."""
    due = DueDeadline(named.workflow.version, named.slot, deadline)
    return counts(context.connection, due) or event_log.has_event(context.connection, *due.key[:2], "deadline")


def _view(context: ReadContext, made: Forecast, named: NamedInstance, verdict: Verdict | None) -> InstanceForecastView:
    version, outlook = named.workflow.version, made.instances[named.key]
    zone, outcome = version.timetable.zone, context.history.outcome(named.key, None)
    deadline = version.deadline(named.slot)
    if deadline is not None and verdict != "met" and not _is_held_to(context, named, deadline):
        deadline = None

    def leg_view(leg: CriticalTask) -> CriticalTaskView:
        owner = context.catalog.by_id[leg.workflow].version
        is_seen = context.caller.sees(owner)
        return CriticalTaskView(
            instance=planned(owner, leg.slot) if is_seen else None,
            task=leg.task if is_seen else None,
            started=time_in(zone, leg.started),
            ended=time_in(zone, leg.ended),
            queued=round(leg.queued, 3),
        )

    return planned(
        version,
        named.slot,
        InstanceForecastView,
        state=outcome.instance_state if outcome else None,
        expected=optional_time(outlook.ended, zone),
        deadline=optional_time(deadline, zone),
        verdict=verdict,
        obstacles=[_obstacle_view(context, named, each) for each in outlook.obstacles],
        path=[leg_view(leg) for leg in made.path(outlook)],
    )


def _obstacle_view(context: ReadContext, named: NamedInstance, obstacle: Explanation) -> RootCause:
    planned_with = [] if obstacle.operation is None else reads.subjects(context.connection, obstacle.operation)
    if context.may_all("viewer", [*obstacle.workflows, *planned_with]):
        return cause_view(context.catalog.by_id[obstacle.workflows[0]].version, obstacle)
    return hidden("causes.hidden_work", named.workflow.version, named.slot)
