"""`dawnline runs` and `dawnline attempts`: searching the history."""

from dataclasses import dataclass
from heapq import nsmallest
from itertools import islice
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Date, First, Json, Last, Server, SomeWorkflows, States, date_range, state_names
from dawnline.cli.common.output import Record, print_json, print_table, say, short_time, took, warn
from dawnline.model.dates.parsing import parse_time, parse_zone

_PAGE = 500
_SORTS = "slot, bizdate, started, ended or duration"
_ROWS = ("rows_read", "rows_written", "rows_dirty")


@dataclass(frozen=True)
class HistoryOptions:
    """What both histories are searched by."""

    workflows: SomeWorkflows = None
    date: Date = None
    first: First = None
    last: Last = None
    state: States = None
    search: Annotated[str | None, Option(metavar="TEXT", help="A part of the workflow's name.")] = None
    owner: Annotated[str | None, Option(metavar="TEXT", help="A part of its owner's.")] = None
    since: Annotated[str | None, Option(metavar="TIME", help="Only those begun from then on.")] = None
    until: Annotated[str | None, Option(metavar="TIME", help="Only those begun by then.")] = None
    ascending: Annotated[bool, Option("--ascending", help="The oldest or least first.")] = False
    # One more is asked for, to know whether there are more, and a sort cannot go on past its page.
    limit: Annotated[int, Option(min=1, max=_PAGE - 1, metavar="N", help="How many.")] = 50

    def find(self, context: CliContext, path: str, sort: str | None, **more: object) -> list[Record]:
        query = {
            "space": context.space,
            "workflow": self.workflows,
            "state": state_names(self.state),
            "search": self.search,
            "owner": self.owner,
            "since": _with_offset(context, self.since),
            "until": _with_offset(context, self.until),
            "sort": sort and sort.replace("-", "_"),
            "ascending": self.ascending,
            **date_range(self.first, self.last, self.date),
        }
        wanted = self.limit + 1
        every = context.client.every(path, wanted, **query, **more)
        # The server sorts each stretch of the history by itself.
        found = nsmallest(wanted, every, key=lambda each: each["rank"]) if sort else list(islice(every, wanted))
        if len(found) > self.limit:
            warn(f"These are the first {self.limit}; narrow the search, or see --limit.")
        return found[: self.limit]


def _with_offset(context: CliContext, time: str | None) -> str | None:
    """The server takes a bare time for UTC, but one that is typed is in the space's zone."""
    if time is None:
        return None
    zones = {each["name"]: each["timezone"] for each in context.client.get("/spaces")}
    return parse_time(time, parse_zone(zones.get(context.space, "UTC"))).isoformat()


def runs(
    search: HistoryOptions,
    cause: Annotated[
        list[str] | None, Option("--cause", metavar="CAUSE", help="What opened it, such as timer or backfill.")
    ] = None,
    user: Annotated[str | None, Option(metavar="TEXT", help="A part of the name of whoever asked for it.")] = None,
    operation: Annotated[int | None, Option(min=1, metavar="N", help="Only those of this operation.")] = None,
    sort: Annotated[str | None, Option(metavar="KEY", help=f"The greatest first, by {_SORTS}.")] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Search the runs of instances, the newest first."""
    context = CliContext(server)
    causes = [each.replace("_", "-") for each in state_names(cause)]
    found = search.find(context, "/runs", sort, cause=causes, user=user, operation=operation)
    if json:
        print_json(found)
    elif found:
        header = ("WORKFLOW", "BIZDATE", "SLOT", "RUN", "STATE", "STARTED", "TOOK", "CAUSE", "USER", "VERSION", "")
        print_table(header, (_run_row(context, each) for each in found))
    else:
        say("No run matches.")


def attempts(
    search: HistoryOptions,
    task: Annotated[str | None, Option(metavar="TEXT", help="A part of the task's name.")] = None,
    cause: Annotated[
        list[str] | None, Option("--cause", metavar="CAUSE", help="Why it failed, such as error, timeout or lost.")
    ] = None,
    error: Annotated[str | None, Option(metavar="TEXT", help="A part of its message.")] = None,
    worker: Annotated[str | None, Option(metavar="TEXT", help="A part of its worker's name.")] = None,
    retried: Annotated[bool, Option("--retried", help="Only those that are not their task's first.")] = False,
    sort: Annotated[
        str | None,
        Option(metavar="KEY", help=f"The greatest first, by queue_time, number, {', '.join(_ROWS)}, {_SORTS}."),
    ] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Search the attempts of tasks, the newest first."""
    context = CliContext(server)
    found = search.find(
        context, "/attempts", sort, task=task, cause=state_names(cause), error=error, worker=worker, retried=retried
    )
    if json:
        print_json(found)
    elif found:
        header = ("WORKFLOW", "BIZDATE", "SLOT", "TASK", "ATTEMPT", "STATE", "STARTED", "TOOK", "")
        print_table(header, (_attempt_row(context, each) for each in found))
    else:
        say("No attempt matches.")


def _run_row(context: CliContext, run: Record) -> tuple[object, ...]:
    failure = run["failure"] and f"task {run['failure']['task']}: {run['failure']['message']}"
    return (
        *_instance(context, run),
        *_outcome(run),
        *(run[key] for key in ("cause", "user", "version")),
        _notes(run, "stale" if run["stale"] else "", failure),
    )


def _attempt_row(context: CliContext, attempt: Record) -> tuple[object, ...]:
    rows = ", ".join(f"{attempt[key]:,} {key.removeprefix('rows_')}" for key in _ROWS if attempt[key] is not None)
    worker = attempt["queue"] and attempt["worker"] and f"on {attempt['worker']}"
    notes = _notes(attempt, worker, rows and f"rows: {rows}", attempt["message"])
    return (*_instance(context, attempt), attempt["task"], *_outcome(attempt), notes)


def _instance(context: CliContext, record: Record) -> tuple[object, ...]:
    return context.reference(record["space"], record["workflow"]), record["bizdate"], record["slot"]


def _outcome(record: Record) -> tuple[object, ...]:
    return record["number"], record["state"], short_time(record["started"]), took(record)


def _notes(record: Record, *notes: str | None) -> str:
    return "; ".join(filter(None, (f"--id {record['instance']}" if record["adhoc"] else "", *notes)))
