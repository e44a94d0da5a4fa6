"""Decides from an instance's latest state which tasks each kind of operation resets, also after it is resumed."""

import json
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from dawnline.core.rules.tasks import staleness
from dawnline.core.rules.tasks.progress import end_task
from dawnline.core.rules.tasks.readiness import read_by
from dawnline.core.rules.tasks.reset import next_values, reset
from dawnline.core.rules.tasks.staleness import has_newer_input
from dawnline.core.state.instances import Instance, InstanceKey, TaskRun
from dawnline.core.state.operations import Operation, PlanStep
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Cause, Halt, TaskState
from dawnline.core.state.task_subsets import names_of, resumable, with_following
from dawnline.core.state.workflows import Version
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.param_names import parse_address
from dawnline.model.definitions.task_graph import topological_order

_HELD_BACK = (TaskState.BLOCKED, TaskState.CANCELLED, TaskState.NOT_TAKEN)


class ResetRequest(NamedTuple):
    version: Version
    slot: Slot
    tasks: set[str] | None
    """The names of the tasks to reset, if not all."""
    marked: frozenset[str] = frozenset()
    """The reset tasks that succeed without running."""
    resumes: bool = False
    values: Mapping[str, str] = MappingProxyType({})
    """The given parameter values of its run."""


def reset_request_for(
    state: SchedulerState, instance: Instance | None, operation: Operation, step: PlanStep
) -> ResetRequest:
    """Returns what a step resets. Raises `InputError` with the reason if the step cannot run."""
    workflow, draft = state.catalog.by_id[step.key.workflow], operation.options.draft
    if not workflow.online and draft is None:
        raise InputError(Message("plans.gone_offline"))
    if instance is None and operation.kind in ("rerun", "resume"):
        raise InputError(Message("plans.deleted"))
    version = instance.version if instance and operation.options.own_version else workflow.version
    if instance and operation.kind == "mark-success":
        version = version_to_mark(instance)
    version = version if draft is None else state.history.version(workflow, draft)
    slot = instance.slot if instance and step.key.is_called else version.timetable.by_key(step.key.period)
    if slot is None:
        raise InputError(Message("plans.period_gone"))
    names = None if step.tasks is None else names_of(version, step.tasks)
    if names is not None and not names:
        raise InputError(Message("plans.tasks_gone", version=version.number))
    request = ResetRequest(version, slot, set())
    if not operation.only_restores(step):
        request = _with_tasks(state, instance, operation, step, ResetRequest(version, slot, names))
    requested, keeps = operation.options.params, operation.keeps_values
    if request.tasks is not None and operation.restores(step):
        requested, keeps = (requested, keeps) if request.tasks else ({}, True)  # Restore the earlier values.
        request = request._replace(tasks=request.tasks | _tasks_to_restore(operation, instance, version))
    return request._replace(values=next_values(instance, version, requested, request.tasks, keeps=keeps))


def _tasks_to_restore(operation: Operation, instance: Instance | None, version: Version) -> set[str]:
    """Returns all the tasks that fill the tables if any is outdated. One task alone might append to old rows."""
    keys = operation.options.overwrites[str(version.workflow_id)]["tasks"]
    tasks = filter(None, map(instance.task, keys)) if instance else ()
    return names_of(version, keys) if any(task.stale or not task.is_done for task in tasks) else set()


def version_to_mark(instance: Instance) -> Version:
    return instance.workflow.version if instance.is_of_other_period else instance.version


def _with_tasks(
    state: SchedulerState, instance: Instance | None, operation: Operation, step: PlanStep, asked: ResetRequest
) -> ResetRequest:
    version, slot, names = asked[:3]
    record = instance if instance and instance.covers(version, slot) else None
    if operation.kind == "mark-success":
        return _marking(record, version, slot, names)
    if record is None:
        return asked._replace(tasks=None) if operation.kind == "resume" else asked
    if operation.kind == "resume":
        refills = () if step.key.scope else operation.options.refills.get(f"{step.key.workflow} {step.key.period}", ())
        return ResetRequest(version, slot, resumable(record, version, names) | names_of(version, refills), resumes=True)
    if not operation.resumed:
        return asked
    left = set() if is_done(state, operation, step) else tasks_left(state, record, operation, version, names)
    has_begun = (record.run.operation or 0) >= operation.id  # Then its sub-workflows continue where they stopped.
    return ResetRequest(version, slot, None if len(left) == len(version.nodes) else left, resumes=has_begun)


def _marking(instance: Instance | None, version: Version, slot: Slot, names: set[str] | None) -> ResetRequest:
    if instance is None:
        return ResetRequest(version, slot, names, frozenset(names or version.nodes))
    if names is None:
        is_void = instance.halt is Halt.NOTHING_SELECTED
        marked = {name for name, task in instance.tasks.items() if task.stale or not task.is_done or is_void}
        return ResetRequest(version, slot, marked, frozenset(marked))
    # With `terminate`, a failure stops tasks that do not follow it, too.
    reach = instance.tasks if instance.halt is Halt.TERMINATED else with_following(version, names)
    held_back = (name for name in reach if instance.tasks[name].state in _HELD_BACK)
    is_fixed = any(not instance.tasks[name].succeeded for name in names)
    freed = {name for name in held_back if is_fixed and instance.tasks[name].cause is not Cause.UNSELECTED}
    return ResetRequest(version, slot, names | with_following(version, freed), frozenset(names))


def apply_reset(
    state: SchedulerState, request: ResetRequest, operation: Operation, scope: str, *, as_owner: bool
) -> Instance:
    """Resets the instance. Without `as_owner`, the run stays with the timer or the request that owns it."""
    version, slot, names, marked, resumes, values = request
    before = state.find(InstanceKey(version.workflow_id, slot.key, scope))
    kept = {name: task.outputs for name, task in before.tasks.items() if task.succeeded} if before and marked else {}
    if not as_owner and names is None:
        names = set(version.nodes)
    instance = reset(state, version, slot, operation if as_owner else None, names, scope, resumes=resumes)
    instance.run.params = values
    for name in topological_order(version.spec.tasks) if marked else ():
        if name in marked:
            task = instance.tasks[name]
            given = {key: value for key, value in operation.options.outputs.items() if key in task.node.spec.outputs}
            task.cause = Cause.MARKED
            task.outputs = {**task.node.spec.measure(succeeded=True, seconds=0), **kept.get(name, {}), **given}
            staleness.record_inputs(state, task, read_by(state, task))
            end_task(state, task, TaskState.SUCCESS, is_new=name not in kept and task.attempts > 0)
    if operation.kind == "mark-success" and (before is None or not instance.unended):
        instance.early_for, instance.is_scheduled_run_pending = None, False  # The timer will skip this slot.
    return instance


def tasks_left(
    state: SchedulerState, instance: Instance, operation: Operation, version: Version, names: set[str] | None
) -> set[str]:
    """Returns the selected tasks that nobody has run or marked since the request, and the tasks after them."""
    selected = set(version.nodes if names is None else names)
    if instance.early_for not in (None, operation.id) or instance.halt is Halt.NOTHING_SELECTED:
        return selected
    wanted = next_values(None, version, operation.options.params, None, keeps=False)
    has_values = {parse_address(key).name for key in wanted} <= {parse_address(key).name for key in instance.run.params}
    tasks = {name: instance.task(version.task_key(name)) for name in selected}
    left = {name for name, task in tasks.items() if not (task and _is_task_done(state, task, operation, has_values))}
    if left:
        left |= resumable(instance, version, selected)
        left |= {name for name, task in tasks.items() if task and _has_changed(task, version, name)}
    return with_following(version, left) & selected


def is_done(state: SchedulerState, operation: Operation, step: PlanStep) -> bool:
    """Whether somebody has done all of a step's work since the request."""
    instance = state.find(step.key) if step.runs else None
    if instance is None:
        return False
    version = instance.version if operation.options.own_version else instance.workflow.version
    slot = version.timetable.by_key(step.key.period)
    if slot is None or not instance.covers(version, slot):
        return False
    # A version that was published after the success requires no further run.
    names = None if step.tasks is None else names_of(instance.version, step.tasks)
    return names != set() and not tasks_left(state, instance, operation, instance.version, names)


def _is_task_done(state: SchedulerState, task: TaskRun, operation: Operation, has_values: bool) -> bool:
    """A later run counts if it had explicit values for the operation's parameters, but not if it had defaults."""
    if task.state is TaskState.NOT_TAKEN:
        return task.is_done
    if not task.succeeded or task.seen < operation.since:
        return False
    return task.cause is Cause.MARKED or (has_values and not has_newer_input(state, task))


def _has_changed(task: TaskRun, new: Version, name: str) -> bool:
    """Whether a version has other code or parameters for a task than it ran with."""
    old, spec = task.instance.version, new.spec.tasks[name]
    if old.number == new.number or task.cause is Cause.MARKED:
        return False
    if task.node.spec.settings != spec.settings or old.spec.params_for(task.node.name) != new.spec.params_for(name):
        return True
    edited = {path for path, digest in new.definition.files.items() if old.definition.files.get(path) != digest}
    own = json.dumps(spec.settings, ensure_ascii=False)
    of_all = json.dumps([each.settings for each in new.spec.tasks.values()], ensure_ascii=False)
    # A file that no task names is one of the workflow's `files`, which any script may read.
    is_shared = any(path not in of_all for path in edited) and not spec.connections
    return is_shared or any(path in own for path in edited) or task.node.spec.connection != spec.connection
