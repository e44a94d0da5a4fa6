"""Workers and queues. A worker's token opens the routes under `/worker/`, and no others."""

from fastapi import APIRouter

from dawnline.actions.admin import workers
from dawnline.model.worker_protocol import Instructions, WorkerReport
from dawnline.server.api.context import BytesResponse, Granted, PathId, Running

router = APIRouter(tags=["workers"])


@router.get("/workers")
def list_workers(app: Running) -> workers.WorkerOverview:
    return workers.list_workers(app)


@router.post("/workers/forget")
def forget_worker(app: Running, request: workers.WorkerName) -> workers.WorkerOverview:
    """End the attempts of a silent worker as `lost` now, without waiting for its patience to run out."""
    return workers.forget_worker(app, request)


@router.post("/worker/reports")
def take_report(app: Running, grant: Granted, report: WorkerReport) -> Instructions:
    """A worker's heartbeat, claims, logs and results. Sending one twice changes nothing."""
    return workers.take_report(app, grant, report)


@router.get("/worker/attempts/{attempt}/files/{digest}", response_class=BytesResponse)
def read_file(app: Running, grant: Granted, attempt: PathId, digest: str) -> BytesResponse:
    """A published file that a running attempt needs, by its SHA-256."""
    return BytesResponse(workers.read_file(app, grant, attempt, digest))
