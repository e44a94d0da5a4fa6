"""Answers "why is this instance not running?" with the root causes, and the chain of instances that leads to each."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from itertools import islice
from typing import Literal

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance, ReadContext
from dawnline.actions.common.requests import InstanceRequest, WorkflowSlotRequest
from dawnline.actions.common.responses import Localized, PlannedInstance, View, planned
from dawnline.actions.queries.instances.listing import find_instance
from dawnline.core.explain.fixes import Action, Explanation
from dawnline.core.explain.root_causes import ReasonKind, WhyTarget
from dawnline.core.state.descriptions import describe_instance
from dawnline.core.state.instances import InstanceKey
from dawnline.core.state.states import InstanceState
from dawnline.core.state.workflows import Version
from dawnline.engine.commands.diagnosis import ChainLink, FindRootCauses, FoundCause
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.store.queries import reads

CAUSES_SHOWN = 20
_STEPS_AT_EACH_END = 4


class FixView(View):
    """The fix for a cause. It applies to the cause's instance or, if it has `dates` or `ids`, to those instances."""

    action: Action
    task: str | None = None
    """The task to unfreeze."""
    operation: int | None = None
    """The operation to resume."""
    dates: tuple[date, date] | None = None
    """The first and the last business date."""
    ids: list[int] = []
    """The instances to mark, if there are several."""
    latest: bool = False
    """Resume with the online version, which differs from the instance's version."""


class RootCause(PlannedInstance):
    kind: ReasonKind | Literal["hidden"]
    id: int | None = None
    """The instance's id, if the instance is stored."""
    task: str | None = None
    operation: int | None = None
    """The operation in which the instance waits, or that did not run it."""
    queue: str | None = None
    """The queue of remote workers in which the instance waits."""
    is_queue_unserved: bool = False
    """No worker serves that queue. The command in `fix` starts a worker."""
    message: Localized
    fix: str
    """The command that fixes the cause or, if nothing is wrong, shows more details."""
    remedy: FixView | None = None
    """The fix as data, if a request can fix the cause."""


class RootCauses(View):
    instances: list[PlannedInstance]
    """The instances that were asked about."""
    causes: list[RootCause]
    """Root causes only. There are none if the instance has succeeded and is not stale."""


def find_causes(app: AppContext, request: WorkflowSlotRequest) -> RootCauses:
    with app.read_context() as context:
        workflow = context.workflow(request.workflow, request.space)
        instances = context.at(workflow, request, or_due=True, or_unknown=True)
    asked = [planned(each.workflow.version, each.slot) for each in instances]
    return RootCauses(instances=asked, causes=causes_for(app, instances, request.space))


def causes_for(app: AppContext, instances: list[NamedInstance], space: str | None) -> list[RootCause]:
    found = app.engine.ask(FindRootCauses([WhyTarget(each.key, each.slot) for each in instances], space))
    return [cause for cause, _ in visible_causes(app, found, instances[0].workflow.version, instances[0].slot)]


def visible_causes(
    app: AppContext, found: Iterable[FoundCause], asked: Version, asked_slot: Slot
) -> Iterator[tuple[RootCause, FoundCause]]:
    """Yields each cause once. A frozen or offline workflow counts as one cause, and all hidden work counts as one."""
    caller = app.caller

    @cache
    def is_visible(operation: int) -> bool:
        with app.read_context() as context:
            return sees_operation(context, operation)

    seen = set()
    for reason in found:
        version = reason.version
        if not caller.sees(version):
            cause = hidden("causes.hidden_workflow", asked, asked_slot)
        elif (operation := reason.operation) and not caller.is_admin and not is_visible(operation.id):
            kind = Message(f"scheduler.kind_{operation.kind}")
            cause = hidden("causes.hidden_operation", version, reason.slot, kind=kind)
        elif reason.limit and not all(map(caller.sees, reason.holders)):
            limit = Message(f"causes.limit_{reason.limit.kind}")
            cause = hidden("causes.hidden_holders", version, reason.slot, limit=limit)
        else:
            cause = cause_view(version, reason.explanation)
        if (words := (cause.message, cause.fix)) not in seen:
            seen.add(words)
            yield cause, reason


def sees_operation(context: ReadContext, operation: int) -> bool:
    """Whether the caller may see each workflow that an operation runs. The store may be ahead of the catalog."""
    subjects = [] if context.caller.is_admin else reads.subjects(context.connection, operation)
    return all(id_ in context.catalog.by_id for id_ in subjects) and context.may_all("viewer", subjects)


def cause_view(version: Version, explanation: Explanation) -> RootCause:
    remedy = None
    if action := explanation.action:
        task, latest = explanation.task if action == "unfreeze" else None, explanation.latest and action == "resume"
        remedy = FixView(action=action, task=task, operation=explanation.operation, latest=latest)
    fields = explanation._asdict()  # `RootCause` also takes the fields that it shares with the explanation.
    return planned(version, fields.pop("slot"), RootCause, id=explanation.instance, remedy=remedy, **fields)


def hidden(code: str, version: Version, slot: Slot, **values: object) -> RootCause:
    """Builds a cause that names the waiting instance, but not the work that the caller may not see."""
    message = Message(code, subject=describe_instance(version, slot), **values)
    return planned(version, slot, RootCause, kind="hidden", message=message, fix="dawnline whoami")


class ChainStep(PlannedInstance):
    id: int | None
    state: InstanceState | None
    """Empty if the instance has never run."""
    stale: bool
    task: str | None
    """The instance's task that is needed. Empty if all its tasks are needed."""


class CauseChain(View):
    steps: list[ChainStep | int]
    """The chain from the requested instance. Each step waits for the next step, or is stale because of it.

    A number stands for that many omitted steps: the middle of a long chain, or steps that the caller may not see.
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
        chains = [
            CauseChain(steps=_steps(context, _chain_targets(context, it.chain)), cause=cause) for cause, it in causes
        ]
    return CauseChains(chains=chains[:CAUSES_SHOWN], has_more=len(chains) > CAUSES_SHOWN)


def _chain_targets(context: ReadContext, link: ChainLink | None) -> list[WhyTarget]:
    """Follows the links to the start. An instance that is also a step of a plan is listed once."""
    backwards = []
    while link:
        backwards.append(link.target)
        link = link.previous
    targets: dict[InstanceKey, WhyTarget] = {}
    for each in reversed(backwards):
        if isinstance(each, WhyTarget):
            targets.setdefault(each.key, each)
        elif slot := context.catalog.by_id[each.workflow].version.timetable.by_key(each.period):
            targets.setdefault(each, WhyTarget(each, slot))
    return list(targets.values())


def _steps(context: ReadContext, targets: list[WhyTarget]) -> list[ChainStep | int]:
    steps: list[ChainStep | int] = []
    for place, (key, slot, task) in enumerate(targets):
        version = context.catalog.by_id[key.workflow].version
        if context.caller.sees(version) and not _STEPS_AT_EACH_END <= place < len(targets) - _STEPS_AT_EACH_END:
            instance = context.snapshot.instance(key)
            id_, new_state, stale = (instance.id, instance.state, instance.stale) if instance else (None, None, False)
            name = version.task_names.get(task or "")
            steps.append(planned(version, slot, ChainStep, id=id_, state=new_state, stale=stale, task=name))
        elif steps and isinstance(steps[-1], int):
            steps[-1] += 1
        else:
            steps.append(1)
    return steps
