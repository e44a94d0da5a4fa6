"""Renders a task's text as it would run, without a server."""

from collections.abc import Mapping

from dawnline.errors import NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import SharedParam
from dawnline.model.definitions.workflow import LABEL_NAME
from dawnline.model.params.values import Value, check_given, given_for, resolve
from dawnline.project.editing.label_preview import preview_labels
from dawnline.project.load.loader import Project
from dawnline.tasks.registry import task_type


def preview(
    project: Project,
    workflow: str,
    task: str,
    slot: Slot,
    now: float,
    given: Mapping[str, str],
    environment: str | None = None,
    *,
    runs: bool = True,
) -> tuple[str, dict[str, str]]:
    """Returns the text and the values of its parameters. A value that only a run can give is shown as `<name>`.

    If `runs` is false, a shell label is not run and is shown in the same way.
    """
    space = project.space.for_environment(environment)
    spec = project.workflows[workflow].definition.workflow
    if task not in spec.tasks:
        raise NotFoundError(
            Message("project.no_task", workflow=workflow, task=task, remedy=did_you_mean(task, spec.tasks))
        )
    check_given({workflow: spec}, given, slot, shared=space.params)
    reaching, outputs = spec.output_sources(task), {}
    if LABEL_NAME in reaching and not runs:
        outputs[LABEL_NAME] = f"<{LABEL_NAME}>"
    elif LABEL_NAME in reaching:
        (outputs[LABEL_NAME],) = preview_labels(project, workflow, [slot], given=given, environment=environment)
    declared, given = spec.params_for(task), given_for(given, workflow, task)
    unknown = [name for name in reaching if name not in outputs and (name not in given or name not in declared)]
    queried = (name for name, param in declared.items() if param.query is not None and name not in given)
    unknown += (name for name in queried if not (name in space.params and isinstance(declared[name], SharedParam)))
    known = {name: param for name, param in declared.items() if name not in unknown}
    values = resolve(known, slot, now, outputs=outputs, given=given, shared=space.params, label=spec.label_for(task))
    values |= {name: Value(f"<{name}>", "sql") for name in unknown}
    context = project.context(space, workflow, task, slot, now, values)
    text = task_type(spec.tasks[task].type).prepare(spec.tasks[task]).render(context)
    return text, {name: value.text for name, value in values.items()}
