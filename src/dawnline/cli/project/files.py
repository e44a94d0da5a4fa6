"""Commands that need only the project's files."""

import os
import shlex
import time
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Date, Json, Params, Slot, TaskName, WorkflowName, given_values
from dawnline.cli.common.output import REFUSED, count, print_json, print_table, say, warn
from dawnline.errors import InputError
from dawnline.messages import code_of
from dawnline.model.dates.parsing import parse_date, parse_time, parse_zone

if TYPE_CHECKING:
    from dawnline.model.dates import slots as dates
    from dawnline.model.dates.schedules.timetable import Timetable
    from dawnline.model.definitions.workflow import Definition
    from dawnline.model.diagnostics import Diagnostic
    from dawnline.project.load.loader import Project


class FileKind(StrEnum):
    WORKFLOW = "workflow"
    SPACE = "space"
    DATASET = "dataset"
    TRANSFORM = "transform"
    STREAM = "stream"


def init(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Default: the current folder.")] = Path(), json: Json = False
) -> None:
    """Write a starter project."""
    from dawnline.model.fields import local_path
    from dawnline.project.starter import create_project

    local_path(str(folder))
    written = [str(path) for path in create_project(folder)]
    if json:
        print_json({"files": written})
        return
    say("\n".join(f"Wrote {path}" for path in written))
    say("\nNext:" + ("" if folder == Path() else f"\n  cd {shlex.quote(str(folder))}"))
    say("  dawnline apply\n  dawnline run report --upstream")


def check(json: Json = False) -> None:
    """Check the files, and list every problem and warning."""
    from dawnline.project.checks.checker import check_project
    from dawnline.project.checks.warnings import find_warnings
    from dawnline.project.problems import ProjectError

    problems, warnings, notes, found = [], [], [], ""
    try:
        project = check_project(CliContext().root)
        notes, found = list(_calendar_notes(project)), count(len(project.workflows), "workflow")
        found += f", {count(len(project.streams), 'stream')}" if project.streams else ""
        warnings = find_warnings(project)
    except ProjectError as error:
        problems = error.problems
    if json:
        print_json(
            {"problems": list(map(_as_json, problems)), "warnings": list(map(_as_json, warnings)), "notes": notes}
        )
    elif problems:
        say("\n".join(map(str, problems)))
        warn(count(len(problems), "problem"))
    else:
        for warning in warnings:
            say(str(warning))
        say(f"{found}, no problems" + (f", {count(len(warnings), 'warning')}" if warnings else ""))
    for note in notes:
        warn(f"Note: {note}")
    raise typer.Exit(REFUSED if problems else 0)


def _as_json(found: "Diagnostic") -> dict[str, object]:
    is_warning = found.severity == "warning"
    keys = found.keys if found.has_keys else None
    details = {"kind": found.kind, "workflow": found.workflow} if is_warning else {"keys": keys}
    place = {"file": found.file, "line": found.line}
    return {**place, "message": found.message, **details, "code": code_of(found.message), "severity": found.severity}


def _calendar_notes(project: "Project") -> Iterator[str]:
    from dawnline.core.rules.workflows.publish_warnings import calendar_warning

    for name, file in project.workflows.items():
        yield from (f"{name}: {each}" for each in calendar_warning(file.definition.workflow.timetable, time.time()))


def slots(
    workflow: WorkflowName,
    after: Annotated[str | None, Option(metavar="TIME", help="Start strictly after this time, not now.")] = None,
    number: Annotated[int, Option("--count", min=1, max=100_000, metavar="N", help="Show at most N.")] = 10,
    json: Json = False,
) -> None:
    """List a workflow's next slots, with their business dates."""
    project, definition = _read(workflow)
    start = parse_time(after, parse_zone(project.space.timezone)).timestamp() if after is not None else time.time()
    coming = _future_slots(workflow, definition.workflow.timetable, start, number)
    found = [
        {
            "slot": slot.at.isoformat(),
            "bizdate": slot.bizdate.isoformat(),
            "data_start": slot.start.isoformat(),
            "data_end": slot.end.isoformat(),
        }
        for slot in coming
    ]
    if json:
        print_json(found)
    elif found:
        print_table(("SLOT", "BIZDATE", "DATA FROM", "UNTIL"), (list(slot.values()) for slot in found))
    elif definition.workflow.timetable.unknown_from(start) is None:
        say(f"{workflow} has no more slots")


def _future_slots(workflow: str, timetable: "Timetable", start: float, number: int) -> list["dates.Slot"]:
    """Lists slots, and prints a note if an unknown year cuts the list short, or leaves a gap in it."""
    found = list(islice(timetable.after(start), number))
    unknown = timetable.unknown_from(start)
    if unknown and (len(found) < number or unknown.begins < found[-1].at.timestamp()):
        warn(f"Note: no slot of {workflow} in {unknown.year} is listed: {unknown.message}")
    return found


def labels(
    workflow: WorkflowName,
    number: Annotated[
        int, Option("--count", min=1, max=1000, metavar="N", help="Show N past and N future values.")
    ] = 10,
    param: Params = None,
    json: Json = False,
) -> None:
    """Preview flow_batch_date at past and future slots.

    A label's shell line runs on this machine, once for each slot.
    """
    from dawnline.model.params.values import check_given
    from dawnline.project.editing.previews import preview_labels

    project, definition = _read(workflow)
    timetable, now, given = definition.workflow.timetable, time.time(), given_values(param)
    latest = timetable.latest(now)
    past = list(islice(timetable.preceding(latest.key + 1), number))[::-1] if latest else []
    chosen = past + _future_slots(workflow, timetable, now, number)
    if given and chosen:
        shared = project.space.for_environment(_environment()).params
        check_given({workflow: definition.workflow}, given, chosen[0], shared=shared)
    values = preview_labels(project, workflow, chosen, given=given, environment=_environment())
    found = [
        {"slot": slot.at.isoformat(), "bizdate": str(slot.bizdate), "label": value}
        for slot, value in zip(chosen, values, strict=True)
    ]
    parts = {"past": found[: len(past)], "coming": found[len(past) :]}
    if json:
        print_json(parts)
    else:
        rows = ((when, *each.values()) for when, part in parts.items() for each in part)
        print_table(("WHEN", "SLOT", "BIZDATE", "LABEL"), rows)


def render(
    workflow: WorkflowName,
    task: TaskName,
    date: Date = None,
    slot: Slot = None,
    param: Params = None,
    json: Json = False,
) -> None:
    """Print a task's text with its values filled in.

    For a date with several slots it shows the first; with no date, the latest that is due.
    """
    from dawnline.project.editing.previews import preview

    project, definition = _read(workflow)
    timetable, now = definition.workflow.timetable, time.time()
    if date is not None and slot is not None:
        raise InputError("give either a date or a slot, not both")
    if date is not None:
        chosen = timetable.on_date(parse_date(date))[0]
    elif slot is not None:
        chosen = timetable.at(parse_time(slot, parse_zone(project.space.timezone)))
    else:
        chosen = timetable.due(now)
    text, values = preview(project, workflow, task, chosen, now, given_values(param), _environment())
    if json:
        print_json({"slot": chosen.at.isoformat(), "bizdate": str(chosen.bizdate), "text": text, "params": values})
    else:
        typer.echo(text, nl=not text.endswith("\n"), color=True)  # Print the exact text, with any escape sequences.


def schema(
    kind: Annotated[
        FileKind, Argument(metavar="[workflow|space|dataset|transform|stream]", help="Default: workflow.")
    ] = FileKind.WORKFLOW,
    json: Json = False,
) -> None:
    """Print the JSON Schema of one kind of file."""
    from dawnline.project.editing.schemas import json_schema

    print_json(json_schema(kind.value))


def _environment() -> str | None:
    return os.environ.get("DAWNLINE_ENV")


def _read(workflow: str) -> tuple["Project", "Definition"]:
    from dawnline.project.checks.checker import check_project

    project = check_project(CliContext().root)
    return project, project.find(workflow).definition
