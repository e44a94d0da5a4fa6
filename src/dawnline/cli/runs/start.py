"""Commands that run the online version of workflows."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import (
    Date,
    First,
    Last,
    Slot,
    SomeWorkflows,
    SpaceName,
    WorkflowName,
    date_range,
    iso_date,
    listed,
)
from dawnline.cli.common.output import Record
from dawnline.cli.runs.submit import ApplyOptions, IncludeFuture, RunOptions, SubmitOptions, due_fields, submit
from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_times_of_day

_MAX_PARALLEL = 1_000_000


@dataclass(frozen=True)
class BulkOptions(RunOptions):
    parallel: Annotated[
        str | None,
        Option(metavar="N|unlimited", help="Instances to run at once. Overrides each workflow's max_parallel."),
    ] = None
    name: Annotated[str | None, Option("--name", metavar="TEXT", help="A name for the operation.")] = None

    def fields(self) -> Record:
        parallel = None if self.parallel is None else _parallel(self.parallel)
        return {**super().fields(), "parallel": parallel, "name": self.name}


def _parallel(text: str) -> int | str:
    word = text.strip().lower()
    if word == "unlimited":
        return word
    if not re.fullmatch("[0-9]{1,7}", word) or not 1 <= int(word) <= _MAX_PARALLEL:
        raise InputError(f'--parallel is "{text}"; write a number from 1 to {_MAX_PARALLEL:,}, or "unlimited"')
    return int(word)


@dataclass(frozen=True)
class BackfillScopeOptions:
    """Options that add workflows and slots to a backfill, or remove them."""

    downstream: Annotated[bool, Option("--downstream", help="Also run all downstream workflows.")] = False
    spaces: Annotated[list[str] | None, Option("--space", metavar="NAME", help="Only downstream in this space.")] = None
    types: Annotated[
        list[str] | None, Option("--type", metavar="TYPE", help="Only downstream tasks of this type, such as sql.")
    ] = None
    range_only: Annotated[bool, Option("--range-only", help="Add no downstream outside the range.")] = False
    include: Annotated[list[str] | None, Option(metavar="WORKFLOW[:TASK]", help="Add this workflow or task.")] = None
    exclude: Annotated[list[str] | None, Option(metavar="WORKFLOW[:TASK]", help="Skip this workflow or task.")] = None
    between: Annotated[str | None, Option(metavar="HH:MM-HH:MM", help="Only slots in this time of day.")] = None
    skip_frozen: Annotated[bool, Option("--skip-frozen", help="Skip frozen work and its downstream.")] = False
    only_unsuccessful: Annotated[bool, Option("--only-unsuccessful", help="Skip successful instances.")] = False

    def fields(self) -> Record:
        if self.between is not None:
            parse_times_of_day(self.between)  # Check the value before --apply publishes anything.
        lists = {name: listed(getattr(self, name)) for name in ("spaces", "types", "include", "exclude")}
        return vars(self) | lists


def run(
    context: CliContext,
    *,
    workflow: WorkflowName,
    date: Date = None,
    slot: Slot = None,
    adhoc: Annotated[bool, Option("--adhoc", help="Run an ad hoc instance, which dependencies ignore.")] = False,
    include_future: IncludeFuture = False,
    run_options: RunOptions,
    files: ApplyOptions,
    submit_options: SubmitOptions,
) -> None:
    """Run one business date, by default the latest that is due."""
    if ":" in workflow:
        raise InputError(f"`run` takes a whole workflow; for one task, use `dawnline backfill {workflow}`")
    request = {"workflow": workflow, "date": iso_date(date), "slot": slot, "adhoc": adhoc, **run_options.fields()}
    request |= due_fields(include_future)
    submit(context, "/runs", request, submit_options, files, [workflow])


def backfill(
    context: CliContext,
    *,
    workflows: Annotated[list[str], Argument(metavar="WORKFLOW[:TASK]...", help="Workflows, or single tasks of them.")],
    first: First,
    last: Last,
    scope: BackfillScopeOptions,
    order: Annotated[
        Literal["asc", "desc"] | None,
        Option(case_sensitive=False, metavar="asc|desc", help="Run each workflow's slots one at a time."),
    ] = None,
    start_at: Annotated[str | None, Option("--at", "--start-at", metavar="TIME", help="Begin at this time.")] = None,
    include_future: IncludeFuture = False,
    run_options: BulkOptions,
    files: ApplyOptions,
    submit_options: SubmitOptions,
) -> None:
    """Run a range of business dates, in dependency order."""
    request = {"workflows": workflows, "order": order, "start_at": start_at, **due_fields(include_future)}
    request |= {**date_range(first, last), **scope.fields(), **run_options.fields()}
    parts = [*workflows, *listed(scope.include)]
    submit(context, "/backfills", request, submit_options, files, parts)


def repair(
    context: CliContext,
    *,
    workflows: SomeWorkflows = None,
    first: First = None,
    last: Last = None,
    space: SpaceName = None,
    run_options: BulkOptions,
    submit_options: SubmitOptions,
) -> None:
    """Rerun stale and failed instances, in dependency order.

    It includes instances that were not triggered, but not those that a user cancelled. The default is the whole space.
    """
    request = {"workflows": workflows, "space": space, **date_range(first, last), **run_options.fields()}
    submit(context, "/repairs", request, submit_options)
