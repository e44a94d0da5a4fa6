"""The `dawnline` command. Modules import what is slow inside their commands, so that `--help` is instant."""

import io
import os
import re
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from dawnline import __version__
from dawnline.cli import demo, streams
from dawnline.cli.admin import (
    alerts,
    audit,
    backups,
    cluster,
    connections,
    grants,
    login,
    purge,
    secrets,
    spaces,
    tokens,
    users,
)
from dawnline.cli.admin import server as serving
from dawnline.cli.common.command import Command, SqlCommand, give_up, with_groups
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import REFUSED, print_json, say
from dawnline.cli.project import apply, excel, files, lifecycle, lineage, simulate
from dawnline.cli.runs import forecast, history, kill, lists, logs, operations, report, rerun, show, start, why
from dawnline.errors import InputError, UnavailableError

app = typer.Typer(
    name="dawnline",
    help="A scheduler for data warehouses.\n\nExit status: 0 done, 1 the work failed, 2 the request was refused.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_COMMANDS: tuple[Callable[..., None], ...] = (
    files.init,
    demo.demo,
    files.check,
    files.slots,
    files.render,
    lineage.lineage,
    lineage.datasets,
    simulate.simulate,
    apply.apply,
    *lifecycle.COMMANDS,
    serving.serve,
    serving.stop,
    cluster.worker,
    cluster.workers,
    cluster.servers,
    backups.backup,
    backups.restore,
    purge.purge,
    start.run,
    start.backfill,
    start.repair,
    rerun.rerun,
    rerun.resume,
    rerun.mark_success,
    kill.kill,
    kill.delete,
    operations.follow,
    operations.pause,
    why.why,
    forecast.forecast,
    lists.workflows,
    lists.instances,
    history.runs,
    history.attempts,
    show.show,
    logs.logs,
    operations.operations,
    operations.backfills,
    lists.sql,
    login.login,
    login.logout,
    login.whoami,
    audit.audit,
    files.schema,
    serving.openapi,
)
_GROUPS = (streams, report, connections, secrets, tokens, users, spaces, grants)


def _name(command: Callable[..., None]) -> str:
    return command.__name__.replace("_", "-")


def _register(arguments: list[str]) -> None:
    """Only the command that is named, if one is: building them all takes a tenth of a command's time."""
    named = [command for command in _COMMANDS if [_name(command)] == arguments[:1]]
    for command in named or _COMMANDS:
        app.command(cls=SqlCommand if command is lists.sql else Command)(with_groups(command))
    if not named:
        for group in (alerts, *_GROUPS):
            app.add_typer(group.app)
        app.add_typer(excel.import_app)
        app.add_typer(excel.export_app)


@app.callback(invoke_without_command=True)
def _before_any(
    context: typer.Context,
    server: Server = None,
    json: Json = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version and json:
        print_json({"version": __version__})
    elif version:
        say(f"dawnline {__version__}")
    elif context.invoked_subcommand is not None:
        # These count as if they came after the command.
        options = {"json": json}
        is_group = context.invoked_subcommand not in map(_name, _COMMANDS)  # Or a verb would pass for an option.
        verbs = {verb: options for group in (*_GROUPS, excel) for verb in group.VERBS if is_group}
        context.default_map = {context.invoked_subcommand: {**options, **verbs}}
        if server:
            os.environ["DAWNLINE_SERVER"] = server
        return
    elif json:
        raise InputError("name a command; `dawnline --help` lists them")
    else:
        say(context.get_help())
    raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a name's characters.
    _register(sys.argv[1:])
    try:
        _check_encoding(sys.argv[1:])
        sys.exit(app(standalone_mode=False))
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        message = error.format_message().replace("Value error, ", "")
        give_up(f"{message}\nSee `{context.command_path if context else 'dawnline'} --help`.", REFUSED)
    except (InputError, UnavailableError, OSError) as error:
        give_up(str(error), REFUSED)


def _check_encoding(arguments: list[str]) -> None:
    for argument in arguments:
        if re.search("[\ud800-\udfff]", argument):  # What Python makes of other bytes.
            shown = os.fsencode(argument).decode(errors="backslashreplace")
            raise InputError(f'the argument "{shown}" is not UTF-8; write it in that encoding')
