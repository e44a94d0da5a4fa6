"""`dawnline secret`: the encrypted store of passwords and tokens."""

import sys
from getpass import getpass
from typing import Annotated

from typer import Argument, Option, Typer

from dawnline.cli.common.command import Command
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import Record, print_json, print_table, say, short_time
from dawnline.errors import InputError

VERBS = ("set", "list", "remove")

app = Typer(name="secret", help="Store, list and remove passwords and other secrets.", rich_markup_mode=None)

_Name = Annotated[str, Argument(metavar="NAME", show_default=False)]
_Space = Annotated[str | None, Option("--space", metavar="NAME", help="By default, the project's.")]
_READ_BYTES = 2**17


@app.command("set", cls=Command)
def set_secret(
    name: _Name,
    given: Annotated[list[str] | None, Argument(hidden=True, metavar=" ")] = None,
    space: _Space = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Store a value for the `*_env` keys that name NAME. It is asked for, or read from standard input."""
    if given or "=" in name:  # The parser's own refusal would repeat it.
        raise InputError("a value among the arguments stays in the shell's history; give the name alone, or pipe it in")
    context = CliContext(server)
    stored = context.client.post(
        "/secrets", {"space": space or context.space, "name": name, "value": _read_value(name)}
    )
    if json:
        print_json(stored)
    else:
        say(f"Stored {name} for the space {stored['space']}.")


@app.command("list", cls=Command)
def list_secrets(space: _Space = None, server: Server = None, json: Json = False) -> None:
    """List the secrets by name. Their values are never shown."""
    context = CliContext(server)
    found = context.client.get("/secrets", space=space or context.space)
    if json:
        print_json(found)
    else:
        rows = ((each["name"], short_time(each["updated"]), _note(each)) for each in found)
        print_table(("NAME", "UPDATED (UTC)", "NOTE"), rows)


@app.command(cls=Command)
def remove(name: _Name, space: _Space = None, server: Server = None, json: Json = False) -> None:
    """Remove a secret."""
    context = CliContext(server)
    removed = context.client.post("/secrets/remove", {"space": space or context.space, "name": name}, repeatable=False)
    if json:
        print_json(removed)
    else:
        say(f"Removed {name}.")


def _read_value(name: str) -> str:
    if sys.stdin.isatty():
        try:
            return getpass(f"Value of {name}: ")
        except EOFError:
            return ""
    try:
        return sys.stdin.buffer.read(_READ_BYTES).decode().removesuffix("\n").removesuffix("\r")
    except UnicodeDecodeError:
        raise InputError("the value is not UTF-8; give it in that encoding") from None


def _note(secret: Record) -> str:
    return "" if secret["readable"] else "stored with another key than this server's"
