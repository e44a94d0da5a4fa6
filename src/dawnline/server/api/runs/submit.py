"""Starting work. Each route answers once the plan is on disk; its operation can then be followed."""

from fastapi import APIRouter, Response

from dawnline.actions.runs import requests
from dawnline.actions.runs.submit import launch
from dawnline.server.api.context import Running

router = APIRouter(tags=["operations"])


class Encoded(Response):
    media_type = "application/json"


@router.post("/runs", response_model=requests.SubmitResult)
def run(app: Running, request: requests.RunRequest) -> Response:
    return Encoded(launch(app, request))


@router.post("/backfills", response_model=requests.SubmitResult)
def backfill(app: Running, request: requests.BackfillRequest) -> Response:
    return Encoded(launch(app, request))


@router.post("/repairs", response_model=requests.SubmitResult)
def repair(app: Running, request: requests.RepairRequest) -> Response:
    """Rerun what is stale, failed or not triggered, in dependency order, and never what a user cancelled."""
    return Encoded(launch(app, request))


@router.post("/reruns", response_model=requests.SubmitResult)
def rerun(app: Running, request: requests.RerunRequest) -> Response:
    return Encoded(launch(app, request))


@router.post("/resumptions", response_model=requests.SubmitResult)
def resume(app: Running, request: requests.ResumeRequest) -> Response:
    """Run what is failed, blocked or cancelled, and what follows it."""
    return Encoded(launch(app, request))


@router.post("/marks", response_model=requests.SubmitResult)
def mark_success(app: Running, request: requests.MarkRequest) -> Response:
    """Record success without running, and resume what that had blocked."""
    return Encoded(launch(app, request))
