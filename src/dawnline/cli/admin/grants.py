"""`dawnline grant`: rights on one folder, workflow, dataset, transform or stream."""

from typing import Annotated

from typer import Argument

from dawnline.cli.common.command import CommandGroup
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_and_print
from dawnline.cli.common.options import SpaceName
from dawnline.server.lists.admin import GRANTS

_User = Annotated[str, Argument(metavar="USER", help="The user's name.")]
_Kind = Annotated[str, Argument(metavar="folder|workflow|dataset|transform|stream", help="The kind of NAME.")]
_Name = Annotated[str, Argument(metavar="NAME", help="Its name, or a folder's path such as workflows/sales.")]


def add(
    context: CliContext,
    user: _User,
    level: Annotated[str, Argument(metavar="owner|user|viewer", help="The level of the grant.")],
    kind: _Kind,
    name: _Name,
    space: SpaceName = None,
) -> None:
    """Make a user an owner, user or viewer of a folder or file."""
    request = {"space": space or context.space, "user": user, "kind": kind, "name": name, "level": level}
    context.print_result(context.client.post("/grants", request), f"{user} is now {level} of the {kind} {name}.")


def list_grants(context: CliContext, space: SpaceName = None) -> None:
    """List a space's grants."""
    fetch_and_print(context, GRANTS, space=space or context.space)


def remove(context: CliContext, user: _User, kind: _Kind, name: _Name, space: SpaceName = None) -> None:
    """Remove a grant."""
    request = {"space": space or context.space, "user": user, "kind": kind, "name": name}
    context.print_result(
        context.client.post("/grants", request, repeatable=False), f"Removed {user}'s grant on {name}."
    )


GROUP = CommandGroup(
    "grant", "Give rights on a folder, workflow or other file.", {"add": add, "list": list_grants, "remove": remove}
)
