"""Helps to run only some tasks of an instance: finds the tasks and their edges. Tasks are given by name."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from dawnline.core.state.instances import Instance
from dawnline.core.state.states import ENDED, Cause, Halt, InstanceState, TaskState
from dawnline.core.state.workflows import Version
from dawnline.model.definitions.task import Edge, Task
from dawnline.model.definitions.task_graph import topological_order

T = TypeVar("T")
_STOPPED = (TaskState.FAILED, TaskState.BLOCKED, TaskState.CANCELLED)


def names_of(version: Version, keys: Iterable[str]) -> set[str]:
    """Returns the names of the tasks that the version has, for the given keys."""
    return {version.task_names[key] for key in keys if key in version.task_names}


def with_following(version: Version, names: Iterable[str]) -> set[str]:
    return reachable(names, lambda name: (child for child, _ in version.nodes[name].children))


def with_readers(version: Version, names: Iterable[str]) -> set[str]:
    """Adds the tasks that become stale with these. A failure handler follows a task, but does not read it."""
    return reachable(names, lambda name: (child for child, edge in version.nodes[name].children if edge != "failure"))


def with_preceding(version: Version, names: Iterable[str]) -> set[str]:
    return reachable(names, lambda name: version.spec.tasks[name].after)


def reachable(start: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> set[T]:
    found = set(start)
    pending = list(found)
    while pending:
        for each in neighbours(pending.pop()):
            if each not in found:
                found.add(each)
                pending.append(each)
    return found


def never_asked_for(instance: Instance) -> set[str]:
    return {name for name, task in instance.tasks.items() if task.cause is Cause.UNSELECTED}


def resumable(instance: Instance, version: Version, among: Collection[str] | None = None) -> set[str]:
    """Returns the failed, blocked, cancelled and never-run tasks, and the tasks after them in `version`."""
    stopped = set()
    for name in version.nodes if among is None else among:
        task = instance.task(version.task_key(name))
        if task is None or task.state in _STOPPED or task.cause is Cause.UNSELECTED:
            stopped.add(name)
    return with_following(version, stopped)


def between(version: Version, selected: Collection[str]) -> set[str]:
    """The unselected tasks that lie between two selected ones."""
    return (with_following(version, selected) & with_preceding(version, selected)) - set(selected)


def rewire(version: Version, selected: Collection[str], *, alone: bool) -> dict[str, dict[str, Edge]]:
    """Returns the changed edges of the selected tasks. With `alone`, they wait for no unselected task.

    If A and C are selected but B between them is not, C still waits for A.
    """
    passing = between(version, selected)
    through: dict[str, dict[str, Edge]] = {}
    changed = {}
    for name in topological_order(version.spec.tasks) if passing or alone else ():
        if name not in passing and name not in selected:
            continue
        after = version.spec.tasks[name].after
        edges: dict[str, Edge] = {}
        for parent, edge in after.items():
            for source, first_edge in through.get(parent, {}).items():
                # Only a chain of success edges requires a success. Any other chain only keeps the order.
                is_strict = {first_edge, edge} <= {"success", "trigger"} or edges.get(source) == "success"
                edges[source] = "success" if is_strict else "finished"
        kept = (parent for parent in after if parent in selected or not (alone or name in passing or parent in passing))
        edges |= {parent: after[parent] for parent in kept}
        if name in passing:
            through[name] = edges
        elif edges != after:
            changed[name] = edges
    return changed


def lacking(instance: Instance | None, version: Version, selected: Collection[str]) -> list[tuple[str, str]]:
    """Returns each selected task that cannot start, with the unselected upstream task that blocks it."""
    passing = between(version, selected)
    found = []
    for name in sorted(selected):
        spec = version.spec.tasks[name]
        unselected = [(parent, edge) for parent, edge in spec.after.items() if parent not in selected]
        blocking = [parent for parent, edge in unselected if not _satisfies(instance, version, parent, edge)]
        needs_each = spec.join != "any" and "trigger" not in spec.after.values()
        # A bypassed task is replaced by an edge, which could start this task under any `join`.
        passed = (parent for parent, _ in unselected if parent in passing)
        if parent := next((each for each in passed if not _has_needed_result(instance, version, each, spec)), None):
            found.append((name, parent))
        elif blocking and (needs_each or len(blocking) == len(spec.after)):
            found.append((name, blocking[0]))
    return found


def _has_needed_result(instance: Instance | None, version: Version, name: str, follower: Task) -> bool:
    """Whether a bypassed task already has the needed result. No task will wait for it."""
    task = instance.task(version.task_key(name)) if instance else None
    if task is None or task.state not in ENDED:
        return False
    edge = follower.after[name]
    needs_success = edge in ("success", "trigger") and follower.join != "none_failed"
    return _satisfies(instance, version, name, edge) and not (needs_success and task.state is TaskState.NOT_TAKEN)


def _satisfies(instance: Instance | None, version: Version, name: str, edge: Edge) -> bool:
    task = instance.task(version.task_key(name)) if instance else None
    if task is None:
        return instance is not None  # A task that a new version adds is run.
    if task.cause is Cause.UNSELECTED or task.state is TaskState.CANCELLED:
        return False
    continues = task.state is TaskState.FAILED and version.spec.on_failure == "continue"
    return task.is_done or task.state not in _STOPPED or edge in ("failure", "finished") or continues


def result_of(instance: Instance, keys: Collection[str] | None) -> InstanceState:
    """Returns the result of a request for some tasks: a success if those succeed, whatever the other tasks do."""
    if keys is None or instance.halt is Halt.NOTHING_SELECTED:
        return instance.state
    is_done = all(task.is_done for task in filter(None, map(instance.task, keys)))
    return InstanceState.SUCCESS if is_done else instance.state
