"""`dawnline alerts`: listing alerts, and testing their addresses."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Exit, Option

from dawnline.cli.common.command import CommandGroup
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_page, print_list
from dawnline.cli.common.options import Json, Server, SpaceName
from dawnline.cli.common.output import FAILED, print_json, print_table, say, warn
from dawnline.errors import InputError
from dawnline.server.lists.admin import ALERTS, delivery_note
from dawnline.server.lists.declaration import short_time

if TYPE_CHECKING:
    from dawnline.actions.settings.alerts import AlertView


class AlertState(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    GIVEN_UP = "given_up"


def list_alerts(
    typer_context: Context,
    workflow: Annotated[str | None, Option("--workflow", metavar="NAME", help="Only this workflow's alerts.")] = None,
    state: Annotated[
        list[AlertState] | None, Option("--state", metavar="S", help="Filter by state: pending, sent or given_up.")
    ] = None,
    limit: Annotated[int, Option(min=1, max=1000, metavar="N", help="Show the newest N.")] = 50,
    full: Annotated[bool, Option("--full", help="Also print each message's text.")] = False,
    space: SpaceName = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List the alerts that were sent, are pending or were given up, and why."""
    if typer_context.invoked_subcommand:
        typer_context.default_map = {"test": {"workflow": workflow, "space": space, "server": server, "json": json}}
        return
    context = CliContext(server, json)
    states = [each.value for each in state or ()]
    space = space or context.space
    alerts, has_more = fetch_page(context, ALERTS, space=space, workflow=workflow, state=states, limit=limit)
    if full and alerts and not json:
        say("\n\n".join(map(_full_text, alerts[::-1])))
    else:
        if_empty = "There are no such alerts." if workflow or state else "No alert has been raised."
        print_list(context, ALERTS, alerts[::-1], if_empty=if_empty)
    if has_more:
        warn("There may be older alerts; see --limit.")


def try_alerts(
    context: CliContext,
    workflow: Annotated[str | None, Argument(metavar="[WORKFLOW]", help="Test only this workflow's rules.")] = None,
    channel: Annotated[
        str | None, Option("--channel", metavar="NAME", help="Only this channel, such as ONCALL_URL.")
    ] = None,
    space: SpaceName = None,
) -> None:
    """Send a test message to each address in the applied alert rules."""
    trial = {"space": space or context.space, "workflow": workflow, "channel": channel}
    results = context.client.post("/alerts/test", trial, repeatable=False)
    if not results:
        raise InputError('there are no rules to test; add "alerts" to dawnline.yaml or to a workflow, and apply it')
    if context.json:
        print_json(results)
    else:
        rows = (
            (each["channel"], ",".join(each["on"]), "sent" if each["sent"] else "failed", each["error"])
            for each in results
        )
        print_table(("CHANNEL", "ON", "STATE", "WHY"), rows)
    if not all(each["sent"] for each in results):
        raise Exit(FAILED)


def _full_text(alert: "AlertView") -> str:
    heading = f"{alert.id}  {short_time(alert.created)}  {alert.channel}  {alert.state}  {delivery_note(alert)}"
    return f"{heading.rstrip()}\n{alert.title}\n{alert.text}"


GROUP = CommandGroup(
    "alerts", "List the alerts and their delivery state, or send a test.", {"test": try_alerts}, list_alerts
)
