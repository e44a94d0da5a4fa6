"""Graphs of workflows, tasks and tables. Each has only what the caller may see."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.queries.workflows import graphs, lineage
from dawnline.server.api.context import Running

router = APIRouter(tags=["graphs"])


@router.get("/graph")
def workflow_graph(app: Running, query: Annotated[graphs.GraphQuery, Query()]) -> graphs.WorkflowGraph:
    """Dependencies, calls and dataset events."""
    return graphs.workflow_graph(app, query)


@router.get("/graph/tasks")
def inner_graph(app: Running, query: Annotated[graphs.TaskGraphQuery, Query()]) -> graphs.TaskGraph:
    return graphs.inner_graph(app, query)


@router.get("/lineage")
def table_lineage(app: Running, query: Annotated[lineage.LineageQuery, Query()]) -> lineage.LineageGraph:
    """It takes a second or more where a version has not been read before."""
    return lineage.lineage(app, query)


@router.get("/lineage/tables")
def find_tables(app: Running, query: Annotated[lineage.TableQuery, Query()]) -> list[lineage.TableView]:
    return lineage.find_tables(app, query)
