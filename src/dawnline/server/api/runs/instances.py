"""Instances, and the logs of their attempts."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import StreamingResponse

from dawnline.actions.queries.instances import details, listing, logs, why
from dawnline.actions.runs import kill
from dawnline.server.api.context import BytesResponse, CurrentApp, PathId
from dawnline.server.api.routing import ActionRouter
from dawnline.server.lists.runs import INSTANCES

router = ActionRouter(tags=["instances"])
router.add_list(INSTANCES, listing.list_instances)
router.add_get("/instance", details.show_instance, "Get an instance with its tasks and their attempts.")
router.add_post("/instances/kill", kill.kill_instances, "Kill instances, without waiting for processes to end.")
router.add_post("/instances/release", kill.release_instances, "Release instances of a workflow that stays frozen.")
router.add_post("/instances/delete", kill.delete_instances, "Delete instances. The timer does not create them again.")
router.add_get("/why", why.find_causes, "Find why an instance, by default the latest due, has not succeeded.")
router.add_get("/instance/overview", details.show_overview, "Get any slot's instance, graph and neighbours.")
router.add_get("/instance/why", why.find_chains, "Get an instance's root causes, with the path to each.")
router.add_get("/instance/reads", details.list_reads, "List an instance's inputs, and later changes to them.")
router.add_get("/attempts/{attempt}/text", logs.render_attempt, "Get an attempt's rendered script.")
router.add_get(
    "/attempts/{attempt}/log/lines",
    logs.read_lines,
    "Read lines of a log. The last line can still grow, so continue from the start of that line.",
    name="read_log_lines",
)
router.add_get("/attempts/{attempt}/log/search", logs.search_log, "Run one step of a search in a log.")


@router.get("/attempts/{attempt}/log", response_class=BytesResponse)
def read_log(
    app: CurrentApp,
    attempt: PathId,
    offset: Annotated[int, Query(description="A negative offset counts from the end.")] = 0,
    limit: Annotated[int, Query(ge=1, le=logs.MAX_LOG_PAGE)] = logs.MAX_LOG_PAGE,
) -> BytesResponse:
    """Read a page of a log as raw bytes.

    The headers `Log-Next-Offset`, `Log-Size` and `Log-Ended` say where the next page starts, how long the log is and
    whether the attempt has ended.
    """
    page, ended = logs.read_log(app, attempt, offset, limit)
    headers = {"Log-Next-Offset": page.next_offset, "Log-Size": page.size, "Log-Ended": ended}
    return BytesResponse(page.data, headers={name: str(value).lower() for name, value in headers.items()})


@router.get("/attempts/{attempt}/log/download", response_class=BytesResponse)
def download_log(app: CurrentApp, attempt: PathId) -> StreamingResponse:
    """Download a whole log."""
    headers = {"Content-Disposition": "attachment", "X-Content-Type-Options": "nosniff"}
    return StreamingResponse(logs.stream_log(app, attempt), headers=headers, media_type=BytesResponse.media_type)
