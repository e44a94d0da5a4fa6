"""Commands that run and stop the server, and print its OpenAPI description."""

import os
import stat
import sys
import time
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext, server_url, server_urls
from dawnline.cli.common.options import Json
from dawnline.cli.common.output import Record, count, print_json, say
from dawnline.errors import InputError
from dawnline.gc_tuning import pause_during_startup
from dawnline.server.process.address import find_address

DEFAULT_PORT = 8420


def serve(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="The port. 0 picks a free one.")] = DEFAULT_PORT,
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    advertise: Annotated[str | None, Option(metavar="URL", help="The URL for other servers.")] = None,
    json: Json = False,
) -> None:
    """Run the timer, the API and the console until stopped."""
    serve_home(CliContext(json=json), host, port, advertise and server_url(advertise).rstrip("/"))


def serve_home(
    context: CliContext, host: str, port: int, advertise: str | None = None, summary: Record | None = None
) -> None:
    """`summary` holds extra fields for the JSON output."""
    pause_during_startup()
    from dawnline.actions.auth.sign_in import first_link
    from dawnline.actions.common.app_context import AppContext
    from dawnline.server.process.serve import serve_in_foreground

    def announce(url: str, app: AppContext) -> None:
        # Print the secret link only to a terminal or pipe. A file or a journal's socket would store it.
        is_read = sys.stdout.isatty() or stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
        link = first_link(app) if is_read else None
        if context.json:
            print_json(
                {**(summary or {}), "url": url, "home": str(context.home.root), "link": link and url + link.path}
            )
        else:
            say(f"Dawnline is serving {context.home.root} at {url}")
            say(f"The API is under /api/v1, and its token is in {context.home.token}")
            say(f"Sign in once, within 15 minutes: {url}{link.path}" if link else "`dawnline user link` signs you in.")

    serve_in_foreground(context.home, host, port, advertise, announce)


def stop(context: CliContext) -> None:
    """Stop this home's engine.

    Running tasks continue, and the next engine collects their results.
    """
    if context.server and len(server_urls(context.server)) > 1:
        raise InputError("several servers are named; give --server the one to stop")
    address = None if context.server else find_address(context.home)
    status = context.client.post("/server/stop", repeatable=False) if context.server or address else None
    while address and find_address(context.home) == address:
        time.sleep(0.02)
    if context.json:
        print_json({"stopped": status is not None, "running": status["running"] if status else 0})
    elif status is None:
        say("No engine is running.")
    elif status["running"]:
        say(f"Stopped. The next engine collects the results of the {count(status['running'], 'task')} still running.")
    else:
        say("Stopped.")


def openapi(json: Json = False) -> None:
    """Print the API's OpenAPI description."""
    from dawnline.server.api.app import describe_api

    print_json(describe_api().openapi())
