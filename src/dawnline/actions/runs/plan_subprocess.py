"""Makes a large plan in a subprocess, so that planning never holds the interpreter lock that the engine needs."""

import time
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from dawnline.actions.access.rights import Caller
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.lineage_cache import LineageCache
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.runs.plan import propose
from dawnline.actions.runs.requests import AnyLaunch, BackfillRequest, PlanSummary
from dawnline.core.planning.selection import LARGEST_PLAN, PlanLimits
from dawnline.core.state.operations import Operation, PlanStep
from dawnline.errors import InputError
from dawnline.store.catalog import read_catalog
from dawnline.store.database import Location, connect
from dawnline.store.scheduler.batch_writer import pack_steps
from dawnline.subprocess_call import call_in_subprocess
from dawnline.tasks.registry import task_type

_SAMPLED_SLOTS = 25


class LargePlan(NamedTuple):
    operation: Operation
    steps: list[PlanStep]
    pieces: list[bytes]
    """The steps in packed form, instead of `steps`. As objects they would cost the server more than the work does."""
    workflows: frozenset[int]
    summary: PlanSummary | bytes
    """As JSON, if the caller has asked for that."""
    digest: str | None


def is_obviously_large(context: ReadContext, request: AnyLaunch, limits: PlanLimits) -> bool:
    """Estimates a backfill's size from the first slots of each named workflow. A wrong guess only costs time."""
    if not isinstance(request, BackfillRequest):
        return False
    seconds, instances = ((request.last - request.first).days + 1) * 86_400, 0.0
    named = {context.part(each, request.space, online=True, role="operator").version for each in request.workflows}
    for version in named:
        with suppress(InputError):  # Planning explains what is wrong with the range.
            slots = list(islice(version.timetable.between(request.first, request.last), _SAMPLED_SLOTS))
            if len(slots) == _SAMPLED_SLOTS:
                instances += seconds * (len(slots) - 1) / (slots[-1].at.timestamp() - slots[0].at.timestamp())
    return request.between is None and instances > limits.instances


def plan_in_subprocess(app: AppContext, request: AnyLaunch, *, as_json: bool) -> LargePlan:
    """Planning stops as soon as the client has gone, or the server is told to stop."""
    arguments = (app.location, request, app.engine.environment, app.caller, as_json)
    return call_in_subprocess("the planner", _plan, *arguments, is_unwanted=app.is_unwanted)


def _plan(database: Location, request: AnyLaunch, environment: str | None, caller: Caller, as_json: bool) -> LargePlan:
    with connect(database).begin() as connection:
        context = ReadContext(connection, read_catalog(connection, task_type), time.time(), environment, caller)
        operation, steps, summary, workflows = propose(
            context, request, LARGEST_PLAN, partial(LineageCache().read, database)
        )
    pieces = []
    if request.dry_run:
        steps = []
    elif not operation.amends:  # The engine needs the steps of a rerun, to check them against running instances.
        operation.measure(steps)
        steps, pieces = [], pack_steps(steps)
    encoded = summary.model_dump_json().encode() if as_json else None
    return LargePlan(operation, steps, pieces, workflows, encoded or summary, summary.digest)
