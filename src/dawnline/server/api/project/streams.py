"""Real-time jobs on Flink."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import Page
from dawnline.actions.editor import stream_drafts
from dawnline.actions.publishing.drafts import DraftQuery
from dawnline.actions.publishing.publish import PublishResult
from dawnline.actions.queries.workflows.versions import VersionDiff
from dawnline.actions.streams import control, listing, versions
from dawnline.actions.streams.lookup import StreamRequest
from dawnline.server.api.context import Running


def _await_first_look(app: Running) -> None:
    listing.await_first_look(app)


router = APIRouter(tags=["streams"], dependencies=[Depends(_await_first_look)])

_Named = Annotated[StreamRequest, Query()]
_Paged = Annotated[listing.StreamListing, Query()]


@router.get("/streams")
def list_streams(app: Running, query: Annotated[SpaceRequest, Query()]) -> list[listing.StreamView]:
    return listing.list_streams(app, query)


@router.get("/stream")
def read_stream(app: Running, query: _Named) -> listing.StreamView:
    return listing.read_stream(app, query)


@router.get("/stream/instances")
def list_stream_instances(app: Running, query: _Paged) -> Page[listing.StreamInstance]:
    return listing.list_instances(app, query)


@router.get("/stream/events")
def list_stream_events(app: Running, query: _Paged) -> Page[listing.StreamEvent]:
    return listing.list_events(app, query)


@router.get("/stream/versions")
def list_stream_versions(app: Running, query: _Named) -> list[listing.StreamVersion]:
    return listing.list_versions(app, query)


@router.get("/stream/versions/diff")
def diff_stream_versions(app: Running, query: Annotated[versions.StreamDiffQuery, Query()]) -> VersionDiff:
    return versions.diff_versions(app, query)


@router.get("/stream/code")
def read_stream_code(app: Running, query: Annotated[listing.StreamCodeQuery, Query()]) -> listing.StreamCode:
    return listing.read_code(app, query)


@router.get("/stream/draft")
def read_stream_draft(app: Running, query: Annotated[DraftQuery, Query()]) -> stream_drafts.StreamDraft:
    return stream_drafts.read_draft(app, query)


@router.post("/stream/publish")
def publish_stream(app: Running, request: stream_drafts.StreamPublication) -> PublishResult:
    return stream_drafts.publish_draft(app, request)


@router.post("/stream/start")
def start_stream(app: Running, request: control.StreamStartRequest) -> control.StreamRequestResult:
    """It answers once the request is on disk. The instance then shows what comes of it."""
    return control.start(app, request)


@router.post("/stream/stop")
def stop_stream(app: Running, request: control.StreamStopRequest) -> control.StreamRequestResult:
    return control.stop(app, request)


@router.post("/stream/restart")
def restart_stream(app: Running, request: control.StreamStartRequest) -> control.StreamRequestResult:
    return control.restart(app, request)


@router.post("/stream/upgrade")
def upgrade_stream(app: Running, request: control.StreamUpgradeRequest) -> control.StreamRequestResult:
    return control.upgrade(app, request)


@router.post("/stream/online")
def put_stream_online(app: Running, request: control.StreamOnlineRequest) -> control.StreamRequestResult:
    return control.put_online(app, request)


@router.post("/stream/offline")
def take_stream_offline(app: Running, request: control.StreamOfflineRequest) -> control.StreamRequestResult:
    return control.take_offline(app, request)
