"""Computes the parameter values of an instance's next run from the request and the values that it keeps.

A run stores them as `name` or `TASK:name`, so that renaming its workflow does not lose them.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress

from dawnline.core.state.instances import Instance
from dawnline.core.state.workflows import Version
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.param_names import most_specific_last

_Values = dict[tuple[str | None, str], str]
"""By task and name. A value without a task is for all tasks."""


def next_values(
    instance: Instance | None,
    version: Version,
    requested: Mapping[str, str],
    tasks: Collection[str] | None,
    *,
    keeps: bool,
) -> dict[str, str]:
    """With `keeps`, the request only overrides the instance's values. Otherwise it replaces them for `tasks`.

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
