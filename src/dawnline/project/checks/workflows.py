"""Checks one workflow by itself: its schedule, its catch-up and its task graph."""

from collections.abc import Iterator
from datetime import date

from dawnline.errors import InputError, error_of
from dawnline.messages import Message
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.task import LABEL_TASK
from dawnline.model.definitions.task_graph import find_cycles
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.diagnostics import Diagnostic
from dawnline.project.check_subjects import CheckedWorkflow, cycle_path
from dawnline.project.checks.tasks import Blobs, TaskChecks
from dawnline.project.problems import NameSuggestions

_ANY_START = date(2026, 1, 1)


def check_workflow(subject: CheckedWorkflow, space: Space, blob: Blobs, hints: NameSuggestions) -> Iterator[Diagnostic]:
    """Runs all checks that need no other workflow."""
    if subject.workflow.on_datasets and not subject.started_by:
        yield Diagnostic(("on_datasets",), Message("project.no_trigger_dataset"))
    # A missing `on_day_off` can leave a schedule without slots. That is not reported a second time.
    yield from list(_check_days_off(subject)) or _check_schedule(subject)
    yield from _check_catchup(subject)
    yield from _check_task_renames(subject)
    yield from _check_edges(subject, hints)
    yield from _check_outputs(subject, hints)
    yield from TaskChecks(subject, space, blob, hints).findings()


def _check_schedule(subject: CheckedWorkflow) -> Iterator[Diagnostic]:
    if subject.timetable:
        return
    workflow = subject.workflow
    start, end = workflow.start, workflow.end
    if start and end and start > end:
        yield Diagnostic(("start",), Message("project.start_after_end", start=start, end=end))
    if subject.invalid_keys.affects("calendar"):
        return  # The meaning of a schedule can depend on the calendar.
    # Try the schedule without `end`, so that wrong bounds neither hide its problem nor are blamed on it.
    start = _ANY_START if subject.invalid_keys.covers("start") else start
    keys = {key: getattr(workflow, key) for key in ("schedule", "timezone", "lag", "calendar")}
    if error := error_of(lambda: Workflow(start=start, tasks={}, **keys).timetable):
        yield Diagnostic(("schedule",), error)


def _check_days_off(subject: CheckedWorkflow) -> Iterator[Diagnostic]:
    """Without `on_day_off`, a monthly workflow would silently skip every month that starts on a day off."""
    workflow = subject.workflow
    calendar = workflow.calendar
    if calendar is None or calendar.on_day_off or subject.invalid_keys.affects("calendar"):
        return
    try:
        schedule = workflow.plain_schedule
    except InputError:  # `_check_schedule` reports it.
        return
    if schedule.is_rarer_than_daily and not schedule.names_working_days:
        example = f"{{name: {calendar.name}, on_day_off: next}}" if calendar.name else "on_day_off: next"
        message = Message("project.day_off_needed", example=example)
        yield Diagnostic(("calendar",), message, severity="suspect")


def _check_catchup(subject: CheckedWorkflow) -> Iterator[Diagnostic]:
    workflow = subject.workflow
    if workflow.catchup is None:
        return
    for key, value in (("schedule", workflow.schedule), ("start", workflow.start)):
        if value is None and not subject.invalid_keys.covers(key):
            yield Diagnostic(("catchup",), Message("project.catchup_needs_key", key=key))
    if error := error_of(lambda: workflow.catchup_at):
        yield Diagnostic(("catchup", "at"), error)


def _check_task_renames(subject: CheckedWorkflow) -> Iterator[Diagnostic]:
    renamed_to: dict[str, str] = {}
    for name, task in subject.workflow.tasks.items():
        for index, old in enumerate(task.renamed_from):
            keys = ("tasks", name, "renamed_from", index)
            if old in (name, LABEL_TASK):
                yield Diagnostic(keys, Message("project.task_renamed_from_itself", name=name, old=old))
            elif renamed_to.setdefault(old, name) != name:
                message = Message("project.tasks_share_former_name", other=renamed_to[old], name=name, old=old)
                yield Diagnostic(keys, message)


def _check_edges(subject: CheckedWorkflow, hints: NameSuggestions) -> Iterator[Diagnostic]:
    tasks = subject.workflow.tasks
    for name, task in tasks.items():
        for earlier in task.after:
            if earlier not in tasks and not subject.invalid_keys.covers("tasks", earlier):
                remedy = hints.nearest(earlier, tasks) or Message("project.add_earlier_task")
                message = Message("project.no_earlier_task", name=name, earlier=earlier, remedy=remedy)
                yield Diagnostic(("tasks", name, "after", earlier), message)
    for cycle in find_cycles({name: task.after for name, task in tasks.items()}):
        message = Message("project.task_cycle", path=cycle_path(cycle))
        yield Diagnostic(("tasks", cycle[0], "after", cycle[1 % len(cycle)]), message)


def _check_outputs(subject: CheckedWorkflow, hints: NameSuggestions) -> Iterator[Diagnostic]:
    routes = subject.output_routes
    if isinstance(routes, InputError):
        yield Diagnostic(("tasks",), str(routes))
        return
    for tie in routes.ties:
        first, second = tie.sources
        message = Message("project.ambiguous_output", output=tie.output, task=tie.task, first=first, second=second)
        yield Diagnostic(("tasks", tie.task, "after"), message)
    for name, task in subject.tasks.items():
        for output in task.precondition.outputs if task.precondition else ():
            reaching = subject.outputs_reaching(name)
            if output not in reaching and not subject.invalid_keys.affects("tasks"):
                remedy = hints.nearest(output, reaching) or Message("project.add_upstream_output")
                message = Message("project.no_reaching_output", output=output, name=name, remedy=remedy)
                yield Diagnostic(("tasks", name, "precondition", "outputs", output), message)
