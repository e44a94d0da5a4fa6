"""A user's assumptions for a simulation: which tasks fail, and how long tasks take."""

from collections.abc import Iterable

from dawnline.core.simulation.simulator import DEFAULT_SECONDS, SimulatedResult
from dawnline.core.state.instances import Attempt
from dawnline.core.state.workflows import TaskNode, Version
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.definitions.task import LABEL_TASK

_Target = tuple[Version, str | None]
"""A workflow, or one task of it."""


class Assumptions:
    """Tasks are named as `WORKFLOW` or `WORKFLOW:TASK`. A setting for a task overrides its workflow's."""

    def __init__(
        self, versions: Iterable[Version], failing: Iterable[str], durations: Iterable[tuple[str, float]]
    ) -> None:
        self._versions = {version.name.name: version for version in versions}
        self._failing = {node for name in failing for node in _nodes(*self._target(name))}
        given: dict[_Target, float] = {}
        for name, seconds in durations:
            if given.setdefault(self._target(name), seconds) != seconds:
                raise InputError(Message("forecasts.two_durations", name=name))
        whole_first = sorted(given, key=lambda target: target[1] is not None)
        self._seconds = {node: given[target] for target in whole_first for node in _nodes(*target)}
        for node in (*self._failing, *self._seconds):
            node.needs_worker = True  # Otherwise the core lets a `noop` succeed without an attempt.

    def behave(self, attempt: Attempt) -> SimulatedResult:
        node = attempt.task.node
        seconds = self._seconds.get(node, DEFAULT_SECONDS)
        if node in self._failing:
            return SimulatedResult(seconds, "error", error_output="\n".join(node.spec.retry.matching))
        return SimulatedResult(seconds)

    def most_attempts(self, node: TaskNode) -> int:
        times_out = node.spec.timeout is not None and node.spec.timeout < self._seconds.get(node, DEFAULT_SECONDS)
        return 1 + (node.spec.retry.times if times_out or node in self._failing else 0)

    def _target(self, text: str) -> _Target:
        reference, colon, task = (part.strip() for part in text.partition(":"))
        space, _, name = reference.rpartition("/")
        version = self._versions.get(name)
        if version is None or space not in ("", version.name.space):
            hint = did_you_mean(name, self._versions)
            raise NotFoundError(Message("forecasts.no_workflow", name=reference, hint=hint))
        return version, version.find_task(task) if colon else None


def _nodes(version: Version, task: str | None) -> list[TaskNode]:
    """Returns the named task. For a workflow, returns the tasks that do work, or all tasks if none does."""
    if task is not None:
        return [version.nodes[task]]
    written = [node for node in version.nodes.values() if node.name != LABEL_TASK and not node.spec.is_internal]
    return [node for node in written if node.needs_worker or node.is_call] or written
