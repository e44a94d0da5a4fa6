"""A close look at one instance, and at one attempt."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from dawnline.actions.common.requests import InstanceRequest
from dawnline.actions.queries.instances import cause_chains, logs, overview, rendered_script
from dawnline.server.api.context import BytesResponse, PathId, Running

router = APIRouter(tags=["instances"])

Which = Annotated[InstanceRequest, Query()]


@router.get("/instance/overview")
def show_overview(app: Running, request: Which) -> overview.InstanceOverview:
    """An instance with its graph and its neighbours. It answers for any slot, even one that has never run."""
    return overview.show_overview(app, request)


@router.get("/instance/why")
def find_chains(app: Running, request: Which) -> cause_chains.CauseChains:
    """Its root causes, each with the way that leads there."""
    return cause_chains.find_chains(app, request)


@router.get("/instance/reads")
def list_reads(app: Running, request: Which) -> list[overview.InputRead]:
    """What it read of other instances, and what has changed since."""
    return overview.list_reads(app, request)


@router.get("/attempts/{attempt}/text")
def render_attempt(app: Running, attempt: PathId) -> rendered_script.RenderedScript:
    """Its SQL or script, with the values that it had."""
    return rendered_script.render_attempt(app, attempt)


@router.get("/attempts/{attempt}/log/lines")
def read_log_lines(app: Running, attempt: PathId, query: Annotated[logs.LinesQuery, Query()]) -> logs.LogLines:
    """Some lines, as text. The last line of a growing log may grow too, so follow it from that line's start."""
    return logs.read_lines(app, attempt, query)


@router.get("/attempts/{attempt}/log/search")
def search_log(app: Running, attempt: PathId, query: Annotated[logs.LogSearch, Query()]) -> logs.LogMatch:
    """One step of a search."""
    return logs.search_log(app, attempt, query)


@router.get("/attempts/{attempt}/log/download", response_class=BytesResponse)
def download_log(app: Running, attempt: PathId) -> StreamingResponse:
    headers = {
        "Content-Disposition": "attachment",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(logs.stream_log(app, attempt), headers=headers, media_type=BytesResponse.media_type)
