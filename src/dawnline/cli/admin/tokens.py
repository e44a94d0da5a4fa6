"""`dawnline token`: the tokens of users, workers and triggers."""

from typing import Annotated
from urllib.parse import quote

from typer import Argument, Option

from dawnline.cli.common.command import CommandGroup
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_and_print
from dawnline.cli.common.options import listed
from dawnline.cli.common.output import print_json, say, warn
from dawnline.server.lists.admin import TOKENS

_Name = Annotated[str, Argument(metavar="NAME", help="The token's name.")]


def create(
    context: CliContext,
    name: _Name,
    queue: Annotated[list[str] | None, Option("--queue", metavar="NAME", help="For workers of this queue.")] = None,
    trigger: Annotated[str | None, Option(metavar="WORKFLOW", help="Only for starting this workflow.")] = None,
    metrics: Annotated[bool, Option("--metrics", help="Only for reading /metrics.")] = False,
    user: Annotated[str | None, Option(metavar="NAME", help="With this user's rights, not yours.")] = None,
    expires: Annotated[str | None, Option(metavar="DURATION", help="Expire after this long, such as 30d.")] = None,
) -> None:
    """Create a token and print it.

    By default it has your rights. With --queue, --trigger or --metrics it has only that purpose.
    """
    request = {"name": name, "queues": listed(queue), "trigger": trigger, "metrics": metrics, "space": context.space}
    made = context.client.post("/tokens", request | {"user": user, "expires_in": expires}, repeatable=False)
    if context.json:
        print_json(made)
    else:
        say(made["token"])
        use = f"Give it to {'workers' if queue else 'commands'} as DAWNLINE_TOKEN"
        if trigger:
            use = f"Send it as `Authorization: Bearer TOKEN` with POST /api/v1/triggers/{quote(made['trigger'])}"
        if metrics:
            use = "Give it to Prometheus as the bearer token for GET /metrics"
        warn(f"{use}. It is not shown again.")


def list_tokens(context: CliContext) -> None:
    """List the tokens by name."""
    fetch_and_print(context, TOKENS)


def revoke(context: CliContext, name: _Name) -> None:
    """Revoke a token. Workers that use it stop their tasks and exit."""
    revoked = context.client.post("/tokens/revoke", {"name": name})
    context.print_result(revoked, f"Revoked {name}.")


GROUP = CommandGroup(
    "token", "Create, list and revoke API tokens.", {"create": create, "list": list_tokens, "revoke": revoke}
)
