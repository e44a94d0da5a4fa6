"""Updates a project's YAML documents when a file is renamed, moved or copied."""

import posixpath
from collections.abc import Callable, Collection, Mapping

from dawnline.model.definitions.task import find_target
from dawnline.project.yaml.patch import Plain
from dawnline.tasks.registry import task_types

Document = dict[str, Plain]
_KeyChanges = Mapping[str, Callable[[Plain], Plain]]

_SCHEDULE_KEYS = (
    *("schedule", "timer", "lag", "start", "end", "calendar", "catchup", "missed"),
    *("deadline", "wait_limit", "on_datasets"),
)
_USER_MAPPINGS = (
    *("params", "env", "headers", "json", "mapping", "types"),
    *("take", "expect", "after", "options", "columns", "settings"),
)
"""Mappings whose keys the user chooses. A key such as `file` has no special meaning inside them."""


def entries(value: Plain) -> Document:
    return value if isinstance(value, dict) else {}


def listed(value: Plain) -> list[Plain]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_copy(workflow: Document) -> Document:
    """Removes the schedule, and the former names that would link the copy to the original's history."""
    tasks = {name: _without(task, "renamed_from") for name, task in entries(workflow.get("tasks")).items()}
    return entries(_without(workflow, "renamed_from", *_SCHEDULE_KEYS)) | ({"tasks": tasks} if tasks else {})


def with_former_name(workflow: Document, old: str | None, new: str) -> Document:
    """Adds `old` to `renamed_from`. `old` is None if nothing refers to the old name."""
    names = [name for name in listed(workflow.get("renamed_from")) if name not in (old, new)] + listed(old)
    rest = {key: value for key, value in workflow.items() if key != "renamed_from"}
    return {"renamed_from": names[0] if len(names) == 1 else names, **rest} if names else rest


def with_upstream(reader: Document, space: str, names: Collection[str], new: str) -> Document:
    """Changes dependencies and calls that use one of the `names` in this space, so that they use `new`."""

    def renamed(reference: Plain) -> Plain:
        if isinstance(reference, dict) and "workflow" in reference:
            return reference | {"workflow": renamed(reference["workflow"])}
        if not _refers_to(reference, space, names):
            return reference
        return f"{space}/{new}" if "/" in str(reference) else new

    def of_workflow(dependency: Plain) -> Plain:
        # In a workflow's `depends_on`, the plain word `auto` is a keyword.
        if dependency == "auto":
            return dependency
        return {"workflow": new} if (changed := renamed(dependency)) == "auto" else changed

    return _with_keys(
        reader, {"depends_on": _each(of_workflow)}, {"depends_on": _each(renamed)} | _type_keys("workflow", renamed)
    )


def with_upstream_tasks(reader: Document, space: str, names: Collection[str], renames: Mapping[str, str]) -> Document:
    """Updates the dependencies on renamed tasks of the workflow that has the `names`."""

    def renamed(dependency: Plain) -> Plain:
        task = entries(dependency).get("task")
        if isinstance(task, str) and task in renames and _refers_to(entries(dependency).get("workflow"), space, names):
            return entries(dependency) | {"task": renames[task]}
        return dependency

    changes = {"depends_on": _each(renamed)}
    return _with_keys(reader, changes, changes)


def _refers_to(reference: Plain, space: str, names: Collection[str]) -> bool:
    if not isinstance(reference, str):
        return False
    its_space, name = find_target(reference, space)
    return its_space.strip() == space and name.strip() in names


def _with_keys(workflow: Document, own: _KeyChanges, of_tasks: _KeyChanges) -> Document:
    def changed(value: Plain, changes: _KeyChanges) -> Plain:
        keys = {key: change(entries(value)[key]) for key, change in changes.items() if key in entries(value)}
        return entries(value) | keys if keys else value

    def tasks(value: Plain) -> Plain:
        return {key: changed(task, of_tasks) for key, task in value.items()} if isinstance(value, dict) else value

    return entries(changed(workflow, {**own, "tasks": tasks}))


def with_paths(document: Plain, moves: Mapping[str, str]) -> Plain:
    """Updates file paths. In `moves`, a folder ends with a slash."""

    def moved(path: Plain) -> Plain:
        if isinstance(path, str):
            plain = posixpath.normpath(path)
            for old, new in moves.items():
                if plain == old or (old.endswith("/") and f"{plain}/".startswith(old)):
                    return (new + plain[len(old) :]).rstrip("/")
        return path

    return _changing(document, {"file": moved, "files": _each(moved), "jars": _each(moved)})


def with_dataset(document: Plain, folder: str, old: str, new: str) -> Plain:
    """Renames a dataset in a document under `folder`. The names that its SQL and outputs use stay the same."""

    def renamed(name: Plain) -> Plain:
        return new if name == old else name

    def applied(value: Plain) -> Plain:
        changes: Document = {}
        for key in ("inputs", "outputs"):
            if named := entries(entries(value).get(key)):
                changes[key] = {name: renamed(each) for name, each in named.items()}
        return entries(value) | changes if changes else value

    keys = {"dataset": renamed, "on_datasets": _each(renamed), "datasets": _each(renamed)}
    document = _changing(document, keys | _type_keys("dataset", renamed) | _type_keys("transform", applied))
    return _transform_with(entries(document), old, new) if folder == "transforms" else document


def _type_keys(subject: str, change: Callable[[Plain], Plain]) -> dict[str, Callable[[Plain], Plain]]:
    """Returns `change` for the key of each task type that names a workflow, a dataset or a transform."""
    return {name: change for name, kind in task_types().items() if kind.refers_to == subject}


def _transform_with(transform: Document, old: str, new: str) -> Document:
    inputs, outputs = transform.get("inputs"), entries(transform.get("outputs"))
    named = entries(inputs) or {str(name): name for name in listed(inputs)}
    if old in named.values():
        transform = transform | {"inputs": {key: new if name == old else name for key, name in named.items()}}
    if old in outputs and "dataset" not in entries(output := outputs[old]):
        whole = entries(output) if "sql" in entries(output) else {"sql": output}
        transform = transform | {"outputs": outputs | {old: whole | {"dataset": new}}}
    return transform


def with_table_kept(dataset: Document, old: str) -> Document:
    """Sets `table` explicitly. It defaults to the dataset's name, so a rename would select another table."""
    return dataset if dataset.get("table") else {"table": old.replace("-", "_"), **entries(_without(dataset, "table"))}


def with_transform(workflow: Plain, old: str, new: str) -> Plain:
    def renamed(value: Plain) -> Plain:
        return entries(value) | {"name": new} if entries(value).get("name") == old else new if value == old else value

    return _changing(workflow, _type_keys("transform", renamed))


def _changing(value: Plain, changes: _KeyChanges, *, is_named: bool = False) -> Plain:
    """Applies `changes` to the values of their keys at any depth. With `is_named`, users chose the top-level keys."""
    if not isinstance(value, dict):
        return value
    found: Document = {}
    for key, each in value.items():
        if is_named:
            found[key] = _changing(each, changes)
        elif key in _USER_MAPPINGS:
            found[key] = each
        else:
            inner = _changing(each, changes, is_named=key in ("tasks", "inputs", "outputs"))
            found[key] = changes[key](inner) if key in changes else inner
    return found


def _each(change: Callable[[Plain], Plain]) -> Callable[[Plain], Plain]:
    return lambda value: list(map(change, value)) if isinstance(value, list) else change(value)


def _without(value: Plain, *keys: str) -> Plain:
    return {key: each for key, each in value.items() if key not in keys} if isinstance(value, dict) else value
