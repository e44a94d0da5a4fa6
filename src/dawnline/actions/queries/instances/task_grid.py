"""The states of a workflow's tasks, instance by instance."""

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import View
from dawnline.actions.queries.instances.listing import InstanceView, instance_view
from dawnline.core.state.states import TaskState
from dawnline.model.definitions.task_graph import topological_order
from dawnline.model.fields import Date
from dawnline.store.queries import reads
from dawnline.store.queries import task_grid as grids

_MAX_CELLS = 20_000


class GridQuery(SpaceRequest):
    workflow: str
    to: Date | None = None
    """End at this business date, and not at the latest instance."""
    until: int | None = Field(default=None, ge=-(2**62), le=2**62)
    """The `earlier` or `later` of another answer."""
    count: int = Field(default=30, ge=1, le=200)
    """How many instances. A workflow with many tasks gets fewer."""


class GridColumn(View):
    instance: InstanceView
    follows_gap: bool
    """Between it and the instance before, there are slots that have none."""
    states: list[TaskState | None]
    """Of each of the `tasks`. Empty for one that its version does not have."""
    stale: list[int]
    """The places in `tasks` of those that are stale."""


class TaskGrid(View):
    tasks: list[str]
    """Each after those that it follows."""
    columns: list[GridColumn]
    """The oldest first."""
    earlier: int | None
    later: int | None
    """What to send as `until` for the instances before these, or after, if there are any."""


def task_grid(app: AppContext, query: GridQuery) -> TaskGrid:
    with app.read_context() as context:
        workflow, connection = context.workflow(query.workflow, query.space), context.connection
        version = workflow.version
        names = list(topological_order(version.spec.tasks))
        count = max(min(query.count, _MAX_CELLS // len(names)), 1)
        periods = grids.periods_until(connection, workflow.id, query.until, query.to, count + 1)
        shown, earlier = periods[:count], periods[count] if len(periods) > count else None
        rows = reads.instances_of(connection, workflow.id, shown[-1], shown[0]) if shown else []
        later = grids.periods_after(connection, workflow.id, shown[0] if shown else None, count)
        columns, before = {}, earlier
        for row in rows:
            expected = None if before is None else next(version.timetable.following(before), None)
            columns[row.id] = GridColumn(
                instance=instance_view(context, row),
                follows_gap=expected is not None and expected.key < row.period,
                states=[None] * len(names),
                stale=[],
            )
            before = row.period
        cells = grids.task_states(connection, columns)
    places = {version.task_key(name): place for place, name in enumerate(names)}
    states = {each.value: each for each in TaskState}
    for instance, task, state, is_stale in cells:
        if (place := places.get(task)) is not None:
            columns[instance].states[place] = states[state]
            if is_stale:
                columns[instance].stale.append(place)
    return TaskGrid(tasks=names, columns=list(columns.values()), earlier=earlier, later=later[-1] if later else None)
