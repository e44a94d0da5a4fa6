"""Lets an external system start one workflow, with a token that allows nothing else."""

import json
from typing import Annotated
from uuid import uuid4

from pydantic import BeforeValidator, Field

from dawnline.actions.access.rights import sql_names
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.queries.instances.operations import OperationView, operation_view
from dawnline.actions.runs.requests import Label, SubmitResult, TriggeredRun
from dawnline.actions.runs.submit import launch
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.errors import ForbiddenError, InputError, NotFoundError
from dawnline.messages import Message
from dawnline.model.fields import Date
from dawnline.store.accounts.tokens import TokenGrant
from dawnline.store.queries import reads

MAX_KEY_CHARACTERS = 150


def _as_text(value: object) -> object:
    if isinstance(value, float):
        raise InputError(Message("runs.decimal_as_text"))
    return json.dumps(value) if isinstance(value, int) else value


class TriggerRequest(ApiRequest):
    date: Date | None = None
    """The business date to run. Without a date the run is ad hoc, and nothing depends on it."""
    params: dict[str, Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | int | bool)]] = {}
    idempotency_key: Label | None = Field(default=None, max_length=MAX_KEY_CHARACTERS)
    """A second request with the same key and workflow starts nothing, and gets the first request's answer."""


def trigger(
    app: AppContext, grant: TokenGrant, space: str, name: str, request: TriggerRequest, key: str | None
) -> SubmitResult:
    """`key` is the same as `idempotency_key`, from a header."""
    if key and request.idempotency_key not in (None, key):
        raise InputError(Message("runs.two_idempotency_keys"))
    with app.read_context() as context:
        workflow = _allowed(context, grant, space, name)
    app.caller.require("operator", workflow.version)  # Also needed to get the answer for a known key.
    is_code = sql_names(workflow.version.spec)
    if grant.role == "trigger" and (refused := is_code & {each.rpartition(":")[2].strip() for each in request.params}):
        raise ForbiddenError(Message("runs.trigger_sets_sql", name=min(refused)))
    run = TriggeredRun(
        workflow="/".join(workflow.version.name),
        date=request.date,
        adhoc=request.date is None,
        params=request.params,
        request_id=_prefix(workflow) + (key or request.idempotency_key or uuid4().hex),
    )
    return launch(app, run).model_copy(update={"stale": []})  # The stale instances belong to other workflows.


def show_triggered(app: AppContext, grant: TokenGrant, space: str, name: str, operation_id: int) -> OperationView:
    with app.read_context() as context:
        workflow, row = _allowed(context, grant, space, name), reads.operation(context.connection, operation_id)
    if row is None or not row.request_id.startswith(_prefix(workflow)):
        raise NotFoundError(Message("runs.operation_not_triggered", name=name, id=operation_id))
    return operation_view(row, context.now)


def _prefix(workflow: LiveWorkflow) -> str:
    return f"trigger {workflow.id} "


def _allowed(context: ReadContext, grant: TokenGrant, space: str, name: str) -> LiveWorkflow:
    """A trigger's URL still works after a rename, and reveals nothing about other workflows."""
    if grant.role != "trigger":
        return context.workflow(f"{space}/{name}", None)
    workflow = context.catalog.by_id[grant.workflow or 0]
    own = workflow.version.name
    if space != own.space or name not in (own.name, *workflow.version.spec.renamed_from):
        raise ForbiddenError(Message("runs.token_for_other_workflow", token=grant.name, workflow="/".join(own)))
    return workflow
