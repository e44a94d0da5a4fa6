"""Plans a request to start work, and submits the plan to the engine."""

import json
from collections import deque
from contextlib import suppress
from functools import partial

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.queries.instances.operations import items_of
from dawnline.actions.runs.plan import ProposedPlan, propose
from dawnline.actions.runs.plan_subprocess import LargePlan, is_obviously_large, plan_in_subprocess
from dawnline.actions.runs.requests import (
    AnyLaunch,
    CatchupRequest,
    PlanSummary,
    SelectedInstance,
    SubmitResult,
    TriggeredRun,
)
from dawnline.core.planning.selection import PlanLimits, PlanTooLargeError
from dawnline.engine.commands.operations import ReserveOperationId, SubmitOperation
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import UnavailableError
from dawnline.store.queries import reads
from dawnline.store.scheduler.batch_writer import write_piece

SMALL_PLAN = PlanLimits(instances=25_000, dependencies=100_000)
"""Making a plan of up to this size takes less time than starting a subprocess for it."""

_large_digests: deque[str] = deque(maxlen=100)
"""The latest dry runs that were too large for this process. Their confirmations go straight to a subprocess."""


def launch(app: AppContext, request: AnyLaunch, catchup_of: int | None = None) -> SubmitResult:
    """`catchup_of` is the workflow whose pending catch-up this request starts."""
    operation, summary = _launch(app, request, catchup_of, as_json=False)
    assert isinstance(summary, PlanSummary)
    return SubmitResult(operation=operation, **dict(summary))


def launch_as_json(app: AppContext, request: AnyLaunch) -> bytes:
    """Like `launch`, but a large plan's subprocess encodes the result. Doing that here would slow the engine down."""
    operation, summary = _launch(app, request, None, as_json=True)
    encoded = summary if isinstance(summary, bytes) else summary.model_dump_json().encode()
    return b'{"operation":' + json.dumps(operation).encode() + b"," + encoded.removeprefix(b"{")


def _launch(
    app: AppContext, request: AnyLaunch, catchup_of: int | None, *, as_json: bool
) -> tuple[int | None, PlanSummary | bytes]:
    if not isinstance(request, TriggeredRun | CatchupRequest):
        # The prefix keeps users from giving the request id of another user, a trigger or a catch-up.
        request = request.model_copy(update={"request_id": f"user {app.caller.name} {request.request_id}"})
    plan: ProposedPlan | LargePlan | None = None
    with app.read_context(timer_lag=0) as context:
        if (known := reads.operation_for_request(context.connection, request.request_id)) is not None:
            rows = reads.items(context.connection, known, (), None, None)
            items = items_of(context, [row for row in rows if context.may_all("viewer", [row.definition_id])])
            return known, PlanSummary(instances=[SelectedInstance.model_validate(dict(item)) for item in items])
        if app.engine.lack_of_room and not (request.dry_run or catchup_of):
            raise UnavailableError(app.engine.lack_of_room)
        if not (request.confirmed in _large_digests or is_obviously_large(context, request, SMALL_PLAN)):
            with suppress(PlanTooLargeError):
                plan = propose(context, request, SMALL_PLAN, partial(app.tracer.read, app.location))
    if plan is None:
        plan = plan_in_subprocess(app, request, as_json=as_json)
        if plan.digest:
            _large_digests.append(plan.digest)
    if request.dry_run:
        return None, plan.summary
    if isinstance(plan, LargePlan) and plan.pieces:
        plan.operation.id = app.engine.execute(ReserveOperationId())
        for piece in plan.pieces:
            app.engine.write(partial(_store_piece, plan.operation.id, piece))
    return app.engine.execute(SubmitOperation(plan.operation, plan.steps, plan.workflows, catchup_of)), plan.summary


def _store_piece(operation_id: int, piece: bytes, transaction: Transaction) -> None:
    write_piece(transaction.connection, operation_id, piece)
