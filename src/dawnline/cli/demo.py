"""`dawnline demo`: builds a warehouse of real flights from the project in `demo_project`."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dawnline.cli.admin.server import DEFAULT_PORT, serve_home
from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_rows
from dawnline.cli.common.options import Json
from dawnline.cli.common.output import FAILED, Record, count, print_json, say, warn
from dawnline.cli.project.apply import apply_project
from dawnline.cli.runs.follow import follow_to_end, wait_for
from dawnline.cli.runs.sql import print_rows
from dawnline.errors import InputError
from dawnline.home import Home
from dawnline.server.lists.runs import INSTANCES
from dawnline.server.process.address import find_address

_ORIGINAL = Path(__file__).with_name("demo_project")
_MARK = Path(".dawnline-demo")
_REDIRECTIONS = ("DAWNLINE_SERVER", "DAWNLINE_HOME", "DAWNLINE_DATABASE_URL", "DAWNLINE_BROKER_URL")
_HOST = "127.0.0.1"

_FIRST, _LAST = "2013-01-01", "2013-01-31"
_SOURCES = ["raw_flights", "raw_airlines"]
_EXPORT = "cancellations"
_LOADED = "SELECT count(*), count(DISTINCT ds) FROM flights"
_BUSIEST = f"""
    SELECT airline, flights, cancelled, on_time_pct, avg_delay FROM weekly_airlines
    WHERE ds = '{_LAST}' ORDER BY flights DESC, airline LIMIT 6
"""
_SUGGESTIONS = {
    "Query the warehouse": "sql \"FROM daily_airports WHERE ds = '2013-01-30'\"",
    "See what one run did": "show raw_flights --date 2013-01-01",
    "Make a data check fail, on a quiet Saturday": "run raw_flights --date 2013-01-19 -p min_flights=700",
    "Run that day again, and all that reads it": "backfill raw_flights --from 2013-01-19 --to 2013-01-19 --downstream",
}


def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Default: dawnline-demo.")] = Path("dawnline-demo"),
    serve: Annotated[bool, Option("--serve", help="Then run the timer and the console, as `serve` does.")] = False,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="For --serve: the port, or 0.")] = DEFAULT_PORT,
    host: Annotated[str, Option(metavar="ADDRESS", help="For --serve: the address to listen on.")] = _HOST,
    json: Json = False,
) -> None:
    """Build and query a warehouse of one month of real flights.

    DIR must be new, empty, or the folder of an earlier demo.
    """
    from dawnline.model.fields import local_path

    local_path(str(folder))
    if serve:
        _check_can_serve(folder, host, port)
    elif (host, port) != (_HOST, DEFAULT_PORT):
        raise InputError("--host and --port say where to serve; add --serve, or leave them out")
    _write_project(folder)
    ignored = _ignore_redirections()
    context = CliContext(json=json)
    context.folder = folder
    setup = [f"cd {shlex.quote(str(context.root))}", *(f"unset {name}" for name in ignored)]
    with _with_folder_hint(setup):
        built = _build(context)
    summary = _summarise(context, built)
    if not json:
        _print_summary(summary)
        _print_suggestions(context.root, setup, serve=serve)
    if serve:
        serve_home(context, host, port, summary=summary)
    elif json:
        print_json(summary)


def _check_can_serve(folder: Path, host: str, port: int) -> None:
    """Checks the home and the port now, so that a problem does not appear only after the build."""
    from dawnline.server.process.startup import listen, refuse_second_server

    refuse_second_server(find_address(Home(folder / ".dawnline")))
    listen(host, port).close()


def _write_project(folder: Path) -> None:
    """Writes the files that are missing, and never overwrites a file."""
    if os.path.lexists(folder) and not (folder / _MARK).is_file() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds something other than the demo; name a new folder: dawnline demo DIR")
    originals = _originals()
    present = [path for path in originals if os.path.lexists(folder / path)]
    if edited := [str(path) for path in present if not _has_content(folder / path, originals[path])]:
        raise InputError(
            f"these files in {folder.absolute()} were edited, or are from another version: {', '.join(edited)}\n"
            "Nothing was changed. Delete them to get the originals back, or name a new folder: dawnline demo DIR\n"
            "To run them as they are, in that folder: "
            f"dawnline backfill {' '.join(_SOURCES)} --from {_FIRST} --to {_LAST} --downstream --apply"
        )
    for path, content in originals.items():
        if path not in present:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


def _originals() -> dict[Path, bytes]:
    """Reads the demo's files. The marker comes first, so that a half-written folder is recognised as the demo's."""
    paths = (file.relative_to(_ORIGINAL) for file in sorted(_ORIGINAL.rglob("*")) if file.is_file())
    # Skip compiled files: an installer compiles every Python file in a package, including the demo's scripts.
    return {path: (_ORIGINAL / path).read_bytes() for path in (_MARK, *paths) if "__pycache__" not in path.parts}


def _has_content(file: Path, content: bytes) -> bool:
    return file.is_file() and file.stat().st_size == len(content) and file.read_bytes() == content


def _ignore_redirections() -> list[str]:
    """Unsets the variables that point to real state, which the demo must not touch. Returns those that were set."""
    ignored = [name for name in _REDIRECTIONS if os.environ.pop(name, "")]
    if ignored:
        warn(f"Ignoring {' and '.join(ignored)}: the demo keeps its state in its own folder.")
    return ignored


@contextmanager
def _with_folder_hint(setup: list[str]) -> Iterator[None]:
    """Names the demo's folder after a failure or Ctrl-C, because the suggested commands work only in that folder."""
    hint = f"Commands on the demo need this first: {'; '.join(setup)}"
    try:
        yield
    except typer.Exit:
        warn(hint)
        raise
    except KeyboardInterrupt as interrupt:
        raise KeyboardInterrupt(f"{str(interrupt) or 'Interrupted.'}\n{hint}") from None


def _build(context: CliContext) -> Record:
    """Publishes the project and backfills it. Returns only if the whole backfill succeeded."""
    warn(f"Publishing the project in {context.root}")
    apply_project(context)
    request = {"name": "january", "workflows": _SOURCES, "from": _FIRST, "to": _LAST, "downstream": True}
    launched = context.client.post(
        "/backfills", {**request, "space": context.space, "request_id": os.urandom(16).hex()}
    )
    workflows = {instance["workflow"] for instance in launched["instances"]}
    warn(f"Backfilling {count(len(workflows), 'workflow')} from {_FIRST} to {_LAST}")
    # Report the result as `backfill` does. Only a success with --json gets the demo's own output.
    if not context.json or wait_for(context, launched["operation"])["state"] != "success":
        follow_to_end(context, launched["operation"])
    _wait_for_exports(context)
    return {**launched, "state": "success"}


def _wait_for_exports(context: CliContext) -> None:
    """Waits for the exports. Dataset events start them, so they are not part of the backfill."""
    while True:
        exports = list(fetch_rows(context, INSTANCES, space=context.space, workflow=_EXPORT))
        if not any(each.state in ("waiting", "running") for each in exports):
            break
        time.sleep(0.1)
    if unsuccessful := [each for each in exports if each.state != "success"]:
        warn(f"{_EXPORT} did not succeed; see `dawnline why {_EXPORT} --date {unsuccessful[0].bizdate}`.")
        raise typer.Exit(FAILED)


def _summarise(context: CliContext, built: Record) -> Record:
    loaded, result = (
        context.client.post("/queries", {"space": context.space, "sql": sql}) for sql in (_LOADED, _BUSIEST)
    )
    [(flights, days)] = loaded["rows"]
    return {"folder": str(context.root), "flights": flights, "days": days, "result": result, **built}


def _print_summary(summary: Record) -> None:
    say(f"\nLoaded {count(summary['flights'], 'flight')} that left New York in {count(summary['days'], 'day')}.")
    say(f"The busiest airlines in the seven days to {_LAST}:\n")
    print_rows(summary["result"])


def _print_suggestions(root: Path, setup: list[str], *, serve: bool) -> None:
    program = shlex.join(_program(root))
    say(f"\nNext{', in another terminal' if serve else ''}, read workflows/ and reports/ in the project:")
    say("\n".join(f"  {command}" for command in setup))
    for purpose, arguments in _SUGGESTIONS.items():
        say(f"{purpose}:\n  {program} {arguments}")


def _program(root: Path) -> list[str]:
    """Returns the command that starts this Dawnline from the demo's folder. With `make demo` it is not on PATH."""
    script = Path(sys.argv[0]).absolute()
    if script.name != "dawnline":
        return [sys.executable, "-m", "dawnline"]
    found = shutil.which("dawnline")
    if found and Path(found).is_absolute() and script.samefile(found):
        return ["dawnline"]
    return [min(str(script), os.path.relpath(script.resolve(), root), key=len)]
