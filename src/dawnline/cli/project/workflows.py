"""`dawnline workflows`: listing and filtering workflows."""

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_rows, print_list
from dawnline.cli.common.options import States, iso_date, listed, state_names
from dawnline.cli.common.output import Record, warn
from dawnline.server.lists.project import WORKFLOWS
from dawnline.server.process.address import find_address

_HOLDS = {
    "missed": "missed too many slots to run them automatically",
    "schedule": "has slots that were left out when its schedule changed",
    "restore": "has slots that may have run after the restored backup",
}


@dataclass(frozen=True)
class WorkflowFilterOptions:
    search: Annotated[str | None, Argument(metavar="[TEXT]", help="Search the names of workflows and tasks.")] = None
    match: Annotated[
        str | None, Option(metavar="HOW", help="How to match TEXT: fuzzy (the default), exact, prefix or suffix.")
    ] = None
    folder: Annotated[str | None, Option(metavar="PATH", help="Only in this folder, such as workflows/sales.")] = None
    owner: Annotated[list[str] | None, Option(metavar="NAME", help="Only this owner's workflows.")] = None
    mine: Annotated[bool, Option("--mine", help="Only your own workflows.")] = False
    state: States = None
    frozen: Annotated[bool, Option("--frozen", help="Only frozen, or with a frozen task.")] = False
    type: Annotated[list[str] | None, Option("--type", metavar="TYPE", help="Only with this task type.")] = None
    cycle: Annotated[
        list[str] | None,
        Option("--cycle", metavar="CYCLE", help="Only this cycle: minute, hour, day, week, month, year or none."),
    ] = None
    changed_today: Annotated[bool, Option("--changed-today", help="Published or put online today.")] = False
    published_from: Annotated[str | None, Option(metavar="DATE", help="Last published on or after this day.")] = None
    published_to: Annotated[str | None, Option(metavar="DATE", help="Last published on or before this day.")] = None

    def fields(self) -> Record:
        """Returns only the filters that were given."""
        given = vars(self) | {name: listed(getattr(self, name)) for name in ("owner", "type", "cycle")}
        given |= {name: iso_date(getattr(self, name)) for name in ("published_from", "published_to")}
        given["state"] = state_names(self.state)
        return {key: value for key, value in given.items() if value}


def workflows(context: CliContext, wanted: WorkflowFilterOptions) -> None:
    """List the workflows, with their state and next slot."""
    filters = wanted.fields()
    found = list(fetch_rows(context, WORKFLOWS, space=context.space, **filters))
    if_empty = (
        "No workflow matches." if filters else "No workflow is published; `dawnline apply` publishes a project's."
    )
    print_list(context, WORKFLOWS, found, if_empty=if_empty)
    if context.json or not found:
        return
    for workflow in found:
        name = context.reference(workflow.space, workflow.name)
        for held in workflow.held:
            command = f"dawnline backfill {name} --from {held.first} --to {held.last} --only-unsuccessful"
            warn(f"{name} {_HOLDS[held.cause]}; `{command}` runs them.")
        for warning in workflow.warnings:
            warn(f"{name}: {warning}")
    if not context.server and not ((address := find_address(context.home)) and address.timer):
        warn("No server is running, so no schedule fires; `dawnline serve` starts one.")
