"""`dawnline space`: spaces, their live limits and their members."""

from typing import Annotated

from typer import Argument, Option, Typer

from dawnline.cli.common.command import Command
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server, listed
from dawnline.cli.common.output import Record, print_json, print_table, say
from dawnline.errors import InputError

VERBS = ("list", "set", "members")

app = Typer(name="space", help="See spaces, and change their priority and limits.", rich_markup_mode=None)

_Name = Annotated[str | None, Argument(metavar="[SPACE]")]
_KEYS = ("priority", "tasks", "instances")


@app.command("list", cls=Command)
def list_spaces(server: Server = None, json: Json = False) -> None:
    """List the spaces, with the priority and limits in effect."""
    found = CliContext(server).client.get("/spaces")
    if json:
        print_json(found)
    else:
        _show(found)


@app.command("set", cls=Command)
def set_space(
    name: _Name = None,
    priority: Annotated[int | None, Option(metavar="N", help="Lower goes first, among spaces.")] = None,
    tasks: Annotated[str | None, Option(metavar="N|unlimited", help="Tasks that run at once.")] = None,
    instances: Annotated[str | None, Option(metavar="N|unlimited", help="Instances with a task running.")] = None,
    reset: Annotated[list[str] | None, Option(metavar="KEY", help="Go back to dawnline.yaml for one of these.")] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Change a priority or limit at once. It outlasts `apply`, until it is reset."""
    context = CliContext(server)
    values = {"priority": priority, "tasks": _limit("--tasks", tasks), "instances": _limit("--instances", instances)}
    space = context.client.post("/spaces", {"space": name or context.space, **values, "reset": listed(reset)})
    if json:
        print_json(space)
    else:
        _show([space])


@app.command(cls=Command)
def members(name: _Name = None, server: Server = None, json: Json = False) -> None:
    """List who has a role in a space. `dawnline user role` changes that."""
    context = CliContext(server)
    found = context.client.get("/members", space=name or context.space)
    if json:
        print_json(found)
    else:
        print_table(("USER", "ROLE"), ((each["user"], each["role"]) for each in found))


def _limit(option: str, text: str | None) -> str | None:
    if text not in (None, "unlimited") and not (text and text.isdecimal() and text.strip("0")):
        raise InputError(f'{option} takes a number from 1 up or "unlimited"; to hold work, use `dawnline freeze`')
    return text


def _show(spaces: list[Record]) -> None:
    rows = (
        (each["name"], *(_value(each, key) for key in _KEYS), each["timezone"], each["role"], each["description"])
        for each in spaces
    )
    print_table(("SPACE", "PRIORITY", "TASKS", "INSTANCES", "TIME ZONE", "YOUR ROLE", ""), rows)
    if any(each["live"] for each in spaces):
        say("* Set on the server. It holds over dawnline.yaml until `dawnline space set --reset KEY`.")


def _value(space: Record, key: str) -> str:
    return f"{'unlimited' if space[key] is None else space[key]}{'*' if key in space['live'] else ''}"
