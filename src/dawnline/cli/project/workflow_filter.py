"""The options by which `dawnline workflows` narrows its list."""

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.options import States, iso_date, listed, state_names
from dawnline.cli.common.output import Record


@dataclass(frozen=True)
class WorkflowFilterOptions:
    search: Annotated[str | None, Argument(metavar="[TEXT]")] = None
    match: Annotated[
        str | None, Option(metavar="HOW", help="How a name has TEXT: fuzzy (the default), exact, prefix or suffix.")
    ] = None
    folder: Annotated[str | None, Option(metavar="PATH", help="Only those under it, such as workflows/sales.")] = None
    owner: Annotated[list[str] | None, Option(metavar="NAME", help="Only this owner's.")] = None
    mine: Annotated[bool, Option("--mine", help="Only your own.")] = False
    state: States = None
    frozen: Annotated[bool, Option("--frozen", help="Only those that are frozen, or have a task that is.")] = False
    types: Annotated[list[str] | None, Option("--type", metavar="TYPE", help="Only those with such a task.")] = None
    cycle: Annotated[
        list[str] | None, Option("--cycle", metavar="CYCLE", help="minute, hour, day, week, month, year or none.")
    ] = None
    changed_today: Annotated[bool, Option("--changed-today", help="Published or put online today.")] = False
    published_from: Annotated[str | None, Option(metavar="DATE", help="Last published on or after this day.")] = None
    published_to: Annotated[str | None, Option(metavar="DATE", help="On or before this one.")] = None

    def fields(self) -> Record:
        """Only what narrows the list."""
        given = {
            "search": self.search,
            "match": self.match,
            "folder": self.folder,
            "owner": listed(self.owner),
            "mine": self.mine,
            "state": state_names(self.state),
            "frozen": self.frozen,
            "type": listed(self.types),
            "cycle": listed(self.cycle),
            "changed_today": self.changed_today,
            "published_from": iso_date(self.published_from),
            "published_to": iso_date(self.published_to),
        }
        return {key: value for key, value in given.items() if value}
