"""Finds the chain of instances from an instance to each of its root causes."""

from itertools import islice

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import InstanceRequest
from dawnline.actions.common.responses import PlannedInstance, View, planned
from dawnline.actions.queries.instances.listing import find_instance
from dawnline.actions.queries.instances.why import RootCause, visible_causes
from dawnline.core.explain.root_causes import WhyTarget
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import InstanceState
from dawnline.engine.commands.diagnosis import ChainLink, FindRootCauses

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
    found = app.engine.ask(FindRootCauses([WhyTarget(named.key, named.slot)], request.space, with_chains=True))
    causes = list(islice(visible_causes(app, found, named.workflow.version, named.slot), CAUSES_SHOWN + 1))
    with app.read_context() as context:
        chains = [CauseChain(steps=_steps(context, _way(context, it.chain)), cause=cause) for cause, it in causes]
    return CauseChains(chains=chains[:CAUSES_SHOWN], has_more=len(chains) > CAUSES_SHOWN)


def _way(context: ReadContext, link: ChainLink | None) -> list[WhyTarget]:
    """An instance that was met both by itself and as a step of a plan is there once."""
    backwards = []
    while link:
        backwards.append(link.target)
        link = link.previous
    way: dict[InstanceKey, WhyTarget] = {}
    for each in reversed(backwards):
        if isinstance(each, WhyTarget):
            way.setdefault(each.key, each)
        elif slot := context.catalog.by_id[each.workflow].version.timetable.by_key(each.period):
            way.setdefault(each, WhyTarget(each, slot))
    return list(way.values())


def _steps(context: ReadContext, way: list[WhyTarget]) -> list[ChainStep | int]:
    steps: list[ChainStep | int] = []
    for place, (key, slot, task) in enumerate(way):
        version = context.catalog.by_id[key.workflow].version
        if context.caller.sees(version) and not _STEPS_AT_EACH_END <= place < len(way) - _STEPS_AT_EACH_END:
            instance = context.snapshot.instance(key)
            id_, new_state, stale = (instance.id, instance.state, instance.stale) if instance else (None, None, False)
            name = version.task_names.get(task or "")
            steps.append(planned(version, slot, ChainStep, id=id_, state=new_state, stale=stale, task=name))
        elif steps and isinstance(steps[-1], int):
            steps[-1] += 1
        else:
            steps.append(1)
    return steps
