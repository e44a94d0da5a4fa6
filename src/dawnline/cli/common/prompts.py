"""Asks the user for confirmations and passwords."""

import sys
from collections.abc import Callable
from getpass import getpass
from typing import Annotated

import typer
from typer import Argument

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.output import Record, can_ask, warn
from dawnline.errors import ConflictError, InputError

ExtraArguments = Annotated[list[str] | None, Argument(hidden=True, metavar=" ")]
_READ_BYTES = 2**12


def post_confirmed(
    context: CliContext,
    path: str,
    request: Record,
    describe: Callable[[Record], str],
    *,
    declined: str,
    asks: bool,
    only_if: Callable[[Record], bool] = lambda _: True,
    repeatable: bool = True,
) -> Record:
    """Asks before posting, and makes sure that the request then does what was shown.

    `describe` and `only_if` get the answer of a dry run. If that changes meanwhile, the user is asked again.
    """

    def post(**more: object) -> Record:
        answer: Record = context.client.post(path, {**request, **more}, repeatable=repeatable)
        return answer

    preview = context.client.post(path, {**request, "dry_run": True}) if asks and can_ask() else None
    if preview is None or not only_if(preview):
        return post()
    while True:
        warn(describe(preview))
        if not typer.confirm("Go on?", err=True):
            raise InputError(declined)
        try:
            return post(confirmed=preview["digest"])
        except ConflictError:
            warn("That changed while you were asked, so nothing has been done yet.")
            preview = context.client.post(path, {**request, "dry_run": True})


def refuse_extra_arguments(arguments: list[str] | None) -> None:
    if arguments:  # The parser's own error would print the secret.
        raise InputError("a password among the arguments stays in the shell's history; leave it out, or pipe it in")


def read_password(prompt: str, *, twice: bool = False) -> str:
    """Asks at a terminal, or reads a line of standard input. An argument would show in `ps` and the shell history."""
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
