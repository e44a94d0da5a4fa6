"""Previews a script while it is edited: the names that it can use, and its text with their values filled in."""

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.responses import Localized, Time, View
from dawnline.actions.editor.publish_drafts import require_valid
from dawnline.actions.publishing.drafts import DraftQuery, find_draft
from dawnline.connectors.flink.programs import compile_stream
from dawnline.connectors.flink.stack_traces import HIDDEN
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import system_values
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.fields import Date, Name
from dawnline.project.checks.checker import ProjectCheck
from dawnline.project.editing.script_preview import preview
from dawnline.project.root import WORKFLOWS_FOLDER, name_in


class ScriptQuery(DraftQuery):
    """A workflow's file and one of its tasks, or a script's file. A script is shown as the first task that runs it."""

    task: Name | None = None
    date: Date | None = None
    """By default, that of the latest slot that is due."""


class ScriptPreview(View):
    workflow: str | None = None
    task: str | None = None
    stream: str | None = None
    slot: Time | None = None
    names: dict[str, str] = {}
    """The value of each name, or the task that produces it."""
    text: str | None = None
    problem: Localized | None = None


def preview_script(app: AppContext, query: ScriptQuery) -> ScriptPreview:
    """Runs nothing. A value that only a run can give is shown as `<name>`."""
    with app.read_context() as context:
        find_draft(context, query.space, query.path)
        project = app.check_drafts(context, query.space)
        paths = [query.path] if query.task else sorted(project.users_of({query.path}))
        seen = (each for each in paths if app.caller.may_file("viewer", query.space, each))
        workflow = next((name for each in seen if (name := name_in(WORKFLOWS_FOLDER, each))), None)
        if workflow is None:
            return _preview_stream(context, query, project)
        part = project.load([workflow])
        spec = part.workflows[workflow].definition.workflow
        running = (name for name, task in spec.tasks.items() if task.settings.get(task.type) == {"file": query.path})
        answer = ScriptPreview(workflow=workflow, task=query.task or next(running, None))
        if answer.task is None:
            return answer
        try:
            slot = _slot(project, workflow, spec, query.date, context.now)
            answer.slot, answer.names = slot.at.isoformat(), system_values(slot, context.now)
            answer.names = _declared(spec, answer.task) | answer.names
            require_valid(context, query.space, project, [workflow])
            answer.text, values = preview(
                part, workflow, answer.task, slot, context.now, {}, context.environment, runs=False
            )
            answer.names |= values
        except InputError as error:
            answer.problem = str(error)
        return answer


def _preview_stream(context: ReadContext, query: ScriptQuery, project: ProjectCheck) -> ScriptPreview:
    for name, file in project.streams.items():
        if query.path in (file.path, *file.inputs) and context.caller.may_file("viewer", query.space, file.path):
            if file.definition is None or not all(
                context.caller.may_file("viewer", query.space, it) for it in file.inputs
            ):
                return ScriptPreview(stream=name, problem=Message("editor.stream_not_shown", path=file.path))
            stream, overrides = file.definition.stream, project.space.for_environment(context.environment).params
            names = {key: each.value or "" for key, each in (file.definition.shared | stream.params).items()}
            sql = compile_stream(file.definition, project.contents.blobs.__getitem__, overrides).sql
            return ScriptPreview(stream=name, names=names | dict.fromkeys(stream.params_env, HIDDEN), text=sql)
    return ScriptPreview()


def _slot(project: ProjectCheck, workflow: str, spec: Workflow, date: Date | None, now: float) -> Slot:
    if project.find(workflow).timing is None:
        raise InputError(Message("editor.invalid_schedule", workflow=workflow))
    timetable = spec.timetable
    return timetable.on_date(date)[-1] if date else timetable.unbounded.due(now)


def _declared(spec: Workflow, task: str) -> dict[str, str]:
    if task not in spec.tasks:
        return {}
    outputs = {name: f"<{source}>" for name, source in spec.output_sources(task).items()}
    return {name: each.value or "" for name, each in spec.params_for(task).items()} | outputs
