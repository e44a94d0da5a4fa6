"""Commands that show a workflow's versions, its operation log, and its past and future instances."""

from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_and_print, fetch_page, print_list
from dawnline.cli.common.options import Date, Slot, WorkflowName
from dawnline.cli.common.output import Record, print_json, print_table, say, warn
from dawnline.server.lists.declaration import elapsed, short_time, state_counts
from dawnline.server.lists.project import EVENTS, VERSIONS


def versions(context: CliContext, workflow: WorkflowName) -> None:
    """List a workflow's versions, and who published each."""
    fetch_and_print(context, VERSIONS, space=context.space, workflow=workflow)


def diff(
    context: CliContext,
    workflow: WorkflowName,
    old: Annotated[int | None, Argument(min=1, metavar="[OLD]", help="The older version's number.")] = None,
    new: Annotated[int | None, Argument(min=1, metavar="[NEW]", help="The newer version's number.")] = None,
) -> None:
    """Compare two versions of a workflow, with their scripts.

    NEW is by default the latest. OLD is the online version or, if that is NEW, the one before it.
    """
    found = context.client.get("/diff", space=context.space, workflow=workflow, old=old, new=new)
    context.print_result(
        found, found["diff"].removesuffix("\n") or f"Versions {found['old']} and {found['new']} are the same."
    )


def history(
    context: CliContext,
    workflow: WorkflowName,
    date: Date = None,
    slot: Slot = None,
    instance: Annotated[int | None, Option("--id", min=1, metavar="N", help="An ad hoc instance's id.")] = None,
    limit: Annotated[int, Option(min=1, max=5000, metavar="N", help="Show the newest N.")] = 100,
) -> None:
    """Show who did what to a workflow, and when.

    With a date, slot or id, show all events of that instance.
    """
    query = {"space": context.space, "workflow": workflow, "date": date, "slot": slot, "id": instance}
    events, has_more = fetch_page(context, EVENTS, **query, limit=limit)
    print_list(context, EVENTS, events[::-1], if_empty="Nothing has been recorded of that.")
    if has_more:
        warn("There may be older entries; see --limit.")


def plan(
    context: CliContext,
    workflow: WorkflowName,
    number: Annotated[
        int, Option("--count", min=1, max=1000, metavar="N", help="Show N past and N future slots.")
    ] = 10,
) -> None:
    """Show a workflow's past and future instances, and backfills."""
    found = context.client.get("/schedule", space=context.space, workflow=workflow, count=number)
    if context.json:
        print_json(found)
        return
    rows = (_entry(when, each) for when in ("past", "coming") for each in found[when])
    print_table(("WHEN", "SLOT", "BIZDATE", "STATE", "STARTED", "TOOK", ""), rows)
    if found["operations"]:
        say()
        operations = (
            (*(each[key] for key in ("id", "kind", "name", "user", "state")), state_counts(each["counts"]))
            for each in found["operations"]
        )
        print_table(("OPERATION", "KIND", "NAME", "BY", "STATE", "INSTANCES"), operations)


def _entry(when: str, entry: Record) -> tuple[str, ...]:
    if instance := entry["instance"]:
        times = short_time(instance["started"]), elapsed(instance["started"], instance["ended"])
        rest = (instance["state"], *times, "stale" if instance["stale"] else "")
    else:
        rest = ("-", "", "", "has not run" if when == "past" else "the timer will not run it")
    return (when, entry["slot"], entry["bizdate"], *rest)
