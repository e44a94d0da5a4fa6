"""Listing workflows and instances, and querying a connection."""

from json import dumps
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.admin.connections import ask_in_space
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import (
    Date,
    First,
    Json,
    Last,
    Server,
    SomeWorkflow,
    Stale,
    States,
    date_range,
    state_names,
)
from dawnline.cli.common.output import Record, count, print_json, print_table, say, short_time, took, warn
from dawnline.cli.project.workflow_filter import WorkflowFilterOptions
from dawnline.errors import InputError
from dawnline.server.process.address import find_address

_WORKFLOWS_A_PAGE = 500
_INSTANCES_SHOWN = 200
_ROWS_SHOWN = 1000
_ROWS_AS_JSON = 1_000_000

_HOLDS = {
    "missed": "missed too many slots to run them unasked",
    "schedule": "has slots that were left out when its schedule changed",
    "restore": "has slots that may have run after the restored backup",
}


def workflows(wanted: WorkflowFilterOptions, server: Server = None, json: Json = False) -> None:
    """List the workflows, and where each is in its lifecycle.

    With TEXT, only those that have it in their name, or in a task's.
    """
    context, filters = CliContext(server), wanted.fields()
    found = list(context.client.every("/workflows", _WORKFLOWS_A_PAGE, space=context.space, **filters))
    if json:
        print_json(found)
        return
    if not found:
        say("No workflow matches." if filters else "No workflow is published; `dawnline apply` publishes a project's.")
        return
    rows = (_workflow_row(context, each) for each in found)
    print_table(("WORKFLOW", "STATE", "VERSION", "TASKS", "SCHEDULE", "NEXT SLOT", ""), rows)
    for each in found:
        name = context.reference(each["space"], each["name"])
        for held in each["held"]:
            command = f"dawnline backfill {name} --from {held['first']} --to {held['last']} --only-unsuccessful"
            warn(f"{name} {_HOLDS[held['cause']]}; `{command}` runs them.")
        for warning in each["warnings"]:
            warn(f"{name}: {warning}")
    if not server and not ((address := find_address(context.home)) and address.timer):
        warn("No server is running, so no schedule fires; `dawnline serve` starts one.")


def _workflow_row(context: CliContext, workflow: Record) -> tuple[object, ...]:
    matches = ", ".join(task["name"] for task in workflow["matches"])
    notes = [
        f"version {workflow['latest_version']} is published"
        if workflow["latest_version"] != workflow["version"]
        else "",
        "frozen" if workflow["frozen"] else "",
        f"frozen tasks: {', '.join(workflow['frozen_tasks'])}" if workflow["frozen_tasks"] else "",
        f"timer switched {'on' if workflow['timer'] else 'off'}" if workflow["timer_switched"] else "",
        "edited on the server" if workflow["edited"] else "",
        f"matching tasks: {matches}" if matches else "",
    ]
    return (
        context.reference(workflow["space"], workflow["name"]),
        *(workflow[key] for key in ("state", "version", "tasks", "schedule", "next_slot")),
        "; ".join(filter(None, notes)),
    )


def instances(
    workflow: SomeWorkflow = None,
    first: First = None,
    last: Last = None,
    date: Date = None,
    state: States = None,
    stale: Stale = False,
    adhoc: Annotated[bool, Option("--adhoc", help="The ad hoc ones, in place of those of the schedule.")] = False,
    every: Annotated[bool, Option("--all", help=f"List all, not only the newest {_INSTANCES_SHOWN}.")] = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """List instances, in the order of their slots."""
    context = CliContext(server)
    query = {"space": context.space, "workflow": workflow, "state": state_names(state), "stale": stale, "adhoc": adhoc}
    query |= date_range(first, last, date)
    if json or every:
        found = list(context.client.every("/instances", **query))
    else:
        found = context.client.get("/instances", **query, newest_first=True, limit=_INSTANCES_SHOWN + 1)["items"][::-1]
        if len(found) > _INSTANCES_SHOWN:
            found = found[1:]
            warn(f"These are the newest {_INSTANCES_SHOWN}; --all lists the rest.")
    if json:
        print_json(found)
    elif found:
        rows = (_instance_row(context, each) for each in found)
        print_table(("WORKFLOW", "BIZDATE", "SLOT", "STATE", "STARTED", "TOOK", ""), rows)
    else:
        say("No instance matches.")


def _instance_row(context: CliContext, instance: Record) -> tuple[object, ...]:
    notes = [f"--id {instance['id']}" if instance["adhoc"] else "", "stale" if instance["stale"] else ""]
    return (
        context.reference(instance["space"], instance["workflow"]),
        *(instance[key] for key in ("bizdate", "slot", "state")),
        short_time(instance["started"]),
        took(instance),
        "; ".join(filter(None, notes)),
    )


def sql(
    query: Annotated[str, Argument(show_default=False)],
    connection: Annotated[str | None, Option(metavar="NAME", help="By default, the space's.")] = None,
    limit: Annotated[
        int | None,
        Option(min=1, max=_ROWS_AS_JSON, metavar="N", help=f"At most this many rows: {_ROWS_SHOWN:,} unless --json."),
    ] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Query a connection."""
    if not query.strip():
        raise InputError("the query is empty")
    context = CliContext(server)
    limit = limit or (_ROWS_AS_JSON if json else _ROWS_SHOWN)
    result = ask_in_space(context, "/queries", {"connection": connection, "sql": query, "max_rows": limit})
    if json:
        print_json(result)
    elif result["columns"]:
        print_rows(result)
    else:
        say("Done.")
    if result["truncated"]:
        warn(f"These are the first {count(limit, 'row')}; there are more. See --limit.")


def print_rows(result: Record) -> None:
    def text(value: object) -> str:
        return "NULL" if value is None else value if isinstance(value, str) else dumps(value, ensure_ascii=False)

    print_table(result["columns"], ([text(value) for value in row] for row in result["rows"]))
