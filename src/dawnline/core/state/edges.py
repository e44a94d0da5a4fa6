"""Decides from a task's edges whether the task may start."""

from dawnline.core.state.instances import TaskRun
from dawnline.core.state.states import ENDED, TaskState
from dawnline.model.definitions.task import Edge


def verdict(task: TaskRun) -> TaskState:
    """Returns `queued` if the task may start, `waiting` if that is undecided, or the state in which it ends unrun.

    A task ends unrun only after all tasks before it have ended. So its final state never depends on
    timing, and a clean-up task with a `finished` edge never starts while those tasks still run.
    """
    tasks = task.instance.tasks
    edges = [(tasks[name], edge) for name, edge in task.edges.items()]
    if not edges or _may_start(task, edges):
        return TaskState.QUEUED
    if task.open_edges:
        return TaskState.WAITING
    rejoins = task.node.spec.join == "none_failed"
    blocking = [parent for parent, edge in edges if not _holds(parent, "success" if rejoins else edge)]
    if any(parent.state is TaskState.CANCELLED for parent in blocking):
        return TaskState.CANCELLED
    return TaskState.BLOCKED if any(map(_has_failed, blocking)) else TaskState.NOT_TAKEN


def _may_start(task: TaskRun, edges: list[tuple[TaskRun, Edge]]) -> bool:
    if any(edge == "trigger" and parent.state is TaskState.SUCCESS for parent, edge in edges):
        return True
    match task.node.spec.join:
        case "all":
            return not task.open_edges and all(_holds(parent, edge) for parent, edge in edges)
        case "any":
            return any(_holds(parent, edge) and parent.state is not TaskState.SKIPPED for parent, edge in edges)
        case "none_failed":
            taken = [parent for parent, _ in edges if parent.state not in (TaskState.SKIPPED, TaskState.NOT_TAKEN)]
            return bool(taken) and all(_holds(parent, "success") for parent in taken)


def _holds(parent: TaskRun, edge: Edge) -> bool:
    match edge:
        case "success":
            return parent.succeeded or _carries_on(parent)
        case "trigger":
            return parent.state is TaskState.SUCCESS or _carries_on(parent)
        case "failure":
            return parent.state is TaskState.FAILED
        case "finished":
            return parent.state in ENDED and parent.state is not TaskState.CANCELLED


def _carries_on(parent: TaskRun) -> bool:
    return parent.state is TaskState.FAILED and parent.instance.version.spec.on_failure == "continue"


def _has_failed(parent: TaskRun) -> bool:
    return parent.state is TaskState.BLOCKED or (parent.state is TaskState.FAILED and not parent.tolerated)
