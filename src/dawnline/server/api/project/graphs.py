"""Routes for the graphs of workflows, tasks and tables. A graph has only what the caller may see."""

from dawnline.actions.queries.workflows import graphs, lineage
from dawnline.server.api.routing import ActionRouter

router = ActionRouter(tags=["graphs"])
router.add_get("/graph", graphs.workflow_graph, "Get the graph of dependencies, calls and dataset events.")
router.add_get("/graph/tasks", graphs.inner_graph, "Get the graph of a workflow's tasks.")
router.add_get(
    "/lineage",
    lineage.lineage,
    "Get a table's lineage. The first request for a version can be slow.",
    name="table_lineage",
)
router.add_get("/lineage/tables", lineage.find_tables, "Search the tables that tasks read or write.")
