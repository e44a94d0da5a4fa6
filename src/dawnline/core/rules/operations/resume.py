"""Decides which tasks a resumed operation must still run, after all other runs since its request."""

import json
from collections.abc import Iterable

from dawnline.core.rules.tasks.run_params import next_values
from dawnline.core.rules.tasks.staleness import has_newer_input
from dawnline.core.state.instances import Instance, TaskRun
from dawnline.core.state.operations import Operation, PlanStep
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import Cause, Halt, TaskState
from dawnline.core.state.task_subsets import names_of, resumable, with_following
from dawnline.core.state.workflows import Version
from dawnline.model.definitions.param_names import parse_address


def tasks_left(
    state: SchedulerState, instance: Instance, operation: Operation, version: Version, names: set[str] | None
) -> set[str]:
    """Returns the selected tasks that nobody has run or marked since the request, and the tasks after them."""
    selected = set(version.nodes if names is None else names)
    if instance.early_for not in (None, operation.id) or instance.halt is Halt.NOTHING_SELECTED:
        return selected
    has_values = _names(next_values(None, version, operation.terms.params, None, keeps=False)) <= _names(
        instance.run.params
    )
    tasks = {name: instance.task(version.task_key(name)) for name in selected}
    left = {name for name, task in tasks.items() if not (task and _is_done(state, task, operation, has_values))}
    if left:
        left |= resumable(instance, version, selected)
        left |= {name for name, task in tasks.items() if task and _has_changed(task, version, name)}
    return with_following(version, left) & selected


def is_done(state: SchedulerState, operation: Operation, step: PlanStep) -> bool:
    """Whether somebody has done all of a step's work since the request."""
    instance = state.find(step.key) if step.runs else None
    if instance is None:
        return False
    version = instance.version if operation.terms.own_version else instance.workflow.version
    slot = version.timetable.by_key(step.key.period)
    if slot is None or not instance.covers(version, slot):
        return False
    # A version that was published after the success requires no further run.
    names = None if step.tasks is None else names_of(instance.version, step.tasks)
    return names != set() and not tasks_left(state, instance, operation, instance.version, names)


def _names(values: Iterable[str]) -> set[str]:
    return {parse_address(key).name for key in values}


def _is_done(state: SchedulerState, task: TaskRun, operation: Operation, has_values: bool) -> bool:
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
    own, of_all = (
        json.dumps(each, ensure_ascii=False) for each in (spec.settings, [t.settings for t in new.spec.tasks.values()])
    )
    # A file that no task names is one of the workflow's `files`, which any script may read.
    is_shared = any(path not in of_all for path in edited) and not spec.connections
    return is_shared or any(path in own for path in edited) or task.node.spec.connection != spec.connection
