"""The histories of runs and of attempts, and the columns that a user shows of them."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.queries.instances import history
from dawnline.actions.queries.reports import column_layouts
from dawnline.server.api.context import Running

router = APIRouter(tags=["history"])


@router.get("/runs")
def search_runs(app: Running, query: Annotated[history.RunQuery, Query()]) -> history.SearchPage[history.RunRecord]:
    """The newest first. A page may be short, or empty, and still have a `next`."""
    return history.list_runs(app, query)


@router.get("/attempts")
def search_attempts(
    app: Running, query: Annotated[history.AttemptQuery, Query()]
) -> history.SearchPage[history.AttemptRecord]:
    """The newest first. A page may be short, or empty, and still have a `next`."""
    return history.list_attempts(app, query)


@router.get("/me/columns")
def show_columns(app: Running, query: Annotated[column_layouts.LayoutQuery, Query()]) -> column_layouts.ColumnLayout:
    return column_layouts.show_layout(app, query)


@router.post("/me/columns")
def save_columns(app: Running, request: column_layouts.LayoutRequest) -> column_layouts.ColumnLayout:
    return column_layouts.save_layout(app, request)
