"""Starting work: plan it, and submit the plan."""

import json
from collections.abc import Callable
from functools import partial

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.queries.instances.operations import items_of
from dawnline.actions.runs.plan import ProposedPlan, propose
from dawnline.actions.runs.plan_subprocess import propose_apart
from dawnline.actions.runs.requests import AnyLaunch, CatchupRequest, PlanSummary, SelectedInstance, TriggeredRun
from dawnline.core.planning.selection import PlanLimits, PlanTooLargeError
from dawnline.engine.loop.engine import Batch
from dawnline.errors import UnavailableError
from dawnline.store.queries import reads
from dawnline.store.scheduler.batch_writer import write_piece
from dawnline.store.scheduler.publishing import save_subjects

SMALL_PLAN = PlanLimits(instances=25_000, dependencies=100_000)
"""A plan of up to this size takes less time than starting a process to make it."""


def launch(app: AppContext, request: AnyLaunch, alongside: Callable[[Batch], None] | None = None) -> bytes:
    """Returns a `Launched` as JSON. What `alongside` changes is committed with the operation."""
    if not isinstance(
        request, TriggeredRun | CatchupRequest
    ):  # So nobody can give another's id, or one of those two's.
        request = request.model_copy(update={"request_id": f"user {app.caller.name} {request.request_id}"})
    with app.read_context(for_plan=True) as context:
        if (known := reads.operation_for_request(context.connection, request.request_id)) is not None:
            rows = reads.items(context.connection, known, (), None, None)
            items = items_of(context, [row for row in rows if context.may_all("viewer", [row.definition_id])])
            outline = PlanSummary(instances=[SelectedInstance.model_validate(dict(item)) for item in items])
            return _answer(known, outline.model_dump_json().encode())
        if app.engine.lack_of_room and not (request.dry_run or alongside):
            raise UnavailableError(app.engine.lack_of_room)
        try:
            proposal = propose(context, request, SMALL_PLAN, partial(app.tracer.read, app.location))
        except PlanTooLargeError:
            proposal = None
    proposal = proposal or propose_apart(app, request)
    if request.dry_run:
        return _answer(None, proposal.outline)
    if proposal.pieces:
        proposal.operation.id = app.engine.call(lambda batch: batch.core.reserve())
    for piece in proposal.pieces:
        app.engine.call(partial(_store, proposal.operation.id, piece))
    return _answer(app.engine.call(lambda batch: _submit(batch, proposal, alongside)), proposal.outline)


def _store(operation_id: int, piece: bytes, batch: Batch) -> None:
    write_piece(batch.connection, operation_id, piece)


def _submit(batch: Batch, proposal: ProposedPlan, alongside: Callable[[Batch], None] | None) -> int | None:
    operation, request_id = proposal.operation, proposal.operation.request_id
    # The same request may have been sent again while this one was planned, even within this batch.
    in_memory = (each.id for each in batch.core.state.operations.values() if each.request_id == request_id)
    if twin := next(in_memory, None) or reads.operation_for_request(batch.connection, request_id):
        return twin
    if proposal.steps or proposal.pieces:
        batch.core.submit(operation, proposal.steps)
        save_subjects(batch.connection, operation.id, proposal.workflows)
    if alongside:
        alongside(batch)
    return operation.id or None


def _answer(operation: int | None, outline: bytes) -> bytes:
    return b'{"operation":' + json.dumps(operation).encode() + b"," + outline.removeprefix(b"{")
