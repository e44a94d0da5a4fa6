"""`dawnline connections`: listing and testing a space's connections."""

from typing import Annotated, Any

from typer import Argument, Context, Exit

from dawnline.cli.common.command import CommandGroup
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.engine_environment import engine_in_use
from dawnline.cli.common.lists import print_list, with_attributes
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import FAILED, Record, print_json, print_table
from dawnline.project.root import SPACE_FILE
from dawnline.server.lists.admin import CONNECTIONS


def _list_by_default(context: Context, server: Server = None, json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_connections(CliContext(server, json))
    else:  # Treat these options as if they came after the subcommand.
        context.default_map = {context.invoked_subcommand: {"server": server, "json": json}}


def list_connections(context: CliContext) -> None:
    """List the connections, and where their passwords come from."""
    print_list(context, CONNECTIONS, with_attributes(post_with_settings(context, CONNECTIONS.path, {})))


def try_connections(
    context: CliContext,
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Only these connections.")] = None,
) -> None:
    """Test connections from the server's machine. The exit status is 1 if any fails."""
    results = post_with_settings(context, "/connections/test", {"names": names})
    if context.json:
        print_json(results)
    else:
        rows = ((each["name"], "success" if each["ok"] else "failed", each["message"]) for each in results)
        print_table(("NAME", "STATE", "ANSWER"), rows)
    if not all(each["ok"] for each in results):
        raise Exit(FAILED)


def post_with_settings(context: CliContext, path: str, request: Record) -> Any:
    """Also sends the project's dawnline.yaml to a local engine, so that connections can be tested before `apply`."""
    settings = None if context.server or not context.in_project else _written_settings(context)
    # Like a task, the request may need a variable that the caller has only just exported.
    with engine_in_use(context, starts_work=settings is not None):
        return context.client.post(path, {**request, "space": context.space, "settings": settings}, repeatable=False)


def _written_settings(context: CliContext) -> Record | None:
    if b"://" not in (context.root / SPACE_FILE).read_bytes():  # No URLs, so skip the slow load.
        return None
    from dawnline.project.load.file_sources import FolderSource
    from dawnline.project.load.loader import Loader
    from dawnline.project.problems import ProjectError

    loader = Loader(FolderSource(context.root))
    space = loader.space.space
    if loader.problems:
        raise ProjectError(loader.problems)
    return space.model_dump(mode="json", by_alias=True)


GROUP = CommandGroup(
    "connections",
    "List or test the connections to databases.",
    {"list": list_connections, "test": try_connections},
    _list_by_default,
)
