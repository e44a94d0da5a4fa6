"""Reading when a workflow runs from its row."""

from contextlib import suppress
from datetime import date, datetime, time

from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_date, parse_time, parse_zone, tidy
from dawnline.model.definitions.workflow import Workflow
from dawnline.model.fields import quote
from dawnline.project.excel.diagnostics import Remarks
from dawnline.project.excel.rows import SheetRow
from dawnline.project.excel.workflow_builder import WorkflowBuilder


def read_timing(sketch: WorkflowBuilder, zone: str, remarks: Remarks) -> None:
    """After its settings, some of which bear on its business dates. `zone` is the space's."""
    row = sketch.row
    kind, has_interval = row.word("kind"), row["interval"] not in ("", "0")
    if row["schedule"] and has_interval:
        raise row.error("interval", "a workflow has a cron expression or an interval, not both; empty one of them")
    if row["schedule"]:
        sketch.put(("schedule",), row["schedule"], row.place("schedule"))
    elif has_interval:
        _read_interval(sketch, row)
    if kind == "scheduled" and not sketch.keys.keys() & {"schedule", "on_datasets"}:
        raise row.error(
            "kind", "a scheduled workflow needs a cron expression or an interval; give one, or write ad-hoc"
        )
    if kind == "ad-hoc" and "schedule" in sketch.keys:
        sketch.put(("timer",), "off", row.place("kind"))
    for bound in ("end",) if has_interval else ("start", "end"):
        if row[bound]:
            with row.blamed(bound):
                sketch.put((bound,), _read_bound(sketch, bound, zone, remarks), row.place(bound))


def _read_interval(sketch: WorkflowBuilder, row: SheetRow) -> None:
    if not (number := tidy(row["interval"])).replace(".", "", 1).isdecimal():
        raise row.error("interval", f"{quote(number)} is not a number; write one such as 30, with its unit beside it")
    if not (unit := row.word("unit")):
        raise row.error("unit", "an interval needs a unit; write Hours, Minutes or Seconds")
    if not row["start"]:
        raise row.error("start", "an interval counts from the start time; write one such as 2026-03-05 02:00")
    with row.blamed("start"):
        parse_time(row["start"], parse_zone("UTC"))
    sketch.put(("schedule", "interval"), number + unit[0].lower(), row.place("interval"))
    sketch.put(("schedule", "from"), row["start"], row.place("start"))


def _read_bound(sketch: WorkflowBuilder, bound: str, zone: str, remarks: Remarks) -> str:
    """A date is a business date. A time of day can only be meant of a run, so it gives the date that that run has."""
    text = sketch.row[bound]
    with suppress(InputError):
        parse_date(text)
        return text
    with suppress(InputError):
        zone = parse_zone(str(sketch.get("timezone") or zone)).key
    moment = parse_time(text, parse_zone(zone))
    # A cell that holds a date cannot be told from one that holds its midnight.
    if moment.time() == time():
        return str(moment.date())
    day = _business_date(sketch, bound, moment, zone) or moment.date()
    which = "first" if bound == "start" else "last"
    remarks.note(sketch.row.place(bound), f"{text} makes {day} the {which} business date")
    return str(day)


def _business_date(sketch: WorkflowBuilder, bound: str, moment: datetime, zone: str) -> date | None:
    keys = {key: sketch.get(key) for key in ("schedule", "lag")} | {"timezone": zone, "tasks": {}}
    # A calendar of the space's own is not known here. It only leaves out dates, so the rest gives a bound as good.
    for calendar in (sketch.get("calendar"), None):
        with suppress(ValueError):
            timetable = Workflow.model_validate(keys | {"calendar": calendar}).timetable
            at = moment.timestamp()
            slot = next(timetable.after(at - 1), None) if bound == "start" else timetable.latest(at)
            return slot.bizdate if slot and keys["schedule"] else None
    return None
