"""A project's files as the server has them."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.common.responses import NamedPage
from dawnline.actions.editor import publish_drafts as releasing
from dawnline.actions.publishing import drafts
from dawnline.actions.publishing.publish import PublishResult
from dawnline.server.api.context import Running

router = APIRouter(tags=["drafts"])


@router.get("/drafts")
def list_drafts(app: Running, query: Annotated[drafts.DraftListing, Query()]) -> NamedPage[drafts.DraftView]:
    return drafts.list_drafts(app, query)


@router.get("/draft")
def read_draft(app: Running, query: Annotated[drafts.DraftQuery, Query()]) -> drafts.DraftContent:
    return drafts.read_draft(app, query)


@router.post("/drafts")
def save_draft(app: Running, edit: drafts.DraftEdit) -> drafts.DraftView:
    """Save a file's draft. Nothing that runs changes until it is published."""
    return drafts.save_draft(app, edit)


@router.post("/drafts/publish")
def publish_drafts(app: Running, request: releasing.DraftPublication) -> PublishResult:
    return releasing.publish_drafts(app, request)


@router.post("/drafts/pulled")
def note_pulled(app: Running, request: drafts.PulledFiles) -> list[drafts.DraftView]:
    """Say that edits have been written back to the files. Answers with those that have not."""
    return drafts.note_pulled(app, request)
