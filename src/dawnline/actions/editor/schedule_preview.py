"""Previews a schedule while it is edited: its slots, and the upstream slots that a dependency selects."""

from collections.abc import Iterable, Mapping
from datetime import date
from itertools import islice
from typing import Any, Literal, get_args

from pydantic import JsonValue

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceFilter
from dawnline.actions.common.responses import Time, View
from dawnline.actions.editor.checks import ProblemView
from dawnline.actions.editor.draft_text import as_plain
from dawnline.core.state.dependencies import offset_of
from dawnline.core.state.workflows import WorkflowName
from dawnline.errors import InputError, NotFoundError
from dawnline.messages import Message, code_of
from dawnline.model.dates.dependencies import check_offset, needed_slots
from dawnline.model.dates.macros.builtin_names import system_values
from dawnline.model.dates.schedules.timetable import Timetable
from dawnline.model.dates.slots import Slot
from dawnline.model.definitions.task import Dependency
from dawnline.model.definitions.workflow import LABEL_NAME, ShellLabel, Workflow
from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import quote
from dawnline.model.params.values import format_label
from dawnline.project.checks.checker import ProjectCheck
from dawnline.project.load.file_sources import MemorySource
from dawnline.project.root import SPACE_FILE, WORKFLOWS_FOLDER
from dawnline.project.yaml.nodes import SourceFile
from dawnline.project.yaml.patch import rewrite
from dawnline.store.scheduler.drafts import read_contents

ScheduleKey = Literal["schedule", "timer", "timezone", "lag", "start", "end", "calendar", "catchup", "missed"]
SCHEDULE_KEYS: tuple[ScheduleKey, ...] = get_args(ScheduleKey)

_SHOWN = 10
_NEEDS_SHOWN = 30
_FILE = f"{WORKFLOWS_FOLDER}/this.yaml"


class ScheduleValues(SpaceFilter):
    values: dict[ScheduleKey | Literal["label"], JsonValue]
    """As a workflow's file would have them."""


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
    """False if the offset selects no slot at all. A slot that only needs none runs at once."""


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
        views = (
            ProblemView(file="", line=0, message=each.message, code=code_of(each.message), keys=list(each.keys))
            for each in problems
        )
        return SchedulePreview(problems=list(views))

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
