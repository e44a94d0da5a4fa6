"""`dawnline grant`: rights on one folder, workflow, dataset, transform or stream."""

from typing import Annotated

from typer import Argument, Typer

from dawnline.cli.common.command import Command
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server, SpaceName
from dawnline.cli.common.output import print_json, print_table, tell

VERBS = ("add", "list", "remove")

app = Typer(
    name="grant", help="Give rights on a folder, workflow, dataset, transform or stream.", rich_markup_mode=None
)

_User = Annotated[str, Argument(metavar="USER")]
_Kind = Annotated[str, Argument(metavar="folder|workflow|dataset|transform|stream")]
_Name = Annotated[str, Argument(metavar="NAME")]


@app.command(cls=Command)
def add(
    user: _User,
    level: Annotated[str, Argument(metavar="owner|user|viewer")],
    kind: _Kind,
    name: _Name,
    space: SpaceName = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Make a user an owner, user or viewer of one thing. A folder goes by its path, such as workflows/sales."""
    context = CliContext(server)
    request = {"space": space or context.space, "user": user, "kind": kind, "name": name, "level": level}
    tell(context.client.post("/grants", request), f"{user} is now {level} of the {kind} {name}.", json=json)


@app.command("list", cls=Command)
def list_grants(space: SpaceName = None, server: Server = None, json: Json = False) -> None:
    """List a space's grants."""
    context = CliContext(server)
    found = context.client.get("/grants", space=space or context.space)
    if json:
        print_json(found)
    else:
        keys = ("user", "level", "kind", "name")
        print_table([key.upper() for key in keys], ([each[key] for key in keys] for each in found))


@app.command(cls=Command)
def remove(
    user: _User, kind: _Kind, name: _Name, space: SpaceName = None, server: Server = None, json: Json = False
) -> None:
    """Take a grant away."""
    context = CliContext(server)
    request = {"space": space or context.space, "user": user, "kind": kind, "name": name}
    tell(context.client.post("/grants", request, repeatable=False), f"Removed {user}'s grant on {name}.", json=json)
