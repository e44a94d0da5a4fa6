"""Previews schedules and dependencies, lists possible upstream workflows, and changes an online schedule."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from itertools import islice
from typing import Any, Literal, get_args

from pydantic import Field, JsonValue

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import Time, View
from dawnline.actions.editor.checks import ProblemView, problem_view
from dawnline.actions.editor.draft_text import as_plain, document_of, text_of
from dawnline.actions.editor.publish_drafts import DraftWorkflowQuery
from dawnline.actions.publishing.activation import ActivationRequest
from dawnline.actions.publishing.drafts import find_draft
from dawnline.actions.publishing.publish import Publication, PublishResult, ServerEdit, WorkflowUpload, publish
from dawnline.actions.queries.workflows.versions import VersionQuery
from dawnline.core.state.dependencies import offset_of
from dawnline.core.state.workflows import Version, WorkflowName
from dawnline.errors import ConflictError, InputError, NotFoundError
from dawnline.messages import Message, join
from dawnline.model.dates.dependencies import check_offset, needed_slots
from dawnline.model.dates.macros.builtin_names import system_values
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import Dependency, find_target
from dawnline.model.definitions.workflow import LABEL_NAME, Definition, Interval, ShellLabel, Workflow
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Text, quote
from dawnline.model.params.values import format_label
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.checks.checker import ProjectCheck
from dawnline.project.load.file_sources import MemorySource
from dawnline.project.root import SPACE_FILE, WORKFLOWS_FOLDER
from dawnline.project.yaml.patch import rewrite
from dawnline.store.queries import workflow_lists
from dawnline.store.scheduler import publishing
from dawnline.store.scheduler.drafts import read_contents

ScheduleKey = Literal["schedule", "timer", "timezone", "lag", "start", "end", "calendar", "catchup", "missed"]
SCHEDULE_KEYS: tuple[ScheduleKey, ...] = get_args(ScheduleKey)

_SHOWN = 10
_NEEDS_SHOWN = 30
_FILE = f"{WORKFLOWS_FOLDER}/this.yaml"
_MOST_UPSTREAMS = 50


class ScheduleValues(SpaceFilter):
    values: dict[ScheduleKey | Literal["label"], JsonValue]
    """The values as they would be written in a workflow's file."""


class DependencyValues(ScheduleValues):
    dependency: Dependency


class SlotPreview(View):
    slot: Time
    bizdate: date
    start: Time
    end: Time
    label: str | None = None
    """Null for a shell label, which only a run can compute."""


class SchedulePreview(View):
    problems: list[ProblemView]
    past: list[SlotPreview] = []
    coming: list[SlotPreview] = []


class DependencyPreview(View):
    slot: SlotPreview
    """The next slot of the dependent workflow, or its last slot."""
    needs: list[SlotPreview]
    """If there are many, only the first and the last ones."""
    count: int
    is_triggered: bool
    """False if the offset selects no slot at all. If true and `needs` is empty, the slot runs at once."""


def read_timing(context: ReadContext, space: str, values: Mapping[Any, JsonValue]) -> tuple[Workflow, list[Diagnostic]]:
    """Checks the values as a workflow in memory, with dawnline.yaml for the time zone and the calendars."""
    settings = read_contents(context.connection, context.space(space).name, [SPACE_FILE])
    document = as_plain({**values, "tasks": {"t": {"noop": "true"}}})
    files = {
        SPACE_FILE: next((content for _, _, content in settings), b""),
        _FILE: rewrite(SourceFile(_FILE, ""), document).encode(),
    }
    project = ProjectCheck(MemorySource(files), keeps_files=True)
    workflow = project.load(["this"]).workflows["this"].definition.workflow
    return workflow, [each for each in project.problems if each.file == _FILE]


def preview_schedule(app: AppContext, request: ScheduleValues) -> SchedulePreview:
    with app.read_context() as context:
        spec, problems = read_timing(context, request.space, request.values)
    if problems:
        return SchedulePreview(problems=[problem_view(replace(each, file="", line=0), each.keys) for each in problems])

    def previews(slots: Iterable[Slot]) -> list[SlotPreview]:
        return [_preview(slot, _label(spec, slot, context.now)) for slot in islice(slots, _SHOWN)]

    latest = spec.timetable.latest(context.now)
    past = [] if latest is None else [latest, *islice(spec.timetable.preceding(latest.key), _SHOWN - 1)]
    return SchedulePreview(
        problems=[], past=previews(reversed(past)), coming=previews(spec.timetable.after(context.now))
    )


def preview_dependency(app: AppContext, request: DependencyValues) -> DependencyPreview:
    with app.read_context() as context:
        spec, problems = read_timing(context, request.space, request.values)
        if problems:
            raise InputError(problems[0].message)
        upstream = _timetable(app, context, request.space, request.dependency)
    own, offset = spec.timetable, offset_of(request.dependency)
    check_offset(own, upstream, offset)
    slot = next(own.after(context.now), None) or own.due(context.now)
    selected = needed_slots(slot, own, upstream, offset)
    needs = selected or []
    shown = needs if len(needs) <= _NEEDS_SHOWN else [*needs[: _NEEDS_SHOWN // 2], *needs[-_NEEDS_SHOWN // 2 :]]
    return DependencyPreview(
        slot=_preview(slot), needs=list(map(_preview, shown)), count=len(needs), is_triggered=selected is not None
    )


def _timetable(app: AppContext, context: ReadContext, own_space: str, dependency: Dependency) -> Timetable:
    """Uses the online workflow if there is one, and otherwise its draft."""
    space, name = dependency.target(own_space)
    workflow = context.catalog.by_name.get(WorkflowName(space, name))
    if workflow and workflow.online and context.caller.sees(workflow.version):
        return workflow.version.timetable
    project = app.check_drafts(context, own_space)
    outline = project.workflows.get(name) if space == own_space else None
    if outline and outline.timing and context.caller.may_file("viewer", space, outline.path):
        return project.load([name]).workflows[name].definition.workflow.timetable
    raise NotFoundError(Message("editor.no_upstream_schedule", workflow=quote(dependency.workflow)))


def _label(spec: Workflow, slot: Slot, now: float) -> str | None:
    if isinstance(spec.label, ShellLabel):
        return None
    return system_values(slot, now)[LABEL_NAME] if spec.label is None else format_label(spec.label, slot, now)


def _preview(slot: Slot, label: str | None = None) -> SlotPreview:
    at, start, end = (each.isoformat() for each in (slot.at, slot.start, slot.end))
    return SlotPreview(slot=at, bizdate=slot.bizdate, start=start, end=end, label=label)


class RescheduleRequest(VersionQuery, ActivationRequest):
    version: int
    """The version that was online when the schedule was read."""
    values: dict[ScheduleKey, JsonValue]
    """The keys that change, as a file would have them. Null removes a key."""


class OnlineSchedule(View):
    version: int
    values: dict[ScheduleKey, JsonValue]


def read_schedule(app: AppContext, query: VersionQuery) -> OnlineSchedule:
    with app.read_context() as context:
        version = context.workflow(query.workflow, query.space).version
    return OnlineSchedule.model_validate({"version": version.number, "values": as_plain(_written(version.spec))})


def reschedule(app: AppContext, request: RescheduleRequest) -> PublishResult:
    """Changes the online schedule, and also the draft so that publishing does not undo it. Operators may do this."""
    with app.read_context() as context:
        online = context.workflow(request.workflow, request.space, online=True, role="operator").version
        space, name = context.space(online.name.space), online.name.name
        if online.number != request.version:
            raise ConflictError(Message("editor.version_changed", number=online.number, name=name))
        changes = {str(key): value for key, value in request.values.items()}
        timed, problems = read_timing(context, space.name, _written(online.spec) | changes)
        if problems:
            raise InputError(join("\n", (each.message for each in problems)))
        content = online.spec.model_dump(by_alias=True, mode="json", exclude_defaults=True, exclude=set(changes))
        content |= timed.model_dump(by_alias=True, mode="json", exclude_defaults=True, include=set(changes))
        definition = Definition(workflow=Workflow.model_validate(content), files=online.definition.files)
        path = workflow_lists.paths(context.connection, space.name)[name]
        edit, warnings = _edit(context, online, path, changes)
        files = [publishing.read_blob(context.connection, digest) for digest in set(definition.files.values())]
        if (latest := publishing.latest_numbers(context.connection)[online.workflow_id]) != online.number:
            warnings.append(Message("editor.latest_keeps_schedule", latest=latest))
    publication = Publication.model_construct(
        space=space,
        workflows={name: WorkflowUpload(path=path, definition=definition)},
        files=files,
        dry_run=request.dry_run,
        stop_catchup=request.stop_catchup,
    )
    # No code changes, so neither the developer role nor an administrator's trust is needed.
    applied = publish(replace(app, caller=replace(app.caller, is_admin=True)), publication, edit)
    applied.warnings += warnings
    return applied


def _edit(
    context: ReadContext, online: Version, path: str, changes: dict[str, JsonValue]
) -> tuple[ServerEdit, list[str]]:
    detail = {"workflow": online.name.name, "keys": sorted(changes)}
    edit = ServerEdit(path, None, None, {online.name.name: online.definition.digest}, "reschedule", detail)
    try:
        draft, content = find_draft(context, online.name.space, path)
        text = text_of(content)
        if text is None or (document := document_of(path, text)) is None:
            raise InputError(Message("editor.not_yaml"))
        values = document | {key: as_plain(value) for key, value in changes.items()}
        keys = (key for key in values if key not in changes or changes[key] is not None)
        changed = {key: values[key] for key in sorted(keys, key=lambda key: key == "tasks")}
        return edit._replace(content=rewrite(SourceFile(path, text), changed).encode(), replaces=draft.hash), []
    except InputError as error:
        return edit, [Message("editor.draft_keeps_schedule", error=error)]


def _written(spec: Workflow) -> dict[str, JsonValue]:
    values = spec.model_dump(mode="json", by_alias=True, exclude_defaults=True, include=set[str](SCHEDULE_KEYS))
    if isinstance(spec.schedule, Interval):
        values["schedule"] = {"interval": f"{spec.schedule.interval:.15g}s", "from": spec.schedule.anchor}
    return values | {"timezone": spec.timezone}


class UpstreamQuery(DraftWorkflowQuery):
    search: Text = Field(default="", max_length=300)


class UpstreamView(View):
    workflow: str
    """The name as the dependent workflow's file would write it."""
    tasks: list[str]
    online: bool


def list_upstreams(app: AppContext, query: UpstreamQuery) -> list[UpstreamView]:
    """Searches the drafts and other spaces' online workflows for those that make no cycle. Best matches come first."""
    space, caller = query.space, app.caller
    with app.read_context() as context:
        project = app.check_drafts(context, space)
    online = {each.name: each for each in context.catalog.online_versions()}
    tasks = {name: list(each.spec.tasks) for name, each in online.items() if name.space != space and caller.sees(each)}
    for name, outline in project.workflows.items():
        if caller.may_file("viewer", space, outline.path):
            tasks[WorkflowName(space, name)] = list(outline.tasks)
    downstream = _downstream(context, project, WorkflowName(space, query.workflow))
    references = {name: name.name if name.space == space else "/".join(name) for name in tasks.keys() - downstream}
    word = query.search.strip().casefold()
    found = [name for name, text in references.items() if word in text.casefold()]
    found.sort(key=lambda name: (references[name].casefold() != word, name.space != space, references[name]))
    return [
        UpstreamView(
            workflow=references[name], tasks=[each for each in tasks[name] if each[0] != "_"], online=name in online
        )
        for name in found[:_MOST_UPSTREAMS]
    ]


def _downstream(context: ReadContext, project: ProjectCheck, start: WorkflowName) -> set[WorkflowName]:
    """Returns `start` and its downstream workflows, from both online versions and drafts, as either may go online."""
    space, known = start.space, context.catalog.by_id
    renamed = {
        WorkflowName(space, old): WorkflowName(space, name)
        for name, outline in project.workflows.items()
        for old in outline.renamed_from
        if old not in project.workflows
    }
    edges = [
        (known[id_].version.name, each.name) for each in context.catalog.online_versions() for id_ in each.upstream_ids
    ]
    for name, outline in project.workflows.items():
        targets = (WorkflowName(*find_target(each, space)) for each in outline.upstreams)
        edges += ((target, WorkflowName(space, name)) for target in targets)
    readers = defaultdict(list)
    for upstream, reader in edges:
        readers[renamed.get(upstream, upstream)].append(renamed.get(reader, reader))
    found, pending = {start}, [start]
    while pending:
        pending += (new := set(readers[pending.pop()]) - found)
        found |= new
    return found
