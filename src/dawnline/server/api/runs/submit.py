"""Starting work. Each route answers once the plan is on disk; its operation can then be followed."""

from fastapi import APIRouter, Response

from dawnline.actions.runs import requests
from dawnline.actions.runs.submit import launch_as_json
from dawnline.server.api.context import CurrentApp

router = APIRouter(tags=["operations"])


class EncodedJsonResponse(Response):
    media_type = "application/json"


@router.post("/runs", response_model=requests.SubmitResult)
def run(app: CurrentApp, request: requests.RunRequest) -> Response:
    """Run one business date of a workflow."""
    return EncodedJsonResponse(launch_as_json(app, request))


@router.post("/backfills", response_model=requests.SubmitResult)
def backfill(app: CurrentApp, request: requests.BackfillRequest) -> Response:
    """Run a range of business dates in dependency order."""
    return EncodedJsonResponse(launch_as_json(app, request))


@router.post("/repairs", response_model=requests.SubmitResult)
def repair(app: CurrentApp, request: requests.RepairRequest) -> Response:
    """Rerun stale, failed and untriggered instances in dependency order. Cancelled ones are left out."""
    return EncodedJsonResponse(launch_as_json(app, request))


@router.post("/reruns", response_model=requests.SubmitResult)
def rerun(app: CurrentApp, request: requests.RerunRequest) -> Response:
    """Run instances again, or some of their tasks."""
    return EncodedJsonResponse(launch_as_json(app, request))


@router.post("/resumptions", response_model=requests.SubmitResult)
def resume(app: CurrentApp, request: requests.ResumeRequest) -> Response:
    """Run the failed, blocked and cancelled tasks of instances, and their downstream tasks."""
    return EncodedJsonResponse(launch_as_json(app, request))


@router.post("/marks", response_model=requests.SubmitResult)
def mark_success(app: CurrentApp, request: requests.MarkRequest) -> Response:
    """Record success without running, and resume the work that was blocked."""
    return EncodedJsonResponse(launch_as_json(app, request))
