"""Freezes and unfreezes a workflow or one task. A frozen task does not start; a running task finishes."""

from collections.abc import Iterable

from dawnline.core.rules.operations.admission import recheck_all
from dawnline.core.rules.tasks.progress import halt, is_too_late, kill_instance
from dawnline.core.rules.workflows import timer
from dawnline.core.rules.workflows.lifecycle import only_waits
from dawnline.core.state.instances import Instance, InstanceKey
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Freeze, Halt, InstanceState, TaskState
from dawnline.core.state.workflows import LiveWorkflow
from dawnline.errors import InputError
from dawnline.messages import Message

Target = tuple[LiveWorkflow, str | None]
"""A workflow, and the key of one of its tasks or None for all of it."""


def freeze(state: SchedulerState, targets: list[Target], user: str) -> None:
    for workflow, task in targets:
        if task is None:
            workflow.frozen = True
        else:
            workflow.frozen_tasks |= {task}
        _note(state, "freeze", workflow, task, user)
    for instances in _instances_of(state, targets).values():
        for instance in instances:
            _refresh(state, instance, None if instance.freeze is Freeze.RELEASED else instance.freeze)
    recheck_all(state)


def frozen_instances(state: SchedulerState, targets: list[Target]) -> list[Instance]:
    groups = _instances_of(state, targets).values()
    return [each for group in groups for each in group if each.state is InstanceState.FROZEN]


def unfreeze(state: SchedulerState, targets: list[Target], user: str, *, skip_held: bool) -> list[Instance]:
    """Returns the instances that were frozen. Each continues, is cancelled, or is held as one of many missed slots."""
    check_frozen(state, targets)
    by_workflow = _instances_of(state, targets)
    frozen = {each.key: each for each in frozen_instances(state, targets)}
    were_frozen = {workflow for workflow in by_workflow if workflow.frozen}
    for workflow, task in targets:
        workflow.frozen &= task is not None
        workflow.frozen_tasks = frozenset() if task is None else workflow.frozen_tasks - {task}
        _note(state, "unfreeze", workflow, task, user)
    for workflow, instances in by_workflow.items():
        for instance in instances:
            _refresh(state, instance, instance.freeze if (workflow, None) not in targets else None)
        freed = [each for each in instances if each.key in frozen and not each.is_frozen and not each.frozen_tasks()]
        if skip_held:
            for instance in freed:
                kill_instance(state, instance, user)
        elif workflow in were_frozen:
            _treat_as_missed(state, [each for each in freed if only_waits(state, each)])
    recheck_all(state)
    return list(frozen.values())


def release(state: SchedulerState, keys: Iterable[InstanceKey], user: str, *, skip_held: bool) -> list[Instance]:
    """Continues or cancels some frozen instances. Their workflow stays frozen."""
    frozen = {key: each for key in keys if (each := state.active.get(key)) and each.state is InstanceState.FROZEN}
    for instance in frozen.values():
        if skip_held:
            kill_instance(state, instance, user)
        else:
            state.record("unfreeze", instance, user)
            _refresh(state, instance, Freeze.RELEASED)
    recheck_all(state)
    return list(frozen.values())


def check_frozen(state: SchedulerState, targets: list[Target]) -> None:
    by_workflow = _instances_of(state, targets)
    for workflow, task in targets:
        name = workflow.version.name.name
        if task is not None and task not in workflow.frozen_tasks:
            raise InputError(Message("scheduler.task_not_frozen", task=_name_of(workflow, task), workflow=name))
        if not (workflow.frozen or workflow.frozen_tasks or any(each.is_frozen for each in by_workflow[workflow])):
            raise InputError(Message("scheduler.not_frozen", workflow=name))


def _treat_as_missed(state: SchedulerState, instances: list[Instance]) -> None:
    for instance in instances:
        if is_too_late(state, instance):
            halt(state, instance, Halt.MISSED)
    missed = [instance for instance in instances if instance.halt is None]
    if timer.needs_operator([instance.slot for instance in missed]):
        state.record("held", missed[0], last=missed[-1].key.period)
        for instance in missed:
            _refresh(state, instance, Freeze.HELD)


def _refresh(state: SchedulerState, instance: Instance, freeze: Freeze | None) -> None:
    instance.freeze = freeze
    state.changes.instances[instance] = None
    state.unsettled[instance] = None
    if not instance.begun:
        instance.overdue = instance.cleared = False  # Its wait limit starts again, and it is not a missed slot.
        state.agenda.append(instance)
    for task in instance.tasks.values():
        if task.state is TaskState.QUEUED and task.is_frozen:
            state.move(task, TaskState.WAITING)
        elif task.state is TaskState.WAITING:
            state.agenda.append(task)


def _instances_of(state: SchedulerState, targets: list[Target]) -> dict[LiveWorkflow, list[Instance]]:
    """Returns the active instances of each workflow, oldest first."""
    groups: dict[LiveWorkflow, list[Instance]] = {workflow: [] for workflow, _ in targets}
    for key in sorted(key for key, instance in state.active.items() if instance.workflow in groups):
        groups[state.active[key].workflow].append(state.active[key])
    return groups


def _note(state: SchedulerState, kind: str, workflow: LiveWorkflow, task: str | None, user: str) -> None:
    state.note(kind, workflow, user, **({} if task is None else {"tasks": [_name_of(workflow, task)]}))


def _name_of(workflow: LiveWorkflow, task: str) -> str:
    """An edit may have removed the task since the request was made. Instances of older versions still have it."""
    return workflow.version.task_names.get(task, task)
