"""Routes for workers and queues. A worker's token allows only the routes under `/worker/`."""

from dawnline.actions.admin import cluster
from dawnline.server.api.context import BytesResponse, CurrentApp, CurrentGrant, PathId
from dawnline.server.api.routing import ActionRouter

router = ActionRouter(tags=["workers"])
router.add_get("/workers", cluster.list_workers, "List the queues and their workers.")
router.add_post(
    "/workers/forget",
    cluster.forget_worker,
    "End a silent worker's attempts as `lost`, without waiting for its `patience`.",
)
router.add_post(
    "/worker/reports",
    cluster.take_report,
    "Receive a worker's heartbeat, claims, logs and results. Sending a report twice changes nothing.",
)


@router.get("/worker/attempts/{attempt}/files/{digest}", response_class=BytesResponse)
def read_file(app: CurrentApp, grant: CurrentGrant, attempt: PathId, digest: str) -> BytesResponse:
    """Download a published file that a running attempt needs, by its SHA-256."""
    return BytesResponse(cluster.read_file(app, grant, attempt, digest))
