"""`report`: totals, results, the calendar, and the recent durations of tasks."""

from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.command import CommandGroup
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_and_print
from dawnline.cli.common.options import First, Last, SomeWorkflow, WorkflowName, date_range, iso_date
from dawnline.cli.common.output import Record, count, print_json, print_table, say
from dawnline.model.dates.parsing import format_duration
from dawnline.server.lists.declaration import short_time
from dawnline.server.lists.runs import CALENDAR, SLOTS_OF_DAY


def totals(context: CliContext) -> None:
    """Count workflows, tasks by type, and the instances that are unfinished or need a fix."""
    answer = context.client.get("/reports/totals", space=context.space)
    if context.json:
        print_json(answer)
        return
    say(f"{count(answer['workflows'], 'workflow')}: {answer['online']:,} online, {answer['frozen']:,} frozen")
    state_counts = [
        f"{number:,} {state}" for state, number in (answer["instances"] | {"stale": answer["stale"]}).items()
    ]
    say(f"Instances: {', '.join(state_counts)}\n")
    shares = ((kind, f"{number:,}", f"{number / answer['tasks']:.1%}") for kind, number in answer["types"].items())
    print_table(("TYPE", "TASKS", "SHARE"), shares)


def results(context: CliContext, workflow: SomeWorkflow = None, first: First = None, last: Last = None) -> None:
    """Count instances by business date and state. Default: the last 14 dates."""
    days = context.client.get("/reports/results", space=context.space, workflow=workflow, **date_range(first, last))
    if context.json:
        print_json(days)
        return
    states = list(dict.fromkeys(["success", "failed", *(state for day in days for state in day["states"])]))
    rows = ([day["bizdate"], day["total"], *(day["states"].get(it, 0) for it in states), day["stale"]] for day in days)
    print_table(("BIZDATE", "TOTAL", *map(str.upper, states), "STALE"), rows)


def calendar(
    context: CliContext,
    day: Annotated[str | None, Argument(metavar="[DAY]", help="List the slots of this day.")] = None,
    days: Annotated[int, Option(metavar="N", help="How many days to count.")] = 14,
) -> None:
    """Count the slots that the timer will fire on each of the next days, or list one day's."""
    if day is None:
        fetch_and_print(context, CALENDAR, space=context.space, days=days)
    else:
        fetch_and_print(context, SLOTS_OF_DAY, space=context.space, day=iso_date(day))


def tasks(
    context: CliContext,
    workflow: WorkflowName,
    task: Annotated[str | None, Argument(metavar="[TASK]", help="List this task's attempts.")] = None,
    instances: Annotated[int, Option(metavar="N", help="Use the latest N instances that have run.")] = 20,
) -> None:
    """Show recent durations, queue times and rows, backfills included."""
    reports = context.client.get(
        "/reports/tasks", space=context.space, workflow=workflow, task=task, instances=instances
    )
    if context.json:
        print_json(reports)
    elif task is None:
        header = ("TASK", "TYPE", "ATTEMPTS", "FAILED", "MEDIAN", "LONGEST", "QUEUED", "READ", "WRITTEN", "DIRTY")
        print_table(header, map(_summary, reports))
    else:
        titles = ("BIZDATE", "BY", "STARTED", "RESULT", "TOOK", "QUEUED", "READ", "WRITTEN", "DIRTY")
        print_table(titles, map(_attempt, reports[0]["attempts"]))


def _summary(report: Record) -> list[object]:
    """The row counts come from the latest attempt."""
    attempts = report["attempts"]
    times = (_seconds(report[key]) for key in ("median_seconds", "longest_seconds", "median_queued"))
    failed = sum(each["cause"] is not None for each in attempts)
    return [report["task"], report["type"], len(attempts), failed, *times, *_rows(attempts[-1] if attempts else {})]


def _attempt(each: Record) -> list[object]:
    started, times = short_time(each["started"]), (_seconds(each["seconds"]), _seconds(each["queued"]))
    return [each["bizdate"], each["origin"], started, each["cause"] or "success", *times, *_rows(each)]


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else format_duration(round(seconds, 3 if seconds < 10 else 0))


def _rows(attempt: Record) -> list[str]:
    numbers = (attempt.get(f"rows_{kind}") for kind in ("read", "written", "dirty"))
    return ["" if number is None else f"{number:,}" for number in numbers]


GROUP = CommandGroup(
    "report",
    "Show totals, results by day, future slots and durations.",
    {"totals": totals, "results": results, "calendar": calendar, "tasks": tasks},
)
