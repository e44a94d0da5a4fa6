"""`workflow`: runs another workflow for the same dates. The core makes the call, and this type gives the values."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator

from dawnline.core.state.instances import TaskRun
from dawnline.core.state.workflows import Version
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Dependency, SharedParam, Task
from dawnline.model.params.values import given_for
from dawnline.tasks.base import ExcelForm, Settings, SqlOn, TaskDisplay, TaskType
from dawnline.tasks.common.param_values import values_of
from dawnline.tasks.noop import PreparedNoop


class WorkflowSettings(Settings):
    workflow: Annotated[str, AfterValidator(Dependency.check_reference)]
    """The workflow to run: `name`, or `space/name`."""

    @property
    def callee(self) -> str:
        return self.workflow


class SubWorkflow(TaskType):
    name = "workflow"
    settings = WorkflowSettings
    display = TaskDisplay(label={"en": "Sub-workflow", "zh": "子工作流"}, icon="tree")
    excel = ExcelForm("job", "workflow,作业引用,作业引用任务,引用作业")
    refers_to = "workflow"
    needs_worker = False

    def prepare(self, task: Task) -> PreparedNoop:
        return PreparedNoop(WorkflowSettings.model_validate(task.settings).workflow)

    def privileges(self, task: Task) -> Iterator[str | SqlOn]:
        return iter(())

    def pass_on(self, task: TaskRun, callee: Version, space: Space, now: float) -> dict[str, str]:
        """Returns the calling task's values that the callee declares, except those that only come from the space."""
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
                raise InputError(Message("tasks.unescaped_in_callee", name=key, workflow=callee.name.name))
        return {key: values[key].text for key, _ in wanted if key in values}
