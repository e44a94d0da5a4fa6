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
def list_drafts(runtime: Running, query: Annotated[drafts.DraftListing, Query()]) -> NamedPage[drafts.DraftView]:
    return drafts.list_drafts(runtime, query)


@router.get("/draft")
def read_draft(runtime: Running, query: Annotated[drafts.DraftQuery, Query()]) -> drafts.DraftContent:
    return drafts.read_draft(runtime, query)


@router.post("/drafts")
def save_draft(runtime: Running, edit: drafts.DraftEdit) -> drafts.DraftView:
    """Save a file's draft. Nothing that runs changes until it is published."""
    return drafts.save_draft(runtime, edit)


@router.post("/drafts/publish")
def publish_drafts(runtime: Running, request: releasing.DraftPublication) -> PublishResult:
    return releasing.publish_drafts(runtime, request)


@router.post("/drafts/pulled")
def note_pulled(runtime: Running, request: drafts.PulledFiles) -> list[drafts.DraftView]:
    """Say that edits have been written back to the files. Answers with those that have not."""
    return drafts.note_pulled(runtime, request)
