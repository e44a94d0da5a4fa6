"""Makes one large plan in a process of its own, so that it never holds the interpreter lock of the engine's."""

import time
from functools import partial

from dawnline.actions.access.rights import Caller
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.lineage_cache import LineageCache
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.runs.plan import ProposedPlan, propose
from dawnline.actions.runs.requests import AnyLaunch
from dawnline.core.planning.selection import LARGEST_PLAN
from dawnline.store.catalog import read_catalog
from dawnline.store.database import Location, connect
from dawnline.store.scheduler.batch_writer import pack_steps
from dawnline.subprocess_call import call_in_subprocess
from dawnline.tasks.registry import task_type


def propose_apart(app: AppContext, request: AnyLaunch) -> ProposedPlan:
    """Planning ends as soon as the client has gone, or the server is told to stop."""
    arguments = (app.location, request, app.engine.environment, app.caller)
    return call_in_subprocess("the planner", _propose, *arguments, is_unwanted=app.is_unwanted)


def _propose(database: Location, request: AnyLaunch, environment: str | None, caller: Caller) -> ProposedPlan:
    with connect(database).begin() as connection:
        context = ReadContext(connection, read_catalog(connection, task_type), time.time(), environment, caller)
        proposal = propose(context, request, LARGEST_PLAN, partial(LineageCache().read, database))
    if proposal.operation.amends:  # The steps of a rerun or the like are checked against running instances later.
        return proposal
    proposal.operation.measure(proposal.steps)
    return proposal._replace(steps=[], pieces=tuple(pack_steps(proposal.steps)))
