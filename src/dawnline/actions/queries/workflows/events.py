"""A workflow's operation log, and its plan of past and coming instances."""

from datetime import date
from heapq import nlargest
from itertools import islice
from typing import get_args

from pydantic import Field, JsonValue

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import Id, SpaceRequest, WorkflowSlotRequest
from dawnline.actions.common.responses import Page, PlannedInstance, Time, View, planned, time_in
from dawnline.actions.queries.instances.listing import InstanceView, coming_view, instance_view, is_to_come
from dawnline.actions.queries.instances.operations import OperationView, operation_view
from dawnline.core.state.operations import OperationKind
from dawnline.store.queries import operation_events, reads
from dawnline.store.schema.statements import from_json

_BACKFILLS_SHOWN = 20


class EventQuery(WorkflowSlotRequest):
    """With no date, what users did to the workflow and its operations. With one, all that happened to that instance."""

    after: Id | None = None
    limit: int = Field(default=100, ge=1, le=5000)


class EventView(View):
    time: Time
    user: str | None
    """Empty for what the scheduler did."""
    kind: str
    bizdate: date | None
    slot: Time | None
    operation: int | None
    detail: dict[str, JsonValue]


class ScheduleQuery(SpaceRequest):
    workflow: str
    count: int = Field(default=10, ge=1, le=1000)
    """How many past slots, and how many coming ones."""


class ScheduleEntry(PlannedInstance):
    instance: InstanceView | None
    """Empty if it has not run and the timer will not run it."""


class SchedulePlan(View):
    past: list[ScheduleEntry]
    coming: list[ScheduleEntry]
    operations: list[OperationView]
    """The latest whose plan has an instance of it."""


def list_events(app: AppContext, query: EventQuery) -> Page[EventView]:
    """The newest first."""
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space)
        named = [] if query.when is None else context.at(workflow, query)
        periods = (named[0].slot.key, named[-1].slot.key) if named else None
        rows = reads.events(context.connection, workflow.id, periods, query.after, query.limit)
        if not named:
            steered = operation_events.of_workflow(context.connection, workflow.id, query.after, query.limit)
            rows = nlargest(query.limit, [*rows, *steered], key=lambda row: row.sequence)
        resumers = {row.sequence: _resumer(context, row) for row in rows}
    timetable, views = workflow.version.timetable, []
    for row in rows:
        detail = from_json(row.detail)
        if row.definition_id is None:
            detail |= {"by": row.operation_id, "operation_kind": row.operation_kind}
        elif resumers[row.sequence]:
            detail["resumed"] = True
        if not context.caller.sees(workflow.version.name.space):
            detail.pop("path", None)  # A late forecast's names the space's other workflows.
        if named and detail.get("adhoc") != (query.id if named[0].scope else None):
            continue
        slot = None if row.period is None else timetable.unbounded.by_key(row.period)
        view = EventView(
            time=time_in(timetable.zone, row.time),
            user=resumers[row.sequence] or row.actor,
            kind=row.kind,
            bizdate=slot.bizdate if slot else None,
            slot=slot.at.isoformat() if slot else None,
            operation=detail.pop("by", None if row.actor else row.operation_id),
            detail=detail,
        )
        views.append(view)
    return Page(items=views, next=rows[-1].sequence if len(rows) == query.limit else None)


def _resumer(context: ReadContext, row: reads.AnyRow) -> str | None:
    """An operation records each of its steps under the user who submitted it, even if another has resumed it."""
    operation = from_json(row.detail).get("by") if row.kind in get_args(OperationKind) else None
    return operation_events.find_resumer(context.connection, operation, row.time) if operation else None


def schedule_plan(app: AppContext, query: ScheduleQuery) -> SchedulePlan:
    with app.read_context() as context:
        workflow = context.workflow(query.workflow, query.space)
        timetable = workflow.version.timetable
        latest = timetable.latest(context.now)
        past = list(islice(timetable.preceding(latest.key + 1), query.count))[::-1] if latest else []
        slots = past + list(islice(timetable.after(context.now), query.count))
        rows = reads.instances_of(context.connection, workflow.id, slots[0].key, slots[-1].key) if slots else []
        views = {row.period: instance_view(context, row) for row in rows}
        for named in (NamedInstance(workflow, slot) for slot in slots if slot.key not in views):
            if is_to_come(context, named):
                views[named.slot.key] = coming_view(named)
        entries = [planned(workflow.version, slot, ScheduleEntry, instance=views.get(slot.key)) for slot in slots]
        operations = reads.operations(context.connection, None, _BACKFILLS_SHOWN, workflow.id, context.caller.scope)
    views_of_operations = [operation_view(row, context.now) for row in operations]
    return SchedulePlan(past=entries[: len(past)], coming=entries[len(past) :], operations=views_of_operations)
