"""`dawnline audit`: who changed what."""

from itertools import islice
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server, listed
from dawnline.cli.common.output import Record, print_json, print_table, short_time, warn

_PAGE = 1000


def audit(
    space: Annotated[str | None, Option(metavar="NAME", help="Only what was done in this space.")] = None,
    user: Annotated[str | None, Option(metavar="NAME", help="Only what this user did.")] = None,
    kind: Annotated[list[str] | None, Option("--kind", metavar="KIND", help="Such as sign_in or publish.")] = None,
    workflow: Annotated[str | None, Option(metavar="NAME", help="Only what was done to this workflow.")] = None,
    since: Annotated[str | None, Option(metavar="TIME", help="In UTC, unless it has an offset.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Likewise.")] = None,
    before: Annotated[int | None, Option(min=0, metavar="ID", help="Go on from this entry to older ones.")] = None,
    limit: Annotated[int, Option(min=1, max=10**9, metavar="N", help="How many entries.")] = 50,
    server: Server = None,
    json: Json = False,
) -> None:
    """List who changed what, the newest first."""
    filters = {"space": space, "user": user, "kind": listed(kind), "workflow": workflow, "since": since, "until": until}
    found = list(
        islice(CliContext(server).client.every("/audit", min(limit + 1, _PAGE), after=before, **filters), limit + 1)
    )
    entries = found[:limit]
    if json:
        print_json(entries)
    else:
        rows = (
            (each["id"], short_time(each["time"]), each["user"], each["kind"], ", ".join(each["spaces"]), _what(each))
            for each in entries
        )
        print_table(("ID", "TIME (UTC)", "USER", "KIND", "SPACE", "WHAT"), rows)
    if len(found) > limit:
        warn(f"There are older ones; add --before {entries[-1]['id']}.")


def _what(entry: Record) -> str:
    fields = {key: entry[key] for key in ("workflow", "bizdate", "operation") if entry[key]} | entry["detail"]
    shown = {key: ",".join(map(str, value)) if isinstance(value, list) else value for key, value in fields.items()}
    return " ".join(f"{key}={'none' if value is None else value}" for key, value in shown.items())
