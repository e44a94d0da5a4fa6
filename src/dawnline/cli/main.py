"""The `dawnline` command. Modules import slow dependencies inside their commands, so that start-up stays fast."""

import io
import os
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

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
from dawnline.cli.admin.server import openapi, serve, stop
from dawnline.cli.common.command import Command, CommandGroup, SqlCommand, exit_with_error, flatten_options, summary_of
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import REFUSED, print_result, say
from dawnline.cli.project import apply, excel, files, freeze, lifecycle, lineage, pull, simulate, versions, workflows
from dawnline.cli.runs import forecast, history, kill, logs, operations, report, rerun, show, sql, start, why
from dawnline.errors import InputError, UnavailableError

_Entry = Callable[..., None] | CommandGroup

# The sections of `dawnline --help` and of the reference, in order.
SECTIONS: dict[str, list[_Entry]] = {
    "Get started": [files.init, demo.demo],
    "Write and check a project": [files.check, files.schema, excel.IMPORT, excel.EXPORT],
    "Preview a project": [files.slots, files.render, files.labels, simulate.simulate],
    "Publish": [apply.apply, pull.pull, lifecycle.online, lifecycle.offline, lifecycle.rollback],
    "Inspect workflows": [workflows.workflows, versions.versions, versions.diff, versions.history, versions.plan],
    "Start work": [start.run, start.backfill, operations.follow],
    "Watch work": [history.instances, show.show, logs.logs, why.why, forecast.forecast, alerts.GROUP],
    "Search the history": [history.runs, history.attempts, operations.operations, operations.backfills, report.GROUP],
    "Fix failures": [rerun.rerun, rerun.resume, start.repair, rerun.mark_success],
    "Hold or stop work": [operations.pause, kill.kill, kill.delete, freeze.freeze, freeze.unfreeze, lifecycle.timer],
    "Data and streams": [sql.sql, connections.GROUP, secrets.GROUP, lineage.datasets, lineage.lineage, streams.GROUP],
    "Run servers and workers": [serve, stop, cluster.servers, cluster.worker, cluster.workers, openapi],
    "Maintain a server": [backups.backup, backups.restore, purge.purge, audit.audit],
    "Manage access": [login.login, login.logout, login.whoami, users.GROUP, spaces.GROUP, grants.GROUP, tokens.GROUP],
}


def command_name(entry: _Entry) -> str:
    return entry.name if isinstance(entry, CommandGroup) else entry.__name__.replace("_", "-")


_COMMANDS = {command_name(entry): entry for entries in SECTIONS.values() for entry in entries}


class _SectionedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _COMMANDS))
        for title, entries in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), summary_of(self.commands[name])) for name in map(command_name, entries)]
                )


def build_app(command: str = "") -> typer.Typer:
    """If `command` is known, builds only that command: building all of them takes a tenth of a command's time."""
    app = typer.Typer(
        name="dawnline",
        cls=_SectionedHelp,
        callback=_read_global_options,
        invoke_without_command=True,
        help="A scheduler for data warehouses.\n\nExit status: 0 done, 1 the work failed, 2 the request was refused.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for entry in [_COMMANDS[command]] if command in _COMMANDS else _COMMANDS.values():
        if isinstance(entry, CommandGroup):
            app.add_typer(entry.build())
        else:
            app.command(cls=SqlCommand if entry is sql.sql else Command)(flatten_options(entry))
    return app


def _read_global_options(
    context: typer.Context,
    server: Server = None,
    json: Json = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print_result({"version": __version__}, f"dawnline {__version__}", json=json)
    elif name := context.invoked_subcommand:
        # Treat these options as if they came after the command.
        options, entry = {"json": json}, _COMMANDS[name]
        subcommands = entry.commands if isinstance(entry, CommandGroup) else {}
        context.default_map = {name: {**options, **dict.fromkeys(subcommands, options)}}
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
    app = build_app(*sys.argv[1:2])
    try:
        _check_encoding(sys.argv[1:])
        sys.exit(app(standalone_mode=False))
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        message = error.format_message().replace("Value error, ", "")
        exit_with_error(f"{message}\nSee `{context.command_path if context else 'dawnline'} --help`.", REFUSED)
    except (InputError, UnavailableError, OSError) as error:
        exit_with_error(str(error), REFUSED)


def _check_encoding(arguments: list[str]) -> None:
    for argument in arguments:
        if re.search("[\ud800-\udfff]", argument):  # Python decodes invalid bytes to surrogates.
            shown = os.fsencode(argument).decode(errors="backslashreplace")
            raise InputError(f'the argument "{shown}" is not UTF-8; write it in that encoding')
