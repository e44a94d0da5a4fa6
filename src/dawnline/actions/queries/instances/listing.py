"""Lists instances, also as a grid of their tasks' states."""

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import DateRangeRequest, Id, InstanceRequest, SpaceRequest
from dawnline.actions.common.responses import Page, PlannedInstance, Time, View, planned
from dawnline.actions.queries.row_views import from_instance_row
from dawnline.core.state.states import Halt, InstanceState, Origin, TaskState
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.task_graph import topological_order
from dawnline.model.fields import Date
from dawnline.store.queries import reads
from dawnline.store.queries.reads import AnyRow

_MAX_CELLS = 20_000


class InstanceQuery(DateRangeRequest):
    workflow: str | None = None
    state: list[InstanceState] = []
    stale: bool = False
    """Only stale instances."""
    adhoc: bool = False
    """List ad hoc instances instead of scheduled instances."""
    newest_first: bool = False
    after: Id | None = None
    limit: int = Field(default=100, ge=1, le=1000)


class InstanceView(PlannedInstance):
    id: int | None = None
    """Empty if the slot is in the future, so that the instance is not stored yet."""
    adhoc: bool = False
    state: InstanceState
    halt: Halt | None = None
    """Why the instance was stopped early, if it was."""
    stale: bool = False
    version: int
    run: int = 0
    operation: int | None = None
    """The operation that started the latest run. Empty if the timer started it."""
    origin: Origin | None = None
    """What started the latest run, if no operation did."""
    started: Time | None = None
    ended: Time | None = None


def list_instances(app: AppContext, query: InstanceQuery) -> Page[InstanceView]:
    with app.read_context() as context:
        workflow = None if query.workflow is None else context.workflow(query.workflow, query.space).id
        space = query.space if workflow is None else None
        where = reads.InstanceFilter(
            space, workflow, query.first, query.last, query.state, query.stale, query.adhoc, context.caller.scope
        )
        rows = reads.instances(context.connection, where, query.after, query.limit, newest=query.newest_first)
        items = [instance_view(context, row) for row in rows]
    return Page(items=items, next=rows[-1].id if len(rows) == query.limit else None)


def find_instance(context: ReadContext, request: InstanceRequest) -> tuple[NamedInstance, AnyRow | None]:
    """Returns the instance that a request names, and its row if it is stored."""
    named = context.named_by(request)
    workflow = named[0].workflow
    rows = reads.instances_of(context.connection, workflow.id, named[0].slot.key, named[-1].slot.key, named[0].scope)
    if len(rows) > 1 or (not rows and len(named) > 1 and is_upcoming(context, named[-1])):
        name, count = workflow.version.name.name, len(rows) or len(named)
        slot = (context.of_row(rows[0]) if rows else named[0]).slot.at.isoformat()
        raise InputError(Message("queries.several_on_date", workflow=name, count=count, date=request.date, slot=slot))
    return (context.of_row(rows[0]), rows[0]) if rows else (named[0], None)


def is_upcoming(context: ReadContext, named: NamedInstance) -> bool:
    """Whether the timer will create the instance."""
    workflow = named.workflow
    will_fire = workflow.online and workflow.fires and named.slot.at.timestamp() > context.now
    return will_fire and not context.history.was_deleted(named.key)


def upcoming_view(named: NamedInstance) -> InstanceView:
    version = named.workflow.version
    state = InstanceState.FROZEN if named.workflow.frozen else InstanceState.WAITING
    return planned(version, named.slot, InstanceView, state=state, version=version.number)


def instance_view(context: ReadContext, row: AnyRow) -> InstanceView:
    return from_instance_row(InstanceView, row, context, operation=row.operation_id)


class GridQuery(SpaceRequest):
    workflow: str
    to: Date | None = None
    """End at this business date instead of the latest instance."""
    until: int | None = Field(default=None, ge=-(2**62), le=2**62)
    """The `earlier` or `later` value of a previous response."""
    count: int = Field(default=30, ge=1, le=200)
    """The number of instances. A workflow with many tasks gets fewer."""


class GridColumn(View):
    instance: InstanceView
    follows_gap: bool
    """Some slots between this instance and the previous one have no instance."""
    states: list[TaskState | None]
    """The state of each of the `tasks`. Empty for a task that the instance's version does not have."""
    stale: list[int]
    """The positions in `tasks` of the stale tasks."""


class TaskGrid(View):
    tasks: list[str]
    """Each task is listed after its upstream tasks."""
    columns: list[GridColumn]
    """The oldest first."""
    earlier: int | None
    later: int | None
    """Send `earlier` or `later` as `until` to get the earlier or later instances. Empty if there are none."""


def task_grid(app: AppContext, query: GridQuery) -> TaskGrid:
    with app.read_context() as context:
        workflow, connection = context.workflow(query.workflow, query.space), context.connection
        version = workflow.version
        names = list(topological_order(version.spec.tasks))
        count = max(min(query.count, _MAX_CELLS // len(names)), 1)
        periods = reads.periods_until(connection, workflow.id, query.until, query.to, count + 1)
        shown, earlier = periods[:count], periods[count] if len(periods) > count else None
        rows = reads.instances_of(connection, workflow.id, shown[-1], shown[0]) if shown else []
        later = reads.periods_after(connection, workflow.id, shown[0] if shown else None, count)
        columns, before = {}, earlier
        for row in rows:
            expected = None if before is None else next(version.timetable.following(before), None)
            follows_gap, view = expected is not None and expected.key < row.period, instance_view(context, row)
            columns[row.id] = GridColumn(instance=view, follows_gap=follows_gap, states=[None] * len(names), stale=[])
            before = row.period
        cells = reads.task_states(connection, columns)
    places = {version.task_key(name): place for place, name in enumerate(names)}
    states = {each.value: each for each in TaskState}
    for instance, task, state, is_stale in cells:
        if (place := places.get(task)) is not None:
            columns[instance].states[place] = states[state]
            if is_stale:
                columns[instance].stale.append(place)
    return TaskGrid(tasks=names, columns=list(columns.values()), earlier=earlier, later=later[-1] if later else None)
