"""The values of a task's parameters in the current run of its instance."""

from dawnline.core.state.instances import TaskRun
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import PARAMS_TASK, params_task
from dawnline.model.params.values import Value, given_for, resolve


def values_of(task: TaskRun, space: Space, now: float) -> dict[str, Value]:
    instance, name = task.instance, task.node.name
    version = instance.version
    return resolve(
        version.spec.params_for(name),
        instance.slot,
        now,
        outputs=task.upstream_outputs,
        given=given_for(instance.run.params, "/".join(version.name), name),
        shared=space.params,
        label=version.spec.label_for(name),
        is_passed_on=instance.key.is_called,
        queried=_queried(task),
    )


def _queried(task: TaskRun) -> dict[str, str]:
    tasks, own = task.instance.tasks, task.node.spec.params
    first, before = tasks.get(PARAMS_TASK), tasks.get(params_task(task.node.name)) if own else None
    values = {name: text for name, text in first.outputs.items() if name not in own} if first else {}
    return values | dict(before.outputs) if before else values
