"""`dawnline connections`: listing a space's connections, and trying them."""

from typing import Annotated, Any

from typer import Argument, Context, Exit, Typer

from dawnline.cli.common.command import Command
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.engine_environment import engine_in_use
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import FAILED, Record, print_json, print_table
from dawnline.project.root import SPACE_FILE

VERBS = ("list", "test")

app = Typer(name="connections", help="List the connections to databases, or test them.", rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def _by_itself(context: Context, server: Server = None, json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_connections(server, json)
    else:  # These count as if they came after the verb.
        context.default_map = {context.invoked_subcommand: {"server": server, "json": json}}


@app.command("list", cls=Command)
def list_connections(server: Server = None, json: Json = False) -> None:
    """List the connections, and where their passwords come from."""
    found = ask_in_space(CliContext(server), "/connections/list", {})
    if json:
        print_json(found)
        return
    rows = (
        (
            each["name"] + " (default)" * each["default"],
            each["kind"],
            each["url"],
            each["limit"],
            each["password_env"] and f"{each['password_env']} ({each['password']})",
        )
        for each in found
    )
    print_table(("NAME", "KIND", "URL", "LIMIT", "PASSWORD"), rows)


@app.command("test", cls=Command)
def try_connections(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...")] = None, server: Server = None, json: Json = False
) -> None:
    """Open some connections, or all, from the server's machine. The exit status is 1 if any fails."""
    results = ask_in_space(CliContext(server), "/connections/test", {"names": names})
    if json:
        print_json(results)
    else:
        rows = ((each["name"], "success" if each["ok"] else "failed", each["message"]) for each in results)
        print_table(("NAME", "STATE", "ANSWER"), rows)
    if not all(each["ok"] for each in results):
        raise Exit(FAILED)


def ask_in_space(context: CliContext, path: str, request: Record) -> Any:
    """A project's own engine uses the connections as its file has them, so that they can be tried before `apply`."""
    settings = None if context.server or not context.in_project else _written_settings(context)
    # Like a task, it may need a variable that the caller has only just exported.
    with engine_in_use(context, starts_work=settings is not None):
        return context.client.post(path, {**request, "space": context.space, "settings": settings}, repeatable=False)


def _written_settings(context: CliContext) -> Record | None:
    if b"://" not in (context.root / SPACE_FILE).read_bytes():  # Loading it would take as long as the rest.
        return None
    from dawnline.project.load.file_sources import FolderSource
    from dawnline.project.load.loader import Loader
    from dawnline.project.problems import ProjectError

    loader = Loader(FolderSource(context.root))
    space = loader.space.space
    if loader.problems:
        raise ProjectError(loader.problems)
    return space.model_dump(mode="json", by_alias=True)
