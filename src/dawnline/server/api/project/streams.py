"""Real-time jobs on Flink."""

from fastapi import Depends

from dawnline.actions.editor import stream_drafts
from dawnline.actions.streams import control, listing
from dawnline.server.api.context import CurrentApp
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.project import STREAM_EVENTS, STREAM_INSTANCES, STREAM_VERSIONS, STREAMS

_FIRST_POLL_SECONDS = 15


def _await_first_poll(app: CurrentApp) -> None:
    """Waits for the first poll of Flink. Otherwise a newly started engine could show a failed job as running."""
    if app.engine.leads and not app.engine.timer:
        app.streams_seen.wait(_FIRST_POLL_SECONDS)


router = ActionRouter(tags=["streams"], dependencies=[Depends(_await_first_poll)])
router.add_list(STREAMS, listing.list_streams)
router.add_get("/stream", listing.read_stream, "Get a stream with its current instance.")
router.add_list(STREAM_INSTANCES, listing.list_instances)
router.add_list(STREAM_EVENTS, listing.list_events)
router.add_list(STREAM_VERSIONS, listing.list_versions)
router.add_get(
    "/stream/versions/diff", listing.diff_versions, "Compare two versions of a stream.", name="diff_stream_versions"
)
router.add_get("/stream/code", listing.read_code, "Get the definition and SQL of a version.", name="read_stream_code")
router.add_get("/stream/draft", stream_drafts.read_draft, "Get the draft of a stream.", name="read_stream_draft")
router.add_post("/stream/publish", stream_drafts.publish_draft, "Publish the draft of a stream.", name="publish_stream")
router.add_post("/stream/start", control.start, "Start a stream, without waiting for Flink.", name="start_stream")
router.add_post("/stream/stop", control.stop, "Stop a stream.", name="stop_stream")
router.add_post("/stream/restart", control.restart, "Restart a stream from a new savepoint.", name="restart_stream")
router.add_post("/stream/upgrade", control.upgrade, "Move a stream to another version.", name="upgrade_stream")
router.add_post("/stream/online", control.put_online, "Put a version of a stream online.", name="put_stream_online")
router.add_post("/stream/offline", control.take_offline, "Take a stream offline.", name="take_stream_offline")
