"""Plans a request to start work, and submits the plan to the engine.

A large plan is made in a subprocess, so that planning never holds the interpreter lock that the engine needs.
"""

import json
from collections import deque
from contextlib import suppress
from functools import partial
from itertools import islice

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.queries.instances.operations import items_of
from dawnline.actions.runs import requests
from dawnline.actions.runs.plan import ProposedPlan, encode_summary, propose, propose_large
from dawnline.actions.runs.requests import AnyLaunch, PlanSummary, SelectedInstance, SubmitResult
from dawnline.core.planning.selection import PlanLimits, PlanTooLargeError
from dawnline.engine.commands.operations import ReserveOperationId, SubmitOperation
from dawnline.engine.loop.transaction import Transaction
from dawnline.errors import InputError, UnavailableError
from dawnline.messages import Message
from dawnline.store.queries import reads
from dawnline.store.scheduler.batch_writer import write_piece
from dawnline.subprocess_call import call_in_subprocess

SMALL_PLAN = PlanLimits(instances=25_000, dependencies=100_000)
"""Making a plan of up to this size takes less time than starting a subprocess for it."""
_SAMPLED_SLOTS = 25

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
    # The id is known only now. Decoding the JSON to add the id would cost far more time and memory.
    return b'{"operation":' + json.dumps(operation).encode() + b"," + encode_summary(summary).removeprefix(b"{")


def _launch(
    app: AppContext, request: AnyLaunch, catchup_of: int | None, *, as_json: bool
) -> tuple[int | None, PlanSummary | bytes]:
    if not isinstance(request, requests.TriggeredRun | requests.CatchupRequest):
        # The prefix keeps a user from reusing the request id of another user, a trigger or a catch-up.
        request = request.model_copy(update={"request_id": f"user {app.caller.name} {request.request_id}"})
    plan: ProposedPlan | None = None
    with app.read_context(timer_lag=0) as context:
        if (known := reads.operation_for_request(context.connection, request.request_id)) is not None:
            rows = reads.items(context.connection, known, (), None, None)
            items = items_of(context, [row for row in rows if context.may_all("viewer", [row.definition_id])])
            return known, PlanSummary(instances=[SelectedInstance.model_validate(dict(item)) for item in items])
        if app.engine.disk_problem and not (request.dry_run or catchup_of):
            raise UnavailableError(app.engine.disk_problem)
        if not (request.confirmed in _large_digests or _is_clearly_large(context, request)):
            with suppress(PlanTooLargeError):
                plan = propose(context, request, SMALL_PLAN, partial(app.lineage.read, app.location))
    if plan is None:
        arguments = app.location, request, app.engine.environment, app.caller, as_json
        plan = call_in_subprocess(Message("errors.work_plan"), propose_large, *arguments, is_unwanted=app.is_unwanted)
        if plan.digest:
            _large_digests.append(plan.digest)
    if request.dry_run:
        return None, plan.summary
    if plan.pieces:
        plan.operation.id = app.engine.execute(ReserveOperationId())
        for piece in plan.pieces:
            app.engine.write(partial(_store_piece, plan.operation.id, piece))
    return app.engine.execute(SubmitOperation(plan.operation, plan.steps, plan.workflows, catchup_of)), plan.summary


def _is_clearly_large(context: ReadContext, request: AnyLaunch) -> bool:
    """Estimates a backfill's size from the first slots of each named workflow. A wrong guess only costs time."""
    if not isinstance(request, requests.BackfillRequest):
        return False
    seconds, instances = ((request.last - request.first).days + 1) * 86_400, 0.0
    named = {context.part(each, request.space, online=True, role="operator").version for each in request.workflows}
    for version in named:
        with suppress(InputError):  # Planning explains what is wrong with the range.
            slots = list(islice(version.timetable.between(request.first, request.last), _SAMPLED_SLOTS))
            if len(slots) == _SAMPLED_SLOTS:
                instances += seconds * (len(slots) - 1) / (slots[-1].at.timestamp() - slots[0].at.timestamp())
    return request.between is None and instances > SMALL_PLAN.instances


def _store_piece(operation_id: int, piece: bytes, transaction: Transaction) -> None:
    write_piece(transaction.connection, operation_id, piece)
