"""Starting work: plan it, and submit the plan."""

import json
from functools import partial

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.queries.instances.operations import items_of
from dawnline.actions.runs.plan import propose
from dawnline.actions.runs.plan_subprocess import propose_apart
from dawnline.actions.runs.requests import AnyLaunch, CatchupRequest, PlanSummary, SelectedInstance, TriggeredRun
from dawnline.core.planning.selection import PlanLimits, PlanTooLargeError
from dawnline.engine.commands.operations import ReserveOperationId, SubmitOperation
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import UnavailableError
from dawnline.store.queries import reads
from dawnline.store.scheduler.batch_writer import write_piece

SMALL_PLAN = PlanLimits(instances=25_000, dependencies=100_000)
"""A plan of up to this size takes less time than starting a process to make it."""


def launch(app: AppContext, request: AnyLaunch, catchup_of: int | None = None) -> bytes:
    """Returns a `Launched` as JSON."""
    if not isinstance(
        request, TriggeredRun | CatchupRequest
    ):  # So nobody can give another's id, or one of those two's.
        request = request.model_copy(update={"request_id": f"user {app.caller.name} {request.request_id}"})
    with app.read_context(timer_lag=0) as context:
        if (known := reads.operation_for_request(context.connection, request.request_id)) is not None:
            rows = reads.items(context.connection, known, (), None, None)
            items = items_of(context, [row for row in rows if context.may_all("viewer", [row.definition_id])])
            outline = PlanSummary(instances=[SelectedInstance.model_validate(dict(item)) for item in items])
            return _answer(known, outline.model_dump_json().encode())
        if app.engine.lack_of_room and not (request.dry_run or catchup_of):
            raise UnavailableError(app.engine.lack_of_room)
        try:
            proposal = propose(context, request, SMALL_PLAN, partial(app.tracer.read, app.location))
        except PlanTooLargeError:
            proposal = None
    proposal = proposal or propose_apart(app, request)
    if request.dry_run:
        return _answer(None, proposal.outline)
    if proposal.pieces:
        proposal.operation.id = app.engine.execute(ReserveOperationId())
    for piece in proposal.pieces:
        app.engine.write(partial(_store, proposal.operation.id, piece))
    command = SubmitOperation(proposal.operation, proposal.steps, proposal.workflows, catchup_of)
    return _answer(app.engine.execute(command), proposal.outline)


def _store(operation_id: int, piece: bytes, transaction: Transaction) -> None:
    write_piece(transaction.connection, operation_id, piece)


def _answer(operation: int | None, outline: bytes) -> bytes:
    return b'{"operation":' + json.dumps(operation).encode() + b"," + outline.removeprefix(b"{")
