"""Routes for triggers. A trigger's token allows only the trigger routes of its own workflow."""

from typing import Annotated

from fastapi import APIRouter, Header

from dawnline.actions.queries.instances.operations import OperationView
from dawnline.actions.runs import triggers
from dawnline.actions.runs.requests import SubmitResult
from dawnline.server.api.context import CurrentApp, CurrentGrant, PathId

router = APIRouter(tags=["triggers"])


@router.post("/triggers/{space}/{workflow}")
def trigger(
    app: CurrentApp,
    grant: CurrentGrant,
    space: str,
    workflow: str,
    request: triggers.TriggerRequest | None = None,
    idempotency_key: Annotated[str | None, Header(min_length=1, max_length=triggers.MAX_KEY_CHARACTERS)] = None,
) -> SubmitResult:
    """Start a workflow. The answer comes once the request is stored."""
    return triggers.trigger(app, grant, space, workflow, request or triggers.TriggerRequest(), idempotency_key)


@router.get("/triggers/{space}/{workflow}/{operation}")
def show_triggered(app: CurrentApp, grant: CurrentGrant, space: str, workflow: str, operation: PathId) -> OperationView:
    """Get the state of a triggered run."""
    return triggers.show_triggered(app, grant, space, workflow, operation)
