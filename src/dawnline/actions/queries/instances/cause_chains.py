"""Finds the chain of instances from an instance to each of its root causes."""

from collections.abc import Iterator

from dawnline.actions.access.rights import Caller
from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import InstanceRequest
from dawnline.actions.common.responses import PlannedInstance, View, planned
from dawnline.actions.queries.instances.listing import find_instance
from dawnline.actions.queries.instances.why import RootCause, causes_of
from dawnline.core.explain.root_causes import Reason, Trail, WhyTarget, why
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.operations import PlanItem
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import InstanceState
from dawnline.engine.loop.engine import Batch

CAUSES_SHOWN = 20
_STEPS_AT_EACH_END = 4


class ChainStep(PlannedInstance):
    id: int | None
    state: InstanceState | None
    """Empty if it has never run."""
    stale: bool
    task: str | None
    """The one task of it that is needed, if not all."""


class CauseChain(View):
    steps: list[ChainStep | int]
    """From the instance that was asked about, each waiting for the next or stale through it.

    A number stands for that many steps that are left out: the middle of a long chain, or what may not be seen.
    """
    cause: RootCause


class CauseChains(View):
    chains: list[CauseChain]
    has_more: bool


def find_chains(app: AppContext, request: InstanceRequest) -> CauseChains:
    with app.read_context() as context:
        named, _ = find_instance(context, request)

    def ask(batch: Batch) -> CauseChains:
        state, caller = batch.core.state, app.caller
        trail: Trail = {}
        chains: dict[tuple[str, str], CauseChain] = {}
        for reason in why(state, WhyTarget(named.key, named.slot), trail=trail):
            [cause] = causes_of(batch, app, [reason], named, request.space)
            if (words := (cause.message, cause.fix)) not in chains:
                if len(chains) == CAUSES_SHOWN:
                    return CauseChains(chains=list(chains.values()), has_more=True)
                chains[words] = CauseChain(steps=_steps(state, caller, _way(state, trail, reason)), cause=cause)
        return CauseChains(chains=list(chains.values()), has_more=False)

    return app.engine.look(ask)


def _way(state: SchedulerState, trail: Trail, reason: Reason) -> list[WhyTarget]:
    """An instance that was met both by itself and as a step of a plan is there once."""
    way: dict[InstanceKey, WhyTarget] = {}
    for each in reversed(list(_back(trail, reason))):
        if isinstance(each, WhyTarget):
            way.setdefault(each.key, each)
        elif slot := state.catalog.by_id[each.step.key.workflow].version.timetable.by_key(each.step.key.period):
            way.setdefault(each.step.key, WhyTarget(each.step.key, slot))
    return list(way.values())


def _back(trail: Trail, reason: Reason) -> Iterator[WhyTarget | PlanItem]:
    source = trail.get(reason)
    while source is not None:
        yield source
        source = trail[source]


def _steps(state: SchedulerState, caller: Caller, way: list[WhyTarget]) -> list[ChainStep | int]:
    steps: list[ChainStep | int] = []
    for place, (key, slot, task) in enumerate(way):
        version = state.catalog.by_id[key.workflow].version
        if caller.sees(version) and not _STEPS_AT_EACH_END <= place < len(way) - _STEPS_AT_EACH_END:
            instance = state.find(key)
            id_, new_state, stale = (instance.id, instance.state, instance.stale) if instance else (None, None, False)
            name = version.task_names.get(task or "")
            steps.append(planned(version, slot, ChainStep, id=id_, state=new_state, stale=stale, task=name))
        elif steps and isinstance(steps[-1], int):
            steps[-1] += 1
        else:
            steps.append(1)
    return steps
