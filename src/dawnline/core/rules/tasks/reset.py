"""Resets tasks of an instance, and computes their parameter values. Every run, rerun and backfill starts this way."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from dawnline.core.state.instances import Instance, InstanceKey, Run, TaskRun, instance_state
from dawnline.core.state.operations import Operation
from dawnline.core.state.scheduler_state import SchedulerState
from dawnline.core.state.states import ENDED, Cause, Halt, Origin, TaskState
from dawnline.core.state.task_subsets import never_asked_for, rewire
from dawnline.core.state.workflows import Version
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.param_names import most_specific_last
from dawnline.model.definitions.task import Edge

_Values = dict[tuple[str | None, str], str]
"""By task and name. A value without a task is for all tasks."""


def reset(
    state: SchedulerState,
    version: Version,
    slot: Slot,
    operation: Operation | None = None,
    tasks: Collection[str] | None = None,
    scope: str = "",
    origin: Origin | None = None,
    *,
    resumes: bool = False,
) -> Instance:
    """Makes `tasks` (by default all) wait to run under `version`. Other tasks keep their state and outputs.

    A missing instance is created, and an inactive one opens a new run. An active instance continues its current run,
    which then belongs to `operation` if that is given. With `resumes`, stopped sub-workflows are resumed too.
    """
    key = InstanceKey(version.workflow_id, slot.key, scope)
    instance = state.find(key)
    opens, scheduled = key not in state.active, operation is None and origin is None
    is_new = instance is None or not instance.covers(version, slot)  # Another period's results do not count.
    values: Mapping[str, str] = version.scheduled_values
    if instance is not None and scheduled and not is_new:
        values = timer_values(instance, version, tasks if opens else ())
    if instance is None:
        instance = _create(state, key, version, slot, scheduled=scheduled)
    else:
        refuse_if_running(instance, version, tasks)
        if instance.halt is Halt.MISSED:  # Later slots skipped this one, and wait for the slot before it.
            for need in state.previous_needs(instance.workflow.version, slot):
                state.notify(need.key)
        if opens:
            instance.run = Run(instance.id, instance.run.number + 1, version.number, state.now, scheduled)
    run = instance.run
    if opens:
        run.origin = origin
    if run.scheduled and operation is None and run.operation is None and not instance.begun:
        run.params = values
    is_whole = tasks is None or len(tasks) == len(version.nodes)
    if operation is not None:
        instance.run.operation = operation.id
        if is_whole or is_new or instance.early_for is not None:
            is_early = slot.at.timestamp() > state.now and slot.key > instance.workflow.fired and not scope
            is_early &= not operation.options.counts_at_once
            instance.early_for = operation.id if is_early or (instance.early_for and not is_whole) else None
    if tasks is None:
        instance.run.started = None
    if origin is Origin.DATASETS:
        instance.early_for = None
    instance.slot, instance.run.version = slot, version.number
    instance.halt, instance.cleared, instance.overdue = None, False, False

    _adopt(state, instance, version)
    _reset_tasks(state, instance, instance.tasks if tasks is None else tasks, is_new=is_new, resumes=resumes)
    if tasks is not None and not is_whole:
        alone = operation is not None and operation.options.ignore_dependencies
        for name, edges in rewire(version, tasks, alone=alone).items():
            instance.tasks[name].rewired = edges
    instance.stale = any(task.stale for task in instance.tasks.values())
    activate(state, instance)
    if operation is None:
        state.recall_steps(key)
    instance.state = instance_state(instance)  # At once, so that no reader sees the old success.
    state.changes.runs[instance.run] = None
    state.changes.instances[instance] = None
    return instance


def open_scheduled_run(state: SchedulerState, instance: Instance, slot: Slot) -> Instance:
    """Opens the scheduled run of an instance that ran early, for another period, or only in part."""
    version = instance.workflow.version
    tasks = never_asked_for(instance) if instance.early_for is None and instance.covers(version, slot) else None
    instance.early_for = None
    return reset(state, version, slot, tasks=None if tasks is None else tasks & version.nodes.keys())


def activate(state: SchedulerState, instance: Instance) -> None:
    """Makes an instance active, and puts it on the agenda."""
    state.inactive.pop(instance.key, None)
    state.active[instance.key] = instance
    tasks = instance.tasks
    children: dict[str, list[tuple[str, Edge]]] | None = None
    if any(task.rewired is not None for task in tasks.values()):
        children = {name: [] for name in tasks}
        for name, task in tasks.items():
            for parent, edge in task.edges.items():
                children[parent].append((name, edge))
    for name, task in tasks.items():
        task.children = task.node.children if children is None else children[name]
        task.open_edges = sum(tasks[parent].state not in ENDED for parent in task.edges)
    state.unsettled[instance] = None
    state.agenda.append(instance)


def refuse_if_running(instance: Instance, version: Version, tasks: Collection[str] | None) -> None:
    for name, task in instance.tasks.items() if instance.running else ():
        if task.state is TaskState.RUNNING and version.number != instance.version.number:
            raise InputError(Message("scheduler.task_running_in_old_version", task=name))
        if task.state is TaskState.RUNNING and (tasks is None or name in tasks):
            raise InputError(Message("scheduler.task_running", task=name))


def _create(state: SchedulerState, key: InstanceKey, version: Version, slot: Slot, *, scheduled: bool) -> Instance:
    workflow = state.catalog.by_id[key.workflow]
    if not key.scope and (workflow.earliest is None or key.period < workflow.earliest):
        workflow.earliest = key.period
    state.counters.instance += 1
    run = Run(state.counters.instance, 1, version.number, state.now, scheduled)
    return Instance(run.instance_id, key, workflow, version, slot, run)


def _adopt(state: SchedulerState, instance: Instance, version: Version) -> None:
    """Matches the instance's tasks to the tasks of a version. A task that the version adds will run."""
    is_same = version.number == instance.version.number
    old = {task.node.key: task for task in instance.tasks.values()}
    instance.tasks, instance.version = {}, version
    for name, node in version.nodes.items():
        if task := old.pop(node.key, None):
            if task.deferral and task.node.spec != node.spec:
                task.deferral = None
                state.changes.tasks[task] = None
            task.node, instance.tasks[name] = node, task
        else:
            instance.add(task := TaskRun(instance, node))
            state.changes.tasks[task] = None
        if task.rewired is not None and (not is_same or task.state in ENDED):
            task.rewired = None
            state.changes.tasks[task] = None
    for task in old.values():
        if task.state not in ENDED:
            state.move(task, TaskState.CANCELLED)
        state.changes.tasks.pop(task, None)
        state.changes.inputs.pop(task, None)
        state.changes.dropped.append(task)


def _reset_tasks(
    state: SchedulerState, instance: Instance, names: Collection[str], *, is_new: bool, resumes: bool
) -> None:
    for name, task in instance.tasks.items():
        if name in names:
            state.move(task, TaskState.WAITING)
            task.cause, task.failures, task.retry_at, task.outputs, task.stale = None, 0, None, {}, False
            task.rewired = None
            if not (resumes and task.node.is_call) or any(parent in names for parent in task.node.spec.after):
                task.deferral = None
        elif is_new:
            if task.state is not TaskState.WAITING:
                state.move(task, TaskState.WAITING)
            state.move(task, TaskState.NOT_TAKEN)
            task.cause, task.outputs, task.stale, task.retry_at, task.deferral = Cause.UNSELECTED, {}, False, None, None
        elif task.state is TaskState.QUEUED:
            state.move(task, TaskState.WAITING)  # Its edges may lead from a task that has just been reset.


def next_values(
    instance: Instance | None,
    version: Version,
    requested: Mapping[str, str],
    tasks: Collection[str] | None,
    *,
    keeps: bool,
) -> dict[str, str]:
    """Returns the next run's parameter values, by `name` or `TASK:name`, so that renaming the workflow keeps them.

    With `keeps`, the request only overrides the instance's values. Otherwise it replaces them for `tasks`.
    Raises `InputError` if a value that was given as data would enter SQL unescaped in `version`.
    """
    values = _reaching(version, requested, version)
    if instance is not None and (keeps or tasks is not None):
        kept = _carried_over(instance, version)
        values = _override(kept, values) if keeps else _replace_for(version, kept, values, tasks or ())
        if version.number != instance.version.number:
            _refuse_new_sql(instance, version, values, requested)
    return {name if task is None else f"{task}:{name}": value for (task, name), value in values.items()}


def timer_values(instance: Instance, version: Version, tasks: Collection[str] | None) -> Mapping[str, str]:
    """Returns the values of a scheduled run. `tasks` get the `scheduled` values, and other tasks keep theirs."""
    if tasks is not None:
        with suppress(InputError):  # The timer cannot ask for a value again, so it drops one that would become SQL.
            return next_values(instance, version, version.scheduled_values if tasks else {}, tasks, keeps=not tasks)
    return version.scheduled_values


def _reaching(version: Version, given: Mapping[str, str], online: Version) -> _Values:
    """Keeps the values that `version` declares. A key may use a former name of the workflow."""
    if not given:
        return {}
    names = [f"{version.name.space}/{name}" for name in (version.name.name, *online.spec.renamed_from)]
    return {
        (each.task, each.name): given[each.key]
        for each in most_specific_last(given)
        if any(map(each.reaches, names)) and _declaring(version, each.task, each.name)
    }


def _declaring(version: Version, task: str | None, name: str) -> list[str]:
    """Returns the tasks to which a value applies."""
    spec = version.spec
    tasks = spec.tasks if task is None else spec.tasks.keys() & {task}
    return [each for each in tasks if name in spec.params or name in spec.tasks[each].params]


def _carried_over(instance: Instance, version: Version) -> _Values:
    """Returns the instance's values under the task names of `version`, with that version's `scheduled` values."""
    own, run = instance.version, instance.run
    values = _reaching(own, run.params, instance.workflow.version)
    if own.number == version.number:
        return values
    old_timer, new_timer = (_reaching(each, each.scheduled_values, each) for each in (own, version))
    is_timer_run = run.scheduled and run.operation is None
    carried: _Values = {}
    for (task, name), value in values.items():
        renamed = task and version.task_names.get(own.task_key(task))
        if (task and not renamed) or not _declaring(version, renamed, name):
            continue
        if old_timer.get((task, name)) != value:
            carried[renamed, name] = value
        elif not is_timer_run:
            carried[renamed, name] = new_timer.get((renamed, name), value)
    return _override(new_timer, carried) if is_timer_run else carried


def _override(kept: _Values, new: _Values) -> _Values:
    """A new value for all tasks also replaces the old values of single tasks."""
    return {(task, name): value for (task, name), value in kept.items() if (None, name) not in new} | new


def _replace_for(version: Version, kept: _Values, new: _Values, tasks: Collection[str]) -> _Values:
    values: _Values = {}
    for name in dict.fromkeys(name for _, name in (*kept, *new)):
        sources = {task: new if task in tasks else kept for task in _declaring(version, None, name)}
        by_task = {task: source.get((task, name), source.get((None, name))) for task, source in sources.items()}
        found = set(by_task.values())
        pairs = [(None, found.pop())] if len(found) == 1 else list(by_task.items())
        values |= {(task, name): value for task, value in pairs if value is not None}
    return values


def _refuse_new_sql(instance: Instance, version: Version, values: _Values, requested: Mapping[str, str]) -> None:
    """Only a developer may give a value of the type `sql`, and an operator may have given this one."""
    own = instance.version
    trusted = (_reaching(version, requested, version), _reaching(version, version.scheduled_values, version))
    for (task, name), value in values.items():
        if any(value in (each.get((task, name)), each.get((None, name))) for each in trusted):
            continue
        is_sql = any(version.spec.params_for(each)[name].type == "sql" for each in _declaring(version, task, name))
        if is_sql and any(own.spec.params_for(each)[name].type != "sql" for each in _declaring(own, None, name)):
            raise InputError(Message("scheduler.value_not_sql", name=name, version=version.number))
