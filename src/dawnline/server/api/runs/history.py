"""The histories of runs and of attempts, and the columns that a user shows of them."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.queries.instances import history
from dawnline.actions.queries.reports import column_layouts
from dawnline.server.api.context import Running

router = APIRouter(tags=["history"])


@router.get("/runs")
def search_runs(runtime: Running, query: Annotated[history.RunQuery, Query()]) -> history.SearchPage[history.RunRecord]:
    """The newest first. A page may be short, or empty, and still have a `next`."""
    return history.list_runs(runtime, query)


@router.get("/attempts")
def search_attempts(
    runtime: Running, query: Annotated[history.AttemptQuery, Query()]
) -> history.SearchPage[history.AttemptRecord]:
    """The newest first. A page may be short, or empty, and still have a `next`."""
    return history.list_attempts(runtime, query)


@router.get("/me/columns")
def show_columns(
    runtime: Running, query: Annotated[column_layouts.LayoutQuery, Query()]
) -> column_layouts.ColumnLayout:
    return column_layouts.show_layout(runtime, query)


@router.post("/me/columns")
def save_columns(runtime: Running, request: column_layouts.LayoutRequest) -> column_layouts.ColumnLayout:
    return column_layouts.save_layout(runtime, request)
