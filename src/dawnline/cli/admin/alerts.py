"""`dawnline alerts`: what has been sent, and whether the addresses work."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from dawnline.cli.common.command import Command
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import FAILED, Record, print_json, print_table, say, short_time, warn
from dawnline.errors import InputError

app = Typer(name="alerts", rich_markup_mode=None)

_Space = Annotated[str | None, Option("--space", metavar="NAME", help="By default, the project's.")]


class AlertState(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    GIVEN_UP = "given_up"


@app.callback(invoke_without_command=True)
def list_alerts(
    typer_context: Context,
    workflow: Annotated[
        str | None, Option("--workflow", metavar="NAME", help="Those that its rules asked for.")
    ] = None,
    state: Annotated[list[AlertState] | None, Option("--state", metavar="S", help="pending, sent or given_up.")] = None,
    limit: Annotated[int, Option(min=1, max=1000, metavar="N", help="How many of the newest.")] = 50,
    full: Annotated[bool, Option("--full", help="With each message's text.")] = False,
    space: _Space = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List the alerts that were sent, are pending or were given up, and why."""
    if typer_context.invoked_subcommand:
        typer_context.default_map = {"test": {"workflow": workflow, "space": space, "server": server, "json": json}}
        return
    context = CliContext(server)
    states = [each.value for each in state or ()]
    page = context.client.get("/alerts", space=space or context.space, workflow=workflow, state=states, limit=limit)
    alerts = page["items"][::-1]
    if json:
        print_json(alerts)
    elif not alerts:
        say("There are no such alerts." if workflow or state else "No alert has been raised.")
    elif full:
        say("\n\n".join(map(_in_full, alerts)))
    else:
        columns = ("channel", "state", "tries", "title")
        rows = (
            (each["id"], short_time(each["created"]), *(each[key] for key in columns), _note(each)) for each in alerts
        )
        print_table(("ID", "TIME", "CHANNEL", "STATE", "TRIES", "ALERT", "WHY"), rows)
    if page["next"] is not None:
        warn("There may be older alerts; see --limit.")


@app.command("test", cls=Command)
def try_alerts(
    workflow: Annotated[str | None, Argument(metavar="[WORKFLOW]", show_default=False)] = None,
    channel: Annotated[
        str | None, Option("--channel", metavar="NAME", help="Only this one, such as ONCALL_URL.")
    ] = None,
    space: _Space = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Send a test message to each address in the rules that have been applied, or in those that hold for WORKFLOW."""
    context = CliContext(server)
    trial = {"space": space or context.space, "workflow": workflow, "channel": channel}
    results = context.client.post("/alerts/test", trial, repeatable=False)
    if not results:
        raise InputError('there are no rules to test; add "alerts" to dawnline.yaml or to a workflow, and apply it')
    if json:
        print_json(results)
    else:
        rows = (
            (each["channel"], ",".join(each["on"]), "sent" if each["sent"] else "failed", each["error"])
            for each in results
        )
        print_table(("CHANNEL", "ON", "STATE", "WHY"), rows)
    if not all(each["sent"] for each in results):
        raise Exit(FAILED)


def _note(alert: Record) -> str:
    next_try = f"next try at {short_time(alert['next_try'])}" if alert["next_try"] and alert["error"] else None
    return "; ".join(filter(None, (alert["error"], next_try)))


def _in_full(alert: Record) -> str:
    heading = f"{alert['id']}  {short_time(alert['created'])}  {alert['channel']}  {alert['state']}  {_note(alert)}"
    return f"{heading.rstrip()}\n{alert['title']}\n{alert['text']}"
