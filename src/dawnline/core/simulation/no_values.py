"""Removes outputs and passed values from tasks, because no task really runs in a simulation."""

from dawnline.core.state.instances import TaskRun
from dawnline.core.state.workflows import Polling, TaskTraits, Version
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Task


def without_values(task: Task) -> Task:
    if task.precondition and task.precondition.outputs:
        task = task.model_copy(update={"precondition": task.precondition.model_copy(update={"outputs": {}})})
    return task.model_copy(update={"outputs": tuple(task.measures)}) if task.calls else task


class SimulatedTraits:
    """The traits of a task type, except that a call passes no values."""

    def __init__(self, traits: TaskTraits) -> None:
        self.needs_worker, self.takes_warehouse_file = traits.needs_worker, traits.takes_warehouse_file
        self.guards_data, self.only_reads = traits.guards_data, traits.only_reads
        self._traits = traits

    def polling(self, task: Task) -> Polling | None:
        return self._traits.polling(task)

    def pass_on(self, task: TaskRun, callee: Version, space: Space, now: float) -> dict[str, str]:
        return {}
