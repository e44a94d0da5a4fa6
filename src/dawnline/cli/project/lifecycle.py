"""Commands that put workflows online, roll them back, take them offline and switch their timers."""

from typing import Annotated, Literal

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import WorkflowName
from dawnline.cli.common.output import Record, count, print_json, say
from dawnline.cli.common.prompts import post_confirmed
from dawnline.cli.project.activation import (
    KeepCatchup,
    StopCatchup,
    catchup_lines,
    post_activation,
    print_with_warnings,
    stops_catchup,
)
from dawnline.server.lists.declaration import short_time

_Workflows = Annotated[list[str], Argument(metavar="WORKFLOW...", help="One or more workflows.")]


def online(
    context: CliContext,
    workflows: _Workflows,
    version: Annotated[int | None, Option(min=1, metavar="N", help="The version. Default: the latest.")] = None,
    stop_catchup: StopCatchup = False,
    keep_catchup: KeepCatchup = False,
) -> None:
    """Put published versions online: all or none.

    Past slots run only if the workflow has `catchup`.
    """
    request = {"workflows": workflows, "version": version}
    _put_online(context, request, stops_catchup(stop_catchup, keep_catchup))


def timer(
    context: CliContext,
    position: Annotated[Literal["on", "off"], Argument(metavar="on|off", help="The new state of the timer.")],
    workflows: _Workflows,
) -> None:
    """Switch workflows' timers on or off, overriding their files.

    `apply` does not undo this. Switching a timer on does not run past slots.
    """
    answer = context.client.post(
        "/workflows/timer", {"space": context.space, "workflows": workflows, "on": position == "on"}
    )
    if context.json:
        print_json(answer)
        return
    for each in answer:
        source = "whatever its file says" if each["switched"] else "as its version says"
        coming = f" Its next slot is {short_time(each['next_slot'])}." if each["next_slot"] else ""
        say(f"The timer of {each['workflow']} is {position}, {source}.{coming}")


def rollback(
    context: CliContext,
    workflow: WorkflowName,
    version: Annotated[
        int | None, Option(min=1, metavar="N", help="The version. Default: the earlier one that was online last.")
    ] = None,
    stop_catchup: StopCatchup = False,
    keep_catchup: KeepCatchup = False,
) -> None:
    """Put an earlier version online again.

    The files stay as they are, and `apply` leaves the workflow alone until they change.
    """
    request = {"workflows": [workflow], "version": version, "previous": True}
    _put_online(context, request, stops_catchup(stop_catchup, keep_catchup))


def _put_online(context: CliContext, request: Record, stop_catchup: bool | None) -> None:
    answer = post_activation(
        context, "/workflows/online", {**request, "space": context.space}, stop_catchup=stop_catchup
    )
    lines = [f"{each['workflow']} is online at version {each['version']}." for each in answer["changes"]]
    text = "\n".join([*lines, *catchup_lines(answer)]) or "Nothing to do: that is online already."
    print_with_warnings(context, answer, text)


def offline(
    context: CliContext,
    workflows: _Workflows,
    force: Annotated[bool, Option("--force", help="Proceed even if online workflows depend on them.")] = False,
    delete: Annotated[bool, Option("--delete", help="Also delete their instances and logs.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before deleting.")] = False,
) -> None:
    """Take workflows offline: all or none.

    Waiting instances are cancelled and running ones finish. Versions and history stay.
    """
    request = {"space": context.space, "workflows": workflows, "force": force, "delete": delete}
    names = ", ".join(workflows)
    answer = post_confirmed(
        context,
        "/workflows/offline",
        request,
        lambda found: f"This deletes {count(found['deleted'], 'instance')} of {names}, with their logs, permanently.",
        declined="Nothing was changed.",
        asks=delete and not yes,
    )
    lines = [f"{each['workflow']} is offline." for each in answer["changes"]]
    if delete:
        lines.append(f"Deleted {count(answer['deleted'], 'instance')}.")
    print_with_warnings(context, answer, "\n".join(lines) or "Nothing to do: that is offline already.")
