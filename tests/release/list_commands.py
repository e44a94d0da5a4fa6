"""A script that prints each command and option of the `dawnline` that Python finds, without naming its modules."""

import runpy
import sys
from unittest.mock import patch

import typer


def show(command, words):
    print(words)
    for parameter in command.params:
        if parameter.param_type_name == "option":
            print(*(f"{words} {spelling}" for spelling in parameter.opts + parameter.secondary_opts), sep="\n")
    for name, subcommand in getattr(command, "commands", {}).items():
        show(subcommand, f"{words} {name}")


if __name__ == "__main__":
    sys.argv[1:] = ["--help"]
    with patch.object(typer.Typer, "__call__", lambda app, **_: show(typer.main.get_command(app), "dawnline")):
        runpy.run_module("dawnline", run_name="__main__")
