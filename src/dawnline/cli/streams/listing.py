"""Listing streams, and showing one."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from typer import Argument, Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.lists import fetch_and_print, fetch_page, fetch_rows, print_list
from dawnline.cli.common.output import Record
from dawnline.server.lists.declaration import short_time
from dawnline.server.lists.project import STREAM_EVENTS, STREAM_INSTANCES, STREAM_VERSIONS, STREAMS, format_uptime

StreamName = Annotated[str, Argument(metavar="STREAM", help="A stream, as NAME or SPACE/NAME.")]
_Limit = Annotated[int, Option(min=1, max=1000, metavar="N", help="Show the newest N.")]


def list_streams(context: CliContext) -> None:
    """List the streams, with the state of each."""
    fetch_and_print(context, STREAMS, space=context.space)


def status(
    context: CliContext,
    name: Annotated[str | None, Argument(metavar="[STREAM]", help="Without it, list all streams.")] = None,
) -> None:
    """Show a stream's state, checkpoints and exceptions."""
    if name is None:
        return list_streams(context)
    stream = context.client.get("/stream", stream=name, space=context.space)
    return context.print_result(stream, "\n".join(describe(stream)))


def describe(stream: Record) -> Iterator[str]:
    online, instance = stream["online"], stream["instance"]
    status = f"version {online['number']} is online" if online else "it is not online"
    newer = f", and {stream['latest']['number']} is published" if online and online != stream["latest"] else ""
    yield f"{stream['name']} ({stream['kind']}): {stream['state']}; {status}{newer}"
    if instance:
        uptime = format_uptime(instance["uptime"])
        yield f"Instance {instance['number']}: version {instance['version']}, Flink job {instance['job']}"
        if online and not instance["ended"] and instance["version"] != online["number"]:
            yield f"That is not the online version; `dawnline stream upgrade {stream['name']}` moves it to that."
        if instance["started"]:
            last = f", the last at {short_time(instance['saved'])}" if instance["saved"] else ""
            yield f"Up for {uptime}; restarts: {instance['restarts']}; checkpoints: {instance['checkpoints']}{last}"
        if instance["restored_from"]:
            yield f"{'Restored' if instance['started'] else 'To restore'} from {instance['restored_from']}"
        if instance["message"]:
            yield f"Reason: {instance['message']}"
        for each in instance["exceptions"]:
            if each["reason"] != instance["message"]:
                yield f"{short_time(each['time'])}  {each['reason']}"
    if stream["savepoint"]:
        yield f"Its state is kept in {stream['savepoint']}"
    if stream["no_state"]:
        yield f"It has no state to go on from, as {stream['no_state']}; starting it takes --drop-state or --savepoint"


def history(context: CliContext, name: StreamName, limit: _Limit = 20) -> None:
    """List a stream's instances."""
    found, _ = fetch_page(context, STREAM_INSTANCES, stream=name, space=context.space, limit=limit)
    print_list(context, STREAM_INSTANCES, found)


def versions(context: CliContext, name: StreamName) -> None:
    """List a stream's versions."""
    fetch_and_print(context, STREAM_VERSIONS, stream=name, space=context.space)


def diff(
    context: CliContext,
    name: StreamName,
    old: Annotated[int, Argument(help="The older version's number.")],
    new: Annotated[int, Argument(help="The newer version's number.")],
) -> None:
    """Compare two versions of a stream."""
    found = context.client.get("/stream/versions/diff", stream=name, space=context.space, old=old, new=new)
    context.print_result(found, found["diff"].rstrip("\n") or "There is no difference.")


def log(context: CliContext, name: StreamName, limit: _Limit = 50) -> None:
    """Show who did what to a stream, and the result."""
    found = islice(fetch_rows(context, STREAM_EVENTS, limit, stream=name, space=context.space), limit)
    print_list(context, STREAM_EVENTS, found, if_empty="Nothing is on record.")
