"""`dawnline audit`: who changed what."""

from itertools import islice
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_rows, print_list
from dawnline.cli.common.options import listed
from dawnline.cli.common.output import warn
from dawnline.server.lists.admin import AUDIT


def audit(
    context: CliContext,
    space: Annotated[str | None, Option(metavar="NAME", help="Only changes in this space.")] = None,
    user: Annotated[str | None, Option(metavar="NAME", help="Only changes by this user.")] = None,
    kind: Annotated[list[str] | None, Option("--kind", metavar="KIND", help="Only this kind, such as publish.")] = None,
    workflow: Annotated[str | None, Option(metavar="NAME", help="Only changes to this workflow.")] = None,
    since: Annotated[str | None, Option(metavar="TIME", help="From this time. Default zone: UTC.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Up to this time. Default zone: UTC.")] = None,
    before: Annotated[int | None, Option(min=0, metavar="ID", help="Only entries older than this one.")] = None,
    limit: Annotated[int, Option(min=1, max=10**9, metavar="N", help="Show at most N entries.")] = 50,
) -> None:
    """List who changed what, newest first."""
    filters = {"space": space, "user": user, "kind": listed(kind), "workflow": workflow, "since": since, "until": until}
    found = list(islice(fetch_rows(context, AUDIT, limit + 1, after=before, **filters), limit + 1))
    print_list(context, AUDIT, found[:limit])
    if len(found) > limit:
        warn(f"There are older ones; add --before {found[limit - 1].id}.")
