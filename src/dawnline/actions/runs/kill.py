"""Kills, releases and deletes instances."""

from collections.abc import Sequence

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import NamedInstance
from dawnline.actions.common.requests import Confirmable, InstanceSetRequest, check_confirmed
from dawnline.actions.common.responses import PlannedInstance, View, planned
from dawnline.core.state.instances import InstanceKey
from dawnline.engine.commands.operations import CheckDeletable, DeleteInstances, KillInstances, ReleaseInstances
from dawnline.errors import InputError
from dawnline.messages import Message

_PER_BATCH = 200
"""A large selection is handled in batches, so that scheduled work continues between them."""


class KillRequest(InstanceSetRequest):
    task: str | None = None


class ReleaseRequest(InstanceSetRequest):
    skip_held: bool = False
    """Cancel the instances instead of releasing them."""


class DeleteRequest(InstanceSetRequest, Confirmable):
    pass


class AffectedInstance(PlannedInstance):
    id: int | None = None
    """Set for an ad hoc instance."""


class AffectedInstances(View):
    instances: list[AffectedInstance]
    digest: str | None = None
    """Set only for the dry run of a deletion."""


def kill_instances(app: AppContext, request: KillRequest) -> AffectedInstances:
    with app.read_context() as context:
        named, chosen = context.matching(request), context.chosen_tasks(request)
    requested: Sequence[str | None] = [request.task]
    targets = [
        (each.key, None if name is None else each.workflow.version.find_task(name))
        for each in named
        for name in chosen.get(each.key) or requested
    ]
    killed: set[InstanceKey] = set()
    for start in range(0, len(targets), _PER_BATCH):
        killed.update(app.engine.execute(KillInstances(targets[start : start + _PER_BATCH], app.caller.name)))
    if not killed:
        names = request.workflows
        subject = Message("runs.kill_workflows", names=names) if names else Message("runs.kill_matching")
        subject = Message("runs.kill_task", task=request.task, subject=subject) if request.task else subject
        if request.when:
            raise InputError(Message("runs.nothing_to_kill_at", subject=subject, when=request.when))
        raise InputError(Message("runs.nothing_to_kill", subject=subject))
    return _affected([each for each in named if each.key in killed], request)


def release_instances(app: AppContext, request: ReleaseRequest) -> AffectedInstances:
    if any(each.tasks for each in request.instances):
        raise InputError(Message("runs.release_whole_instance"))
    with app.read_context() as context:
        named = context.matching(request)
    keys = [each.key for each in named]
    if not (released := app.engine.execute(ReleaseInstances(keys, app.caller.name, request.skip_held))):
        raise InputError(Message("runs.nothing_to_release"))
    return _affected([each for each in named if each.key in released], request)


def delete_instances(app: AppContext, request: DeleteRequest) -> AffectedInstances:
    if any(each.tasks for each in request.instances):
        raise InputError(Message("runs.delete_whole_instance"))
    with app.read_context() as context:
        named = [each for each in context.matching(request, "developer") if context.history.outcome(each.key, None)]
    if not named:
        raise InputError(Message("runs.nothing_to_delete"))
    keys = [each.key for each in named]
    digest = check_confirmed(request, keys)
    app.engine.ask(CheckDeletable(keys))
    if not request.dry_run:
        delete_with_logs(app, keys)
    return _affected(named, request).model_copy(update={"digest": digest})


def delete_with_logs(app: AppContext, keys: Sequence[InstanceKey]) -> None:
    for start in range(0, len(keys), _PER_BATCH):
        for attempt in app.engine.execute(DeleteInstances(keys[start : start + _PER_BATCH], app.caller.name)):
            app.home.log(attempt).unlink(missing_ok=True)


def _affected(named: list[NamedInstance], request: InstanceSetRequest) -> AffectedInstances:
    instances = [planned(each.workflow.version, each.slot, AffectedInstance, id=request.id) for each in named]
    return AffectedInstances(instances=instances)
