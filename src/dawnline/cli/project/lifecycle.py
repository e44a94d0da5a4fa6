"""Commands on a workflow's lifecycle."""

from collections.abc import Callable
from typing import Annotated, Literal

from typer import Argument, Option

from dawnline.cli.common.confirmation import post_confirmed
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server, WorkflowName
from dawnline.cli.common.output import Record, count, print_json, say, short_time
from dawnline.cli.project import files, freeze, pull, versions
from dawnline.cli.project.activation import (
    KeepCatchup,
    StopCatchup,
    catchup_lines,
    conclude,
    post_switch,
    stops_catchup,
)

_Workflows = Annotated[list[str], Argument(metavar="WORKFLOW...", show_default=False)]


def online(
    workflows: _Workflows,
    version: Annotated[int | None, Option(min=1, metavar="N", help="This version, not the latest.")] = None,
    stop_catchup: StopCatchup = False,
    keep_catchup: KeepCatchup = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Put published versions online: all, or none.

    Nothing from the past fires, unless `catchup` asks for it.
    """
    request = {"workflows": workflows, "version": version}
    _put_online(CliContext(server), request, stops_catchup(stop_catchup, keep_catchup), json=json)


def timer(
    position: Annotated[Literal["on", "off"], Argument(metavar="on|off", show_default=False)],
    workflows: _Workflows,
    server: Server = None,
    json: Json = False,
) -> None:
    """Switch workflows' timers on or off, whatever their files say.

    It holds through `apply`. Switching on fires nothing from the past.
    """
    context = CliContext(server)
    answer = context.client.post(
        "/workflows/timer", {"space": context.space, "workflows": workflows, "on": position == "on"}
    )
    if json:
        print_json(answer)
        return
    for each in answer:
        source = "whatever its file says" if each["switched"] else "as its version says"
        coming = f" Its next slot is {short_time(each['next_slot'])}." if each["next_slot"] else ""
        say(f"The timer of {each['workflow']} is {position}, {source}.{coming}")


def rollback(
    workflow: WorkflowName,
    version: Annotated[
        int | None, Option(min=1, metavar="N", help="This version, not the earlier one that was online last.")
    ] = None,
    stop_catchup: StopCatchup = False,
    keep_catchup: KeepCatchup = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Put an earlier version online again.

    The files stay as they are, and `apply` leaves the workflow alone until they change.
    """
    request = {"workflows": [workflow], "version": version, "previous": True}
    _put_online(CliContext(server), request, stops_catchup(stop_catchup, keep_catchup), json=json)


def _put_online(context: CliContext, request: Record, stop_catchup: bool | None, *, json: bool) -> None:
    answer = post_switch(context, "/workflows/online", {**request, "space": context.space}, stop_catchup=stop_catchup)
    lines = [f"{each['workflow']} is online at version {each['version']}." for each in answer["changes"]]
    text = "\n".join([*lines, *catchup_lines(answer)]) or "Nothing to do: that is online already."
    conclude(answer, text, json=json)


def offline(
    workflows: _Workflows,
    force: Annotated[bool, Option("--force", help="Cut the dependencies of online workflows on them.")] = False,
    delete: Annotated[bool, Option("--delete", help="Also delete their instances and logs.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before deleting.")] = False,
    server: Server = None,
    json: Json = False,
) -> None:
    """Take workflows offline: all, or none.

    Waiting instances are cancelled and running ones finish. Versions and history stay.
    """
    context = CliContext(server)
    request = {"space": context.space, "workflows": workflows, "force": force, "delete": delete}
    names = ", ".join(workflows)
    answer = post_confirmed(
        context,
        "/workflows/offline",
        request,
        lambda found: f"This deletes {count(found['deleted'], 'instance')} of {names}, with their logs, for good.",
        declined="Nothing was changed.",
        asks=delete and not yes,
    )
    lines = [f"{each['workflow']} is offline." for each in answer["changes"]]
    if delete:
        lines.append(f"Deleted {count(answer['deleted'], 'instance')}.")
    conclude(answer, "\n".join(lines) or "Nothing to do: that is offline already.", json=json)


COMMANDS: tuple[Callable[..., None], ...] = (
    pull.pull,
    online,
    rollback,
    offline,
    freeze.freeze,
    freeze.unfreeze,
    timer,
    versions.versions,
    versions.diff,
    versions.history,
    versions.plan,
    files.labels,
)
