"""Previews a script with its values filled in, and builds the query for the columns of a field mapping."""

from functools import partial

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import Localized, Time, View
from dawnline.actions.editor.publish_drafts import require_valid
from dawnline.actions.publishing.drafts import DraftQuery, find_draft
from dawnline.actions.settings.sql_queries import SqlRequest
from dawnline.connectors.flink.definition import HIDDEN
from dawnline.connectors.flink.programs import compile_stream
from dawnline.connectors.registry import connector_named, target_of
from dawnline.errors import InputError, NotFoundError
from dawnline.messages import Message
from dawnline.model.dates.macros.builtin_names import system_values
from dawnline.model.definitions.task import MAX_SCRIPT_BYTES
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.fields import Date, Name, ProjectPath, Text, quote
from dawnline.model.params.values import resolve
from dawnline.project.checks.checker import ProjectCheck
from dawnline.project.editing.previews import preview
from dawnline.project.root import DATASETS_FOLDER, WORKFLOWS_FOLDER, name_in
from dawnline.sql.binding.render import render_sql
from dawnline.tasks.common.datasets import DatasetFile
from dawnline.tasks.transform import TransformInput, with_inputs


class ScriptQuery(DraftQuery):
    """A workflow's file and one of its tasks, or a script's file. A script is shown as the first task that runs it."""

    task: Name | None = None
    date: Date | None = None
    """The business date. The default is the date of the latest slot that is due."""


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
            if project.find(workflow).timing is None:
                raise InputError(Message("editor.invalid_schedule", workflow=workflow))
            slot = spec.timetable.on_date(query.date)[-1] if query.date else spec.timetable.unbounded.due(context.now)
            answer.slot, answer.names = slot.at.isoformat(), system_values(slot, context.now)
            if answer.task in spec.tasks:
                params = {name: each.value or "" for name, each in spec.params_for(answer.task).items()}
                outputs = {name: f"<{source}>" for name, source in spec.output_sources(answer.task).items()}
                answer.names = params | outputs | answer.names
            require_valid(context, query.space, project, [workflow])
            answer.text, values = preview(
                part, workflow, answer.task, slot, context.now, {}, context.environment, runs=False
            )
            answer.names |= values
        except InputError as error:
            answer.problem = str(error)
        return answer


def _preview_stream(context: ReadContext, query: ScriptQuery, project: ProjectCheck) -> ScriptPreview:
    may_see = partial(context.caller.may_file, "viewer", query.space)
    for name, file in project.streams.items():
        if query.path in (file.path, *file.inputs) and may_see(file.path):
            if file.definition is None or not all(map(may_see, file.inputs)):
                return ScriptPreview(stream=name, problem=Message("editor.stream_not_shown", path=file.path))
            stream, overrides = file.definition.stream, project.space.for_environment(context.environment).params
            names = {key: each.value or "" for key, each in (file.definition.shared | stream.params).items()}
            sql = compile_stream(file.definition, project.contents.blobs.__getitem__, overrides).sql
            return ScriptPreview(stream=name, names=names | dict.fromkeys(stream.params_env, HIDDEN), text=sql)
    return ScriptPreview()


class ColumnQuery(SpaceFilter):
    """Names a dataset, a table, a query or a query's file."""

    dataset: Name | None = None
    table: Text | None = None
    query: Text | None = Field(default=None, max_length=MAX_SCRIPT_BYTES)
    file: ProjectPath | None = None
    connection: Name | None = None
    inputs: dict[Name, Name] = {}
    """Maps each input name in the query to its dataset."""


def column_query(app: AppContext, request: ColumnQuery) -> SqlRequest:
    """Returns SQL that gives the columns and no rows. It runs like any query of the user."""
    with app.read_context() as context:
        space = context.space(request.space, "developer").for_environment(context.environment)
        project = app.check_drafts(context, space.name)
        text = project.contents.source(request.file, MAX_SCRIPT_BYTES).text if request.file else request.query
        own = _dataset(project, request.dataset) if request.dataset else None
        inputs = {name: _dataset(project, each) for name, each in request.inputs.items()}
    first = own or next(iter(inputs.values()), None)
    connection = first.connection if first else request.connection or space.default_connection
    dialect = connector_named(target_of(space, connection)["kind"]).dialect
    if table := own.table if own else request.table:
        text = f"SELECT * FROM {table}"
    elif text:
        text = with_inputs(text, {name: TransformInput(table=each.table) for name, each in inputs.items()}, dialect)
    else:
        raise InputError(Message("editor.no_column_source"))
    # Fill in yesterday's dates and the space's constant parameters.
    slot = Workflow(tasks={}, timezone=project.space.timezone).timetable.due(context.now)
    constants = {name: each for name, each in project.library.params.items() if each.value is not None}
    values = resolve(constants, slot, context.now, outputs={}, given={})
    text = render_sql(text.rstrip().rstrip(";"), dialect, values, slot, context.now)
    sql = f"SELECT * FROM (\n{text}\n) AS dawnline_columns WHERE 1 = 0"
    return SqlRequest(space=space.name, connection=connection, sql=sql, max_rows=1)


def _dataset(project: ProjectCheck, name: str) -> DatasetFile:
    library = project.library
    if name not in library.paths[DATASETS_FOLDER] or (dataset := library.dataset(name)) is None:
        raise NotFoundError(Message("editor.no_dataset", name=quote(name)))
    return dataset
