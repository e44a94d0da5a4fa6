"""`workflow`: runs another workflow, for its own dates. The core makes the call, and this says what goes with it."""

from typing import NoReturn

from pydantic import field_validator

from dawnline.core.state.instances import TaskRun
from dawnline.core.state.workflows import Version
from dawnline.errors import InputError
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Dependency, SharedParam, Task
from dawnline.model.params.values import given_for
from dawnline.tasks.base import Context, Settings, TaskType
from dawnline.tasks.common.param_values import values_of


class WorkflowSettings(Settings):
    workflow: str
    """The workflow to run: `name`, or `space/name`."""

    @field_validator("workflow")
    @classmethod
    def _check_reference(cls, reference: str) -> str:
        return Dependency.check_reference(reference)

    @property
    def callee(self) -> str:
        return self.workflow


class PreparedCall:
    def __init__(self, callee: str) -> None:
        self._callee = callee

    def render(self, context: Context) -> str:
        return self._callee

    def job(self, context: Context) -> NoReturn:
        raise TypeError("a sub-workflow needs no worker, so it has no job")


class SubWorkflow(TaskType):
    name = "workflow"
    settings = WorkflowSettings
    needs_worker = False

    def prepare(self, task: Task) -> PreparedCall:
        return PreparedCall(WorkflowSettings.model_validate(task.settings).workflow)

    def pass_on(self, task: TaskRun, callee: Version, space: Space, now: float) -> dict[str, str]:
        """Every value of the calling task whose name the callee declares, but for what it merely has from its space."""
        version, name = task.instance.version, task.node.name
        declared = version.spec.params_for(name)
        chosen = {*given_for(task.instance.run.params, "/".join(version.name), name), *task.upstream_outputs}
        wanted = [param for each in callee.spec.tasks for param in callee.spec.params_for(each).items()]
        values = {
            key: value
            for key, value in values_of(task, space, now).items()
            if key in chosen or not isinstance(declared.get(key), SharedParam)
        }
        for key, param in wanted:
            if key in values and param.type == "sql" and values[key].type != "sql":
                raise InputError(
                    f'"{key}" enters the SQL of {callee.name.name} unescaped; give it the type sql here too'
                )
        return {key: values[key].text for key, _ in wanted if key in values}
