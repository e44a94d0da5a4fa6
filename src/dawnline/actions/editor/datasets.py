"""Lists a space's datasets and transforms, with the online workflows that use them."""

from contextlib import suppress
from datetime import date
from typing import TypeVar

from pydantic import Field

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import Localized, NamedPage, Time, View, time_in
from dawnline.actions.settings.space_file import EditBlockedError, read_written
from dawnline.core.state.workflows import Version
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import Param
from dawnline.model.fields import Model, Text
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.load.loader import workflow_name
from dawnline.project.load.task_lineage import table_of
from dawnline.project.problems import NameSuggestions, ProjectError
from dawnline.project.root import DATASETS_FOLDER, SPACE_FILE, TRANSFORMS_FOLDER, YAML_SUFFIXES
from dawnline.project.yaml.documents import read_document
from dawnline.project.yaml.validation import Validator
from dawnline.sql.lineage.effects import TableRef
from dawnline.store.queries import event_log, reads, workflow_lists
from dawnline.store.scheduler.drafts import read_contents
from dawnline.tasks.common.datasets import DatasetForm, TransformForm
from dawnline.tasks.registry import applied_transform

_Form = TypeVar("_Form", bound=Model)
_MOST_READERS = 8


class LibraryQuery(SpaceFilter):
    search: Text = ""
    """A part of the name, in any letter case."""
    after: Text | None = None
    """The last path of the previous page."""
    limit: int = Field(default=50, ge=1, le=200)


class LibraryView(View):
    name: str
    path: str
    description: str
    edited: bool
    """The file has been edited on the server, and the edit has not been pulled."""
    problem: Localized | None
    """Why the draft cannot be read."""
    owner: str | None
    """The online workflow that updates the dataset, or applies the transform."""


class DatasetReader(View):
    workflow: str
    is_started: bool
    """An update of the dataset starts this workflow."""


class DatasetView(LibraryView):
    connection: str | None
    table: str | None
    key: list[str]
    readers: list[DatasetReader]
    """The space's online workflows that read the dataset. A workflow is missing until its SQL has been parsed."""
    more_readers: int
    """The number of readers that are left out of `readers`."""
    updated: Time | None
    """When the owner updated the dataset for the latest `bizdate`."""
    bizdate: date | None


class TransformView(LibraryView):
    inputs: list[str]
    outputs: list[str]
    """The datasets that the transform's file names. A task may replace them with other datasets."""


def list_datasets(app: AppContext, query: LibraryQuery) -> NamedPage[DatasetView]:
    with app.read_context() as context:
        space = context.space(query.space)
        files, next_ = _page(context, query, DATASETS_FOLDER, DatasetForm)
        if not files:
            return NamedPage(items=[], next=None)
        online, spaces = _online(context, space), reads.spaces(context.connection)
        params: dict[str, Param] = {}
        with suppress(EditBlockedError):  # A table's name may use a parameter of the space.
            draft = workflow_lists.draft(context.connection, space.name, SPACE_FILE)
            params = read_written(context, space, draft).file.form.params
        owners = {name: each for each in online for task in each.spec.tasks.values() for name in task.updates}
        owned = (file.name for file, _ in files if file.name in owners)
        latest = {
            name: event_log.latest_dataset_update(context.connection, owners[name].workflow_id, name) for name in owned
        }
    traces = app.lineage.read(app.location, online, spaces)
    reading: dict[TableRef | None, set[str]] = {}
    started: dict[str, set[str]] = {}
    for version in online:
        for step in traces[version.workflow_id].steps if version.workflow_id in traces else ():
            reading.setdefault(step.source, set()).add(version.name.name)
        for name in version.spec.on_datasets.datasets if version.spec.on_datasets else ():
            started.setdefault(name, set()).add(version.name.name)

    def view(file: LibraryView, form: DatasetForm | None) -> DatasetView:
        owner, update = owners.get(file.name), latest.get(file.name)
        file.owner = owner.name.name if owner else None
        connection = (form.connection or space.default_connection) if form else None
        table = (form.table or file.name.replace("-", "_")) if form else None
        by_sql = reading.get(table_of(space, connection, table, params), set()) if connection and table else set()
        by_event = started.get(file.name, set())
        readers = [*sorted(by_event), *sorted(by_sql - by_event - {file.owner})]
        return DatasetView(
            **dict(file),
            connection=connection,
            table=table,
            key=list(form.key) if form else [],
            readers=[DatasetReader(workflow=name, is_started=name in by_event) for name in readers[:_MOST_READERS]],
            more_readers=len(readers[_MOST_READERS:]),
            updated=time_in(owner.timetable.zone, update.time) if owner and update else None,
            bizdate=date.fromisoformat(update.bizdate) if update else None,
        )

    return NamedPage(items=[view(*each) for each in files], next=next_)


def list_transforms(app: AppContext, query: LibraryQuery) -> NamedPage[TransformView]:
    with app.read_context() as context:
        space = context.space(query.space)
        files, next_ = _page(context, query, TRANSFORMS_FOLDER, TransformForm)
    online = _online(context, space) if files else ()
    owners = {applied_transform(task): each.name.name for each in online for task in each.spec.tasks.values()}
    items = [
        TransformView(
            **dict(file, owner=owners.get(file.name)),
            inputs=list(form.inputs.values()) if form else [],
            outputs=[each.dataset or name for name, each in form.outputs.items()] if form else [],
        )
        for file, form in files
    ]
    return NamedPage(items=items, next=next_)


def _online(context: ReadContext, space: Space) -> list[Version]:
    return [each.version for each in context.visible(space.name) if each.online]


def _page(
    context: ReadContext, query: LibraryQuery, folder: str, model: type[_Form]
) -> tuple[list[tuple[LibraryView, _Form | None]], str | None]:
    found = sorted(
        (path, bool(is_edited))
        for path, digest, is_edited in workflow_lists.draft_hashes(context.connection, query.space, f"{folder}/")
        if digest and path > (query.after or "") and path.lower().endswith(YAML_SUFFIXES)
        if query.search.casefold() in workflow_name(path).casefold()
        if context.caller.may_file("viewer", query.space, path)
    )
    edited = dict(found[: query.limit])
    files = []
    for path, _, content in sorted(read_contents(context.connection, query.space, edited)):
        form, problem = _load(model, path, content)
        name, description = workflow_name(path), getattr(form, "description", "")
        view = LibraryView(
            name=name, path=path, description=description, edited=edited[path], problem=problem, owner=None
        )
        files.append((view, form))
    return files, max(edited) if len(found) > query.limit else None


def _load(model: type[_Form], path: str, content: bytes) -> tuple[_Form | None, str | None]:
    validator = Validator([], NameSuggestions())
    source = SourceFile(path, content.decode(errors="replace").removeprefix("\ufeff"))
    try:
        form, _ = validator.validate(model, read_document(source, validator.problems, validator.invalid_keys))
    except ProjectError as error:
        return None, str(error)
    return (None, str(ProjectError(validator.problems))) if validator.problems else (form, None)
