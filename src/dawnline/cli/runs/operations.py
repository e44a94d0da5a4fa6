"""Commands on whole operations: runs, backfills, repairs and the like."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.engine_environment import engine_in_use
from dawnline.cli.common.options import Json, Server, SomeWorkflow
from dawnline.cli.common.output import Record, print_json, print_table, say, short_time, took
from dawnline.cli.common.progress import breakdown
from dawnline.cli.runs.follow import follow_to_end, how_to_follow, title
from dawnline.cli.runs.submit import SubmitOptions
from dawnline.errors import InputError, NotFoundError

_PAGE = 1000
_NAMESAKES_NAMED = 5

OperationOption = Annotated[
    str | None, Option("--operation", metavar="N", help="A whole run or backfill, by its number or name.")
]


@dataclass(frozen=True)
class ListOptions:
    workflow: SomeWorkflow = None
    limit: Annotated[int, Option(min=1, max=_PAGE, metavar="N", help="How many.")] = 20
    server: Server = None
    json: Json = False


def operations(listing: ListOptions) -> None:
    """List runs, backfills, reruns and the like, the newest first."""
    _list(listing, kinds=())


def backfills(listing: ListOptions) -> None:
    """List backfills, catch-ups and repairs, the newest first."""
    _list(listing, kinds=("backfill", "catchup", "repair"))


def _list(listing: ListOptions, kinds: Sequence[str]) -> None:
    context = CliContext(listing.server)
    query = {"space": context.space, "workflow": listing.workflow, "kind": kinds, "limit": listing.limit}
    found = context.client.get("/operations", **query)["items"]
    if listing.json:
        print_json(found)
    elif found:
        print_table(("OPERATION", "KIND", "NAME", "STATE", "CREATED (UTC)", "TOOK", "INSTANCES"), map(_row, found))
    else:
        say("There are none yet.")


def _row(operation: Record) -> tuple[object, ...]:
    start = f"; starts at {short_time(operation['start_at'])} UTC" if operation["state"] == "scheduled" else ""
    return (
        *(operation[key] for key in ("id", "kind", "name", "state")),
        short_time(operation["created"]),
        took({"started": operation["created"], "ended": operation["ended"]}),
        breakdown(operation) + start,
    )


def follow(operation: Annotated[str, Argument(show_default=False)], server: Server = None, json: Json = False) -> None:
    """Show an operation's progress until it ends."""
    context = CliContext(server)
    follow_to_end(context, find_operation(context, operation), json=json)


def pause(
    named: Annotated[str | None, Argument(metavar="OPERATION")] = None,
    operation: OperationOption = None,
    server: Server = None,
    json: Json = False,
) -> None:
    """Let an operation's running instances finish, and start no more."""
    given = [each for each in (named, operation) if each is not None]
    if len(given) != 1:
        raise InputError("name one operation, by its number or name; `dawnline operations` lists them")
    context = CliContext(server)
    paused = steer(context, given[0], "pause")
    if json:
        print_json(paused)
    else:
        say(f"{title(paused)} is paused: {breakdown(paused)}. `dawnline resume --operation {paused['id']}` goes on.")


def resume_operation(operation: str, submit_options: SubmitOptions) -> None:
    context = CliContext(submit_options.server)
    with engine_in_use(context, starts_work=True):
        resumed = steer(context, operation, "resume")
    if not submit_options.detach:
        follow_to_end(context, resumed["id"], json=submit_options.json)
    elif submit_options.json:
        print_json(resumed)
    else:
        say(f"{title(resumed)} is resumed. {how_to_follow(resumed['id'])}")


def steer(context: CliContext, operation: str, verb: str) -> Record:
    steered: Record = context.client.post(f"/operations/{find_operation(context, operation)}/{verb}", repeatable=False)
    return steered


def find_operation(context: CliContext, text: str) -> int:
    """Of several with one name, the only one that has not ended."""
    if re.fullmatch("[0-9]{1,18}", text.strip()):
        return int(text)
    found = context.client.get("/operations", name=text, limit=_PAGE)["items"]
    numbers: list[int] = [each["id"] for each in found if not each["ended"]] or [each["id"] for each in found]
    if not numbers:
        raise NotFoundError(f'there is no operation "{text}"; `dawnline operations` lists them')
    if len(numbers) > 1:
        newest = ", ".join(map(str, numbers[:_NAMESAKES_NAMED]))
        raise InputError(f'several operations are named "{text}"; give the number of one, such as {newest}')
    return numbers[0]
