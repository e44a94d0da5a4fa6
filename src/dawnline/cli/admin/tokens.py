"""`dawnline token`: the tokens of users, workers and triggers."""

from typing import Annotated
from urllib.parse import quote

from typer import Argument, Option, Typer

from dawnline.cli.common.command import Command
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server, listed
from dawnline.cli.common.output import print_json, print_table, say, short_time, warn

VERBS = ("create", "list", "revoke")

app = Typer(name="token", help="Make, list and revoke API tokens.", rich_markup_mode=None)

_Name = Annotated[str, Argument(metavar="NAME", show_default=False)]


@app.command(cls=Command)
def create(
    name: _Name,
    queue: Annotated[list[str] | None, Option("--queue", metavar="NAME", help="A queue that it may serve.")] = None,
    trigger: Annotated[str | None, Option(metavar="WORKFLOW", help="The workflow that it may start.")] = None,
    metrics: Annotated[bool, Option("--metrics", help="It may read /metrics, and nothing else.")] = False,
    user: Annotated[str | None, Option(metavar="NAME", help="The user whose rights it has, if not you.")] = None,
    expires: Annotated[str | None, Option(metavar="DURATION", help="How long it lasts, such as 30d.")] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Print a new token with your rights.

    With --queue it lets a worker serve some queues, with --trigger a caller start one workflow, and nothing else.
    """
    context = CliContext(server)
    request = {"name": name, "queues": listed(queue), "trigger": trigger, "metrics": metrics, "space": context.space}
    made = context.client.post("/tokens", request | {"user": user, "expires_in": expires}, repeatable=False)
    if json:
        print_json(made)
    else:
        say(made["token"])
        use = f"Give it to {'workers' if queue else 'commands'} as DAWNLINE_TOKEN"
        if trigger:
            use = f"Send it as `Authorization: Bearer TOKEN` with POST /api/v1/triggers/{quote(made['trigger'])}"
        if metrics:
            use = "Give it to Prometheus as the bearer token for GET /metrics"
        warn(f"{use}. It is not shown again.")


@app.command("list", cls=Command)
def list_tokens(server: Server = None, json: Json = False) -> None:
    """List the tokens by name."""
    found = CliContext(server).client.get("/tokens")
    if json:
        print_json(found)
    else:
        rows = (
            (
                each["name"],
                each["role"],
                each["user"] or each["trigger"] or ", ".join(each["queues"]),
                each["created_by"],
                *(short_time(each[key]) for key in ("created", "expires", "used")),
            )
            for each in found
        )
        print_table(("NAME", "ROLE", "FOR", "MADE BY", "CREATED (UTC)", "EXPIRES", "LAST USED"), rows)


@app.command(cls=Command)
def revoke(name: _Name, server: Server = None, json: Json = False) -> None:
    """End a token. Workers that use it stop their tasks, and exit."""
    revoked = CliContext(server).client.post("/tokens/revoke", {"name": name})
    if json:
        print_json(revoked)
    else:
        say(f"Revoked {name}.")
