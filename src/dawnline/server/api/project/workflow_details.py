"""Looking through workflows."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import PlannedInstance
from dawnline.actions.queries.instances import task_grid as grids
from dawnline.actions.queries.workflows import details, versions
from dawnline.server.api.context import Running

router = APIRouter(tags=["workflows"])


@router.get("/workflows/facets")
def workflow_facets(app: Running, query: Annotated[SpaceRequest, Query()]) -> details.WorkflowFacets:
    """The folders, owners and task types that the list can be filtered by."""
    return details.workflow_facets(app, query)


@router.get("/workflows/detail")
def workflow_detail(app: Running, query: Annotated[versions.VersionQuery, Query()]) -> details.WorkflowDetail:
    """One workflow, with its tasks and the parameters that a run takes."""
    return details.workflow_detail(app, query)


@router.get("/workflows/grid")
def task_grid(app: Running, query: Annotated[grids.GridQuery, Query()]) -> grids.TaskGrid:
    """The state of each task in a workflow's latest instances."""
    return grids.task_grid(app, query)


@router.get("/workflows/slots")
def slots_of_date(app: Running, query: Annotated[details.SlotQuery, Query()]) -> list[PlannedInstance]:
    """Those of one business date, up to 1,500."""
    return details.slots_of_date(app, query)


@router.get("/workflows/code")
def version_code(app: Running, query: Annotated[versions.CodeQuery, Query()]) -> versions.VersionCode:
    """A version's definition, one of its tasks, or one of its files."""
    return versions.version_code(app, query)
