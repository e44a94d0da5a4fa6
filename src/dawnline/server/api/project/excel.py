"""Workflows as Excel workbooks."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Response

from dawnline.actions.editor import excel
from dawnline.project.excel.exporter import template
from dawnline.server.api.context import CurrentApp
from dawnline.server.api.routing import ActionRouter

router = ActionRouter(tags=["workbooks"])
router.add_post(
    "/workbook",
    excel.import_drafts,
    "Save a workbook's workflows as drafts: all or none. Nothing is published.",
    name="import_workbook",
)


class WorkbookResponse(Response):
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@router.get("/workbook", response_class=WorkbookResponse)
def export_workbook(app: CurrentApp, query: Annotated[excel.WorkbookQuery, Query()]) -> WorkbookResponse:
    """Download the drafts of a space, a folder or some workflows as a workbook."""
    folder = (query.folder or "").rstrip("/").rpartition("/")[2]
    name = query.workflow[0] if len(query.workflow) == 1 else folder or query.space
    return _download(excel.export_drafts(app, query), name)


@router.get("/workbook/template", response_class=WorkbookResponse)
def read_template(query: Annotated[excel.TemplateQuery, Query()]) -> WorkbookResponse:
    """Download a workbook with one example, to fill in."""
    return _download(template(query.language), "dawnline-template")


def _download(content: bytes, name: str) -> WorkbookResponse:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}.xlsx"
    return WorkbookResponse(content, headers={"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"})
