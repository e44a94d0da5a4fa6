"""What all commands do alike: how they read their arguments, show their help and end early."""

import inspect
import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, NoReturn

import typer
from typer.core import TyperCommand

from dawnline.cli.common.output import print_json, warn
from dawnline.errors import InputError

INTERRUPTED = 128 + signal.SIGINT


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser keeps the last of an option's values, so `--date A --date B` would quietly leave out A."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for param, times in Counter(given).items():
            if times > 1 and not (param.multiple or getattr(param, "is_flag", False)):
                raise InputError(f"{param.opts[0]} is given {times} times; it takes one value")
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (param for param in self.params if param.param_type_name == "argument")
        return ["[OPTIONS]", *(param.metavar or str(param.name).upper() for param in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """The usage line has the arguments, which Typer would list again with their Python types."""
        options = (param for param in self.get_params(ctx) if param.param_type_name == "option")
        with formatter.section("Options"):
            formatter.write_dl([record for option in options if (record := option.get_help_record(ctx))])

    def invoke(self, ctx: Any) -> Any:
        """Typer would take these before `main` saw them, and call a closed pipe a failure of the work."""
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, typer.Abort) as interruption:
            if sys.stderr.isatty():
                warn("")  # Leave the line on which the terminal echoed ^C.
            give_up(str(interruption) or "Interrupted.", INTERRUPTED)
        except BrokenPipeError:
            os._exit(128 + signal.SIGPIPE)  # The reader has all that it wants, as after `| head`.


class SqlCommand(Command):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A query that opens with a comment is not an option."""
        return super().parse_args(ctx, [f" {arg}" if re.match(r"--.*\n", arg) else arg for arg in args])


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a parameter that is a dataclass stand for a group of options. Typer sees the fields in its place."""
    own = inspect.signature(command).parameters
    groups = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    flat = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, each in own.items()
        for member in (inspect.signature(each.annotation).parameters.values() if name in groups else [each])
    ]

    @wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = own[name].annotation(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    vars(call)["__signature__"] = inspect.Signature(flat)
    call.__annotations__ = {each.name: each.annotation for each in flat}
    return call


def give_up(message: str, status: int) -> NoReturn:
    if "--json" in sys.argv:
        print_json({"error": message})
    warn(message)
    sys.exit(status)
