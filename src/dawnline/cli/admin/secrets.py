"""`dawnline secret`: the encrypted store of passwords and tokens."""

import sys
from getpass import getpass
from typing import Annotated

from typer import Argument

from dawnline.cli.common.command import CommandGroup
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_and_print
from dawnline.cli.common.options import SpaceName
from dawnline.cli.common.prompts import ExtraArguments
from dawnline.errors import InputError
from dawnline.server.lists.admin import SECRETS

_Name = Annotated[str, Argument(metavar="NAME", help="The secret's name.")]
_READ_BYTES = 2**17


def set_secret(context: CliContext, name: _Name, given: ExtraArguments = None, space: SpaceName = None) -> None:
    """Store a secret, for the `*_env` keys that name it.

    The value is asked for, or read from standard input.
    """
    if given or "=" in name:  # The parser's own error would print the secret.
        raise InputError("a value among the arguments stays in the shell's history; give the name alone, or pipe it in")
    stored = context.client.post(
        "/secrets", {"space": space or context.space, "name": name, "value": _read_value(name)}
    )
    context.print_result(stored, f"Stored {name} for the space {stored['space']}.")


def list_secrets(context: CliContext, space: SpaceName = None) -> None:
    """List the secrets by name. Their values are never shown."""
    fetch_and_print(context, SECRETS, space=space or context.space)


def remove(context: CliContext, name: _Name, space: SpaceName = None) -> None:
    """Remove a secret."""
    removed = context.client.post("/secrets/remove", {"space": space or context.space, "name": name}, repeatable=False)
    context.print_result(removed, f"Removed {name}.")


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


GROUP = CommandGroup(
    "secret",
    "Store, list and remove passwords and other secrets.",
    {"set": set_secret, "list": list_secrets, "remove": remove},
)
