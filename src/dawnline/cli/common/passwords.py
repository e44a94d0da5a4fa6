"""Reading a password. It is never an argument, which would stay in the shell's history and show in `ps`."""

import sys
from getpass import getpass
from typing import Annotated

from typer import Argument

from dawnline.errors import InputError

ExtraArguments = Annotated[list[str] | None, Argument(hidden=True, metavar=" ")]
_READ_BYTES = 2**12


def refuse_extra_arguments(arguments: list[str] | None) -> None:
    if arguments:  # The parser's own error would print the secret.
        raise InputError("a password among the arguments stays in the shell's history; leave it out, or pipe it in")


def read_password(prompt: str, *, twice: bool = False) -> str:
    """Asks at a terminal, or else reads one line of standard input."""
    try:
        if not sys.stdin.isatty():
            password = sys.stdin.buffer.readline(_READ_BYTES).decode().removesuffix("\n").removesuffix("\r")
        elif (password := getpass(f"{prompt}: ")) and twice and getpass("Again: ") != password:
            raise InputError("the two passwords differ; nothing has changed")
    except UnicodeDecodeError:
        raise InputError("the password is not UTF-8; give it in that encoding") from None
    except EOFError:
        password = ""
    if not password:
        raise InputError("no password was given; type it at the prompt, or pipe it in")
    return password
