"""Looking at a workflow's past and future: its versions, its operation log and its plan."""

from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Date, Json, Server, Slot, WorkflowName
from dawnline.cli.common.output import Record, print_json, print_table, say, short_time, took, warn
from dawnline.cli.common.progress import breakdown

_DETAILS = {
    "version": "version {}",
    "tasks": "task {}",
    "was": "from {}",
    "upstream": "does not wait for {} while that is offline",
    "halt": "{}",
    "adhoc": "ad hoc, id {}",
    "operation_kind": "the whole {}",
    "resumed": "by resuming it",
}


def versions(workflow: WorkflowName, server: Server = None, json: Json = False) -> None:
    """List a workflow's versions: who published each and put it online, and when."""
    context = CliContext(server)
    found = context.client.get("/versions", space=context.space, workflow=workflow)
    if json:
        print_json(found)
        return
    rows = (
        (
            each["version"],
            "online" if each["online"] else "",
            short_time(each["published_at"]),
            each["published_by"],
            short_time(each["online_at"]),
            each["online_by"],
        )
        for each in found
    )
    print_table(("VERSION", "STATE", "PUBLISHED", "BY", "LAST PUT ONLINE", "BY"), rows)


def diff(
    workflow: WorkflowName,
    old: Annotated[int | None, Argument(min=1, metavar="[OLD]")] = None,
    new: Annotated[int | None, Argument(min=1, metavar="[NEW]")] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Compare two versions of a workflow, with their scripts.

    NEW is by default the latest. OLD is the online version or, if that is NEW, the one before it.
    """
    context = CliContext(server)
    found = context.client.get("/diff", space=context.space, workflow=workflow, old=old, new=new)
    if json:
        print_json(found)
    else:
        say(found["diff"].removesuffix("\n") or f"Versions {found['old']} and {found['new']} are the same.")


def history(
    workflow: WorkflowName,
    date: Date = None,
    slot: Slot = None,
    instance: Annotated[int | None, Option("--id", min=1, metavar="N", help="An ad hoc instance.")] = None,
    limit: Annotated[int, Option(min=1, max=5000, metavar="N", help="How many of the newest.")] = 100,
    server: Server = None,
    json: Json = False,
) -> None:
    """Show who did what to a workflow, and when.

    With an instance, all that happened to that one.
    """
    context = CliContext(server)
    page = context.client.get(
        "/events", space=context.space, workflow=workflow, date=date, slot=slot, id=instance, limit=limit
    )
    events = page["items"][::-1]
    if json:
        print_json(events)
    elif events:
        rows = (
            (
                short_time(each["time"]),
                each["user"] or "-",
                *(each[key] for key in ("kind", "bizdate", "slot")),
                _detail(each),
            )
            for each in events
        )
        print_table(("TIME", "WHO", "WHAT", "BIZDATE", "SLOT", ""), rows)
    else:
        say("Nothing has been recorded of that.")
    if page["next"] is not None:
        warn("There may be older entries; see --limit.")


def _detail(event: Record) -> str:
    parts = [f"operation {event['operation']}"] if event["operation"] else []
    for key, template in _DETAILS.items():
        if value := event["detail"].get(key):
            parts.append(template.format(", ".join(value) if isinstance(value, list) else value))
    return "; ".join(parts)


def plan(
    workflow: WorkflowName,
    number: Annotated[
        int, Option("--count", min=1, max=1000, metavar="N", help="How many past slots, and how many coming ones.")
    ] = 10,
    server: Server = None,
    json: Json = False,
) -> None:
    """Show a workflow's past and coming instances, and its backfills."""
    context = CliContext(server)
    found = context.client.get("/schedule", space=context.space, workflow=workflow, count=number)
    if json:
        print_json(found)
        return
    rows = (_entry(when, each) for when in ("past", "coming") for each in found[when])
    print_table(("WHEN", "SLOT", "BIZDATE", "STATE", "STARTED", "TOOK", ""), rows)
    if found["operations"]:
        say()
        operations = (
            (*(each[key] for key in ("id", "kind", "name", "user", "state")), breakdown(each))
            for each in found["operations"]
        )
        print_table(("OPERATION", "KIND", "NAME", "BY", "STATE", "INSTANCES"), operations)


def _entry(when: str, entry: Record) -> tuple[str, ...]:
    if instance := entry["instance"]:
        rest = (
            instance["state"],
            short_time(instance["started"]),
            took(instance),
            "stale" if instance["stale"] else "",
        )
    else:
        rest = ("-", "", "", "has not run" if when == "past" else "the timer will not run it")
    return (when, entry["slot"], entry["bizdate"], *rest)
