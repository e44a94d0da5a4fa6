"""`dawnline space`: spaces, their live limits and their members."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dawnline.cli.common.command import CommandGroup
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_and_print, fetch_rows, print_columns, with_attributes
from dawnline.cli.common.options import listed
from dawnline.cli.common.output import print_json, say
from dawnline.errors import InputError
from dawnline.server.lists.admin import MEMBERS, SPACES

if TYPE_CHECKING:
    from dawnline.actions.admin.spaces import SpaceView

_Name = Annotated[str | None, Argument(metavar="[SPACE]", help="Default: the project's space.")]


def list_spaces(context: CliContext) -> None:
    """List the spaces, with the priority and limits in effect."""
    found = list(fetch_rows(context, SPACES))
    if context.json:
        print_json(found)
    else:
        _print_spaces(context, found)


def set_space(
    context: CliContext,
    name: _Name = None,
    priority: Annotated[int | None, Option(metavar="N", help="Priority among spaces. Lower runs first.")] = None,
    tasks: Annotated[str | None, Option(metavar="N|unlimited", help="The limit on running tasks.")] = None,
    instances: Annotated[str | None, Option(metavar="N|unlimited", help="The limit on running instances.")] = None,
    reset: Annotated[list[str] | None, Option(metavar="KEY", help="Use dawnline.yaml's value again.")] = None,
) -> None:
    """Change a priority or limit now. It overrides `apply` until it is reset."""
    values = {"priority": priority, "tasks": _limit("--tasks", tasks), "instances": _limit("--instances", instances)}
    space = context.client.post("/spaces", {"space": name or context.space, **values, "reset": listed(reset)})
    if context.json:
        print_json(space)
    else:
        _print_spaces(context, with_attributes([space]))


def members(context: CliContext, name: _Name = None) -> None:
    """List who has a role in a space. `dawnline user role` changes that."""
    fetch_and_print(context, MEMBERS, space=name or context.space)


def _limit(option: str, text: str | None) -> str | None:
    if text not in (None, "unlimited") and not (text and text.isdecimal() and text.strip("0")):
        raise InputError(f'{option} takes a number from 1 up or "unlimited"; to hold work, use `dawnline freeze`')
    return text


def _print_spaces(context: CliContext, spaces: list["SpaceView"]) -> None:
    print_columns(context, SPACES.columns, spaces)
    if any(space.live for space in spaces):
        say("* Set on the server. It overrides dawnline.yaml until `dawnline space set --reset KEY`.")


GROUP = CommandGroup(
    "space",
    "List spaces, and change their priority and limits.",
    {"list": list_spaces, "set": set_space, "members": members},
)
