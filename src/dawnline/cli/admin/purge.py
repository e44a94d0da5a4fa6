"""`dawnline purge`: removing old logs and history."""

from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import Record, count, print_json, say, warn
from dawnline.errors import UnavailableError
from dawnline.execution.attempts.disk_space import is_full, measure
from dawnline.home import Home
from dawnline.server.process.address import find_address

_NOUNS = {
    "logs": "log",
    "attempts": "attempt",
    "runs": "earlier run",
    "events": "event",
    "audit_events": "audit event",
    "plan_steps": "plan step",
    "file_copies": "unused script folder",
}


def purge(
    context: CliContext,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be removed.")] = False,
    logs: Annotated[str | None, Option(metavar="AGE", help="Remove logs older than this, such as 7d.")] = None,
    history: Annotated[
        str | None, Option(metavar="AGE", help="Remove older attempts with their logs, earlier runs, plans and events.")
    ] = None,
) -> None:
    """Remove old logs and history now.

    A running server also does this by itself. The default ages are the server's `DAWNLINE_KEEP_*` settings. The states
    and outputs of instances and tasks are kept, and so is all unfinished work.
    """
    request = {"dry_run": dry_run, "logs": logs, "history": history}
    offline = None if context.server else _free_disk_space(context.home, request)
    try:
        purged = context.client.post("/purges", request)
    except UnavailableError as error:
        if not (offline and offline["logs"]):
            raise
        warn(f"Only log files are purged, because {error}")
        purged = offline
    else:
        if offline and not dry_run:
            purged |= {name: purged[name] + offline[name] for name in ("logs", "log_bytes")}
    if context.json:
        print_json(purged)
        return
    parts = {name: count(purged[name], noun) for name, noun in _NOUNS.items() if purged[name]}
    if "logs" in parts:
        parts["logs"] += f" ({purged['log_bytes'] / 2**20:,.1f} MiB)"
    verb = "Would remove" if dry_run else "Removed"
    say(f"{verb} {', '.join(parts.values())}." if parts else "Nothing is old enough to be removed.")


def _free_disk_space(home: Home, request: Record) -> Record | None:
    """On a full disk, remove log files first: the engine that does the rest needs free space to start."""
    if find_address(home) or not is_full(home.root, measure(home.root).floor()):
        return None
    from dawnline.actions.admin.purge import PurgeRequest
    from dawnline.server.process.offline_purge import purge_offline

    return purge_offline(home, PurgeRequest.model_validate(request)).model_dump()
