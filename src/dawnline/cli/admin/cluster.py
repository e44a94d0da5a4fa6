"""Commands for more than one machine: running a worker, and listing workers and servers."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dawnline.cli.common.context import CliContext, home_folder, server_token, server_urls
from dawnline.cli.common.lists import fetch_rows, print_columns, print_list, with_attributes
from dawnline.cli.common.output import count, print_json, say, warn
from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.model.dates.parsing import parse_duration
from dawnline.server.lists.admin import QUEUE_COLUMNS, SERVERS, WORKER_COLUMNS
from dawnline.server.process.address import find_address

if TYPE_CHECKING:
    from dawnline.actions.admin.cluster import WorkerOverview

_PATIENCE_SECONDS = (1, 86400)


def worker(
    context: CliContext,
    queue: Annotated[str, Option(metavar="NAME", help="The queue to serve.")] = "default",
    slots: Annotated[
        int | None, Option(min=1, max=4096, metavar="N", help="Concurrent tasks. Default: DAWNLINE_WORKERS, or 8.")
    ] = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Its name. Default: the host name.")] = None,
    patience: Annotated[str, Option(metavar="DURATION", help="How long tasks keep running without a server.")] = "15m",
) -> None:
    """Run a queue's tasks on this machine, in the current folder.

    It needs the servers' DAWNLINE_BROKER_URL, and a token from `dawnline token create` in DAWNLINE_TOKEN. Ctrl-C or
    SIGTERM lets its tasks finish first; a second one kills them.
    """
    from dawnline.execution.executors.broker import broker_url
    from dawnline.model.fields import check_name
    from dawnline.server.process.settings import keeping_log, read_settings

    settings, seconds = read_settings(), parse_duration(patience)
    if not _PATIENCE_SECONDS[0] <= seconds <= _PATIENCE_SECONDS[1]:
        raise InputError(f"--patience is {patience}; give from 1s to 1d")
    if not settings.broker_url:
        raise InputError("set DAWNLINE_BROKER_URL to the servers' broker, such as redis://host:6379/0")
    broker, (urls, token) = broker_url(settings.broker_url), _servers(context)
    from dawnline.execution.worker.startup import WorkerOptions, work  # `broker_url` checked the extra.

    name, slots = check_name(name or os.uname().nodename), slots or settings.workers

    def announce() -> None:
        context.print_result(
            {"name": name, "queue": queue, "slots": slots},
            f'Worker {name} is serving the queue "{queue}", with {count(slots, "slot")}, in {Path.cwd()}',
        )

    home = Home(home_folder(os.environ.get("DAWNLINE_HOME") or ".dawnline"))
    with keeping_log(settings):
        work(home, WorkerOptions(name, check_name(queue), slots, seconds, urls, token, broker), announce)


def _servers(context: CliContext) -> tuple[list[str], str]:
    """Returns the servers' URLs and the token. The default is the project's running server."""
    if context.server:
        return server_urls(context.server), server_token()
    address = find_address(context.home) if context.in_project else None
    if address is None or not address.timer:
        raise InputError("name the server with --server or DAWNLINE_SERVER; give several with commas")
    return [address.url], server_token() if os.environ.get("DAWNLINE_TOKEN") else context.locate().token


def workers(
    context: CliContext,
    forget: Annotated[
        str | None, Option(metavar="NAME", help="End the tasks of a silent worker now. Its machine must be off.")
    ] = None,
) -> None:
    """List the queues, their waiting tasks and their workers."""
    client = context.client
    answer = client.get("/workers") if forget is None else client.post("/workers/forget", {"name": forget})
    if context.json:
        print_json(answer)
        return
    overview: WorkerOverview = with_attributes(answer)
    print_columns(context, QUEUE_COLUMNS, overview.queues)
    if overview.workers:
        say()
        print_columns(context, WORKER_COLUMNS, overview.workers)
    if overview.broker_problem:
        warn(f"No task reaches a worker: {overview.broker_problem}")


def servers(
    context: CliContext,
    forget: Annotated[str | None, Option(metavar="ID", help="Remove a server that is permanently gone.")] = None,
) -> None:
    """List the servers that share the PostgreSQL database."""
    if forget is None:
        found = fetch_rows(context, SERVERS)
    else:
        found = with_attributes(context.client.post("/servers/forget", {"id": forget}))
    if_empty = "No server shares this state; that needs PostgreSQL, by DAWNLINE_DATABASE_URL."
    print_list(context, SERVERS, found, if_empty=if_empty)
