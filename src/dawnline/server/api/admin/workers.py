"""Workers and queues. A worker's token opens the routes under `/worker/`, and no others."""

from fastapi import APIRouter

from dawnline.actions.admin import workers
from dawnline.model.worker_protocol import Orders, Report
from dawnline.server.api.context import Bytes, Granted, PathId, Running

router = APIRouter(tags=["workers"])


@router.get("/workers")
def list_workers(runtime: Running) -> workers.Workforce:
    return workers.list_workers(runtime)


@router.post("/workers/forget")
def forget_worker(runtime: Running, request: workers.WorkerName) -> workers.Workforce:
    """End the attempts of a silent worker as `lost` now, without waiting for its patience to run out."""
    return workers.forget_worker(runtime, request)


@router.post("/worker/reports")
def take_report(runtime: Running, grant: Granted, report: Report) -> Orders:
    """A worker's heartbeat, claims, logs and results. Sending one twice changes nothing."""
    return workers.take_report(runtime, grant, report)


@router.get("/worker/attempts/{attempt}/files/{digest}", response_class=Bytes)
def read_file(runtime: Running, grant: Granted, attempt: PathId, digest: str) -> Bytes:
    """A published file that a running attempt needs, by its SHA-256."""
    return Bytes(workers.read_file(runtime, grant, attempt, digest))
