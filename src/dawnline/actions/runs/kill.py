"""Killing, releasing and deleting instances."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.confirmation import Confirmable, settle
from dawnline.actions.common.read_context import NamedInstance
from dawnline.actions.common.requests import InstanceSetRequest
from dawnline.actions.common.responses import PlannedInstance, View, planned
from dawnline.core.state.instances import InstanceKey
from dawnline.engine.commands.instances import CheckDeletable, DeleteInstances, KillInstances, ReleaseInstances
from dawnline.errors import InputError

T = TypeVar("T")

_PER_BATCH = 200
"""So that the day's work goes on beside a large set."""


class KillRequest(InstanceSetRequest):
    task: str | None = None


class ReleaseRequest(InstanceSetRequest):
    skip_held: bool = False
    """Cancel them instead."""


class DeleteRequest(InstanceSetRequest, Confirmable):
    pass


class AffectedInstance(PlannedInstance):
    id: int | None = None
    """That of an ad hoc instance."""


class AffectedInstances(View):
    instances: list[AffectedInstance]
    digest: str | None = None
    """Only the dry run of a deletion has one."""


def kill_instances(app: AppContext, request: KillRequest) -> AffectedInstances:
    with app.read_context() as context:
        named, chosen = context.matching(request), context.chosen_tasks(request)
    requested: Sequence[str | None] = [request.task]
    victims = [
        (each.key, None if name is None else each.workflow.version.find_task(name))
        for each in named
        for name in chosen.get(each.key) or requested
    ]
    killed = {key for chunk in _chunks(victims) for key in app.engine.execute(KillInstances(chunk, app.caller.name))}
    if not killed:
        subject = " and ".join(request.workflows) or "what matches"
        subject = f'task "{request.task}" of {subject}' if request.task else subject
        when = f" for {request.when}" if request.when else ""
        raise InputError(f"{subject} is neither running nor waiting{when}, so there is nothing to kill")
    return _affected([each for each in named if each.key in killed], request)


def release_instances(app: AppContext, request: ReleaseRequest) -> AffectedInstances:
    _refuse_tasks(request, "released")
    with app.read_context() as context:
        named = context.matching(request)
    keys = [each.key for each in named]
    if not (released := app.engine.execute(ReleaseInstances(keys, app.caller.name, request.skip_held))):
        raise InputError(
            "no frozen instance matches; without a date, `dawnline unfreeze` unfreezes the workflow itself"
        )
    return _affected([each for each in named if each.key in released], request)


def delete_instances(app: AppContext, request: DeleteRequest) -> AffectedInstances:
    _refuse_tasks(request, "deleted")
    with app.read_context() as context:
        named = [each for each in context.matching(request, "developer") if context.history.outcome(each.key, None)]
    if not named:
        raise InputError("no stored instance matches, so there is nothing to delete")
    keys = [each.key for each in named]
    digest = settle(request, keys)
    app.engine.ask(CheckDeletable(keys))
    if not request.dry_run:
        delete_with_logs(app, keys)
    return _affected(named, request).model_copy(update={"digest": digest})


def delete_with_logs(app: AppContext, keys: Sequence[InstanceKey]) -> None:
    for chunk in _chunks(keys):
        for attempt in app.engine.execute(DeleteInstances(chunk, app.caller.name)):
            app.home.log(attempt).unlink(missing_ok=True)


def _refuse_tasks(request: InstanceSetRequest, done: str) -> None:
    if any(each.tasks for each in request.instances):
        raise InputError(f"only a whole instance can be {done}; leave out its tasks")


def _chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _PER_BATCH] for start in range(0, len(items), _PER_BATCH))


def _affected(named: list[NamedInstance], request: InstanceSetRequest) -> AffectedInstances:
    return AffectedInstances(
        instances=[planned(each.workflow.version, each.slot, AffectedInstance, id=request.id) for each in named]
    )
