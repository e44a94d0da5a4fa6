"""Commands for more than one machine: being a worker, and listing workers and servers."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext, home_folder, server_token, server_urls
from dawnline.cli.common.options import Json, Server
from dawnline.cli.common.output import Record, count, print_json, print_table, say, warn
from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.model.dates.parsing import format_duration, parse_duration
from dawnline.server.process.address import find_address

_PATIENCE_SECONDS = (1, 86400)


def worker(
    queue: Annotated[str, Option(metavar="NAME", help="The queue to serve.")] = "default",
    slots: Annotated[
        int | None, Option(min=1, max=4096, metavar="N", help="Tasks at once; by default DAWNLINE_WORKERS, or 8.")
    ] = None,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="What to show; by default the host's.")] = None,
    patience: Annotated[str, Option(metavar="DURATION", help="How long tasks run on while no server answers.")] = "15m",
    server: Server = None,
    json: Json = False,
) -> None:
    """Run the tasks of a queue on this machine, in the current directory.

    It needs the servers' DAWNLINE_BROKER_URL, and a token from `dawnline token create` in DAWNLINE_TOKEN. Ctrl-C or
    SIGTERM lets its tasks finish first; a second one kills them.
    """
    from dawnline.execution.executors.broker import broker_url
    from dawnline.model.fields import check_name
    from dawnline.server.process.log_setup import keeping_log
    from dawnline.server.process.settings import read_settings

    settings, seconds = read_settings(), parse_duration(patience)
    if not _PATIENCE_SECONDS[0] <= seconds <= _PATIENCE_SECONDS[1]:
        raise InputError(f"--patience is {patience}; give from 1s to 1d")
    if not settings.broker_url:
        raise InputError("set DAWNLINE_BROKER_URL to the servers' broker, such as redis://host:6379/0")
    broker, (urls, token) = broker_url(settings.broker_url), _servers(server)
    from dawnline.execution.worker.startup import WorkerOptions, work  # It needs the extra, for which that has looked.

    name, slots = check_name(name or os.uname().nodename), slots or settings.workers

    def announce() -> None:
        if json:
            print_json({"name": name, "queue": queue, "slots": slots})
        else:
            say(f'Worker {name} is serving the queue "{queue}", with {count(slots, "slot")}, in {Path.cwd()}')

    home = Home(home_folder(os.environ.get("DAWNLINE_HOME") or ".dawnline"))
    with keeping_log(settings):
        work(home, WorkerOptions(name, check_name(queue), slots, seconds, urls, token, broker), announce)


def _servers(server: str | None) -> tuple[list[str], str]:
    """Within a project whose server is running, that one."""
    if server:
        return server_urls(server), server_token()
    context = CliContext()
    address = find_address(context.home) if context.in_project else None
    if address is None or not address.timer:
        raise InputError("name the server with --server or DAWNLINE_SERVER; give several with commas")
    return [address.url], server_token() if os.environ.get("DAWNLINE_TOKEN") else context.locate().token


def workers(
    forget: Annotated[
        str | None, Option(metavar="NAME", help="End the tasks of a silent worker now. Its machine must be off.")
    ] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List the queues, what waits in each, and their workers."""
    client = CliContext(server).client
    found = client.get("/workers") if forget is None else client.post("/workers/forget", {"name": forget})
    if json:
        print_json(found)
        return
    queues = (
        (each["name"] or "(the server)", each["slots"], each["running"], each["waiting"]) for each in found["queues"]
    )
    print_table(("QUEUE", "SLOTS", "RUNNING", "WAITING"), queues)
    if found["workers"]:
        say()
        print_table(("WORKER", "QUEUE", "STATE", "SLOTS", "RUNNING", ""), map(_worker_row, found["workers"]))
    if found["broker_problem"]:
        warn(f"No task reaches a worker: {found['broker_problem']}")


def _worker_row(each: Record) -> tuple[object, ...]:
    note = "its messages do not reach it; check its broker" if each["misses_offers"] else ""
    cells = (each[key] for key in ("name", "queue", "state", "slots", "running"))
    return (*cells, _last_heard(each) if each["state"] == "silent" else note)


def servers(
    forget: Annotated[str | None, Option(metavar="ID", help="Strike off one that is gone for good.")] = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """List the servers that share the PostgreSQL database."""
    client = CliContext(server).client
    found = client.get("/servers") if forget is None else client.post("/servers/forget", {"id": forget})
    if json:
        print_json(found)
    elif not found:
        say("No server shares this state; that needs PostgreSQL, by DAWNLINE_DATABASE_URL.")
    else:
        rows = (
            (each["id"], each["state"], each["url"], _last_heard(each) * (each["state"] == "down")) for each in found
        )
        print_table(("ID", "STATE", "URL", ""), rows)


def _last_heard(each: Record) -> str:
    return f"last heard {format_duration(round(each['silent_for']))} ago"
