"""Arguments and options that several commands share."""

import re
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.output import Record
from dawnline.errors import InputError
from dawnline.model.dates.parsing import parse_date

Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Server = Annotated[
    str | None,
    Option(envvar="DAWNLINE_SERVER", metavar="URL", help="Use this server, with the token in DAWNLINE_TOKEN."),
]
SpaceName = Annotated[str | None, Option("--space", metavar="NAME", help="The space. Default: the project's.")]
WorkflowName = Annotated[str, Argument(metavar="WORKFLOW", help="A workflow, as NAME or SPACE/NAME.")]
TaskName = Annotated[str, Argument(metavar="TASK", help="A task of that workflow.")]
Date = Annotated[str | None, Option("--date", metavar="DATE", help="A business date, such as 2026-03-05.")]
Slot = Annotated[str | None, Option("--slot", metavar="TIME", help="A slot, such as 2026-03-06T02:00.")]
Id = Annotated[int | None, Option("--id", min=1, metavar="N", help="An instance's id, such as that of an ad hoc one.")]
First = Annotated[str | None, Option("--from", metavar="DATE", help="The first business date.")]
Last = Annotated[str | None, Option("--to", metavar="DATE", help="The last business date, inclusive.")]
States = Annotated[list[str] | None, Option("--state", metavar="STATE", help="Filter by state. Repeat it for more.")]
Stale = Annotated[bool, Option("--stale", help="Only stale instances.")]
SomeWorkflow = Annotated[str | None, Argument(metavar="[WORKFLOW]", help="Only this workflow.")]
SomeWorkflows = Annotated[list[str] | None, Argument(metavar="[WORKFLOW]...", help="Only these workflows.")]
Params = Annotated[
    list[str] | None, Option("--param", "-p", metavar="NAME=VALUE", help="A value for a declared parameter.")
]


@dataclass(frozen=True)
class SlotOptions:
    """Names one instance of a workflow, or all its instances of one date."""

    date: Date = None
    slot: Slot = None
    id: Id = None

    def fields(self) -> Record:
        return {"date": iso_date(self.date), "slot": self.slot, "id": self.id}


@dataclass(frozen=True)
class InstanceSetOptions(SlotOptions):
    """Selects one instance, the instances of a date, or all instances that match a filter."""

    workflows: SomeWorkflows = None
    first: First = None
    last: Last = None
    state: States = None
    stale: Stale = False

    def fields(self) -> Record:
        chosen = {"workflows": self.workflows, "state": state_names(self.state), "stale": self.stale}
        return {**super().fields(), **date_range(self.first, self.last), **chosen}


def iso_date(text: str | None) -> str | None:
    return None if text is None else str(parse_date(text))


def date_range(first: str | None, last: str | None, date: str | None = None) -> Record:
    """Checks the range here, because the server would refuse it only after --apply had published."""
    if date is not None:
        if (first, last) != (None, None):
            raise InputError("give either --date or a range with --from and --to, not both")
        first = last = date
    if first is not None and last is not None and parse_date(first) > parse_date(last):
        raise InputError(f"--from {first} is after --to {last}; swap them")
    return {"from": iso_date(first), "to": iso_date(last)}


def listed(values: list[str] | None) -> list[str]:
    """Returns the values of an option that may be repeated, and may hold several values separated by commas."""
    names = [name.strip() for value in values or () for name in re.split("[,，]", value)]
    if not all(names):  # Perhaps an unset shell variable. Ignoring it would make a filter match everything.
        raise InputError("an option is given an empty name; remove it, or a stray comma")
    return names


def state_names(values: list[str] | None) -> list[str]:
    return [re.sub("[ -]", "_", name.lower()) for name in listed(values)]


def given_values(params: list[str] | None, option: str = "-p") -> dict[str, str]:
    values: dict[str, str] = {}
    for param in params or ():
        name, equals, value = param.partition("=")
        if not equals or not name:
            raise InputError(f'{option} takes NAME=VALUE, and "{param}" is not that')
        if values.setdefault(name, value) != value:
            raise InputError(f'{option} gives "{name}" two different values; keep one')
    return values
