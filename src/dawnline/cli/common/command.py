"""The behaviour that all commands share: parsing arguments, formatting help and exiting early."""

import inspect
import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache, wraps
from typing import Any, NamedTuple, NoReturn

import typer
from typer.core import TyperCommand

from dawnline.cli.common.output import print_json, warn
from dawnline.errors import InputError

INTERRUPTED = 128 + signal.SIGINT


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuses a repeated option. The parser would silently drop A from `--date A --date B`."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for param, times in Counter(given).items():
            if times > 1 and not (param.multiple or getattr(param, "is_flag", False)):
                raise InputError(f"{param.opts[0]} is given {times} times; it takes one value")
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (param for param in self.params if param.param_type_name == "argument")
        return ["[OPTIONS]", *map(argument_name, arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Lists the arguments without the Python types that Typer would add."""
        visible = [param for param in self.get_params(ctx) if not getattr(param, "hidden", False)]
        arguments = [param for param in visible if param.param_type_name == "argument"]
        if arguments:
            with formatter.section("Arguments"):
                formatter.write_dl([(argument_name(each), getattr(each, "help", "")) for each in arguments])
        with formatter.section("Options"):
            formatter.write_dl([each.get_help_record(ctx) for each in visible if each not in arguments])

    def invoke(self, ctx: Any) -> Any:
        """Handles Ctrl-C and a closed pipe. Typer would catch them before `main`, and report the pipe as a failure."""
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, typer.Abort) as interruption:
            if sys.stderr.isatty():
                warn("")  # Start a new line after the terminal's ^C.
            exit_with_error(str(interruption) or "Interrupted.", INTERRUPTED)
        except BrokenPipeError:
            os._exit(128 + signal.SIGPIPE)  # The reader has closed the pipe, as `| head` does.


class SqlCommand(Command):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A query that starts with a `--` comment is not an option."""
        return super().parse_args(ctx, [f" {arg}" if re.match(r"--.*\n", arg) else arg for arg in args])


class CommandGroup(NamedTuple):
    """A command with subcommands, such as `dawnline user`."""

    name: str
    help: str
    commands: Mapping[str, Callable[..., None]]
    callback: Callable[..., None] | None = None
    """Runs before a subcommand, or alone if none is named."""

    def build(self) -> typer.Typer:
        app = typer.Typer(name=self.name, help=self.help, rich_markup_mode=None)
        if self.callback:
            app.callback(invoke_without_command=True)(self.callback)
        for name, command in self.commands.items():
            app.command(name, cls=Command)(flatten_options(command))
        return app


def argument_name(argument: Any) -> str:
    return str(argument.metavar or argument.name.upper())


def summary_of(command: Any) -> str:
    return str(command.help).partition("\n")[0]


@cache
def _parameters(option_group: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(option_group).parameters


def flatten_options(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a group of options as one dataclass. Typer sees the dataclass's fields as parameters."""
    own = inspect.signature(command).parameters
    groups = {name: _parameters(own[name].annotation) for name in own if is_dataclass(own[name].annotation)}
    flat = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in sorted(own, key=lambda name: name == "context")  # The help lists --server and --json last.
        for member in (groups[name].values() if name in groups else [own[name]])
    ]

    @wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = own[name].annotation(**{field: values.pop(field) for field in group})
        command(**values)

    vars(call)["__signature__"] = inspect.Signature(flat)
    call.__annotations__ = {each.name: each.annotation for each in flat}
    return call


def exit_with_error(message: str, status: int) -> NoReturn:
    if "--json" in sys.argv:
        print_json({"error": message})
    warn(message)
    sys.exit(status)
