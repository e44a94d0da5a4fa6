"""The caller's own columns. They affect nobody else, so a change is not audited."""

from typing import Annotated, Literal

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.common.responses import View
from dawnline.store.accounts import column_layouts

ColumnName = Annotated[str, Field(pattern=r"^[a-z_]{1,40}$")]


class LayoutQuery(ApiRequest):
    of: Literal["runs", "attempts"]


class LayoutRequest(LayoutQuery):
    columns: Annotated[list[ColumnName], Field(min_length=1, max_length=100)] | None
    """From left to right. Empty to go back to the default."""


class ColumnLayout(View):
    columns: list[str] | None
    """Empty for the default."""


def show_layout(app: AppContext, query: LayoutQuery) -> ColumnLayout:
    with app.database.begin() as connection:
        return ColumnLayout(columns=column_layouts.columns(connection, app.caller.name, query.of))


def save_layout(app: AppContext, request: LayoutRequest) -> ColumnLayout:
    columns = None if request.columns is None else list(dict.fromkeys(request.columns))
    app.write(lambda connection: column_layouts.save(connection, app.caller.name, request.of, columns))
    return ColumnLayout(columns=columns)
