"""Shows table lineage, from the online versions that the caller may see."""

from dataclasses import dataclass, field
from heapq import nsmallest

from pydantic import Field

from dawnline.actions.access.rights import Role
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import View
from dawnline.actions.queries.workflows import subgraphs
from dawnline.actions.queries.workflows.subgraphs import DayState, FullGraph, SubgraphNode, SubgraphQuery, VisibleGraph
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.errors import NotFoundError
from dawnline.messages import Message
from dawnline.model.fields import quote
from dawnline.sql.lineage.effects import TableRef
from dawnline.store.queries import reads

_MOST_USES = 20
_MOST_MATCHES = 50

_Use = tuple[LiveWorkflow, str]
"""A workflow and the name of one of its tasks."""


class LineageQuery(SubgraphQuery):
    table: str | None = None
    """`space/connection/name`. If empty, all tables of `space`."""


class TableQuery(SpaceRequest):
    search: str = Field(default="", max_length=200)


class TableView(View):
    id: str
    space: str
    connection: str
    """Empty for a file."""
    name: str


class TableUse(View):
    space: str
    workflow: str
    task: str
    frozen: bool
    role: Role | None
    day: DayState | None
    """The state of the task's workflow, if that workflow writes a table of the graph."""


class TableNode(TableView, SubgraphNode):
    writers: list[TableUse]
    readers: list[TableUse]
    """`writers` and `readers` each have at most the first 20 tasks."""
    more_uses: int
    day: DayState | None
    """The worst state among the writers."""


class TableEdge(View):
    source: str
    target: str
    tasks: list[str]
    """The tasks that move rows from the source to the target, as `workflow:task`."""


class LineageGraph(View):
    focus: str | None
    nodes: list[TableNode]
    edges: list[TableEdge]
    omitted: int
    """The number of nodes that were left out because of `limit`."""
    pending: int
    """The number of workflows whose SQL is not parsed yet. Each request parses more of them."""
    unknown: list[TableUse]
    """The first 20 of the tasks whose SQL cannot be parsed."""


@dataclass
class _Flows:
    """The writers, readers and edges of tables. The mappings are keyed by table id."""

    writers: dict[str, dict[_Use, None]] = field(default_factory=dict)
    readers: dict[str, dict[_Use, None]] = field(default_factory=dict)
    moves: dict[tuple[str, str], list[_Use]] = field(default_factory=dict)
    unknown: list[_Use] = field(default_factory=list)
    pending: int = 0

    def add(self, use: _Use, source: TableRef | None, target: TableRef | None) -> None:
        space = use[0].version.name.space
        start, end = (f"{space}/{table.connection}/{table.name}" if table else "" for table in (source, target))
        if start:
            self.readers.setdefault(start, {})[use] = None
        if end:
            self.writers.setdefault(end, {})[use] = None
        if start and end:
            self.moves.setdefault((start, end), []).append(use)


def _flows(app: AppContext, space: str | None) -> _Flows:
    with app.read_context() as context:
        online, spaces = [each for each in context.visible(space) if each.online], reads.spaces(context.connection)
    # No transaction is open here, because tracing may take seconds.
    traces = app.lineage.read(app.location, [each.version for each in online], spaces)
    flows = _Flows(pending=len(online) - len(traces))
    for workflow in online:
        if traced := traces.get(workflow.id):
            flows.unknown += ((workflow, task) for task in traced.unknown)
            for step in traced.steps:
                flows.add((workflow, step.task), step.source, step.target)
    return flows


def find_tables(app: AppContext, query: TableQuery) -> list[TableView]:
    """Searches tables by name. The shortest names come first, which puts an exact match at the top."""
    wanted, flows = query.search.casefold(), _flows(app, query.space)
    names = ((id_.split("/", 2)[2], id_) for id_ in flows.writers | flows.readers)
    matches = ((len(name) if wanted else 0, name, id_) for name, id_ in names if wanted in name.casefold())
    return [_named(id_) for *_, id_ in nsmallest(_MOST_MATCHES, matches)]


def lineage(app: AppContext, query: LineageQuery) -> LineageGraph:
    flows = _flows(app, query.space if query.table is None else query.table.partition("/")[0])
    visible = VisibleGraph(FullGraph(flows.moves), lambda _: True)
    if query.table is None:
        part = visible.among(flows.writers | flows.readers, query, query.also)
    elif query.table in flows.writers or query.table in flows.readers:
        part = visible.around(query.table, query, query.also)
    elif flows.pending:
        part = visible.among((), query, ())
    else:
        raise NotFoundError(Message("queries.no_table", table=quote(query.table)))

    uses = {id_: (list(flows.writers.get(id_, ())), list(flows.readers.get(id_, ()))) for id_ in part.nodes}
    with app.read_context() as context:
        days = subgraphs.day_states(
            context, {each.version for writers, _ in uses.values() for each, _ in writers}, query.date
        )

    def view(use: _Use) -> TableUse:
        workflow, task = use
        return TableUse(
            space=workflow.version.name.space,
            workflow=workflow.version.name.name,
            task=task,
            frozen=workflow.version.task_key(task) in workflow.frozen_tasks,
            role=app.caller.role_on(workflow.version),
            day=days.get(workflow.id),
        )

    nodes = [
        TableNode(
            **dict(_named(id_), **visible.beyond(id_, part.nodes)),
            writers=list(map(view, writers[:_MOST_USES])),
            readers=list(map(view, readers[:_MOST_USES])),
            more_uses=len(writers[_MOST_USES:]) + len(readers[_MOST_USES:]),
            day=min((days[each.id] for each, _ in writers if each.id in days), key=subgraphs.severity, default=None),
        )
        for id_, (writers, readers) in uses.items()
    ]
    edges = [
        TableEdge(source=source, target=target, tasks=[f"{each.version.name.name}:{task}" for each, task in moving])
        for (source, target), moving in flows.moves.items()
        if source in part.nodes and target in part.nodes
    ]
    unknown = list(map(view, flows.unknown[:_MOST_USES]))
    return LineageGraph(
        focus=query.table, nodes=nodes, edges=edges, omitted=part.omitted, pending=flows.pending, unknown=unknown
    )


def _named(id_: str) -> TableView:
    space, connection, name = id_.split("/", 2)
    return TableView(id=id_, space=space, connection=connection, name=name)
