"""Builds the query that lists the source or target columns of a field mapping."""

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.settings.sql_queries import SqlRequest
from dawnline.connectors.registry import connector_named, target_of
from dawnline.errors import InputError, NotFoundError
from dawnline.messages import Message
from dawnline.model.definitions.task import MAX_SCRIPT_BYTES
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.fields import Name, ProjectPath, Text, quote
from dawnline.model.params.values import resolve
from dawnline.project.checks.checker import ProjectCheck
from dawnline.project.load.datasets import DatasetFile
from dawnline.project.root import DATASETS_FOLDER
from dawnline.sql.binding.render import render_sql
from dawnline.tasks.transform import TransformInput, with_inputs


class ColumnQuery(SpaceFilter):
    """One of a dataset, a table, a query and a query's file."""

    dataset: Name | None = None
    table: Text | None = None
    query: Text | None = Field(default=None, max_length=MAX_SCRIPT_BYTES)
    file: ProjectPath | None = None
    connection: Name | None = None
    inputs: dict[Name, Name] = {}
    """The dataset that the query means by each of these names."""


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
    text = _filled(context, project, text.rstrip().rstrip(";"), dialect)
    sql = f"SELECT * FROM (\n{text}\n) AS dawnline_columns WHERE 1 = 0"
    return SqlRequest(space=space.name, connection=connection, sql=sql, max_rows=1)


def _dataset(project: ProjectCheck, name: str) -> DatasetFile:
    library = project.library
    if name not in library.paths[DATASETS_FOLDER] or (dataset := library.dataset(name)) is None:
        raise NotFoundError(Message("editor.no_dataset", name=quote(name)))
    return dataset


def _filled(context: ReadContext, project: ProjectCheck, text: str, dialect: str) -> str:
    """Fills in yesterday's dates and the space's constant parameters."""
    slot = Workflow(tasks={}, timezone=project.space.timezone).timetable.due(context.now)
    constants = {name: each for name, each in project.library.params.items() if each.value is not None}
    return render_sql(text, dialect, resolve(constants, slot, context.now, outputs={}, given={}), slot, context.now)
