"""`dawnline instances`, `runs` and `attempts`: searching the history."""

from dataclasses import dataclass
from heapq import nsmallest
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_page, fetch_rows, print_list
from dawnline.cli.common.options import (
    Date,
    First,
    Last,
    SomeWorkflow,
    SomeWorkflows,
    Stale,
    States,
    date_range,
    state_names,
)
from dawnline.cli.common.output import warn
from dawnline.model.dates.parsing import parse_time, parse_zone
from dawnline.server.lists.admin import SPACES
from dawnline.server.lists.declaration import ListRoute
from dawnline.server.lists.runs import ATTEMPTS, INSTANCES, RUNS

if TYPE_CHECKING:
    from dawnline.actions.queries.instances.history import HistoryRecord

_Record = TypeVar("_Record", bound="HistoryRecord")

_PAGE = 500
_INSTANCES_SHOWN = 200
_SORTS = "slot, bizdate, started, ended or duration"
_ROW_SORTS = "rows_read, rows_written, rows_dirty"


@dataclass(frozen=True)
class HistoryOptions:
    """The filters that `runs` and `attempts` share."""

    workflows: SomeWorkflows = None
    date: Date = None
    first: First = None
    last: Last = None
    state: States = None
    search: Annotated[str | None, Option(metavar="TEXT", help="Search the workflow's name.")] = None
    owner: Annotated[str | None, Option(metavar="TEXT", help="Search the owner's name.")] = None
    since: Annotated[str | None, Option(metavar="TIME", help="Started at or after this time.")] = None
    until: Annotated[str | None, Option(metavar="TIME", help="Started at or before this time.")] = None
    ascending: Annotated[bool, Option("--ascending", help="List the oldest or smallest first.")] = False
    # One extra row is requested to detect more results, and a sorted search must fit in one page.
    limit: Annotated[int, Option(min=1, max=_PAGE - 1, metavar="N", help="Show at most N.")] = 50

    def find(
        self, context: CliContext, route: ListRoute[Any, _Record], sort: str | None, **more: object
    ) -> list[_Record]:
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
        rows = fetch_rows(context, route, wanted, **query, **more)
        # The server sorts each page separately, so merge the pages by rank.
        found = nsmallest(wanted, rows, key=lambda row: row.rank or 0) if sort else list(islice(rows, wanted))
        if len(found) > self.limit:
            warn(f"These are the first {self.limit}; narrow the search, or see --limit.")
        return found[: self.limit]


def _with_offset(context: CliContext, time: str | None) -> str | None:
    """Adds the space's offset to a time that has none, because the server would read it as UTC."""
    if time is None:
        return None
    zones = {space.name: space.timezone for space in fetch_rows(context, SPACES)}
    return parse_time(time, parse_zone(zones.get(context.space or "", "UTC"))).isoformat()


def instances(
    context: CliContext,
    workflow: SomeWorkflow = None,
    first: First = None,
    last: Last = None,
    date: Date = None,
    state: States = None,
    stale: Stale = False,
    adhoc: Annotated[bool, Option("--adhoc", help="List ad hoc instances instead of scheduled ones.")] = False,
    every: Annotated[bool, Option("--all", help=f"List all, not only the newest {_INSTANCES_SHOWN}.")] = False,
) -> None:
    """List instances, in the order of their slots."""
    query = {"space": context.space, "workflow": workflow, "state": state_names(state), "stale": stale, "adhoc": adhoc}
    query |= date_range(first, last, date)
    if context.json or every:
        found = list(fetch_rows(context, INSTANCES, **query))
    else:
        newest, _ = fetch_page(context, INSTANCES, **query, newest_first=True, limit=_INSTANCES_SHOWN + 1)
        found = newest[:_INSTANCES_SHOWN][::-1]
        if len(newest) > _INSTANCES_SHOWN:
            warn(f"These are the newest {_INSTANCES_SHOWN}; --all lists the rest.")
    print_list(context, INSTANCES, found, if_empty="No instance matches.")


def runs(
    context: CliContext,
    search: HistoryOptions,
    cause: Annotated[
        list[str] | None, Option("--cause", metavar="CAUSE", help="What started the run, such as timer or backfill.")
    ] = None,
    user: Annotated[str | None, Option(metavar="TEXT", help="Search the requesting user's name.")] = None,
    operation: Annotated[int | None, Option(min=1, metavar="N", help="Only this operation's runs.")] = None,
    sort: Annotated[str | None, Option(metavar="KEY", help=f"Sort, largest first, by {_SORTS}.")] = None,
) -> None:
    """Search the runs of instances, newest first."""
    causes = [each.replace("_", "-") for each in state_names(cause)]
    found = search.find(context, RUNS, sort, cause=causes, user=user, operation=operation)
    print_list(context, RUNS, found, if_empty="No run matches.")


def attempts(
    context: CliContext,
    search: HistoryOptions,
    task: Annotated[str | None, Option(metavar="TEXT", help="Search the task's name.")] = None,
    cause: Annotated[
        list[str] | None,
        Option("--cause", metavar="CAUSE", help="The cause of failure, such as error, timeout or lost."),
    ] = None,
    error: Annotated[str | None, Option(metavar="TEXT", help="Search the error message.")] = None,
    worker: Annotated[str | None, Option(metavar="TEXT", help="Search the worker's name.")] = None,
    retried: Annotated[bool, Option("--retried", help="Only retries, not first attempts.")] = False,
    sort: Annotated[
        str | None, Option(metavar="KEY", help=f"Sort, largest first, by queue_time, number, {_ROW_SORTS}, {_SORTS}.")
    ] = None,
) -> None:
    """Search the attempts of tasks, newest first."""
    found = search.find(
        context, ATTEMPTS, sort, task=task, cause=state_names(cause), error=error, worker=worker, retried=retried
    )
    print_list(context, ATTEMPTS, found, if_empty="No attempt matches.")
